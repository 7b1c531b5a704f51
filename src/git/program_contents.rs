//! Reads a checkout's program settings and files as contents, and compares them with the approvals.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::common::script_references::find_executed_scripts;
use crate::git::approval::ProgramContent;
use crate::git::config::programs::{ProgramKind, ProgramSetting};
use crate::git::{Git, discover};

impl Git {
    /// Returns whether the user has approved `content`.
    pub fn is_approved(&self, content: &ProgramContent) -> bool {
        self.policy.approvals.contains_content(content)
    }

    /// Returns the directory in which hooks run, and to which their paths are relative.
    pub(super) fn get_hook_root(&self) -> &Path {
        self.work_tree.as_deref().or(self.policy.primary_checkout.as_deref()).unwrap_or(&self.git_dir)
    }

    /// Returns the primary checkout with this checkout's guard, or `None` if there is none.
    pub(super) fn open_primary_checkout(&self) -> Option<Self> {
        let paths = discover::find_checkout_at(self.policy.primary_checkout.as_deref()?).ok()??;
        Some(Self { git_dir: paths.git_dir, common_dir: paths.common_dir, work_tree: Some(paths.root), ..self.clone() })
    }

    /// Iterates over the repository's settings that need approval, whether or not they have it.
    pub(super) fn iter_program_settings(&self) -> impl Iterator<Item = &ProgramSetting> {
        self.guard.approved_settings.iter().chain(&self.guard.unapproved_settings)
    }

    /// Returns all values of `setting` as one content.
    pub(super) fn to_setting_content(&self, setting: &ProgramSetting) -> ProgramContent {
        // A line break is escaped, so that one value cannot be taken for two.
        let format_line =
            |value: &String| format!("{} = {}\n", setting.key, value.replace('\\', "\\\\").replace('\n', "\\n"));
        let name = self.policy.format_setting_name(&setting.key.to_string());
        ProgramContent::from_text(name, setting.values.iter().map(format_line).collect())
    }

    /// Returns the paths, relative to `root`, of the script files there that the command in `setting` names.
    pub(super) fn find_setting_script_paths(setting: &ProgramSetting, root: &Path) -> BTreeSet<PathBuf> {
        // `hooks` finds the files of a hook.
        let commands = setting.values.iter().filter(|_| setting.kind != ProgramKind::Hook);
        let scripts = commands.flat_map(|command| find_executed_scripts(command.trim_start_matches('!'), root));
        scripts.map(|script| script.path.into()).collect()
    }

    /// Returns the script files of this checkout that the command in `setting` names.
    pub(super) fn list_setting_scripts(&self, setting: &ProgramSetting) -> Result<Vec<ProgramContent>> {
        let root = self.get_hook_root();
        Self::find_setting_script_paths(setting, root)
            .iter()
            .map(|path| self.read_file_content(&root.join(path)))
            .collect()
    }

    /// Returns whether `setting` and its script files are approved. An unreadable file is not.
    pub(super) fn is_setting_approved(&self, setting: &ProgramSetting) -> bool {
        self.is_approved(&self.to_setting_content(setting))
            && self
                .list_setting_scripts(setting)
                .is_ok_and(|scripts| scripts.iter().all(|script| self.is_approved(script)))
    }

    /// Reads the file at the absolute `path`.
    pub(super) fn read_file_content(&self, path: &Path) -> Result<ProgramContent> {
        ProgramContent::read_file(self.format_content_name(path), path)
    }

    /// Formats the name of the file at the absolute `path`. It is the same in every checkout.
    pub(super) fn format_content_name(&self, path: &Path) -> String {
        let primary = self.open_primary_checkout();
        let git_dirs = [Some(&self.common_dir), primary.as_ref().map(|primary| &primary.common_dir)];
        let roots = [self.work_tree.as_ref(), self.policy.primary_checkout.as_ref()];
        let prefixes = git_dirs
            .into_iter()
            .flatten()
            .map(|dir| (dir, ".git"))
            .chain(roots.into_iter().flatten().map(|root| (root, "")));
        // A worktree can be inside the primary checkout or the git directory, so the innermost directory decides.
        let matches = prefixes.filter_map(|(directory, name)| Some((path.strip_prefix(directory).ok()?, name)));
        let relative_path =
            matches.min_by_key(|(rest, _)| rest.components().count()).map(|(rest, name)| Path::new(name).join(rest));
        self.policy.format_file_name(&relative_path.as_deref().unwrap_or(path).components().collect::<PathBuf>())
    }
}
