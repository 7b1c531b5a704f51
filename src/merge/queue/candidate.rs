//! Takes one candidate through the merge queue.

use crate::common::error::{Context, Diagnostic, INTERRUPTED, Result, define_error_codes, get_error_code};
use crate::context::app::AppContext;
use crate::git::branch_update::BranchUpdateOutcome;
use crate::git::hooks::GIT_HOOK_REJECTED;
use crate::git::refs::CommitId;
use crate::git::squash_detection::MergedExtent;
use crate::merge::branch_move::acquire_merge_lock;
use crate::merge::operation::{MAX_MERGE_ATTEMPTS, MergeOperation, TargetTips};
use crate::merge::plan::{build_source_changed_error, build_target_changed_error};
use crate::merge::queue::blocking::is_blocking_error_code;
use crate::merge::queue::types::{PreMergeDecision, QueueEvent, QueueOutcome, QueueRequest};
use crate::merge::queue::verification::{CandidateVerifier, VerificationResult};
use crate::merge::types::MergeMethod;
use crate::merge::{guard, history};
use crate::workspace::base::follow::reload_with_current_base;
use crate::workspace::scratch::ScratchWorktree;

define_error_codes! {
    /// A merge was cancelled after its check passed.
    MERGE_CANCELLED: Refused,
    /// git could not move the target branch to the checked commit.
    MERGE_TARGET_UPDATE_FAILED: Refused,
}

/// Waits for the project's queue, then merges and checks one workspace.
///
/// Safe to call from several processes, and again after a kill at any step. The caller must hold no workspace's lock.
pub fn merge_candidate(
    app: &AppContext,
    request: QueueRequest,
    on_event: &mut dyn FnMut(QueueEvent),
) -> Result<QueueOutcome> {
    process_request(app, request, on_event).or_else(|error| match get_error_code(&error) {
        code if code == GIT_HOOK_REJECTED => Ok(QueueOutcome::HookRejected(Diagnostic::from_error(&error))),
        code if is_blocking_error_code(&code) => Ok(QueueOutcome::Blocked(Diagnostic::from_error(&error))),
        _ => Err(error),
    })
}

fn process_request(
    app: &AppContext,
    request: QueueRequest,
    on_event: &mut dyn FnMut(QueueEvent),
) -> Result<QueueOutcome> {
    let project = &request.workspace.project;
    let scratch = ScratchWorktree::acquire_for_queue(app, project, || on_event(QueueEvent::WaitingForQueue))?;
    let git = &project.open_git(app)?.with_verification(request.options.verification);
    history::reconcile_pending_merges(app, git, project)?;
    let mut approved_head = request.options.approved_head.clone();
    let mut attempt_count = 0;
    loop {
        // The base can change while the candidate waits for the queue or for its check.
        let workspace = &reload_with_current_base(app, request.workspace)?;
        let base = &workspace.require_branch_info()?.base;
        if request.options.approved_target.as_ref().is_some_and(|target| *target != base.target) {
            return Ok(QueueOutcome::Blocked(build_target_changed_error(workspace, &base.target)));
        }
        let target_tip = guard::require_target_tip(&git.read_refs()?, workspace)?;
        let is_merged = |head: &CommitId| -> Result<bool> {
            if *request.method == MergeMethod::Merge
                && base.find_rewritten_fork_point(git, &target_tip, head)?.is_none()
            {
                return git.is_ancestor(head, &target_tip);
            }
            Ok(matches!(base.detect_merged_extent(git, &target_tip, head)?, MergedExtent::All))
        };
        if let Some(head) = &approved_head
            && is_merged(head)?
        {
            return Ok(QueueOutcome::AlreadyMerged);
        }
        let (branch, status) = &guard::inspect_source_branch(git, workspace)?;
        let current_head = status.head.as_ref().context("the branch has no commits")?;
        if attempt_count == 0 {
            if approved_head.as_ref().is_some_and(|head| head != current_head) {
                return Ok(QueueOutcome::Blocked(build_source_changed_error(workspace, branch)));
            }
            if approved_head.is_none() && is_merged(current_head)? {
                guard::ensure_no_uncommitted_changes(workspace, status)?;
                return Ok(QueueOutcome::AlreadyMerged);
            }
        }
        let head = approved_head.get_or_insert_with(|| current_head.clone());
        let checkout = &workspace.open_checkout(git)?;
        let operation = MergeOperation {
            app,
            git,
            workspace,
            checkout,
            base,
            branch,
            head,
            method: request.method,
            merge_message: request.options.merge_message.as_deref(),
        };
        if let Some(outcome) = run_attempt(operation, request, &scratch, on_event)? {
            return Ok(outcome);
        }
        attempt_count += 1;
        if attempt_count == MAX_MERGE_ATTEMPTS {
            return Ok(QueueOutcome::Blocked(operation.build_retry_limit_error()));
        }
        on_event(QueueEvent::TargetMoved);
    }
}

/// Builds a commit on the target, checks it, and moves the target to it. Returns `None` if the target moved meanwhile.
fn run_attempt(
    operation: MergeOperation,
    request: QueueRequest,
    scratch: &ScratchWorktree,
    on_event: &mut dyn FnMut(QueueEvent),
) -> Result<Option<QueueOutcome>> {
    let tips = operation.read_target_tips()?;
    operation.ensure_merge_allowed(&tips)?;
    let mut verifier = CandidateVerifier { operation, tips: &tips, options: request.options, scratch, on_event };
    match verifier.build_verified_commit()? {
        VerificationResult::Passed(commit) => advance_target(operation, request, &tips, commit),
        VerificationResult::Failed(outcome @ QueueOutcome::CheckFailed(_)) => {
            Ok((operation.read_target_tips()?.current_tip == tips.current_tip).then_some(outcome))
        }
        VerificationResult::Failed(outcome) => Ok(Some(outcome)),
    }
}

/// Moves the target to `commit`. Returns `None` if the target is no longer at `tips`, or is no longer the target.
fn advance_target(
    operation: MergeOperation,
    request: QueueRequest,
    tips: &TargetTips,
    commit: CommitId,
) -> Result<Option<QueueOutcome>> {
    let MergeOperation { app, workspace, base, .. } = operation;
    let (_workspace_lock, current_workspace) = workspace.lock_and_reload(app)?;
    current_workspace.ensure_not_shelved()?;
    let _merge_lock = acquire_merge_lock(app, &workspace.project)?;
    if current_workspace.require_branch_info()?.base.target != base.target {
        return Ok(None);
    }
    let Some(target_move) = operation.plan_target_move(tips, &commit)? else { return Ok(None) };
    if let Some(callback) = request.pre_merge_callback
        && let PreMergeDecision::Cancel { reason } = callback()?
    {
        return Ok(Some(QueueOutcome::Blocked(Diagnostic::new(MERGE_CANCELLED, reason))));
    }
    match operation.advance_target(tips, &commit, &target_move) {
        Ok(BranchUpdateOutcome::Updated) => Ok(Some(QueueOutcome::Merged(commit))),
        Ok(BranchUpdateOutcome::Outdated) => Ok(None),
        Err(error) if get_error_code(&error) == INTERRUPTED || is_blocking_error_code(&get_error_code(&error)) => {
            Err(error)
        }
        Err(error) => {
            let message = format!("`{}` could not be moved: {error:#}", base.target);
            Ok(Some(QueueOutcome::Blocked(Diagnostic::new(MERGE_TARGET_UPDATE_FAILED, message))))
        }
    }
}
