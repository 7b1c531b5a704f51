//! Merges a workspace's branch without a check, and without waiting for the merge queue if possible.

use std::path::{Path, PathBuf};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::{format_path_list, quote_shell_path};
use crate::context::app::AppContext;
use crate::git::branch_update::BranchUpdateOutcome;
use crate::git::refs::CommitId;
use crate::git::squash_detection::MergedExtent;
use crate::git::status::FileChange;
use crate::merge::branch_move::{acquire_merge_lock, open_branch_checkout};
use crate::merge::checkout_merge::CheckoutMerge;
use crate::merge::history;
use crate::merge::operation::{MAX_MERGE_ATTEMPTS, MergeOperation, MergeResult, TargetTips};
use crate::merge::plan::{MergePlan, build_source_changed_error, format_merge_command};
use crate::merge::rebase::BranchRebase;
use crate::merge::sync::format_target_sync_command;
use crate::merge::types::{ConflictPolicy, MergeMethod, MergeOutcome};

define_error_codes! {
    /// A workspace's branch conflicts with the branch that it merges into.
    MERGE_CONFLICT: Refused,
}

/// The result of [`execute_merge`].
pub enum DirectOutcome {
    /// The target is at this commit.
    Merged(CommitId),
    AlreadyMerged,
    /// `target_checkout_path` is set if the conflict is of a kind that can be resolved in that checkout.
    Conflicts {
        paths: Vec<PathBuf>,
        target_checkout_path: Option<PathBuf>,
    },
    /// Nothing was changed, because the merge needs the queue's scratch worktree for a hook or a rebase.
    NeedsQueue,
}

/// Performs `plan`. Its preconditions are verified again, because a confirmation prompt can stay open for hours.
pub fn execute_merge(app: &AppContext, plan: &MergePlan, on_conflict: ConflictPolicy) -> Result<DirectOutcome> {
    let MergePlan { workspace, branch, method, .. } = plan;
    let _workspace_lock = workspace.lock_live(app)?;
    let _merge_lock = acquire_merge_lock(app, &workspace.project)?;
    let git = &workspace.project.open_git(app)?.with_verification(plan.verification);
    let checkout = &workspace.open_checkout(git)?;
    let base = &plan.load_current_base(app)?;
    history::reconcile_pending_merges(app, git, &workspace.project)?;

    let mut head = plan.head.clone();
    let mut attempt_count = 0;
    loop {
        if git.resolve_commit(&branch.to_ref_name())?.as_ref() != Some(&head) {
            return Err(build_source_changed_error(workspace, branch).into());
        }
        let operation =
            MergeOperation { app, git, workspace, checkout, base, branch, head: &head, method, merge_message: None };
        match run_attempt(operation, on_conflict)? {
            AttemptResult::Finished(outcome) => return Ok(outcome),
            AttemptResult::TargetMoved { .. } if attempt_count + 1 == MAX_MERGE_ATTEMPTS => {
                return Err(operation.build_retry_limit_error().into());
            }
            AttemptResult::TargetMoved { rebased_head } => head = rebased_head.unwrap_or(head),
        }
        attempt_count += 1;
    }
}

enum AttemptResult {
    Finished(DirectOutcome),
    /// The attempt must be repeated. `rebased_head` is set if it has rebased the workspace.
    TargetMoved {
        rebased_head: Option<CommitId>,
    },
}

fn run_attempt(operation: MergeOperation, on_conflict: ConflictPolicy) -> Result<AttemptResult> {
    let MergeOperation { git, workspace, checkout, base, branch, head, method, .. } = operation;
    let finish = |outcome| Ok(AttemptResult::Finished(outcome));
    let tips = operation.read_target_tips()?;
    if git.is_ancestor(head, &tips.current_tip)? {
        return finish(DirectOutcome::AlreadyMerged);
    }
    operation.ensure_merge_allowed(&tips)?;
    let extent = operation.detect_merged_extent(&tips)?;
    let result = if *method == MergeMethod::Rebase {
        let rebase = BranchRebase { checkout, workspace, base, branch: Some(branch), other_fork_points: &[] };
        match rebase.rebase_onto(&tips.parent_tip, ConflictPolicy::Abort)? {
            MergeOutcome::Merged(commit) if commit != tips.current_tip => MergeResult::Commit(commit),
            MergeOutcome::Merged(_) | MergeOutcome::AlreadyMerged => MergeResult::AlreadyMerged,
            MergeOutcome::Conflicts(paths) => MergeResult::Conflicts(paths),
        }
    } else {
        operation.draft_commit(&tips, &extent)?
    };

    let has_replaced_commits = *method == MergeMethod::Merge && operation.has_replaced_commits(&tips)?;
    // `git merge` gives the same result only if its own merge base and first parent are the right ones.
    let is_plain_merge = *method == MergeMethod::Merge
        && !has_replaced_commits
        && tips.parent_tip == tips.current_tip
        && matches!(&extent, MergedExtent::UpTo(merged_tips) if merged_tips.is_empty());
    let commit = match result {
        MergeResult::AlreadyMerged => return finish(DirectOutcome::AlreadyMerged),
        MergeResult::Conflicts(paths) if !is_plain_merge => {
            return finish(DirectOutcome::Conflicts { paths, target_checkout_path: None });
        }
        MergeResult::Conflicts(paths) => {
            let unresolved = DirectOutcome::Conflicts { paths, target_checkout_path: None };
            return merge_in_target_checkout(operation, &tips, on_conflict, unresolved);
        }
        MergeResult::Draft(_) if has_replaced_commits => return finish(DirectOutcome::NeedsQueue),
        MergeResult::Draft(draft) if operation.needs_hooks(&draft)? => {
            return match is_plain_merge {
                true => merge_in_target_checkout(operation, &tips, on_conflict, DirectOutcome::NeedsQueue),
                false => finish(DirectOutcome::NeedsQueue),
            };
        }
        MergeResult::Draft(draft) => draft.create_commit(checkout)?,
        MergeResult::Commit(commit) => commit,
    };

    let rebased_head = (*method == MergeMethod::Rebase).then(|| commit.clone());
    let operation = MergeOperation { head: rebased_head.as_ref().unwrap_or(head), ..operation };
    if let Some(target_move) = operation.plan_target_move(&tips, &commit)?
        && operation.advance_target(&tips, &commit, &target_move)? == BranchUpdateOutcome::Updated
    {
        return finish(DirectOutcome::Merged(commit));
    }
    Ok(AttemptResult::TargetMoved { rebased_head })
}

/// Runs `git merge` in the target's checkout, where hooks find the user's dependencies and a conflict can be kept.
///
/// The result is `fallback_outcome` if no checkout has the target, or if it has staged changes, which `git merge` refuses.
fn merge_in_target_checkout(
    operation: MergeOperation,
    tips: &TargetTips,
    on_conflict: ConflictPolicy,
    fallback_outcome: DirectOutcome,
) -> Result<AttemptResult> {
    let MergeOperation { app, git, workspace, base, head, .. } = operation;
    let project = &workspace.project;
    let Some(checkout) = &open_branch_checkout(git, project, &base.target)? else {
        return Ok(AttemptResult::Finished(fallback_outcome));
    };
    let status = &checkout.get_status()?;
    if status.branch.as_ref() != Some(&base.target) || status.head.as_ref() != Some(&tips.current_tip) {
        return Ok(AttemptResult::TargetMoved { rebased_head: None });
    }
    if status.changes.iter().any(FileChange::is_staged) {
        return Ok(AttemptResult::Finished(fallback_outcome));
    }
    operation.checkout.publish_submodule_commits(&project.root, &tips.current_tip, head)?;
    history::record_merge_intent(app, workspace, &base.target, &tips.current_tip, &tips.parent_tip, head)?;
    let retry_command = &format_merge_command(workspace);
    let merge = CheckoutMerge { checkout, primary_path: &project.root, status, on_conflict, retry_command };
    let outcome = merge.merge_commit(head, &operation.format_merge_message())?;
    history::reconcile_pending_merges(app, git, project)?;
    Ok(AttemptResult::Finished(match outcome {
        MergeOutcome::Merged(commit) => DirectOutcome::Merged(commit),
        MergeOutcome::AlreadyMerged => DirectOutcome::AlreadyMerged,
        MergeOutcome::Conflicts(paths) => {
            DirectOutcome::Conflicts { paths, target_checkout_path: Some(checkout.get_working_directory().into()) }
        }
    }))
}

/// Builds the error for a merge that conflicted in `paths`. `kept_in` is the checkout in which it is still in progress.
pub fn build_conflict_error(plan: &MergePlan, paths: &[PathBuf], kept_in: Option<&Path>) -> Diagnostic {
    let MergePlan { workspace, branch, target, .. } = plan;
    let summary = format!("`{branch}` conflicts with `{target}` in {}", format_path_list(paths));
    match kept_in {
        None => {
            let sync_command = format_target_sync_command(workspace);
            let hint = format!("resolve it in the workspace with `{sync_command} --keep-conflicts`, then merge again");
            Diagnostic::new(MERGE_CONFLICT, format!("{summary}; nothing was merged")).with_hint(hint)
        }
        Some(checkout_path) => {
            let message = format!("{summary}; the merge is in progress in {}", checkout_path.display());
            let hint = format!(
                "resolve the files and run `git commit` there, or abort with `git -C {} merge --abort`",
                quote_shell_path(checkout_path)
            );
            Diagnostic::new(MERGE_CONFLICT, message).with_hint(hint)
        }
    }
}
