//! The steps of `ApplyingFeedback`, `EnteringReview` and `MergingPullRequest`.

use crate::agent::adapter::conversation::load_conversation;
use crate::agent::state::observe::Observer;
use crate::board::{Card, dispatched};
use crate::common::error::{Context, Result};
use crate::common::text::format_excerpt;
use crate::dispatch::pull_request::decide::detect_pull_request_end;
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::steps::runner::{StepOutcome, StepRunner};
use crate::dispatch::{decide, prompts};
use crate::forge::types::ChecksState;
use crate::pull_request::feedback::batch::{FeedbackBatch, MAX_REPAIR_COUNT, format_escalation_reason};
use crate::pull_request::feedback::watch::PullRequestWatch;
use crate::pull_request::merge::{
    PULL_REQUEST_BEHIND_BASE, PullRequestMergeOptions, PullRequestMergeOutcome, merge_pull_request,
};
use crate::service::board::notify;

impl StepRunner<'_> {
    /// Makes the pending feedback the agent's next prompt, or escalates the job after the last repair.
    pub(super) fn apply_feedback(&mut self) -> Result<StepOutcome> {
        let app = self.app;
        let workspace = self.require_workspace()?;
        let watch =
            PullRequestWatch::find_by_workspace(app, &workspace.id)?.context("its pull request was never polled")?;
        let url = &watch.status.url;
        let escalate = |reason: &str| {
            PullRequestWatch::mark_escalated(app, &workspace.id)?;
            Ok(JobEvent::Escalated(format!("{reason}: {url}")).into())
        };
        let batch = FeedbackBatch::load_pending(app, &watch)?;
        if let Some(reason) = &batch.escalation_reason {
            return escalate(reason);
        }
        let (reason, prompt) = if !batch.is_empty() {
            (batch.format_summary(), batch.format_prompt(prompts::END_TURN_AND_PUSH_INSTRUCTION))
        } else if watch.status.checks != ChecksState::Failed {
            return Ok(JobEvent::FeedbackWithdrawn(url.clone()).into());
        } else if watch.repair_count >= MAX_REPAIR_COUNT {
            return escalate(&format_escalation_reason("its checks still fail"));
        } else {
            // The agent has had each failure, and has left the commit as it was.
            PullRequestWatch::record_repair(app, &workspace.id, &watch.status.head_commit)?;
            ("its checks still fail".into(), prompts::format_checks_still_failing_prompt(&watch.status))
        };
        dispatched::return_card_from_review(self.db, &self.job.card, &reason, &self.build_audit_context())?;
        let event = decide::request_rework_for_feedback(&mut self.job, &reason, prompt);
        Ok(StepOutcome { delivered_feedback: Some(batch), ..event.into() })
    }

    /// Moves the card to review. A review can take days, so an agent that can be resumed is stopped.
    pub(super) fn enter_review(&mut self) -> Result<JobEvent> {
        let audit_context = self.build_audit_context();
        let reason = [std::slice::from_ref(&self.job.detail), &self.job.evidence].concat().join("; ");
        if let Some(agent) = self.find_agent(&self.job.name)?
            && let profile = Observer::new(self.app).get_profile(&agent)?
            && !profile.resume.is_empty()
            && matches!(load_conversation(self.app, &agent, &profile), Ok(Some(_)))
        {
            self.stop_agents()?;
        }
        self.db.run_transaction(|| {
            if let Some(card) = dispatched::move_card_to_review(self.db, &self.job.card, &reason, &audit_context)? {
                notify::notify_reviewer(self.db, &card, &audit_context)?;
            }
            Ok(())
        })?;
        Ok(JobEvent::ReviewEntered)
    }

    /// Asks the forge to merge the checked commit.
    pub(super) fn merge_through_forge(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        let record = self.job.find_pull_request(self.app)?.context("the job has no pull request")?;
        let url = record.status.url;
        if !settings.merge {
            return Ok(JobEvent::MergeDeferred(url));
        }
        let blocker = self.find_merge_blocker(card)?;
        self.job.pull_request.get_or_insert_default().is_merge_blocked = blocker.is_some();
        if let Some(blocker) = blocker {
            return Ok(JobEvent::MergeDeferred(format!("{url}; {blocker}")));
        }
        let expected_commit = Some(self.job.checked_commit.clone().context("the job has no checked commit")?);
        let options = PullRequestMergeOptions { expected_commit, ..PullRequestMergeOptions::default() };
        let wait_reason = match merge_pull_request(self.app, &self.require_workspace()?, &options)? {
            PullRequestMergeOutcome::Refused(refusal) if refusal.code == PULL_REQUEST_BEHIND_BASE => {
                return Ok(JobEvent::BranchOutdated("the forge merges only a branch that is up to date".into()));
            }
            PullRequestMergeOutcome::Refused(refusal) => format_excerpt(&refusal.message, 300),
            PullRequestMergeOutcome::Scheduled | PullRequestMergeOutcome::Merged => "the forge is merging it".into(),
        };
        let record = self.job.find_pull_request(self.app)?;
        let end_event = record.and_then(|record| detect_pull_request_end(&mut self.job, &record.status));
        Ok(end_event.unwrap_or_else(|| JobEvent::MergeDeferred(format!("{url}; {wait_reason}"))))
    }
}
