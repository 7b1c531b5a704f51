//! Deletes the directory that `git merge`, `git rebase` or `git switch` leaves behind when it removes a submodule.
//!
//! The directory would count as an untracked repository, and staging it would add the submodule again.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::git::submodule::discovery::list_module_names;
use crate::git::submodule::gitlinks::Gitlink;
use crate::git::{Git, discover};

impl Git {
    /// Deletes the directories of the removed submodules that hold no work. `used_names` are those of the others.
    pub(super) fn delete_orphaned_submodules(&self, used_names: &[String]) -> Result<()> {
        for name in list_module_names(&self.git_dir)? {
            let git_dir = self.git_dir.join("modules").join(&name);
            if used_names.iter().any(|used_name| Path::new(used_name) == name) || !git_dir.join("index").exists() {
                continue;
            }
            let Some(directory) = self.find_linked_directory(&git_dir)? else { continue };
            let Ok(path) = directory.strip_prefix(self.get_working_directory()) else { continue };
            let Some(commit) = self.find_gitlink_removed_by_others(path)? else { continue };
            let gitlink = Gitlink { path: path.to_owned(), commit, conflicting_commits: Vec::new() };
            if let Some(submodule) = self.open_gitlink(&gitlink)?
                && self
                    .build_command(["ls-files", "--"])
                    .with_arg(path)
                    .with_env_variable("GIT_LITERAL_PATHSPECS", "1")
                    .capture_bytes()?
                    .is_empty()
                && self.verify_submodule_removal(&submodule).is_ok()
            {
                self.empty_submodule(&submodule)?;
                self.delete_empty_directories(&directory);
            }
        }
        Ok(())
    }

    /// Returns the directory in which the submodule repository `git_dir` is checked out.
    pub(super) fn find_linked_directory(&self, git_dir: &Path) -> Result<Option<PathBuf>> {
        let output = self.bind_repository(git_dir).build_command(["config", "core.worktree"]).capture_output()?;
        let paths = discover::find_checkout_at(&git_dir.join(output.get_stdout_text()))?;
        Ok(paths.filter(|paths| paths.git_dir == git_dir).map(|paths| paths.root))
    }

    /// Deletes `directory` and its ancestors in this checkout, as far as they are empty.
    pub(super) fn delete_empty_directories(&self, directory: &Path) {
        for ancestor in directory.ancestors().take_while(|ancestor| *ancestor != self.get_working_directory()) {
            if fs::remove_dir(ancestor).is_err() {
                break;
            }
        }
    }
}
