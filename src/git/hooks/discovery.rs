//! Finds the hooks of an event in a checkout, each with the content that must be approved before it runs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::common::text::read_text_file;
use crate::git::Git;
use crate::git::approval::ProgramContent;
use crate::git::config::entries::{ConfigEntry, is_true};
use crate::git::config::programs::ProgramKind;
use crate::git::config_digest::OPTIONAL_PATH_PREFIX;
use crate::git::hooks::event::HookEvent;
use crate::git::hooks::ignored_files::is_executable_file;

/// The second line of the hooks that husky 9 installs. They run the file of the same name in the parent directory.
const HUSKY_STUB_COMMANDS: [&str; 2] = [r#". "$(dirname "$0")/h""#, r#". "${0%/*}/h""#];
const MAX_STUB_BYTES: usize = 4096;

/// One hook of an event.
pub(super) struct Hook {
    /// The hook's path, or its name in the config.
    pub name: String,
    pub program: HookProgram,
    /// What the repository supplies of this hook. It is empty for the user's own.
    pub contents: Vec<ProgramContent>,
}

/// How a hook is started.
#[derive(PartialEq, Eq)]
pub(super) enum HookProgram {
    File(PathBuf),
    /// The value of `hook.NAME.command`.
    ShellCommand(String),
    /// A hook that git-lfs installed. The user's git-lfs runs in place of the file, so it needs no approval.
    Lfs,
    /// The checkout's branch has removed the hook.
    Removed,
}

impl Git {
    /// Returns the hooks of `event`, approved or not, in the order in which they run.
    ///
    /// The repository's hooks directory is searched after the user's, and does not replace it.
    pub(super) fn list_hooks(&self, event: HookEvent) -> Result<Vec<Hook>> {
        let event_key = format!("hook.{event}.enabled");
        if self.get_setting(&event_key).is_some_and(|value| !is_true(value)) {
            return Ok(Vec::new());
        }
        let mut hooks = self.list_configured_hooks(event)?;
        let user_directory = self.expand_hooks_path(self.get_user_setting("core.hookspath"))?;
        if let Some(directory) = &user_directory {
            hooks.extend(self.find_hook_in_directory(directory, event, directory.is_relative())?);
        }
        let setting = self.iter_program_settings().find(|setting| setting.key.to_string() == "core.hookspath");
        let repository_directory = self.expand_hooks_path(setting.map(|setting| setting.get_last_value()))?;
        let setting_content = setting.filter(|_| repository_directory.is_some()).map(|it| self.to_setting_content(it));
        if let Some(directory) = repository_directory.filter(|directory| Some(directory) != user_directory.as_ref())
            && let Some(mut hook) = self.find_hook_in_directory(&directory, event, true)?
        {
            hook.contents.splice(..0, setting_content.clone().filter(|_| hook.program != HookProgram::Lfs));
            hooks.push(hook);
        }
        if user_directory.is_none() && !setting_content.as_ref().is_some_and(|content| self.is_approved(content)) {
            // An unapproved `core.hooksPath` does not turn off the approved hooks of the default directory.
            let hook = self.find_hook_in_directory(&self.get_default_hooks_directory(), event, true)?;
            hooks.extend(hook.filter(|hook| setting_content.is_none() || self.find_unapproved_content(hook).is_none()));
        }
        // git-lfs installs no hook during inspan's commands, and a push without it would omit the files.
        if event == HookEvent::PrePush
            && self.common_dir.join("lfs/objects").read_dir().is_ok_and(|mut entries| entries.next().is_some())
            && self.get_setting("filter.lfs.clean").or(self.get_setting("filter.lfs.process")).is_some()
            && hooks.iter().all(|hook| hook.program != HookProgram::Lfs)
        {
            hooks.push(Hook { name: "git-lfs".into(), program: HookProgram::Lfs, contents: Vec::new() });
        }
        hooks.dedup_by(|hook, previous_hook| hook.program == previous_hook.program);
        if let Some(setting) = self.guard.find_unapproved(ProgramKind::ExternalDiff) {
            for hook in hooks.iter_mut().filter(|hook| hook.program != HookProgram::Lfs) {
                hook.contents.push(self.to_setting_content(setting));
            }
        }
        Ok(hooks)
    }

    /// Returns the first content of `hook` that is not approved.
    pub(super) fn find_unapproved_content<'a>(&self, hook: &'a Hook) -> Option<&'a ProgramContent> {
        hook.contents.iter().find(|content| !self.is_approved(content))
    }

    /// Returns the values of `core.hooksPath`, of any scope, that are relative to the checkout.
    pub fn list_relative_hooks_directories(&self) -> Result<Vec<PathBuf>> {
        let mut directories = Vec::new();
        for entry in &self.guard.entries {
            if entry.key.section == "core" && entry.key.variable == "hookspath" {
                directories.extend(self.expand_hooks_path(Some(&entry.value))?.filter(|path| path.is_relative()));
            }
        }
        Ok(directories)
    }

    fn expand_hooks_path(&self, value: Option<&str>) -> Result<Option<PathBuf>> {
        match value {
            None => Ok(None),
            Some("") => Ok(Some("/".into())), // git joins the empty value and the hook's name with a slash
            Some(value) => {
                let path = self.expand_config_path(value)?;
                Ok(Some(path).filter(|path| {
                    !value.starts_with(OPTIONAL_PATH_PREFIX) || self.get_hook_root().join(path).exists()
                }))
            }
        }
    }

    /// Returns the `hooks` directory of the repository. A copy of a submodule uses that of the primary checkout's.
    fn get_default_hooks_directory(&self) -> PathBuf {
        let is_submodule = !self.policy.submodule_path.as_os_str().is_empty();
        let primary = is_submodule.then(|| self.open_primary_checkout()).flatten();
        primary.as_ref().unwrap_or(self).common_dir.join("hooks")
    }

    /// Returns the hooks that `hook.NAME.event` and `hook.NAME.command` define for `event`.
    fn list_configured_hooks(&self, event: HookEvent) -> Result<Vec<Hook>> {
        let all_entries = Vec::from_iter(self.guard.entries.iter().filter(|entry| entry.key.section == "hook"));
        let mut effective_entries = all_entries.clone();
        effective_entries.retain(|entry| self.guard.is_entry_effective(entry));
        // The first list has the hooks that run now, and the second those that would run after an approval.
        let effective_definitions = list_hook_definitions(&effective_entries, event);
        let mut pending_definitions = list_hook_definitions(&all_entries, event);
        pending_definitions.retain(|definition| !effective_definitions.contains(definition));
        let mut hooks = Vec::new();
        for (definitions, is_pending) in [(effective_definitions, false), (pending_definitions, true)] {
            for (name, command) in definitions {
                let settings = if is_pending { &self.guard.unapproved_settings } else { &self.guard.approved_settings };
                let mut contents: Vec<_> = settings
                    .iter()
                    .filter(|setting| {
                        setting.kind == ProgramKind::Hook && setting.key.subsection.as_deref() == Some(name)
                    })
                    .map(|setting| self.to_setting_content(setting))
                    .collect();
                let name = name.display().to_string();
                if self.get_user_setting(&format!("hook.{name}.command")) != Some(command) {
                    contents.extend(self.list_command_dependencies(command)?);
                }
                hooks.push(Hook { name, program: HookProgram::ShellCommand(command.into()), contents });
            }
        }
        Ok(hooks)
    }

    /// Returns the hook of `event` in `directory`, which is absolute or relative to the checkout.
    fn find_hook_in_directory(&self, directory: &Path, event: HookEvent, needs_approval: bool) -> Result<Option<Hook>> {
        let configured_path = directory.join(event.to_string());
        let path = self.locate_hook_file(&configured_path)?;
        if !is_executable_file(&path) {
            return self.find_removed_hook(&configured_path, event);
        }
        let name = self.format_content_name(&path);
        let text = read_text_file(&path, MAX_STUB_BYTES).unwrap_or_default();
        if !needs_approval {
            return Ok(Some(Hook { name, program: HookProgram::File(path), contents: Vec::new() }));
        } else if is_lfs_hook(&text, event) {
            return Ok(Some(Hook { name, program: HookProgram::Lfs, contents: Vec::new() }));
        }
        let mut scripts = vec![path.clone()];
        if HUSKY_STUB_COMMANDS.iter().any(|&command| text.lines().skip(1).eq([command])) {
            let script_path = directory.with_file_name(event.to_string());
            let script = self.get_hook_root().join(&script_path);
            if !script.is_file() {
                return self.find_removed_hook(&script_path, event);
            }
            // A stub of the primary checkout runs the script of the primary checkout.
            let adjacent_script = path.parent().map(|directory| directory.with_file_name(event.to_string()));
            scripts.extend(adjacent_script.filter(|path| *path != script && path.is_file()));
            scripts.push(script);
        }
        let mut contents = Vec::new();
        for script in &scripts {
            contents.extend(self.list_script_contents(script)?);
        }
        let name = scripts.last().map_or(name, |script| self.format_content_name(script));
        Ok(Some(Hook { name, program: HookProgram::File(path), contents }))
    }

    /// Returns a hook that stands for the removal of the tracked file at `path`, if the checkout's branch removed it.
    fn find_removed_hook(&self, path: &Path, event: HookEvent) -> Result<Option<Hook>> {
        let content = if event.can_reject() { self.find_removed_file(path)? } else { None };
        Ok(content.map(|content| Hook {
            name: content.name.clone(),
            program: HookProgram::Removed,
            contents: vec![content],
        }))
    }
}

/// Returns the name and the command of each enabled hook that `entries` define for `event`.
fn list_hook_definitions<'a>(entries: &[&'a ConfigEntry], event: HookEvent) -> Vec<(&'a OsStr, &'a str)> {
    let mut names = Vec::new();
    for entry in entries.iter().filter(|entry| entry.key.variable == "event") {
        let Some(name) = entry.key.subsection.as_deref() else { continue };
        // An empty value clears the events of the hook.
        if entry.value.is_empty() || entry.value == event.to_string() {
            names.retain(|other| *other != name);
            names.extend((!entry.value.is_empty()).then_some(name));
        }
    }
    let get_value = |name: &OsStr, variable: &str| {
        let is_match =
            |entry: &ConfigEntry| entry.key.subsection.as_deref() == Some(name) && entry.key.variable == variable;
        entries.iter().copied().rfind(|entry| is_match(entry)).map(|entry| entry.value.as_str())
    };
    names.retain(|name| get_value(name, "enabled").is_none_or(is_true));
    names.into_iter().filter_map(|name| Some((name, get_value(name, "command")?))).collect()
}

/// Returns whether `text` is the hook that `git lfs install` writes for `event`, whose message varies by version.
fn is_lfs_hook(text: &str, event: HookEvent) -> bool {
    matches!(Vec::from_iter(text.trim_end().lines())[..], ["#!/bin/sh", test, command]
        if test.starts_with("command -v git-lfs >/dev/null 2>&1 || {")
            && test.ends_with("exit 2; }")
            && command == format!("git lfs {event} \"$@\""))
}
