//! A digest of everything, besides the commit, that determines which files git checks out and how it compares them.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use etcetera::base_strategy::{BaseStrategy, Xdg};
use sha2::{Digest, Sha256};

use crate::common::error::Result;
use crate::git::config::entries::is_true;
use crate::git::{Git, decode_path};

/// Prefixes of settings that vary with branches or worktrees and do not affect file content.
const IGNORED_SETTING_PREFIXES: [&str; 5] = ["branch.", "remote.", "user.", "core.bare", "core.worktree"];

/// The prefix of a path setting that git ignores if the file does not exist.
pub(super) const OPTIONAL_PATH_PREFIX: &str = ":(optional)";

impl Git {
    /// Hashes the git executable, the settings, and the attribute, ignore and sparse files outside the checkout. It
    /// returns `None` if one of them cannot be determined.
    pub fn compute_config_digest(&self) -> Option<String> {
        if self.get_setting("attr.tree").is_some() {
            return None;
        }
        let executable = self.program.metadata().ok()?;
        let mut settings: Vec<_> = self.guard.effective_settings.iter().collect();
        settings.retain(|(key, _)| !IGNORED_SETTING_PREFIXES.iter().any(|prefix| key.starts_with(prefix)));
        let mut digest = Sha256::new();
        digest.update(self.format_setup_output_patterns());
        digest.update(format!("{:?}", (executable.ino(), executable.ctime(), settings)));
        let sparse_setting = self.get_setting("core.sparsecheckout").filter(|value| is_true(value));
        let files = [
            self.common_dir.join("info/exclude"),
            self.common_dir.join("info/attributes"),
            self.resolve_user_file("core.excludesfile", "git/ignore")?,
            self.resolve_user_file("core.attributesfile", "git/attributes")?,
            "/etc/gitattributes".into(),
        ];
        for file in files.into_iter().chain(sparse_setting.map(|_| self.git_dir.join("info/sparse-checkout"))) {
            let content = if file.is_file() { std::fs::read(file).ok()? } else { Vec::new() };
            digest.update(Sha256::digest(content));
        }
        Some(hex::encode(digest.finalize()))
    }

    /// Returns the effective value of a git setting.
    pub(super) fn get_setting(&self, key: &str) -> Option<&str> {
        self.guard.effective_settings.get(key).map(String::as_str)
    }

    /// Returns the file that the setting `key` names, or `default_path` in the user's config directory.
    pub(super) fn resolve_user_file(&self, key: &str, default_path: &str) -> Option<PathBuf> {
        let default_file = || Some(Xdg::new().ok()?.config_dir().join(default_path));
        // git skips an optional path that does not exist, so an earlier value applies.
        let entries = self.guard.entries.iter().rev().filter(|entry| entry.key.to_string() == key);
        for value in entries.map(|entry| &entry.value) {
            if value.contains(char::REPLACEMENT_CHARACTER) {
                return None;
            }
            let file = self.get_working_directory().join(self.expand_config_path(value).ok()?);
            if file.exists() || !value.starts_with(OPTIONAL_PATH_PREFIX) {
                return Some(file);
            }
        }
        default_file()
    }

    /// Expands the `value` of a path setting as git does, and removes its `:(optional)` prefix.
    pub(super) fn expand_config_path(&self, value: &str) -> Result<PathBuf> {
        let value = value.strip_prefix(OPTIONAL_PATH_PREFIX).unwrap_or(value);
        match value.strip_prefix("~/") {
            Some(relative_path) => Ok(Xdg::new()?.home_dir().join(relative_path)),
            None if value.starts_with(['~', '%']) => {
                let arguments = ["config", "-z", "--type=path", "--default", value, "--get", "inspan.unset"];
                let output = self.build_command(arguments).capture_bytes()?;
                Ok(decode_path(output.strip_suffix(b"\0").unwrap_or(&output)))
            }
            None => Ok(value.into()),
        }
    }
}
