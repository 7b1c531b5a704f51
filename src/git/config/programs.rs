//! The settings of a repository that need approval, because they name a program or decide whether one runs.

use std::collections::BTreeMap;

use crate::git::config::entries::{ConfigEntry, ConfigKey, is_true};

/// The filter commands that `git lfs install --local` writes. They run the user's own git-lfs, so they need no approval.
const LFS_COMMANDS: [&str; 5] = [
    "git-lfs clean -- %f",
    "git-lfs smudge -- %f",
    "git-lfs smudge --skip -- %f",
    "git-lfs filter-process",
    "git-lfs filter-process --skip",
];

/// What a setting controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Hook,
    /// Whether commits are signed, or their signatures verified.
    SigningSwitch,
    /// The key, the format or the program of signatures.
    Signer,
    Filter,
    MergeDriver,
    Textconv,
    /// An external diff program. inspan runs none, but the `git diff` of a hook would.
    ExternalDiff,
    /// An extension or a transfer agent of git-lfs.
    LfsExtension,
    /// A program for fetching, which an override can replace.
    Transport,
    /// A program for fetching, which no override can replace.
    FixedTransport,
}

/// All values that a repository's own config gives one key.
#[derive(Clone, Debug)]
pub struct ProgramSetting {
    pub key: ConfigKey,
    pub kind: ProgramKind,
    pub values: Vec<String>,
}

impl ProgramSetting {
    /// Returns the value that takes precedence.
    pub fn get_last_value(&self) -> &str {
        self.values.last().map_or("", String::as_str)
    }

    /// Returns the value that disables the setting where the user has none, or `None` if it needs no override.
    pub fn get_neutral_value(&self) -> Option<&'static str> {
        let subsection = self.key.subsection.as_ref().and_then(|name| name.to_str());
        match (self.kind, subsection, self.key.variable.as_str()) {
            (ProgramKind::Signer, Some("ssh"), "program") => Some("ssh-keygen"),
            (ProgramKind::Signer, Some("x509"), "program") => Some("gpgsm"),
            (ProgramKind::Signer, _, "program") => Some("gpg"),
            (ProgramKind::Signer, _, "format" | "signingkey") => None,
            (ProgramKind::Transport, _, "sshcommand") => Some("ssh"),
            (ProgramKind::Filter, ..) | (ProgramKind::Transport, _, "askpass" | "helper") => Some(""),
            (ProgramKind::Textconv, ..) => Some("cat"),
            (ProgramKind::Hook | ProgramKind::ExternalDiff | ProgramKind::FixedTransport, ..) => None,
            _ => Some("false"), // a boolean, or the program that always fails
        }
    }
}

fn classify_key(key: &ConfigKey) -> Option<ProgramKind> {
    Some(match (key.section.as_str(), key.variable.as_str()) {
        ("core", "hookspath") | ("hook", "command" | "event" | "enabled") => ProgramKind::Hook,
        ("commit", "gpgsign") | ("merge", "verifysignatures") => ProgramKind::SigningSwitch,
        ("gpg", "program" | "format" | "defaultkeycommand") | ("user", "signingkey") => ProgramKind::Signer,
        ("filter", "clean" | "smudge" | "process") => ProgramKind::Filter,
        ("merge", "driver") => ProgramKind::MergeDriver,
        ("diff", "textconv") => ProgramKind::Textconv,
        ("diff", "external" | "command") => ProgramKind::ExternalDiff,
        ("lfs", "clean" | "smudge" | "path") => ProgramKind::LfsExtension,
        ("core", "sshcommand" | "askpass" | "alternaterefscommand") | ("credential", "helper") => {
            ProgramKind::Transport
        }
        ("core", "gitproxy") | ("remote", "uploadpack" | "receivepack" | "vcs") | ("protocol", "allow") => {
            ProgramKind::FixedTransport
        }
        _ => return None,
    })
}

/// Returns the settings in `entries` that need approval. One that changes nothing of the user's config needs none.
pub fn list_program_settings(entries: &[ConfigEntry]) -> Vec<ProgramSetting> {
    let mut settings = BTreeMap::new();
    for ConfigEntry { key, value, .. } in entries.iter().filter(|entry| entry.is_from_repository) {
        if let Some(kind) = classify_key(key) {
            let setting =
                settings.entry(key).or_insert_with(|| ProgramSetting { key: key.clone(), kind, values: Vec::new() });
            setting.values.push(value.clone());
        }
    }
    let needs_approval = |setting: &ProgramSetting| {
        let user_entry = entries.iter().rfind(|entry| !entry.is_from_repository && entry.key == setting.key);
        let user_value = user_entry.map(|entry| entry.value.as_str());
        match setting.kind {
            ProgramKind::SigningSwitch => is_true(setting.get_last_value()) != user_value.is_some_and(is_true),
            ProgramKind::Filter if LFS_COMMANDS.contains(&setting.get_last_value()) => {
                user_value.is_some_and(|value| !LFS_COMMANDS.contains(&value) && !is_lfs_filter(&setting.key))
            }
            _ => setting.values.iter().any(|value| Some(value.as_str()) != user_value),
        }
    };
    settings.into_values().filter(needs_approval).collect()
}

fn is_lfs_filter(key: &ConfigKey) -> bool {
    key.subsection.as_ref().is_some_and(|name| name == "lfs")
}
