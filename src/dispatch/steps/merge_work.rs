//! The steps of `Merging` and `SyncingBase`: submits the work to the merge queue, and prepares rework if it fails.
//!
//! Dispatch merges the base into the workspace before it requests rework, because a sandboxed agent cannot merge.

use crate::board::Card;
use crate::common::error::{Context, Diagnostic, Result, get_error_code};
use crate::common::text::{MAX_LISTED_PATHS, format_list, format_path_list};
use crate::dispatch::decide::MAX_REWORK_COUNT;
use crate::dispatch::job::{ConflictedMerge, PromptState};
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::steps::conflict_markers::list_files_with_conflict_markers;
use crate::dispatch::steps::runner::StepRunner;
use crate::dispatch::{decide, prompts};
use crate::git::hooks::{GIT_HOOK_REJECTED, Verification};
use crate::merge::queue::types::{PreMergeDecision, QueueOptions, QueueOutcome, QueueRequest};
use crate::merge::sync::{SyncResult, sync_workspace};
use crate::merge::types::MergeMethod;
use crate::service::merge::queue::{format_blocker, submit_to_queue};
use crate::workspace::Workspace;

impl StepRunner<'_> {
    /// Submits the checked commit to the merge queue.
    pub(super) fn merge_work(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        if !settings.merge || settings.uses_pull_requests {
            // A run that does not use the merge queue has adopted the job.
            return self.accept_work(settings, card);
        }
        let workspace = self.require_workspace()?;
        let base = workspace.require_branch_info()?.base.target.to_string();
        let options = QueueOptions {
            check: settings.get_queue_check(),
            check_timeout: Some(settings.limits.time_limit),
            should_notify_agents: false,
            approved_head: self.job.checked_commit.clone(),
            approved_target: None,
            verification: Verification::Verify,
            merge_message: settings.format_templated_message(card),
        };
        let pre_merge_callback = || self.decide_before_merge();
        let request = QueueRequest {
            workspace: &workspace,
            method: &MergeMethod::Merge,
            options: &options,
            pre_merge_callback: Some(&pre_merge_callback),
        };
        let outcome = submit_to_queue(self.app, request, &mut |_| {})?.outcome;
        Ok(match outcome {
            QueueOutcome::Merged(commit) => {
                JobEvent::WorkMerged(format!("merged into {base} as {}", commit.as_abbreviated()))
            }
            QueueOutcome::AlreadyMerged => JobEvent::WorkMerged(format!("merged into {base}")),
            _ if let Some(stop_event) = self.detect_stop_request()? => stop_event,
            QueueOutcome::Blocked(blocker) => {
                let reason = format_blocker(&blocker).replace('\n', "; ");
                JobEvent::Escalated(format!("{reason}, or untag the card and dispatch retries the merge"))
            }
            QueueOutcome::Conflict(files) => {
                self.handle_failed_merge(format!("it conflicts with `{base}` in {}", format_path_list(&files)), None)
            }
            QueueOutcome::HookRejected(rejection) => {
                let prompt = prompts::format_commit_rejected_prompt(&rejection);
                self.handle_failed_merge(prompts::format_rejection_summary(&rejection), Some(prompt))
            }
            QueueOutcome::CheckFailed(report) => {
                let prompt = prompts::format_merge_check_failed_prompt(&base, &report.format_output_with_summary());
                self.handle_failed_merge(format!("the check failed together with `{base}`"), Some(prompt))
            }
        })
    }

    /// Cancels the merge if the card was withdrawn or tagged `needs:you` while its work was in the queue.
    fn decide_before_merge(&self) -> Result<PreMergeDecision> {
        Ok(match self.detect_stop_request()? {
            Some(event) => PreMergeDecision::Cancel { reason: event.get_detail().unwrap_or_default().into() },
            None => PreMergeDecision::Proceed,
        })
    }

    /// Keeps `rework_prompt` for [`Self::sync_with_base`], or escalates the job if no rework remains.
    fn handle_failed_merge(&mut self, reason: String, rework_prompt: Option<String>) -> JobEvent {
        self.job.prompt_state = PromptState { follow_up_text: rework_prompt, ..PromptState::default() };
        if self.job.rework_count >= MAX_REWORK_COUNT {
            JobEvent::Escalated(reason)
        } else {
            JobEvent::MergeFailed(reason)
        }
    }

    /// Merges the base into the workspace, and requests the rework for the conflict or the failed check.
    pub(super) fn sync_with_base(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        let app = self.app;
        let workspace = self.require_workspace()?;
        let failure_reason = self.job.detail.clone();
        let sync_operation = || sync_workspace(app, &workspace, &settings.build_sync_options(card));
        if let Some(event) = self.sync_or_request_rework(settings, &workspace, sync_operation)? {
            return Ok(event);
        }
        if let Some(prompt) = self.job.prompt_state.follow_up_text.clone() {
            return Ok(decide::request_rework(&mut self.job, failure_reason, prompt));
        }
        self.job.rework_count += 1; // bounds the cycle of checking, merging and syncing
        Ok(JobEvent::ConflictCleared)
    }

    /// Runs `sync_operation`, unless a killed step has left its merge paused.
    ///
    /// Returns `None` if it succeeded, and otherwise the rework request or the escalation.
    pub(super) fn sync_or_request_rework(
        &mut self,
        settings: &DispatchSettings,
        workspace: &Workspace,
        sync_operation: impl FnOnce() -> Result<SyncResult>,
    ) -> Result<Option<JobEvent>> {
        let git = workspace.open_checkout(&self.project.open_git(self.app)?)?;
        let mut source_name = None;
        if git.find_paused_operation()? != Some("merge") {
            match sync_operation() {
                // An agent is not asked to continue a rebase, because that cannot be verified by conflict markers.
                Ok(result) if result.paused_command == Some("rebase") => {
                    git.abort_paused_operation("rebase")?;
                    let reason = format!("its commits conflict with `{}`, which was rewritten", result.source_name);
                    return Ok(Some(JobEvent::Escalated(reason)));
                }
                Ok(result) => source_name = Some(result.source_name),
                Err(error) if get_error_code(&error) == GIT_HOOK_REJECTED => {
                    return Ok(Some(self.request_rework_for_rejection(&Diagnostic::from_error(&error))));
                }
                Err(error) => return Err(error),
            }
        }
        let Some(theirs) = git.resolve_commit("MERGE_HEAD")? else { return Ok(None) };

        let base = source_name.map_or_else(|| self.find_base_name(settings), Ok)?;
        let status = git.get_status()?;
        let ours = status.head.context("the workspace's branch has no commits")?;
        let conflicted_merge = ConflictedMerge { ours, theirs };
        let marked_files = list_files_with_conflict_markers(&git, &conflicted_merge)?;
        let unmarked_files: Vec<String> = status
            .changes
            .iter()
            .filter(|change| change.is_conflicted)
            .map(|change| change.path.display().to_string())
            .filter(|path| !marked_files.contains(path))
            .collect();
        // Without markers, a resolved conflict cannot be distinguished from an ignored one, which discards one side.
        if !unmarked_files.is_empty() {
            git.abort_paused_operation("merge")?;
            git.update_submodules(&self.project.root)?;
            let files = format_list(&unmarked_files, 5);
            let reason = format!("it conflicts with `{base}` in {files}, where a file is binary, moved or deleted");
            return Ok(Some(JobEvent::Escalated(reason)));
        }
        self.job.conflicted_merge = Some(conflicted_merge);
        let reason = format!("it conflicts with `{base}` in {}", format_list(&marked_files, MAX_LISTED_PATHS));
        let prompt = prompts::format_conflict_prompt(&base, &marked_files);
        Ok(Some(decide::request_rework(&mut self.job, reason, prompt)))
    }
}
