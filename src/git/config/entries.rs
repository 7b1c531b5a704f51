//! Parses the output of `git config --list --show-scope -z`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::git::path_encoding::split_nul_fields;

/// One assignment in a config file.
#[derive(Clone, Debug)]
pub struct ConfigEntry {
    pub key: ConfigKey,
    pub value: String,
    /// The scope is `local` or `worktree`. Every other scope is the user's.
    pub is_from_repository: bool,
}

/// A key of the form `section.variable` or `section.subsection.variable`, as git normalizes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConfigKey {
    pub section: String,
    /// The name of a driver, a remote or a hook, which can be any bytes.
    pub subsection: Option<OsString>,
    pub variable: String,
}

impl ConfigKey {
    fn parse_bytes(key: &[u8]) -> Option<Self> {
        let first_dot = key.iter().position(|&byte| byte == b'.')?;
        let last_dot = key.iter().rposition(|&byte| byte == b'.')?;
        Some(Self {
            section: String::from_utf8_lossy(&key[..first_dot]).into(),
            subsection: key.get(first_dot + 1..last_dot).map(|name| OsStr::from_bytes(name).into()),
            variable: String::from_utf8_lossy(&key[last_dot + 1..]).into(),
        })
    }

    /// Returns the key of another `variable` in the same subsection.
    pub fn with_variable(&self, variable: &str) -> Self {
        Self { variable: variable.into(), ..self.clone() }
    }

    /// Returns the key as git reads it.
    pub fn to_os_string(&self) -> OsString {
        let parts = [Some(self.section.as_ref()), self.subsection.as_deref(), Some(self.variable.as_ref())];
        Vec::from_iter(parts.into_iter().flatten()).join(OsStr::new("."))
    }
}

impl std::fmt::Display for ConfigKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_os_string().display().fmt(formatter)
    }
}

/// Returns the entries of `listing` in the order of precedence, lowest first, without the guard's own overrides.
pub fn parse_config_listing(listing: &[u8]) -> Vec<ConfigEntry> {
    let mut entries = Vec::new();
    let mut fields = split_nul_fields(listing);
    while let Some((scope, entry)) = fields.next().zip(fields.next()) {
        let mut parts = entry.splitn(2, |&byte| byte == b'\n');
        if let Some(key) = parts.next().and_then(ConfigKey::parse_bytes)
            && scope != b"command"
        {
            // A key without a value is a boolean that is true.
            let value = String::from_utf8_lossy(parts.next().unwrap_or(b"true")).into();
            entries.push(ConfigEntry { key, value, is_from_repository: matches!(scope, b"local" | b"worktree") });
        }
    }
    entries
}

/// Returns whether `value` is anything but one of git's spellings of false.
pub fn is_true(value: &str) -> bool {
    !["", "false", "no", "off", "0"].iter().any(|spelling| value.eq_ignore_ascii_case(spelling))
}
