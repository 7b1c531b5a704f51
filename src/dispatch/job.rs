//! The record of one attempt at one card.
//!
//! These types are stored as JSON in `state.db`, so their serialized field names must not change.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::agent::adapter::transcript::summary::TokenUsage;
use crate::board::{Card, CardId};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::LaunchId;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::dispatch::pull_request::progress::PullRequestProgress;
use crate::dispatch::state_machine::{JobEvent, JobOutcome, JobStage, find_next_stage};
use crate::git::refs::CommitId;

define_error_codes! {
    /// A dispatch job received an event that is invalid at its stage, which indicates a bug in inspan.
    DISPATCH_INVALID_TRANSITION: Failed,
}

/// The state of the prompt that the job's active agent is to process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PromptState {
    /// The text to send, or `None` to send the card's task.
    #[serde(rename = "note")]
    pub follow_up_text: Option<String>,
    /// The agent has received the prompt, so later prompts only ask it to continue.
    #[serde(rename = "heard")]
    pub prompt_delivered: bool,
    /// An agent is about to be started with the prompt.
    #[serde(rename = "starting")]
    pub is_agent_starting: bool,
    /// The id of the agent's last turn before the prompt, or 0.
    #[serde(rename = "after_turn")]
    pub previous_turn_id: i64,
    /// When the scheduler first observed that the prompt was delivered.
    #[serde(rename = "arrived_at")]
    pub delivered_at: Option<Time>,
    #[serde(rename = "at_trust_dialog")]
    pub is_at_trust_dialog: bool,
    /// Since when the agent has been unable to continue without the user.
    #[serde(rename = "stuck_since")]
    pub blocked_since: Option<Time>,
    #[serde(rename = "at_usage_limit")]
    pub is_at_usage_limit: bool,
    #[serde(rename = "errors")]
    pub api_error_count: u32,
    #[serde(rename = "limit_waits")]
    pub usage_limit_retry_count: u32,
    #[serde(rename = "crashes")]
    pub crash_count: u32,
}

impl PromptState {
    /// Creates the state of a follow-up prompt that has not been sent.
    pub fn from_follow_up(text: String) -> Self {
        Self { follow_up_text: Some(text), ..Self::default() }
    }
}

/// A review that is in progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActiveReview {
    /// The name of the reviewer, and of its workspace.
    pub agent: Name,
    /// The number of entries in the card's log before the review started.
    #[serde(rename = "log_length")]
    pub initial_log_length: usize,
}

/// The two sides of a merge that stopped at a conflict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConflictedMerge {
    pub ours: CommitId,
    pub theirs: CommitId,
}

/// How the previous attempt at the card ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PreviousAttempt {
    #[serde(rename = "at")]
    pub ended_at: Time,
    pub reason: String,
    /// That attempt's [`Job::unsent_prompt`].
    #[serde(rename = "unsent")]
    pub unsent_prompt: Option<String>,
    /// The launch of an agent that was left waiting for the user, and the id of its last turn before its prompt.
    #[serde(rename = "left_waiting")]
    pub blocked_launch: Option<(LaunchId, i64)>,
}

/// The back-off of a step that could not reach the forge or the remote.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepBackoff {
    pub failure_count: u32,
    pub retry_at: Time,
}

/// One attempt at one card.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub card: CardId,
    pub title: String,
    /// The name of the job's agent, and the initial name of its workspace.
    pub name: Name,
    /// The name of the workspace, if it has been renamed.
    #[serde(default, rename = "renamed")]
    pub renamed_workspace: Option<Name>,
    /// Written only by [`Self::apply_event`].
    stage: JobStage,
    #[serde(rename = "since")]
    pub stage_entered_at: Time,
    #[serde(rename = "taken_at")]
    pub claimed_at: Time,
    /// The reason for the current stage, in one line.
    pub detail: String,
    #[serde(rename = "errand")]
    pub prompt_state: PromptState,
    /// The most recently prompted launch of each agent.
    pub launches: BTreeMap<Name, LaunchId>,
    /// While this is set, the reviewer is the active agent, and `prompt_state` describes its prompt.
    pub review: Option<ActiveReview>,
    /// The merge of the base whose conflicts the agent is to resolve.
    #[serde(rename = "merging")]
    pub conflicted_merge: Option<ConflictedMerge>,
    #[serde(rename = "commit")]
    pub checked_commit: Option<CommitId>,
    /// The checks and approvals that `checked_commit` has passed.
    pub evidence: Vec<String>,
    /// How many times the work has been returned to the agent.
    #[serde(rename = "returns")]
    pub rework_count: u32,
    /// The detail of each rework request. The scheduler reports them even if it never observes the stage.
    #[serde(rename = "sent_back")]
    pub rework_reasons: Vec<String>,
    /// How many times the current step has failed.
    #[serde(rename = "faults")]
    pub failure_count: u32,
    /// The error of the current step's last failure.
    #[serde(default, rename = "last_fault")]
    pub last_error: Option<String>,
    /// The agent's work is committed and the check has started, so the check made any change in the workspace.
    #[serde(default, rename = "check_begun")]
    pub has_check_started: bool,
    /// The digest of the card's title and description when it was claimed.
    #[serde(default, rename = "task")]
    pub task_digest: Option<String>,
    /// The agent has completed the task and the work is committed, so the remaining steps need no agent.
    #[serde(default, rename = "finished")]
    pub is_task_complete: bool,
    /// The rework prompt that was not sent because `rework_count` had reached its maximum.
    #[serde(default, rename = "unsent")]
    pub unsent_prompt: Option<String>,
    #[serde(default, rename = "earlier")]
    pub previous_attempt: Option<PreviousAttempt>,
    /// The total duration of the turns that have ended.
    #[serde(rename = "worked")]
    pub work_duration: Duration,
    /// The token usage by conversation id, including that of previous attempts.
    #[serde(rename = "tokens")]
    pub tokens_by_conversation: BTreeMap<String, TokenUsage>,
    /// The tokens that previous attempts spent, which do not count towards the current run's budget.
    #[serde(rename = "spent_before")]
    pub previously_spent_tokens: u64,
    /// Set if the work goes through a pull request. Only a run with `--pr` adopts such a job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestProgress>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_backoff: Option<StepBackoff>,
}

impl Job {
    /// Creates the first attempt at `card`, at the stage `Claiming`.
    pub fn new(card: CardId, title: &str, name: Name, now: Time) -> Self {
        Self {
            card,
            title: title.into(),
            name,
            renamed_workspace: None,
            stage: JobStage::Claiming,
            stage_entered_at: now,
            claimed_at: now,
            detail: String::new(),
            prompt_state: PromptState::default(),
            launches: BTreeMap::new(),
            review: None,
            conflicted_merge: None,
            checked_commit: None,
            evidence: Vec::new(),
            rework_count: 0,
            rework_reasons: Vec::new(),
            failure_count: 0,
            last_error: None,
            has_check_started: false,
            task_digest: None,
            is_task_complete: false,
            unsent_prompt: None,
            previous_attempt: None,
            work_duration: Duration::ZERO,
            tokens_by_conversation: BTreeMap::new(),
            previously_spent_tokens: 0,
            pull_request: None,
            step_backoff: None,
        }
    }

    /// Creates the next attempt at the card, in the same workspace.
    pub fn into_next_attempt(self, title: &str, now: Time) -> Self {
        let previously_spent_tokens = self.count_spent_tokens();
        let was_escalated = self.get_outcome() == Some(JobOutcome::NeedsYou);
        let was_blocked = was_escalated && self.review.is_none() && self.prompt_state.blocked_since.is_some();
        let blocked_launch = self.launches.get(&self.name).filter(|_| was_blocked);
        // The forge's feedback is passed on once, so a prompt with it must not be dropped.
        let may_have_feedback = self.pull_request.is_some() && self.review.is_none() && !self.is_task_complete;
        let unanswered_prompt = self.prompt_state.follow_up_text.filter(|_| may_have_feedback);
        let previous_attempt = PreviousAttempt {
            ended_at: self.stage_entered_at,
            reason: match self.stage.get_outcome() {
                Some(JobOutcome::Review) => "it was sent back from review".into(),
                _ => self.detail,
            },
            unsent_prompt: self.unsent_prompt.or(unanswered_prompt),
            blocked_launch: blocked_launch.map(|launch| (launch.clone(), self.prompt_state.previous_turn_id)),
        };
        Self {
            renamed_workspace: self.renamed_workspace,
            conflicted_merge: self.conflicted_merge,
            tokens_by_conversation: self.tokens_by_conversation,
            previously_spent_tokens,
            task_digest: self.task_digest,
            is_task_complete: self.is_task_complete && was_escalated,
            previous_attempt: Some(previous_attempt),
            pull_request: self.pull_request.map(PullRequestProgress::into_next_attempt),
            ..Self::new(self.card, title, self.name, now)
        }
    }

    /// Moves the job to the stage that follows `event`. Fails, and changes nothing, if the table has no such transition.
    pub(super) fn apply_event(&mut self, event: JobEvent, now: Time) -> Result<()> {
        let Some(next_stage) = find_next_stage(self.stage, &event) else {
            let event_name: &str = event.into();
            let message =
                format!("event {event_name} is invalid for the job of {} at stage {:?}", self.card, self.stage);
            return Err(Diagnostic::new(DISPATCH_INVALID_TRANSITION, message).into());
        };
        // A job that has ended keeps its end time, which determines its reported duration.
        if self.get_outcome().is_none() {
            self.stage_entered_at = now;
        }
        self.stage = next_stage;
        if let Some(detail) = event.get_detail() {
            detail.clone_into(&mut self.detail);
        }
        self.failure_count = 0;
        self.last_error = None;
        self.has_check_started = false;
        self.step_backoff = None;
        Ok(())
    }

    /// Returns whether a worker is to run a step at `now`.
    pub(super) fn is_step_due(&self, now: Time) -> bool {
        self.stage.has_pending_step() && self.step_backoff.is_none_or(|backoff| now >= backoff.retry_at)
    }

    /// Counts the reworks to which the limit applies: those since the latest push or feedback, or else all.
    pub(super) fn count_recent_reworks(&self) -> u32 {
        self.rework_count - self.pull_request.as_ref().map_or(0, |progress| progress.rework_count_offset)
    }

    /// Returns whether the work was started on that of another card, which may have been merged since.
    pub(super) fn is_stacked(&self) -> bool {
        self.pull_request.as_ref().is_some_and(|progress| !progress.ancestors.is_empty())
    }

    /// Returns whether the job, which is open, counts towards the maximum number of concurrent jobs.
    pub fn holds_slot(&self) -> bool {
        self.stage.holds_slot()
    }

    /// Returns the current stage.
    pub(super) fn get_stage(&self) -> JobStage {
        self.stage
    }

    /// Returns the outcome, or `None` if the job has not ended.
    pub(super) fn get_outcome(&self) -> Option<JobOutcome> {
        self.stage.get_outcome()
    }

    /// Records the title and description of `card` for [`Self::has_same_task`].
    pub fn record_task(&mut self, card: &Card) {
        self.task_digest = Some(compute_task_digest(card));
    }

    /// Returns whether `card` still has the title and description that it had when it was claimed.
    pub fn has_same_task(&self, card: &Card) -> bool {
        self.task_digest == Some(compute_task_digest(card))
    }

    /// Returns the name of the reviewer during a review, and otherwise that of the job's own agent.
    pub fn get_active_agent_name(&self) -> &Name {
        self.review.as_ref().map_or(&self.name, |review| &review.agent)
    }

    /// Returns the current name of the job's workspace.
    pub fn get_workspace_name(&self) -> &Name {
        self.renamed_workspace.as_ref().unwrap_or(&self.name)
    }

    /// Returns the name of the workspace of `agent`, which is the job's own agent or its reviewer.
    pub fn get_agent_workspace_name<'a>(&'a self, agent: &'a Name) -> &'a Name {
        if *agent == self.name { self.get_workspace_name() } else { agent }
    }

    /// Returns the token usage of all conversations, or `None` if it is unknown.
    pub fn get_total_tokens(&self) -> Option<TokenUsage> {
        self.tokens_by_conversation.values().copied().reduce(TokenUsage::add_usage)
    }

    /// Counts the tokens of all attempts that count towards a budget.
    pub fn count_spent_tokens(&self) -> u64 {
        self.get_total_tokens().map_or(0, count_budgeted_tokens)
    }
}

/// Counts the tokens that count towards a budget: all except those read from a cache.
pub(super) fn count_budgeted_tokens(usage: TokenUsage) -> u64 {
    usage.input.saturating_add(usage.output)
}

fn compute_task_digest(card: &Card) -> String {
    hex::encode(Sha256::digest(format!("{}\n{}", card.title, card.description)))
}

/// Creates the job of `CARD-1` at time 0, and applies `events` to it.
#[cfg(test)]
pub(super) fn create_test_job(events: impl IntoIterator<Item = JobEvent>) -> Job {
    let mut job = Job::new("CARD-1".parse().unwrap(), "title", "card-1".parse().unwrap(), Time(0));
    for event in events {
        job.apply_event(event, Time(0)).unwrap();
    }
    job
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::error::get_error_code;

    #[test]
    fn apply_event_with_invalid_transition_fails_without_changes() {
        let mut job = create_test_job([]);
        let error = job.apply_event(JobEvent::WorkAccepted, Time(5)).unwrap_err();
        assert_eq!(get_error_code(&error), DISPATCH_INVALID_TRANSITION);
        assert_eq!(job, create_test_job([]));
    }

    #[test]
    fn apply_event_with_valid_transition_resets_step_state() {
        let mut job = create_test_job([JobEvent::CompletedWorkFound]);
        job.failure_count = 2;
        job.last_error = Some("git failed".into());
        job.has_check_started = true;
        job.apply_event(JobEvent::ReworkRequested("the check failed".into()), Time(5)).unwrap();
        assert_eq!((job.stage, job.stage_entered_at, &*job.detail), (JobStage::Prompting, Time(5), "the check failed"));
        assert_eq!((job.failure_count, job.last_error, job.has_check_started), (0, None, false));
    }

    #[test]
    fn apply_event_with_agent_prompted_keeps_detail() {
        let rework = JobEvent::ReworkRequested("the check failed".into());
        let job = create_test_job([JobEvent::CompletedWorkFound, rework, JobEvent::AgentPrompted]);
        assert_eq!((job.stage, &*job.detail), (JobStage::Working, "the check failed"));
    }

    #[test]
    fn apply_event_with_manual_merge_keeps_end_time() {
        let mut job = create_test_job([JobEvent::Escalated(String::new()), JobEvent::Closed(String::new())]);
        job.apply_event(JobEvent::MergedManually, Time(5)).unwrap();
        assert_eq!((job.stage, job.stage_entered_at), (JobStage::Ended(JobOutcome::Landed), Time(0)));
    }
}
