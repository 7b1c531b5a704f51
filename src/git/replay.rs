//! Copies commits onto another commit, without a checkout.

use std::path::PathBuf;
use std::slice;

use crate::common::error::{Context, Result};
use crate::git::Git;
use crate::git::refs::CommitId;

/// The result of [`Git::replay_commits`].
pub enum ReplayOutcome {
    /// The last copy. It is the new parent itself if that already has every change.
    Replayed(CommitId),
    Conflicts(Vec<PathBuf>),
}

impl Git {
    /// Copies the first-parent commits of `since..tip` onto `new_parent`, with their authors and messages.
    ///
    /// It omits a commit that would change nothing, and updates no ref.
    pub fn replay_commits(&self, since: &CommitId, tip: &CommitId, new_parent: &CommitId) -> Result<ReplayOutcome> {
        let range = format!("{since}..{tip}");
        let listing = self
            .build_command(["rev-list", "--reverse", "--first-parent", "--parents", &range, "--"])
            .capture_text()?;
        let mut head = new_parent.clone();
        for line in listing.lines() {
            let mut ids = line.split(' ');
            let (commit, parent) = ids.next().zip(ids.next()).context("a commit to replay has no parent")?;
            let (commit, parent): (CommitId, CommitId) = (commit.parse()?, parent.parse()?);
            let preview = self.simulate_merge(&self.create_virtual_base(&head, slice::from_ref(&parent))?, &commit)?;
            if preview.has_conflicts {
                return Ok(ReplayOutcome::Conflicts(preview.conflicting_paths));
            }
            if preview.tree != self.build_command(["rev-parse", &format!("{head}^{{tree}}")]).capture_text()? {
                head = self.copy_commit(&commit, &preview.tree, &head)?;
            }
        }
        Ok(ReplayOutcome::Replayed(head))
    }

    /// Creates a commit with `tree` and `parent`, and with the author and the message of `original`.
    fn copy_commit(&self, original: &CommitId, tree: &str, parent: &CommitId) -> Result<CommitId> {
        let fields = self
            .build_command(["log", "-1", "--no-show-signature", "--date=raw", "--format=%an%n%ae%n%ad%n%B"])
            .with_args([original.as_str(), "--"])
            .capture_text()?;
        let mut fields = fields.splitn(4, '\n');
        let mut command = self.build_command(["commit-tree", tree, "-p", parent.as_str()]);
        for (variable, value) in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter().zip(&mut fields)
        {
            command = command.with_env_variable(variable, value);
        }
        let message = format!("{}\n", fields.next().unwrap_or_default().trim_end());
        Ok(self.add_signing_option(command).with_stdin(message).capture_text()?.parse()?)
    }
}
