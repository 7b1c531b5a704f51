//! Scratch worktrees: new checkouts of one commit, with ports of their own, in which checks run.
//!
//! A project has one for its merge queue and one for each check slot. The holder of that lock owns it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::common::error::Result;
use crate::common::lock::FileLock;
use crate::config::scripts::Script;
use crate::config::variable_names::WORKSPACE_ROOT_VARIABLE;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::process::interrupt;
use crate::process::terminate::{ProcessMarkers, terminate_process_trees};
use crate::project::{Project, ports};
use crate::workspace::lifecycle::include;
use crate::workspace::paths::ScratchDirectories;
use crate::workspace::{Workspace, disk};

/// Holds the lock that guards one scratch worktree. Acquire it before a workspace's lock, never after.
pub struct ScratchWorktree<'a> {
    app: &'a AppContext,
    project: &'a Project,
    path: PathBuf,
    _lock: FileLock,
}

/// The checkout in a [`ScratchWorktree`].
pub struct ScratchCheckout {
    pub git: Git,
    /// The index tree for which the setup script has succeeded.
    setup_tree: RefCell<Option<String>>,
}

impl ScratchCheckout {
    /// Returns the root of the checkout.
    pub fn get_path(&self) -> &Path {
        self.git.get_working_directory()
    }

    /// Records that the setup script has succeeded for the files that are in the index now.
    pub fn mark_setup_complete(&self) -> Result<()> {
        self.setup_tree.replace(Some(self.git.write_index_tree()?));
        Ok(())
    }

    /// Returns whether the setup script has succeeded for the files that are in the index now.
    pub fn is_setup_complete(&self) -> Result<bool> {
        match &*self.setup_tree.borrow() {
            Some(tree) => Ok(*tree == self.git.write_index_tree()?),
            None => Ok(false),
        }
    }
}

/// Removes the scratch worktrees of killed processes, and releases their ports. Those in use are skipped.
pub fn remove_stale_scratch_worktrees(app: &AppContext, project: &Project) -> Result<()> {
    let directories = ScratchDirectories::new(app, project);
    let queue = (LockKey::MergeQueue(&project.id), directories.get_queue_path());
    let checks = directories
        .list_check_slots()
        .into_iter()
        .map(|index| (LockKey::ScriptSlot(Script::Check, index), directories.get_check_path(index)));
    for (key, path) in checks.chain([queue]) {
        if get_marker_directory(&path).exists()
            && let Some(lock) = key.try_acquire_lock(app)?
        {
            ScratchWorktree::from_lock(app, project, path, lock)?;
        }
    }
    Ok(())
}

impl<'a> ScratchWorktree<'a> {
    /// Locks the project's merge queue. Calls `on_wait` if another process holds the lock.
    pub fn acquire_for_queue(app: &'a AppContext, project: &'a Project, on_wait: impl FnOnce()) -> Result<Self> {
        let key = LockKey::MergeQueue(&project.id);
        let lock = match key.try_acquire_lock(app)? {
            Some(lock) => lock,
            None => {
                on_wait();
                key.acquire_lock(app)?
            }
        };
        Self::from_lock(app, project, ScratchDirectories::new(app, project).get_queue_path(), lock)
    }

    /// Takes the worktree of the check slot `index`, whose lock is `slot_lock`.
    pub fn from_check_slot(
        app: &'a AppContext,
        project: &'a Project,
        index: usize,
        slot_lock: FileLock,
    ) -> Result<Self> {
        Self::from_lock(app, project, ScratchDirectories::new(app, project).get_check_path(index), slot_lock)
    }

    /// Removes what a previous holder of `lock` left at `path`.
    fn from_lock(app: &'a AppContext, project: &'a Project, path: PathBuf, lock: FileLock) -> Result<Self> {
        let worktree = Self { app, project, path, _lock: lock };
        worktree.remove_checkout()?;
        Ok(worktree)
    }

    /// Runs `operation` in a new checkout of `commit`, and removes that checkout afterwards.
    pub fn run_in_checkout<T>(
        &self,
        git: &Git,
        workspace: &Workspace,
        commit: &CommitId,
        operation: impl FnOnce(&ScratchCheckout) -> Result<T>,
    ) -> Result<T> {
        // Turns Ctrl-C into an error, so that the worktree is still removed.
        let _interrupt_guard = interrupt::install_interrupt_guard()?;
        let result = self.create_checkout(git, workspace, commit).and_then(|checkout| operation(&checkout));
        // The next holder of the lock retries the removal, and reports its error.
        if let Err(error) = self.remove_checkout() {
            log::warn!("cannot remove the scratch worktree: {error:#}");
        }
        result
    }

    /// Checks out `commit`, and copies in the ignored files that a new workspace receives.
    fn create_checkout(&self, git: &Git, workspace: &Workspace, commit: &CommitId) -> Result<ScratchCheckout> {
        let Self { app, project, ref path, .. } = *self;
        ScratchDirectories::new(app, project).create_directory(&get_marker_directory(path))?;
        {
            let _project_lock = project.acquire_lock(app)?;
            git.add_detached_worktree(path, commit)?;
        }
        let checkout = git.open_checkout(path)?;
        checkout.ensure_no_filters_in_commit(commit)?;
        checkout.checkout_worktree_files(commit)?;
        checkout.update_submodules_like(&project.root, &workspace.path)?.ensure_complete()?;
        include::copy_included_files(app, &Workspace { path: path.clone(), ..workspace.clone() })?;
        Ok(ScratchCheckout { git: checkout, setup_tree: RefCell::default() })
    }

    /// Terminates the processes that a check left in the worktree, releases its ports, and deletes it.
    fn remove_checkout(&self) -> Result<()> {
        let Self { app, project, ref path, .. } = *self;
        let marker_directory = get_marker_directory(path);
        if !marker_directory.exists() {
            return Ok(());
        }
        ScratchDirectories::new(app, project).ensure_owned_by_user()?;
        let mut environment_entry = OsString::from(format!("{WORKSPACE_ROOT_VARIABLE}="));
        environment_entry.push(path);
        let markers = ProcessMarkers { environment_entries: &[environment_entry], directory: path };
        terminate_process_trees(BTreeSet::new(), Some(markers))?;
        ports::release_scratch_ports(app, path)?;
        if disk::delete_recursively(path).is_err() {
            make_directories_writable(path);
            disk::delete_recursively(path)?;
        }
        let git = project.open_git(app)?;
        let _project_lock = project.acquire_lock(app)?;
        if git.find_worktree_git_dir(path).is_some() {
            git.discard_worktree(path)?;
        }
        disk::delete_recursively(&marker_directory)
    }
}

/// Returns the directory that is created before the worktree at `path` and deleted after it, and so marks a stale one.
fn get_marker_directory(path: &Path) -> PathBuf {
    path.with_file_name("")
}

/// Makes the directories under `root` writable. A check can create read-only ones, such as Go's module cache.
fn make_directories_writable(root: &Path) {
    for directory in WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        // If this fails, the deletion that follows reports the error.
        let _ = fs::set_permissions(directory.path(), Permissions::from_mode(0o700));
    }
}
