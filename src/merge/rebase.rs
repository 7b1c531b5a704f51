//! Rebases a workspace's commits, unless that would lose work.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::text::format_path_list;
use crate::git;
use crate::git::Git;
use crate::git::hooks::GitOperation;
use crate::git::refs::{Branch, CommitId};
use crate::git::squash_detection::MergedExtent;
use crate::merge::guard;
use crate::merge::types::{ConflictPolicy, MergeOutcome};
use crate::workspace::Workspace;
use crate::workspace::base::Base;

define_error_codes! {
    /// A workspace cannot be rebased, because tracked files have uncommitted changes.
    REBASE_WITH_UNCOMMITTED_CHANGES: Refused,
    /// A rebase would drop changes that exist only in merge commits.
    REBASE_WOULD_DROP_CHANGES: Refused,
}

/// The rebase of a workspace's own commits, which `checkout` has at its `HEAD`.
pub(super) struct BranchRebase<'a> {
    pub checkout: &'a Git,
    pub workspace: &'a Workspace,
    pub base: &'a Base,
    /// The branch to update, or `None` in a scratch worktree.
    pub branch: Option<&'a Branch>,
    /// Further commits whose history is not replayed, besides those that `base` determines.
    pub other_fork_points: &'a [CommitId],
}

impl BranchRebase<'_> {
    /// Replays the commits on `new_base`. The reflog keeps the original commits.
    pub fn rebase_onto(&self, new_base: &CommitId, on_conflict: ConflictPolicy) -> Result<MergeOutcome> {
        let Self { checkout, workspace, .. } = *self;
        let status = checkout.get_status()?;
        let has_tracked_changes = status.changes.iter().any(|change| change.status_code != *b"??");
        if has_tracked_changes || !checkout.list_hidden_edits()?.is_empty() {
            let name = &workspace.name;
            let message = format!("workspace `{name}` has uncommitted edits, so it cannot be rebased");
            let hint = format!("commit them with `inspan workspace commit {name} -m MESSAGE`");
            return Err(Diagnostic::new(REBASE_WITH_UNCOMMITTED_CHANGES, message).with_hint(hint).into());
        }
        checkout.ensure_operation_approved(GitOperation::Rebase)?;
        checkout.ensure_no_drivers_required(new_base)?;
        guard::ensure_no_overwritten_changes(checkout, &status, new_base.as_str(), None)?;
        let head = status.head.as_ref().context("the branch has no commits")?;
        let primary_path = &workspace.project.root;
        checkout.fetch_submodule_commits(primary_path, &[head, new_base])?;
        let upstream = checkout.create_virtual_base(new_base, &self.list_fork_points(new_base, head)?)?;
        ensure_lossless_rebase(checkout, workspace, &upstream)?;
        let new_tree = checkout.simulate_merge(&upstream, head)?.tree;
        guard::move_with_submodules(checkout, primary_path, head, &new_tree, || {
            self.run_rebase(new_base, &upstream, on_conflict)
        })
    }

    /// Lists the commits of `head` whose history is not replayed, although `new_base` does not contain it.
    fn list_fork_points(&self, new_base: &CommitId, head: &CommitId) -> Result<Vec<CommitId>> {
        let mut fork_points = match self.base.detect_merged_extent(self.checkout, new_base, head)? {
            // Commits that change nothing in total are kept, although any base contains their changes.
            MergedExtent::All => match self.checkout.find_merge_base(head, std::slice::from_ref(new_base))? {
                Some(merge_base) if !self.checkout.has_same_tree(&merge_base, head)? => vec![head.clone()],
                _ => Vec::new(),
            },
            MergedExtent::UpTo(merged_tips) => merged_tips,
        };
        fork_points.extend(self.base.find_rewritten_fork_point(self.checkout, new_base, head)?.cloned());
        fork_points.extend_from_slice(self.other_fork_points);
        fork_points.sort();
        fork_points.dedup();
        Ok(fork_points)
    }

    fn run_rebase(
        &self,
        new_base: &CommitId,
        upstream: &CommitId,
        on_conflict: ConflictPolicy,
    ) -> Result<MergeOutcome> {
        let checkout = self.checkout.with_submodules_guarded()?;
        // With the branch named, git updates that ref, and only if it has not moved during the rebase.
        let command = checkout
            .build_command(["rebase", "--quiet", "--merge", "--no-autostash", "--no-autosquash", "--no-update-refs"])
            .with_args(["--onto", new_base.as_str(), upstream.as_str()])
            .with_args(self.branch.map(Branch::as_str));
        let Err(error) = checkout.run_operation(GitOperation::Rebase, command) else {
            let revision = self.branch.map_or_else(|| "HEAD".into(), Branch::to_ref_name);
            return Ok(MergeOutcome::Merged(checkout.resolve_commit(&revision)?.context("git created no commit")?));
        };
        if checkout.find_paused_operation()?.is_none() {
            return Err(error);
        }
        let (conflicts, other_changes): (Vec<_>, Vec<_>) =
            checkout.get_status()?.changes.into_iter().partition(|change| change.is_conflicted);
        let conflicting_paths: Vec<PathBuf> = conflicts.into_iter().map(|change| change.path).collect();
        if conflicting_paths.is_empty() || on_conflict == ConflictPolicy::Abort {
            // The abort resets every tracked file, including one that an agent has edited since the rebase began.
            let edits = other_changes.into_iter().filter(|change| change.status_code[1] == b'M');
            let backup = checkout.create_file_backup(edits.map(|change| change.path).collect())?;
            checkout.abort_paused_operation("rebase")?;
            backup.restore_files()?;
        }
        if conflicting_paths.is_empty() { Err(error) } else { Ok(MergeOutcome::Conflicts(conflicting_paths)) }
    }
}

/// Fails if rebasing the commits after `upstream` would lose work.
///
/// A rebase drops merge commits together with the edits made in them. It also writes every file that any commit added,
/// including one that was untracked later.
fn ensure_lossless_rebase(checkout: &Git, workspace: &Workspace, upstream: &CommitId) -> Result<()> {
    let list_logged_paths = |log_options: &[&str]| -> Result<BTreeSet<PathBuf>> {
        let output = checkout
            .build_command(["log", "--format=", "--name-only", "--no-renames", "--no-show-signature", "-z"])
            .with_args(log_options)
            .with_args([&format!("{upstream}..HEAD"), "--"])
            .capture_bytes()?;
        Ok(git::parse_nul_paths(&output).into_iter().collect())
    };
    let paths_edited_in_merges = Vec::from_iter(list_logged_paths(&["--merges", "--remerge-diff"])?);
    if !paths_edited_in_merges.is_empty() {
        let message = format!(
            "a rebase of `{}` would drop what its merge commits changed in {}",
            workspace.name,
            format_path_list(&paths_edited_in_merges)
        );
        return Err(Diagnostic::new(REBASE_WOULD_DROP_CHANGES, message).with_hint("omit `--rebase`").into());
    }
    let tracked_paths = checkout.list_index_entries()?.into_iter().map(|entry| entry.path).collect();
    let added_paths = list_logged_paths(&["--no-merges", "--diff-filter=A"])?;
    let obstructing_paths = guard::find_obstructing_files(checkout, &added_paths, &tracked_paths)?;
    guard::ensure_no_obstructing_files(checkout, obstructing_paths, None)
}
