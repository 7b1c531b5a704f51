//! Moves a branch to a given commit, together with the files and submodules of the checkout that has it.

use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::common::lock::FileLock;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::git::Git;
use crate::git::branch_update::{BranchUpdate, BranchUpdateOutcome};
use crate::git::hooks::GitOperation;
use crate::git::refs::Branch;
use crate::git::worktree::Worktree;
use crate::merge::guard;
use crate::project::Project;

/// Acquires the lock that serializes updates of the project's target branches. Acquire a workspace's lock first.
pub fn acquire_merge_lock(app: &AppContext, project: &Project) -> Result<FileLock> {
    LockKey::Merge(&project.id).acquire_lock(app)
}

/// Returns the path of the worktree in which `branch` is checked out.
pub fn find_branch_checkout_path(worktrees: &[Worktree], project: &Project, branch: &Branch) -> Option<PathBuf> {
    let worktree = worktrees.iter().find(|worktree| worktree.branch.as_ref() == Some(branch))?;
    // git lists the main worktree of a submodule by its git directory.
    let path = if worktree.path == project.common_dir { &project.root } else { &worktree.path };
    Some(path.clone())
}

/// Opens the checkout that has `branch`, if there is one. Fails if a git operation on the branch is in progress.
pub fn open_branch_checkout(git: &Git, project: &Project, branch: &Branch) -> Result<Option<Git>> {
    let Some(path) = find_branch_checkout_path(&git.list_worktrees()?, project, branch) else {
        git.ensure_no_operation_on_branch(branch)?;
        return Ok(None);
    };
    let checkout = git.open_checkout(&path)?;
    checkout.ensure_no_paused_operation(&format!("the checkout at {}", path.display()))?;
    Ok(Some(checkout))
}

/// An update of a branch that overwrites no uncommitted work.
pub struct BranchMove<'a> {
    git: &'a Git,
    primary_path: &'a Path,
    update: BranchUpdate<'a>,
    /// The checkout that has the branch.
    pub checkout: Option<Git>,
}

impl<'a> BranchMove<'a> {
    /// Verifies `update`, and changes nothing. Returns `None` if the branch is no longer at its old tip.
    ///
    /// `retry_command` is named in the hint of a refusal.
    pub fn plan_move(
        git: &'a Git,
        project: &'a Project,
        update: BranchUpdate<'a>,
        retry_command: &str,
    ) -> Result<Option<Self>> {
        let BranchUpdate { branch, old_tip, new_tip, .. } = update;
        let checkout = open_branch_checkout(git, project, branch)?;
        if let Some(checkout) = &checkout {
            let mut status = checkout.get_status()?;
            if status.branch.as_ref() != Some(branch) || status.head.as_ref() != Some(old_tip) {
                return Ok(None);
            }
            // Unlike `git merge`, the update preserves staged changes in other files, so they count as unstaged.
            for change in &mut status.changes {
                change.status_code[0] = b'.';
            }
            checkout.ensure_operation_approved(GitOperation::UpdateRef)?;
            checkout.ensure_no_filters_in_checkout()?;
            checkout.ensure_no_filters_in_commit(new_tip)?;
            guard::ensure_no_overwritten_changes(checkout, &status, new_tip.as_str(), Some(retry_command))?;
            checkout.verify_submodule_update(&project.root, old_tip.as_str(), new_tip.as_str())?;
        } else if git.resolve_commit(&branch.to_ref_name())?.as_ref() != Some(old_tip) {
            return Ok(None);
        }
        Ok(Some(Self { git, primary_path: &project.root, update, checkout }))
    }

    /// Moves the branch, unless it has changed since the move was planned.
    pub fn execute_move(&self) -> Result<BranchUpdateOutcome> {
        let Some(checkout) = &self.checkout else { return self.git.update_unused_branch(self.update) };
        let BranchUpdate { old_tip, new_tip, .. } = self.update;
        guard::move_with_submodules(checkout, self.primary_path, old_tip, new_tip.as_str(), || {
            checkout.update_checked_out_branch(self.update)
        })
    }
}
