//! The environment and the config overrides that prevent git from running a program that the user has not approved.
//!
//! The overrides turn off every hook. `hooks` turns them on for one command.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use crate::git::config::entries::{ConfigEntry, ConfigKey};
use crate::git::config::programs::{ProgramKind, ProgramSetting, list_program_settings};
use crate::process::Environment;

/// Overrides that prevent side effects and keep output parseable. The git commands of a hook do not inherit them.
const BASE_OVERRIDES: [(&str, &str); 7] = [
    ("diff.autoRefreshIndex", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("merge.autoStash", "false"),
    ("submodule.recurse", "false"),
    ("color.ui", "false"),
    ("log.showSignature", "false"),
];

/// The variable that holds the override of `core.hooksPath`, which is the first override.
pub const HOOKS_PATH_VARIABLE: &str = "GIT_CONFIG_VALUE_0";

/// Prefixes of the `GIT_*` variables that the user sets. Others may come from a parent git process, and are removed.
const USER_VARIABLES: [&str; 14] = [
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_HTTP_",
    "GIT_PROXY_",
    "GIT_ASKPASS",
    "GIT_LFS_",
    "GIT_ALLOW_PROTOCOL",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_ATTR_NOSYSTEM",
    "GIT_TRACE",
];

/// The output of `git rev-parse --local-env-vars`, without the config variables that a user may set deliberately.
const REPOSITORY_VARIABLES: [&str; 16] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Returns whether the variable redirects git from its working directory, as those that hooks inherit do.
pub fn is_repository_variable(name: &str) -> bool {
    REPOSITORY_VARIABLES.contains(&name)
}

const DISABLED_FILTER_OVERRIDES: [(&str, &str); 4] =
    [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")];

/// A repository's git config, and the overrides that disable the unapproved programs in it.
#[derive(Clone, Default)]
pub struct ConfigGuard {
    /// The config has parts that depend on the worktree or its branch.
    pub is_checkout_specific: bool,
    /// Every entry of the config, whether or not it applies.
    pub entries: Vec<ConfigEntry>,
    pub approved_settings: Vec<ProgramSetting>,
    pub unapproved_settings: Vec<ProgramSetting>,
    pub user_settings: BTreeMap<String, String>,
    /// The effective value of each setting, without the unapproved ones.
    pub effective_settings: BTreeMap<String, String>,
    /// A fetch would run an unapproved program, and git would start one for any missing object.
    pub is_lazy_fetch_blocked: bool,
    /// The overrides that turn off the hooks that the config defines.
    hook_overrides: Vec<(OsString, String)>,
    overrides: Vec<(OsString, String)>,
}

impl ConfigGuard {
    /// Creates the guard of a config, in which `is_approved` selects the repository's programs that may run.
    pub fn from_entries(entries: Vec<ConfigEntry>, is_approved: impl Fn(&ProgramSetting) -> bool) -> Self {
        let (approved_settings, unapproved_settings) =
            list_program_settings(&entries).into_iter().partition(is_approved);
        let mut guard = Self { approved_settings, unapproved_settings, ..Self::default() };
        for entry in &entries {
            guard.load_entry(entry);
        }
        guard.entries = entries;
        guard.overrides.extend(guard.build_overrides(&guard.unapproved_settings));
        let is_partial_clone = guard.entries.iter().any(|ConfigEntry { key, .. }| {
            matches!((&*key.section, &*key.variable), ("extensions", "partialclone") | ("remote", "promisor"))
        });
        guard.is_lazy_fetch_blocked = is_partial_clone && guard.find_unapproved(ProgramKind::FixedTransport).is_some();
        guard
    }

    fn load_entry(&mut self, entry: &ConfigEntry) {
        let ConfigEntry { key, value, is_from_repository } = entry;
        let build_override = |variable, value: &str| (key.with_variable(variable).to_os_string(), value.to_owned());
        match (key.section.as_str(), key.variable.as_str()) {
            ("includeif", _) | ("extensions", "worktreeconfig") => self.is_checkout_specific = true,
            ("branch", "mergeoptions") => self.overrides.push(build_override("mergeoptions", "")),
            // `hook.EVENT.enabled` could turn off the hooks that `hooks` turns on.
            ("hook", "enabled") => self.hook_overrides.insert(0, build_override("enabled", "true")),
            ("hook", "command" | "event") => self.hook_overrides.push(build_override("enabled", "false")),
            _ => {}
        }
        if !is_from_repository {
            self.user_settings.insert(key.to_string(), value.clone());
        }
        if self.is_entry_effective(entry) {
            self.effective_settings.insert(key.to_string(), value.clone());
        }
    }

    /// Returns whether `entry` is the user's, is approved, or needs no approval.
    pub fn is_entry_effective(&self, entry: &ConfigEntry) -> bool {
        !entry.is_from_repository || self.unapproved_settings.iter().all(|setting| setting.key != entry.key)
    }

    /// Builds the overrides that replace each of `settings` with this guard's effective value, or a neutral one.
    fn build_overrides(&self, settings: &[ProgramSetting]) -> Vec<(OsString, String)> {
        let mut overrides = Vec::new();
        let iter_effective_entries = || self.entries.iter().filter(|entry| self.is_entry_effective(entry));
        for setting in settings.iter().filter(|setting| setting.kind != ProgramKind::Hook) {
            let key = &setting.key;
            if let Some(value) = setting.get_neutral_value() {
                overrides.push((key.to_os_string(), value.to_owned()));
            }
            let is_filter = setting.kind == ProgramKind::Filter;
            if is_filter {
                overrides.push((key.with_variable("required").to_os_string(), "false".into()));
            }
            // Repeating the effective entries restores them. An empty credential helper clears those of every URL, and
            // `gpg.program` has an alias.
            let is_affected = |other: &ConfigKey| match key.section.as_str() {
                "credential" | "gpg" => other.section == key.section && other.variable == key.variable,
                _ => other == key || is_filter && *other == key.with_variable("required"),
            };
            let affected_entries = iter_effective_entries().filter(|entry| is_affected(&entry.key));
            let is_restored = |entry: &&ConfigEntry| {
                // A filter that is required, but disabled, would fail every `git status`.
                entry.key.variable != "required" || self.effective_settings.contains_key(&key.to_string())
            };
            overrides.extend(
                affected_entries.filter(is_restored).map(|entry| (entry.key.to_os_string(), entry.value.clone())),
            );
        }
        overrides
    }

    /// Returns the first unapproved setting of `kind`.
    pub fn find_unapproved(&self, kind: ProgramKind) -> Option<&ProgramSetting> {
        self.unapproved_settings.iter().find(|setting| setting.kind == kind)
    }

    /// Adds the overrides of a submodule, for a command that runs git inside it.
    ///
    /// They apply to this repository too, so a key that both define keeps this repository's value.
    pub fn add_submodule_overrides(&mut self, submodule: &Self) {
        let mut settings = submodule.unapproved_settings.clone();
        settings.retain(|setting| !matches!(setting.kind, ProgramKind::SigningSwitch | ProgramKind::Signer));
        self.overrides.extend(self.build_overrides(&settings));
        self.hook_overrides.extend(submodule.hook_overrides.iter().filter(|(_, value)| value == "false").cloned());
        self.is_lazy_fetch_blocked |= submodule.is_lazy_fetch_blocked;
    }

    /// Returns a guard that disables the hooks and filters of every scope, and the names of those filters.
    pub fn with_hooks_and_filters_disabled(&self) -> (Self, BTreeSet<OsString>) {
        let mut guard = self.clone();
        let mut filters = BTreeSet::new();
        for key in self.entries.iter().map(|entry| &entry.key).filter(|key| key.section == "filter") {
            if key.subsection.clone().is_some_and(|name| filters.insert(name)) {
                let overrides = DISABLED_FILTER_OVERRIDES
                    .map(|(variable, value)| (key.with_variable(variable).to_os_string(), value.to_owned()));
                guard.overrides.extend(overrides);
            }
        }
        (guard, filters)
    }

    /// Builds the environment of a git command that runs no hook.
    pub fn build_environment(&self) -> Environment {
        let base_overrides = BASE_OVERRIDES.map(|(key, value)| (key.into(), value.into()));
        self.build_environment_with(self.iter_hook_overrides().chain(base_overrides))
    }

    /// Builds the environment of a hook. `enables_hooks` lets its git commands find and run hooks by themselves.
    pub fn build_hook_environment(&self, enables_hooks: bool) -> Environment {
        self.build_environment_with(self.iter_hook_overrides().filter(|_| !enables_hooks))
    }

    fn iter_hook_overrides(&self) -> impl Iterator<Item = (OsString, String)> {
        // The path is not empty, because git-lfs would then write its hooks into the worktree.
        std::iter::once(("core.hooksPath".into(), "/dev/null".into())).chain(self.hook_overrides.iter().cloned())
    }

    /// Builds an environment that holds the overrides, because `-c` cannot name a driver that has `=` in its name.
    fn build_environment_with(&self, first_overrides: impl Iterator<Item = (OsString, String)>) -> Environment {
        let is_inherited =
            |name: &str| !name.starts_with("GIT_") || USER_VARIABLES.iter().any(|prefix| name.starts_with(prefix));
        let mut environment: Environment =
            std::env::vars_os().filter(|(name, _)| is_inherited(&name.to_string_lossy())).collect();
        environment.insert("GIT_TERMINAL_PROMPT".into(), "0".into());
        environment.insert("GIT_EDITOR".into(), "true".into());
        if self.is_lazy_fetch_blocked {
            environment.insert("GIT_ALLOW_PROTOCOL".into(), "".into()); // `GIT_NO_LAZY_FETCH` needs git 2.39.4
        }
        let fsmonitor_override = ("core.fsmonitor".into(), "false".into());
        let overrides =
            Vec::from_iter(first_overrides.chain([fsmonitor_override]).chain(self.overrides.iter().cloned()));
        environment.insert("GIT_CONFIG_COUNT".into(), overrides.len().to_string().into());
        for (index, (key, value)) in overrides.into_iter().enumerate() {
            environment.insert(format!("GIT_CONFIG_KEY_{index}").into(), key);
            environment.insert(format!("GIT_CONFIG_VALUE_{index}").into(), value.into());
        }
        environment
    }
}
