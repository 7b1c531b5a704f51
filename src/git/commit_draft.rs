//! Creates a merge or squash commit without updating a branch, with the hooks and the signature that git would apply.

use std::fs;

use crate::common::error::{Context, Result};
use crate::git::Git;
use crate::git::hooks::{GitOperation, HookEvent};
use crate::git::refs::CommitId;

/// The content of a commit that has not been created yet.
pub struct CommitDraft {
    pub tree: String,
    pub first_parent: CommitId,
    /// `None` for a squash.
    pub second_parent: Option<CommitId>,
    pub message: String,
}

/// The result of [`CommitDraft::create_commit_in_checkout`].
pub struct VerifiedCommit {
    pub commit: CommitId,
    /// The files of the checkout are exactly those of the draft and of the commit.
    pub is_checkout_unchanged: bool,
}

impl CommitDraft {
    /// Returns the git command that would create this commit.
    pub fn get_operation(&self) -> GitOperation {
        if self.second_parent.is_some() { GitOperation::Merge } else { GitOperation::Commit }
    }

    /// Returns whether `checkout` has a hook that git would run before it creates this commit.
    pub fn has_hooks_in(&self, checkout: &Git) -> Result<bool> {
        for event in [self.get_content_event(), HookEvent::PrepareCommitMsg, HookEvent::CommitMsg] {
            if checkout.has_hook(event)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Creates an unsigned commit with the draft's files, to check out for [`Self::create_commit_in_checkout`].
    pub fn create_placeholder_commit(&self, git: &Git) -> Result<CommitId> {
        git.create_internal_commit(&self.tree, &self.list_parents(), "-")
    }

    /// Creates the commit, and runs no hook.
    pub fn create_commit(&self, git: &Git) -> Result<CommitId> {
        git.commit_tree(&self.tree, &self.list_parents(), &self.message)
    }

    /// Runs the hooks in `checkout`, creates the commit with their edits, and points `HEAD` at it.
    ///
    /// `checkout` must be private to the caller, and detached at the placeholder commit.
    pub fn create_commit_in_checkout(&self, checkout: &Git) -> Result<VerifiedCommit> {
        checkout.ensure_operation_approved(self.get_operation())?;
        let verified_commit = if self.has_hooks_in(checkout)? {
            self.run_hooks_and_create_commit(checkout)?
        } else {
            VerifiedCommit { commit: self.create_commit(checkout)?, is_checkout_unchanged: true }
        };
        set_detached_head(checkout, &verified_commit.commit)?;
        Ok(verified_commit)
    }

    fn run_hooks_and_create_commit(&self, checkout: &Git) -> Result<VerifiedCommit> {
        // A hook finds the state that git gives it: the changes are staged, and a merge has `MERGE_HEAD`.
        set_detached_head(checkout, &self.first_parent)?;
        let merge_head_path = checkout.get_git_dir().join("MERGE_HEAD");
        let (message_file, message_source) = match &self.second_parent {
            Some(second_parent) => {
                fs::write(&merge_head_path, format!("{second_parent}\n")).context("cannot write MERGE_HEAD")?;
                ("MERGE_MSG", "merge")
            }
            None => ("COMMIT_EDITMSG", "message"),
        };
        checkout.run_hook(self.get_content_event(), &[])?;

        let message_path = checkout.get_git_dir().join(message_file);
        let message_argument = message_path.to_string_lossy();
        fs::write(&message_path, format!("{}\n", self.message.trim_end()))
            .context("cannot write the commit message")?;
        checkout.run_hook(HookEvent::PrepareCommitMsg, &[&message_argument, message_source])?;
        checkout.run_hook(HookEvent::CommitMsg, &[&message_argument])?;
        let message = fs::read(&message_path).context("cannot read the commit message")?;
        if self.second_parent.is_some() {
            fs::remove_file(&merge_head_path).context("cannot delete MERGE_HEAD")?;
        }

        let tree = checkout.write_index_tree()?;
        let commit = checkout.commit_tree(&tree, &self.list_parents(), &String::from_utf8_lossy(&message))?;
        let has_unstaged_edits = !checkout.build_diff_command(["--quiet"]).capture_output()?.status.success();
        Ok(VerifiedCommit { commit, is_checkout_unchanged: tree == self.tree && !has_unstaged_edits })
    }

    fn get_content_event(&self) -> HookEvent {
        if self.second_parent.is_some() { HookEvent::PreMergeCommit } else { HookEvent::PreCommit }
    }

    fn list_parents(&self) -> Vec<&CommitId> {
        std::iter::once(&self.first_parent).chain(&self.second_parent).collect()
    }
}

fn set_detached_head(checkout: &Git, commit: &CommitId) -> Result<()> {
    checkout.build_command(["update-ref", "--no-deref", "HEAD", commit.as_str()]).run_checked()
}
