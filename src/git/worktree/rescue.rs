//! The refs that keep the commits of removed worktrees reachable. Each update is a compare-and-swap, and drops nothing.

use crate::common::error::Result;
use crate::git::hooks::GitOperation;
use crate::git::refs::{Branch, CommitId};
use crate::git::{Git, split_nul_fields};

/// The ref whose first-parent history has one commit for each rescue ref that was archived.
const ARCHIVE_REF: &str = "refs/inspan/archive";

impl Git {
    /// Makes `rescue_ref` reach `commit`, in addition to the commits that it already reaches.
    pub fn extend_rescue_ref(&self, rescue_ref: &str, commit: &CommitId) -> Result<()> {
        let Err(error) = self.build_command(["update-ref", rescue_ref, commit.as_str(), ""]).run_checked() else {
            return Ok(());
        };
        let old_commit = self.resolve_commit(rescue_ref)?.ok_or(error)?;
        let new_commit = match self.compute_divergence(&old_commit, commit)?.behind_count {
            0 => commit.clone(),
            _ => {
                self.create_internal_commit(&format!("{commit}^{{tree}}"), &[commit, &old_commit], "Rescued commits")?
            }
        };
        self.build_command(["update-ref", rescue_ref, new_commit.as_str(), old_commit.as_str()]).run_checked()
    }

    /// Replaces `rescue_ref`, if it exists, with a commit on [`ARCHIVE_REF`] that has `message`, in one transaction.
    pub fn archive_rescue_ref(&self, rescue_ref: &str, message: &str) -> Result<()> {
        let Some(rescued_commit) = self.resolve_commit(rescue_ref)? else { return Ok(()) };
        let tree = self.build_command(["mktree"]).capture_text()?;
        let (old_value, parent) = match self.resolve_commit(ARCHIVE_REF)? {
            Some(commit) => (commit.to_string(), commit),
            None => (String::new(), self.create_internal_commit(&tree, &[], "Archive of removed workspaces")?),
        };
        let commit = self.create_internal_commit(&tree, &[&parent, &rescued_commit], message)?;
        let transaction =
            format!("update {ARCHIVE_REF} {commit} \"{old_value}\"\ndelete {rescue_ref} {rescued_commit}\n");
        self.build_command(["update-ref", "--stdin"]).with_stdin(transaction).run_checked()
    }

    /// Returns the bodies of the messages that were passed to [`Self::archive_rescue_ref`], newest first.
    pub fn list_archive_messages(&self) -> Result<Vec<String>> {
        let args = ["log", "--first-parent", "--no-show-signature", "-z", "--format=%b"];
        let Some(archive) = self.resolve_commit(ARCHIVE_REF)? else { return Ok(Vec::new()) };
        let output = self.build_command(args).with_args([archive.as_str(), "--"]).capture_bytes()?;
        Ok(split_nul_fields(&output).map(|body| String::from_utf8_lossy(body).into_owned()).collect())
    }

    /// Detaches `HEAD` at `commit` without changing any file, and fails unless it is at `old_commit`.
    pub fn detach_head(&self, commit: &CommitId, old_commit: Option<&CommitId>) -> Result<()> {
        let command = self.build_command(["update-ref", "--no-deref", "HEAD", commit.as_str()]);
        command.with_args(old_commit.map(CommitId::as_str)).run_checked()
    }

    /// Switches from the detached `commit` to `branch` with the uncommitted edits, and fails if they conflict.
    ///
    /// If another process has committed on top of `commit`, it fails with `HEAD` detached at that new commit.
    pub fn switch_from_detached_head(&self, commit: &CommitId, branch: &Branch) -> Result<()> {
        let checkout = self.with_submodules_guarded()?;
        let switch_command = checkout.build_command(["switch", "--quiet", "--no-guess", "--no-overwrite-ignore"]);
        checkout.run_operation(GitOperation::Checkout, switch_command.clone().with_arg(branch.as_str()))?;
        // `git switch` takes no expected old value, so the reflog is compared afterwards.
        if let Ok(Some(previous_commit)) = self.resolve_commit("@{-1}")
            && previous_commit != *commit
        {
            switch_command.with_args(["--detach", previous_commit.as_str()]).run_checked()?;
            anyhow::bail!("commit {previous_commit} was made while HEAD was detached");
        }
        Ok(())
    }
}
