//! Runs `git merge` in a checkout that may have uncommitted work.

use std::path::Path;

use crate::common::error::{Context, Result};
use crate::git::Git;
use crate::git::hooks::GitOperation;
use crate::git::refs::CommitId;
use crate::git::status::CheckoutStatus;
use crate::merge::guard;
use crate::merge::types::{ConflictPolicy, MergeOutcome};

/// A checkout to merge into.
pub struct CheckoutMerge<'a> {
    pub checkout: &'a Git,
    /// The root of the project's primary checkout, which supplies the submodules.
    pub primary_path: &'a Path,
    /// The current status of `checkout`, which is on a branch.
    pub status: &'a CheckoutStatus,
    pub on_conflict: ConflictPolicy,
    /// The command that the hint of a refusal tells the user to run again.
    pub retry_command: &'a str,
}

impl CheckoutMerge<'_> {
    /// Creates a merge commit with `message`, whose second parent is `commit`.
    ///
    /// The merge is simulated first, so a refusal or an aborted conflict leaves the checkout unchanged.
    pub fn merge_commit(&self, commit: &CommitId, message: &str) -> Result<MergeOutcome> {
        let Self { checkout, primary_path, status, .. } = *self;
        let (branch, head) = status.branch.as_ref().zip(status.head.as_ref()).context("the branch has no commits")?;
        checkout.ensure_operation_approved(GitOperation::Merge)?;
        checkout.ensure_no_drivers_required(commit)?;
        checkout.fetch_submodule_commits(primary_path, &[head, commit])?;
        let preview = checkout.simulate_merge(head, commit)?;
        if preview.has_conflicts && self.on_conflict == ConflictPolicy::Abort {
            return Ok(MergeOutcome::Conflicts(preview.conflicting_paths));
        }
        let hidden_edits =
            guard::ensure_no_overwritten_changes(checkout, status, &preview.tree, Some(self.retry_command))?;
        guard::move_with_submodules(checkout, primary_path, head, &preview.tree, || {
            let checkout = checkout.with_submodules_guarded()?;
            // A failed `git merge` can reset the files whose edits `git status` hides.
            let backup = checkout.create_file_backup(hidden_edits)?;
            let guarded_checkout = checkout.clone().with_expected_branch(branch);
            let command = guarded_checkout
                .build_command(["merge", "--strategy=ort", "--no-ff", "--no-edit", "--quiet", "-m", message])
                .with_arg(commit.as_str());
            let Err(error) = guarded_checkout.run_operation(GitOperation::Merge, command) else {
                backup.discard_copies();
                let new_tip = checkout.resolve_commit(&branch.to_ref_name())?;
                return Ok(MergeOutcome::Merged(new_tip.context("git created no commit")?));
            };
            let outcome = match checkout.find_paused_operation() {
                Ok(Some(_)) if preview.has_conflicts && checkout.get_current_branch()?.as_ref() == Some(branch) => {
                    Ok(MergeOutcome::Conflicts(preview.conflicting_paths.clone()))
                }
                Ok(Some(_)) => checkout.abort_paused_operation("merge").and(Err(error)),
                Ok(None) | Err(_) => Err(error),
            };
            backup.restore_files()?;
            outcome
        })
    }
}
