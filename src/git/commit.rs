//! Commits the index of a checkout with `git commit`, so that the hooks run and the commit is signed.

use crate::common::error::Result;
use crate::git::hooks::GitOperation;
use crate::git::refs::CommitId;
use crate::git::{Git, split_nul_fields};

impl Git {
    /// Commits the staged changes with `message`, and returns whether there were any.
    pub fn commit_staged_changes(&self, message: &str) -> Result<bool> {
        // Staging can turn a nested repository into a submodule, which needs the guard too.
        let checkout = self.with_submodules_guarded()?;
        if checkout.build_diff_command(["--cached", "--name-only", "-z"]).capture_bytes()?.is_empty() {
            return Ok(false);
        }
        let command = checkout.build_command(["commit", "--quiet", "--cleanup=whitespace", "--file=-"]);
        checkout.run_operation(GitOperation::Commit, command.with_stdin(message))?;
        Ok(true)
    }

    /// Commits the paused merge with the message that git prepared.
    pub fn commit_paused_merge(&self) -> Result<()> {
        let checkout = self.with_submodules_guarded()?;
        let command = checkout.build_command(["commit", "--quiet", "--no-edit", "--cleanup=strip"]);
        checkout.run_operation(GitOperation::Commit, command)
    }

    /// Counts the files that `commit` changes. A renamed file counts once.
    pub fn count_committed_files(&self, commit: &CommitId) -> Result<usize> {
        let arguments =
            ["diff-tree", "-r", "-M", "--root", "--no-commit-id", "--name-only", "-z", commit.as_str(), "--"];
        Ok(split_nul_fields(&self.build_command(arguments).capture_bytes()?).count())
    }
}
