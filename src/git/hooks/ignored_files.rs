//! Gives each worktree the untracked files of a relative `core.hooksPath`, such as husky's `.husky/_`.
//!
//! Only the primary checkout has them, so git would run no hook in a worktree.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use crate::common::error::{Context, Result};
use crate::common::filesystem::create_parent_directory;
use crate::common::script_references::normalize_path;
use crate::git::{Git, parse_nul_paths};

/// A directory with more ignored files is not only for hooks, and is not copied.
const MAX_COPIED_FILE_COUNT: usize = 200;

impl Git {
    /// Returns the file that runs for the hook at `path`, which is absolute or relative to the checkout.
    ///
    /// That is the primary checkout's file if git does not track it, and this checkout has no copy or an outdated one.
    pub(super) fn locate_hook_file(&self, path: &Path) -> Result<PathBuf> {
        let own_file = self.get_hook_root().join(path);
        let primary_file = self.policy.primary_checkout.as_ref().map(|root| root.join(path));
        let Some(primary_file) = primary_file.filter(|file| *file != own_file && file.is_file()) else {
            return Ok(own_file);
        };
        if is_executable_file(&own_file) && !self.is_copy_outdated(&own_file, &primary_file)? {
            return Ok(own_file);
        }
        let Some(primary) = self.open_primary_checkout() else { return Ok(own_file) };
        // The command fails for a path outside the checkout, which is not tracked.
        let tracked_paths = primary.build_command(["ls-files", "--"]).with_arg(path).capture_output()?.stdout;
        Ok(if tracked_paths.is_empty() { primary_file } else { own_file })
    }

    /// Returns whether `copy` differs from `original`, and was not approved later than it.
    fn is_copy_outdated(&self, copy: &Path, original: &Path) -> Result<bool> {
        let [copy, original] = [self.read_file_content(copy)?, self.read_file_content(original)?];
        let [copy_index, original_index] =
            [&copy, &original].map(|content| self.policy.approvals.find_index(&content.name, &content.digest));
        let is_superseded = |copy_index| original_index.is_none_or(|original_index| original_index > copy_index);
        Ok(copy.digest != original.digest && copy_index.is_some_and(is_superseded))
    }

    /// Copies the ignored files of each relative hooks directory from the primary checkout, once they are approved. The
    /// hooks then also run for the git commands of the user and of agents.
    pub fn install_ignored_hooks(&self) -> Result<()> {
        for directory in self.list_relative_hooks_directories()? {
            let directory = directory.to_str().and_then(normalize_path).filter(|path| !path.is_empty());
            if let Some(directory) = directory
                && self.work_tree.is_some()
                && let Some(primary) =
                    self.open_primary_checkout().filter(|primary| primary.work_tree != self.work_tree)
            {
                self.copy_ignored_hooks(&primary, &directory)
                    .with_context(|| format!("cannot copy the hooks in {directory} from the primary checkout"))?;
            }
        }
        Ok(())
    }

    fn copy_ignored_hooks(&self, primary: &Self, directory: &str) -> Result<()> {
        let (source_root, root) = (primary.get_working_directory(), self.get_working_directory());
        let listing =
            primary.build_command(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", directory]);
        let ignored_paths = parse_nul_paths(&listing.capture_bytes()?);
        if ignored_paths.len() > MAX_COPIED_FILE_COUNT {
            return Ok(());
        }
        let mut paths = Vec::new();
        for path in ignored_paths {
            let (source, destination) = (source_root.join(&path), root.join(&path));
            let has_symlink = path.ancestors().any(|ancestor| root.join(ancestor).is_symlink());
            if source.is_file()
                && !has_symlink
                && (!destination.exists() || self.is_copy_outdated(&destination, &source)?)
            {
                paths.push(path);
            }
        }
        if paths.is_empty() {
            return Ok(());
        }
        let is_copied = |name: &str| paths.iter().any(|path| self.policy.format_file_name(path) == name);
        let blocks_copy = |name: &str| is_copied(name) || name == self.policy.format_setting_name("core.hookspath");
        if primary
            .list_program_contents()?
            .iter()
            .any(|content| blocks_copy(&content.name) && !self.is_approved(content))
        {
            return Ok(());
        }
        let copy_file = |path: &Path| {
            create_parent_directory(&root.join(path))?;
            anyhow::Ok(fs::copy(source_root.join(path), root.join(path)).map(drop)?)
        };
        // A file that this checkout does not ignore would be committed. The directory can have its own ignore rules.
        let new_ignore_files =
            Vec::from_iter(paths.iter().filter(|path| path.ends_with(".gitignore") && !root.join(path).exists()));
        new_ignore_files.iter().try_for_each(|path| copy_file(path))?;
        let ignored_paths = self.filter_ignored_paths(&paths)?;
        for path in new_ignore_files.into_iter().filter(|path| !ignored_paths.contains(path)) {
            fs::remove_file(root.join(path))?;
        }
        ignored_paths.iter().try_for_each(|path| copy_file(path))
    }
}

/// Returns whether git would run the file at `path` as a hook.
pub(super) fn is_executable_file(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}
