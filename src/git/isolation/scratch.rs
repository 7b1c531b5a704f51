//! The git commands of a scratch worktree.

use std::path::Path;

use crate::common::error::Result;
use crate::git::Git;
use crate::git::refs::CommitId;

impl Git {
    /// Registers a worktree at `path` whose `HEAD` is detached at `commit`, without checking out its files.
    pub fn add_detached_worktree(&self, path: &Path, commit: &CommitId) -> Result<()> {
        // git would otherwise copy the sparse patterns, and a check needs the whole commit.
        let command = self.build_command([
            "-c",
            "core.sparseCheckout=false",
            "worktree",
            "add",
            "--quiet",
            "--no-checkout",
            "--detach",
        ]);
        command.with_label("git worktree").with_arg(path).with_arg(commit.as_str()).run_checked()
    }

    /// Writes the index as a tree object, and returns its id.
    pub fn write_index_tree(&self) -> Result<String> {
        self.build_command(["write-tree"]).capture_text()
    }
}
