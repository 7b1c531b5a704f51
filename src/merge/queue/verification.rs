//! Builds a candidate's commit, and runs its hooks and its check in the scratch worktree. No branch moves.

use crate::check;
use crate::check::{CheckCommand, CheckLocation, CheckReport, CheckRequest};
use crate::common::error::{Diagnostic, Result, define_error_codes, get_error_code};
use crate::git::commit_draft::{CommitDraft, VerifiedCommit};
use crate::git::refs::CommitId;
use crate::git::squash_detection::MergedExtent;
use crate::merge::branch_move::acquire_merge_lock;
use crate::merge::operation::{MergeOperation, MergeResult, TargetTips};
use crate::merge::queue::types::{QueueEvent, QueueOptions, QueueOutcome};
use crate::merge::rebase::{BranchRebase, REBASE_WOULD_DROP_CHANGES};
use crate::merge::types::{ConflictPolicy, MergeMethod, MergeOutcome};
use crate::script::record::ScriptRunState;
use crate::workspace::scratch::{ScratchCheckout, ScratchWorktree};

define_error_codes! {
    /// A workspace was shelved or removed during the check of its merge.
    MERGE_CHECK_STOPPED: Refused,
}

/// The result of [`CandidateVerifier::build_verified_commit`].
pub enum VerificationResult {
    /// The target may be moved to this commit.
    Passed(CommitId),
    /// There is no such commit.
    Failed(QueueOutcome),
}

/// One attempt at a candidate, while the queue is locked.
pub struct CandidateVerifier<'a> {
    pub operation: MergeOperation<'a>,
    pub tips: &'a TargetTips,
    pub options: &'a QueueOptions,
    pub scratch: &'a ScratchWorktree<'a>,
    pub on_event: &'a mut dyn FnMut(QueueEvent),
}

impl CandidateVerifier<'_> {
    /// Builds the commit that the target would move to, and verifies it.
    pub fn build_verified_commit(&mut self) -> Result<VerificationResult> {
        let check_command = self.options.check.to_check_command();
        let commit = match self.merge_candidate()? {
            MergeResult::AlreadyMerged => return Ok(VerificationResult::Failed(QueueOutcome::AlreadyMerged)),
            MergeResult::Conflicts(paths) => return Ok(VerificationResult::Failed(QueueOutcome::Conflict(paths))),
            MergeResult::Commit(commit) => commit,
            MergeResult::Draft(draft) if self.operation.needs_hooks(&draft)? => {
                return self.verify_draft(&draft, check_command);
            }
            MergeResult::Draft(draft) => draft.create_commit(self.operation.checkout)?,
        };
        self.check_in_new_checkout(commit, check_command)
    }

    fn merge_candidate(&self) -> Result<MergeResult> {
        let Self { operation, tips, .. } = *self;
        if *operation.method == MergeMethod::Rebase {
            return Ok(match self.rebase_in_scratch_worktree()? {
                MergeOutcome::Merged(commit) if commit != tips.current_tip => MergeResult::Commit(commit),
                MergeOutcome::Merged(_) | MergeOutcome::AlreadyMerged => MergeResult::AlreadyMerged,
                MergeOutcome::Conflicts(paths) => MergeResult::Conflicts(paths),
            });
        }
        let extent: MergedExtent = operation.detect_merged_extent(tips)?;
        match operation.draft_commit(tips, &extent)? {
            MergeResult::Draft(draft) if *operation.method == MergeMethod::Merge && draft.second_parent.is_none() => {
                self.replay_own_commits(draft).map(MergeResult::Draft)
            }
            result => Ok(result),
        }
    }

    /// Turns `squash` into a merge of the workspace's own commits, replayed on the target, if they give the same files.
    fn replay_own_commits(&self, squash: CommitDraft) -> Result<CommitDraft> {
        let MergeOperation { git, .. } = self.operation;
        match self.rebase_in_scratch_worktree() {
            Ok(MergeOutcome::Merged(commit))
                if commit != squash.first_parent
                    && git.has_same_tree(&commit, &squash.create_placeholder_commit(git)?)? =>
            {
                Ok(CommitDraft {
                    second_parent: Some(commit),
                    message: self.operation.format_merge_message(),
                    ..squash
                })
            }
            Err(error) if get_error_code(&error) != REBASE_WOULD_DROP_CHANGES => Err(error),
            Ok(_) | Err(_) => Ok(squash),
        }
    }

    fn rebase_in_scratch_worktree(&self) -> Result<MergeOutcome> {
        let MergeOperation { git, workspace, base, head, .. } = self.operation;
        self.scratch.run_in_checkout(git, workspace, head, |scratch| {
            BranchRebase { checkout: &scratch.git, workspace, base, branch: None, other_fork_points: &[] }
                .rebase_onto(&self.tips.parent_tip, ConflictPolicy::Abort)
        })
    }

    /// Creates the commit of `draft` with its hooks, which need the setup script's dependencies, and then checks it.
    fn verify_draft(&mut self, draft: &CommitDraft, check_command: Option<CheckCommand>) -> Result<VerificationResult> {
        let Self { operation: MergeOperation { app, git, workspace, .. }, scratch: worktree, options, .. } = *self;
        let placeholder = draft.create_placeholder_commit(git)?;
        self.ensure_target_movable(&placeholder)?;
        let mut is_checked = true;
        let result = worktree.run_in_checkout(git, workspace, &placeholder, |scratch| {
            if draft.has_hooks_in(&scratch.git)? {
                let mut on_output = |output: &[u8]| (self.on_event)(QueueEvent::CheckOutput(output));
                let setup_report = check::run_setup(app, workspace, scratch, options.check_timeout, &mut on_output)?;
                if let Some(outcome) = setup_report.and_then(|report| self.to_failure_outcome(report)) {
                    return Ok(VerificationResult::Failed(outcome));
                }
            }
            let VerifiedCommit { commit, is_checkout_unchanged } = draft.create_commit_in_checkout(&scratch.git)?;
            is_checked = is_checkout_unchanged;
            self.run_check(scratch, commit, check_command.filter(|_| is_checkout_unchanged))
        })?;
        match result {
            // A hook or the setup has edited tracked files, so the check needs a checkout of the final commit.
            VerificationResult::Passed(commit) if !is_checked => self.check_in_new_checkout(commit, check_command),
            result => Ok(result),
        }
    }

    fn check_in_new_checkout(&mut self, commit: CommitId, command: Option<CheckCommand>) -> Result<VerificationResult> {
        if command.is_none() {
            return Ok(VerificationResult::Passed(commit));
        }
        self.ensure_target_movable(&commit)?;
        let Self { operation: MergeOperation { git, workspace, .. }, scratch: worktree, .. } = *self;
        worktree.run_in_checkout(git, workspace, &commit, |scratch| self.run_check(scratch, commit.clone(), command))
    }

    /// Reports files that obstruct the update of the target before a long check, not only after it.
    fn ensure_target_movable(&self, commit: &CommitId) -> Result<()> {
        let _merge_lock = acquire_merge_lock(self.operation.app, &self.operation.workspace.project)?;
        self.operation.plan_target_move(self.tips, commit).map(drop)
    }

    fn run_check(
        &mut self,
        scratch: &ScratchCheckout,
        commit: CommitId,
        command: Option<CheckCommand>,
    ) -> Result<VerificationResult> {
        let Some(command) = command else { return Ok(VerificationResult::Passed(commit)) };
        let MergeOperation { app, workspace, .. } = self.operation;
        let request = CheckRequest {
            location: CheckLocation::Scratch(scratch),
            timeout: self.options.check_timeout,
            ..CheckRequest::new(workspace, command)
        };
        let outcome = check::run_check(app, request, &mut |output| (self.on_event)(QueueEvent::CheckOutput(output)))?;
        let failure = self.to_failure_outcome(outcome.require_report(workspace)?);
        Ok(failure.map_or(VerificationResult::Passed(commit), VerificationResult::Failed))
    }

    /// Returns `None` if the script has passed.
    fn to_failure_outcome(&self, report: CheckReport) -> Option<QueueOutcome> {
        if report.run.state == ScriptRunState::Stopped {
            let name = &self.operation.workspace.name;
            let message = format!("`{name}` was shelved or removed during its check; nothing was merged");
            return Some(QueueOutcome::Blocked(Diagnostic::new(MERGE_CHECK_STOPPED, message)));
        }
        (!report.has_passed()).then(|| QueueOutcome::CheckFailed(Box::new(report)))
    }
}
