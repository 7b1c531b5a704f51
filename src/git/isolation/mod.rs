//! Keeps a process in one checkout from inheriting paths into another checkout of the same repository.
//!
//! Variables are judged by their values, because every tool has names of its own.

mod foreign_paths;
pub mod python;
mod scratch;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use self::foreign_paths::ForeignPathDetector;
use crate::process::Environment;

/// The variables that are kept with any value. They locate the user's settings, credentials and inspan's own state, or
/// are documented to name the primary checkout.
const EXEMPT_VARIABLES: [&str; 15] = [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GNUPGHOME",
    "HOME",
    "INSPAN_PROJECT_ROOT",
    "ROOT_WORKSPACE_PATH",
    "SSH_AUTH_SOCK",
    "TMUX",
    "TMUX_TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

/// Prefixes of the variables that configure git itself, and must stay consistent with each other.
const EXEMPT_PREFIXES: [&str; 2] = ["GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"];

/// Removes from `environment` what points into a checkout other than the one that contains `directory`.
///
/// A list such as `PATH` loses only those entries, and any other variable is removed whole. Returns the names of the
/// variables that were changed or removed.
pub fn remove_foreign_paths(environment: &mut Environment, directory: &Path) -> Vec<OsString> {
    let mut detector = ForeignPathDetector::new(directory, environment.get(OsStr::new("HOME")).map(Path::new));
    let mut changed_names = Vec::new();
    environment.retain(|name, value| {
        if is_exempt(name) {
            return true;
        }
        let bytes = value.as_bytes();
        let entries = if is_path_list(name, bytes) { split_list(bytes).collect() } else { vec![bytes] };
        let kept_entries: Vec<&[u8]> =
            entries.iter().copied().filter(|entry| !detector.contains_foreign_path(entry)).collect();
        if kept_entries.len() == entries.len() {
            return true;
        }
        changed_names.push(name.clone());
        let has_entries = kept_entries.iter().any(|entry| !entry.is_empty());
        *value = OsString::from_vec(kept_entries.join(&b':'));
        has_entries
    });
    changed_names
}

/// Disables Python's user site directory if it has an editable install of another checkout than the one at `directory`.
///
/// Returns the name of the variable that it sets for that.
pub fn disable_foreign_user_site(environment: &mut Environment, directory: &Path) -> Option<OsString> {
    let home = Path::new(environment.get(OsStr::new("HOME"))?);
    let user_base = environment.get(OsStr::new("PYTHONUSERBASE")).map_or_else(|| home.join(".local"), Into::into);
    ForeignPathDetector::new(directory, Some(home)).imports_foreign_path(&user_base).then(|| {
        environment.insert("PYTHONNOUSERSITE".into(), "1".into());
        "PYTHONNOUSERSITE".into()
    })
}

fn is_exempt(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| {
        EXEMPT_VARIABLES.contains(&name) || EXEMPT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    })
}

fn split_list(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b':')
}

/// Distinguishes a list of paths from other text with colons, such as a URL.
fn is_path_list(name: &OsStr, value: &[u8]) -> bool {
    name.as_bytes().ends_with(b"PATH")
        || split_list(value).all(|entry| matches!(entry.first(), None | Some(b'/' | b'.')))
}
