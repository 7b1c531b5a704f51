//! Inspects the files and the git directory of a removed workspace, which git no longer lists as a worktree.

use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::worktree::contents::TrackedFiles;
use crate::workspace::disk::DiskUsage;
use crate::workspace::lifecycle::reproducible_files::{FileClassifier, FileInventory};
use crate::workspace::lifecycle::trash::{TrashEntry, get_trashed_git_dir};
use crate::workspace::{Workspace, disk};

/// The parts of one removed workspace.
pub(super) struct TrashedCheckout<'a> {
    pub workspace: &'a Workspace,
    pub entry: &'a TrashEntry,
    app: &'a AppContext,
    git_dir: PathBuf,
}

impl<'a> TrashedCheckout<'a> {
    /// Refers to the parts that `entry` records.
    pub fn new(app: &'a AppContext, workspace: &'a Workspace, entry: &'a TrashEntry) -> Self {
        Self { workspace, entry, app, git_dir: get_trashed_git_dir(workspace) }
    }

    /// Measures the files, and the git directory if it would be deleted with them. A submodule is no nested repository.
    pub fn measure_disk_usage(&self) -> DiskUsage {
        let root = &self.entry.files_directory;
        let submodules = self.list_submodules().unwrap_or_default();
        let git_files: Vec<PathBuf> = submodules.iter().map(|(path, _)| root.join(path).join(".git")).collect();
        let mut usage = disk::measure_disk_usage_excluding(root, &git_files);
        if self.is_git_dir_reproducible() {
            usage.bytes += disk::measure_disk_usage(&self.git_dir).bytes;
        }
        usage
    }

    /// Classifies all files, including those in submodules. The `.git` file of a submodule is in no class.
    pub fn classify_files(&self) -> Result<FileInventory> {
        let root = &self.entry.files_directory;
        let mut tracked_files = match &self.entry.head {
            Some(head) => self.open_git()?.with_work_tree(root).compare_files_with_commit(head, &self.git_dir)?,
            None => TrackedFiles::new(),
        };
        let mut git_files = Vec::new();
        for (submodule_path, checkout) in self.list_submodules()? {
            if let Some(head) = checkout.resolve_commit("HEAD")? {
                let files = checkout.compare_files_with_commit(&head, checkout.get_git_dir())?;
                tracked_files.extend(files.into_iter().map(|(path, is_equal)| (submodule_path.join(path), is_equal)));
            }
            git_files.push(submodule_path.join(".git"));
        }
        tracked_files.extend(git_files.iter().map(|path| (path.clone(), false)));
        let classifier =
            FileClassifier { root, tracked_files: &tracked_files, primary_checkout: &self.workspace.project.root };
        let mut inventory = classifier.classify_files(Path::new(""));
        inventory.unique_paths.retain(|path| !git_files.contains(path));
        Ok(inventory)
    }

    /// Returns whether a submodule has a commit that the primary checkout's lacks, or cannot be inspected.
    pub fn has_unique_submodule_commits(&self) -> bool {
        let inspect_submodules =
            || self.open_git()?.has_unique_submodule_commits(&self.workspace.project.root, &self.git_dir);
        self.has_submodule_repositories() && inspect_submodules().unwrap_or(true)
    }

    /// Returns whether a new worktree of the branch would have an equivalent git directory.
    ///
    /// That requires no staged changes, a HEAD at the tip of the workspace's own branch, and no sparse patterns.
    pub fn is_git_dir_reproducible(&self) -> bool {
        let entry = self.entry;
        let own_branch = self.workspace.branch_info.as_ref().map(|branch_info| &branch_info.branch);
        entry.tip.is_some()
            && entry.head == entry.tip
            && entry.checked_out_branch.as_ref().is_none_or(|branch| Some(branch) == own_branch)
            && !entry.has_uncommitted_work
            && !self.git_dir.join("info/sparse-checkout").exists()
    }

    /// Deletes the git directory, after saving the commits of its submodules. The caller holds the workspace's lock.
    pub fn delete_git_dir(&self) -> Result<()> {
        if self.has_submodule_repositories() {
            self.open_git()?.rescue_submodule_commits(&self.workspace.project.root, &self.git_dir)?;
        }
        // The directory is renamed first, so that `workspace undo` never finds it partially deleted.
        let renamed_git_dir = self.git_dir.with_extension("evicted");
        disk::delete_recursively(&renamed_git_dir)?;
        disk::move_if_exists(&self.git_dir, &renamed_git_dir)?;
        disk::delete_recursively(&renamed_git_dir)
    }

    /// Returns the path and the checkout of each submodule, at any depth.
    fn list_submodules(&self) -> Result<Vec<(PathBuf, Git)>> {
        if !self.has_submodule_repositories() {
            return Ok(Vec::new());
        }
        let submodules = self.open_git()?.list_trashed_submodules(&self.git_dir, &self.entry.files_directory)?;
        Ok(submodules.into_iter().map(|submodule| (submodule.path, submodule.checkout)).collect())
    }

    /// Returns whether the workspace had submodules. Without them, measuring and deleting start no process.
    fn has_submodule_repositories(&self) -> bool {
        self.git_dir.join("modules").is_dir()
    }

    fn open_git(&self) -> Result<Git> {
        self.workspace.project.open_git(self.app)
    }
}
