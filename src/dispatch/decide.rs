//! Dispatch's decisions, as functions of a job, an observation and the time.
//!
//! They perform no I/O. They update the job's counters and return the event to apply, and the caller stores the job
//! before it acts.

use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::state::cause::StateCause;
use crate::common::time::{Time, format_age};
use crate::dispatch::job::{Job, PromptState};
use crate::dispatch::progress::HoldReason;
use crate::dispatch::settings::DispatchLimits;
use crate::dispatch::state_machine::{JobEvent, JobStage};
use crate::dispatch::turn_observation::{PromptDelivery, TurnObservation, TurnResult};

/// How many times the work of one job can be returned to its agent.
pub const MAX_REWORK_COUNT: u32 = 2;
const MAX_API_ERROR_COUNT: u32 = 5;
/// With the default retry delay, these retries take over six hours, which exceeds a five-hour usage window.
const MAX_USAGE_LIMIT_RETRY_COUNT: u32 = 30;
const MAX_CRASH_COUNT: u32 = 3;
/// How many times the retry delay doubles.
const MAX_BACKOFF_EXPONENT: u32 = 5;
/// A screen that is captured within this time of a prompt's delivery can predate the prompt.
const SCREEN_UPDATE_DELAY: Duration = Duration::from_secs(1);
/// An agent that is being restarted appears stopped for up to this long.
const AGENT_RESTART_TIMEOUT: Duration = Duration::from_secs(10);
/// An agent that has worked this long is no longer at its usage limit.
const USAGE_LIMIT_RECOVERY_DURATION: Duration = Duration::from_secs(60);

/// Returns the event, if any, for a job that waits for its agent. `observation` is `None` if the agent does not exist.
pub fn evaluate_observation(
    job: &mut Job,
    observation: Option<&TurnObservation>,
    limits: &DispatchLimits,
    now: Time,
) -> Option<JobEvent> {
    let Some(observation) = observation else {
        return Some(JobEvent::Escalated(format!("its agent `{}` no longer exists", job.get_active_agent_name())));
    };
    match job.get_stage() {
        JobStage::WaitingToRetry(retry_at) if now >= retry_at => Some(JobEvent::RetryDelayElapsed),
        JobStage::Working => evaluate_turn(job, observation, limits, now),
        _ => None,
    }
}

fn evaluate_turn(job: &mut Job, observation: &TurnObservation, limits: &DispatchLimits, now: Time) -> Option<JobEvent> {
    let state = observation.state;
    let is_at_trust_dialog = state == AgentState::Waiting && observation.cause == StateCause::Trust;
    let was_at_trust_dialog = std::mem::replace(&mut job.prompt_state.is_at_trust_dialog, is_at_trust_dialog);
    if is_at_trust_dialog {
        // The card does not cause this dialog, so no timeout applies. The scheduler notifies the user.
        return None;
    }
    if was_at_trust_dialog {
        job.stage_entered_at = now;
        if state == AgentState::Exited {
            return Some(JobEvent::Escalated("its folder was not trusted".into()));
        }
    }
    if observation.was_relaunched {
        return Some(record_crash(job, Crash::Relaunched));
    }
    if observation.delivery == PromptDelivery::Delivered
        && matches!(state, AgentState::Working | AgentState::Idle | AgentState::Exited)
    {
        job.prompt_state.delivered_at.get_or_insert(now);
        job.prompt_state.prompt_delivered = true;
    }

    let is_result_current = observation.is_hook_reported
        || state == AgentState::Exited
        || job.prompt_state.delivered_at.is_some_and(|time| now.get_duration_since(time) >= SCREEN_UPDATE_DELAY);
    if is_result_current
        && let Some(result @ (TurnResult::Finished | TurnResult::Error | TurnResult::UsageLimit)) =
            observation.turn_result
    {
        // The time that an idle agent spent waiting for dispatch does not count towards the time limit.
        let elapsed = now.get_duration_since(job.stage_entered_at);
        job.work_duration += elapsed.saturating_sub(observation.inactivity_duration);
        job.prompt_state.is_at_usage_limit = result == TurnResult::UsageLimit;
        return Some(match result {
            TurnResult::Finished if job.review.is_some() => JobEvent::ReviewerTurnFinished,
            TurnResult::Finished => JobEvent::TurnFinished,
            _ => schedule_retry(&mut job.prompt_state, limits, now),
        });
    }

    let stage_duration = now.get_duration_since(job.stage_entered_at);
    if state == AgentState::Working {
        let has_recovered = stage_duration >= USAGE_LIMIT_RECOVERY_DURATION;
        job.prompt_state.is_at_usage_limit =
            observation.cause == StateCause::RateLimit || (job.prompt_state.is_at_usage_limit && !has_recovered);
    }
    let blocker = Blocker::from_observation(observation);
    if state == AgentState::Exited && blocker.is_none() {
        return Some(record_crash(job, Crash::Exited(&observation.reason)));
    }
    let blocked_since = job.prompt_state.blocked_since.unwrap_or(now);
    job.prompt_state.blocked_since = blocker.map(|_| blocked_since);
    if let Some(blocker) = blocker
        && now.get_duration_since(blocked_since) >= blocker.get_timeout(limits)
    {
        return Some(JobEvent::Escalated(blocker.format_escalation_reason(&observation.reason)));
    }
    let may_have_ended = observation.turn_result.is_some() && !is_result_current;
    if !may_have_ended && job.work_duration + stage_duration >= limits.time_limit {
        job.prompt_state.blocked_since = None;
        return Some(JobEvent::Escalated(format!("it reached the time limit of {}", format_age(limits.time_limit))));
    }
    if let Some(blocker) = blocker
        && blocked_since == now
    {
        job.detail = blocker.format_detail(&observation.reason);
    }
    None
}

/// A condition under which an agent cannot continue without the user.
#[derive(Clone, Copy)]
enum Blocker {
    AgentStopped,
    AgentQuit,
    SetupFailed,
    Dialog,
    TurnInterrupted,
    PromptUnconfirmed,
    PromptUndeliverable,
}

impl Blocker {
    fn from_observation(observation: &TurnObservation) -> Option<Self> {
        match observation.state {
            AgentState::Exited if observation.is_stopped => Some(Self::AgentStopped),
            AgentState::Exited if observation.cause == StateCause::ExitStatus(0) => Some(Self::AgentQuit),
            AgentState::Exited => None,
            AgentState::Waiting if observation.cause == StateCause::SetupFailed => Some(Self::SetupFailed),
            AgentState::Waiting => Some(Self::Dialog),
            _ if observation.turn_result == Some(TurnResult::Interrupted) => Some(Self::TurnInterrupted),
            AgentState::Idle if observation.delivery == PromptDelivery::Unconfirmed => Some(Self::PromptUnconfirmed),
            AgentState::Idle | AgentState::Unknown
                if observation.delivery == PromptDelivery::Pending
                    && !observation.reason.is_empty()
                    && observation.inactivity_duration > AGENT_RESTART_TIMEOUT =>
            {
                Some(Self::PromptUndeliverable)
            }
            _ => None,
        }
    }

    /// Returns how long the condition may last before the job is escalated.
    fn get_timeout(self, limits: &DispatchLimits) -> Duration {
        match self {
            Self::AgentQuit | Self::SetupFailed => Duration::ZERO,
            Self::AgentStopped => AGENT_RESTART_TIMEOUT,
            Self::Dialog | Self::TurnInterrupted | Self::PromptUnconfirmed | Self::PromptUndeliverable => {
                limits.dialog_timeout
            }
        }
    }

    fn format_detail(self, state_reason: &str) -> String {
        match self {
            Self::AgentStopped => "its agent was stopped".into(),
            Self::AgentQuit => "its agent quit before it had finished".into(),
            Self::SetupFailed => "the workspace's setup failed".into(),
            Self::Dialog => format!("its agent is at a dialog ({state_reason})"),
            Self::TurnInterrupted => "its agent was interrupted".into(),
            Self::PromptUnconfirmed => "its prompt is not known to have arrived".into(),
            Self::PromptUndeliverable => format!("its prompt cannot be typed ({state_reason})"),
        }
    }

    fn format_escalation_reason(self, state_reason: &str) -> String {
        match self {
            Self::Dialog => format!("{} that nobody answered", self.format_detail(state_reason)),
            _ => self.format_detail(state_reason),
        }
    }
}

/// Counts a turn that ended at a usage limit or with an API error, and returns the retry or the escalation.
fn schedule_retry(prompt_state: &mut PromptState, limits: &DispatchLimits, now: Time) -> JobEvent {
    let (retry_count, max_retry_count, cause) = if prompt_state.is_at_usage_limit {
        (&mut prompt_state.usage_limit_retry_count, MAX_USAGE_LIMIT_RETRY_COUNT, "a usage limit")
    } else {
        (&mut prompt_state.api_error_count, MAX_API_ERROR_COUNT, "an API error")
    };
    let delay = limits.retry_delay.saturating_mul(1 << MAX_BACKOFF_EXPONENT.min(*retry_count));
    *retry_count += 1;
    if *retry_count > max_retry_count {
        let reason = format!("its agent still stopped at {cause} after {max_retry_count} prompts to continue");
        return JobEvent::Escalated(reason);
    }
    let detail = format!("{cause}; it is retried in {}", format_age(delay));
    JobEvent::TurnFailed { retry_at: now.get_later_by(delay), detail }
}

/// The evidence that an agent's process ended during its turn.
enum Crash<'a> {
    /// The agent has a different launch than the one that was prompted.
    Relaunched,
    /// The agent has exited, for this reason.
    Exited(&'a str),
}

/// Counts `crash`, and returns the restart or the escalation.
fn record_crash(job: &mut Job, crash: Crash) -> JobEvent {
    let description = match crash {
        Crash::Relaunched => "its agent was restarted".into(),
        Crash::Exited(reason) => format!("its agent ended ({reason})"),
    };
    job.prompt_state.crash_count += 1;
    if job.prompt_state.crash_count > MAX_CRASH_COUNT {
        JobEvent::Escalated(format!("{description} {} times", job.prompt_state.crash_count))
    } else {
        JobEvent::AgentCrashed(format!("{description}, and is prompted to continue"))
    }
}

/// Returns the work to the agent with `prompt`, or escalates the job with `reason` after [`MAX_REWORK_COUNT`] reworks.
pub fn request_rework(job: &mut Job, reason: String, prompt: String) -> JobEvent {
    if job.count_recent_reworks() >= MAX_REWORK_COUNT {
        job.unsent_prompt = Some(prompt);
        return JobEvent::Escalated(reason);
    }
    job.rework_count += 1;
    job.prompt_state = PromptState::from_follow_up(prompt);
    let detail = format!("{reason}; sent back ({} of {MAX_REWORK_COUNT})", job.count_recent_reworks());
    job.rework_reasons.push(detail.clone());
    JobEvent::ReworkRequested(detail)
}

/// Returns the work to the agent with `prompt`, which has the feedback on its pull request.
pub fn request_rework_for_feedback(job: &mut Job, reason: &str, prompt: String) -> JobEvent {
    job.rework_count += 1;
    job.pull_request.get_or_insert_default().rework_count_offset = job.rework_count;
    job.is_task_complete = false;
    job.prompt_state = PromptState::from_follow_up(prompt);
    let detail = format!("{reason}; sent back");
    job.rework_reasons.push(detail.clone());
    JobEvent::ReworkRequested(detail)
}

/// Returns the reason, if any, to start no new job. `spent_tokens` includes the tokens of `open_jobs`.
pub fn determine_hold_reason(open_jobs: &[Job], spent_tokens: u64, limits: &DispatchLimits) -> Option<HoldReason> {
    if open_jobs.iter().any(|job| job.prompt_state.is_at_trust_dialog) {
        Some(HoldReason::TrustDialog)
    } else if limits.token_budget.is_some_and(|budget| spent_tokens >= budget) {
        Some(HoldReason::BudgetSpent)
    } else if open_jobs.iter().any(|job| job.prompt_state.is_at_usage_limit) {
        Some(HoldReason::UsageLimit)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::screen::reason::RuleReason;
    use crate::dispatch::job::create_test_job;
    use crate::dispatch::reported_state::ReportedState;
    use crate::dispatch::state_machine::JobOutcome;

    const LIMITS: DispatchLimits = DispatchLimits {
        time_limit: Duration::from_hours(2),
        dialog_timeout: Duration::from_mins(5),
        retry_delay: Duration::from_secs(30),
        token_budget: None,
    };

    fn create_working_job() -> Job {
        create_test_job([JobEvent::CardClaimed, JobEvent::AgentPrompted])
    }

    fn build_observation(state: AgentState, reason: &str, turn_result: Option<TurnResult>) -> TurnObservation {
        TurnObservation {
            state,
            reason: reason.into(),
            cause: StateCause::from_rule_keyword(RuleReason::from(reason.to_owned()).keyword),
            is_stopped: false,
            was_relaunched: false,
            delivery: PromptDelivery::Delivered,
            turn_result,
            is_hook_reported: true,
            inactivity_duration: Duration::ZERO,
        }
    }

    /// Evaluates `observation` at `minutes` after time 0, and applies the resulting event.
    fn apply_observation(job: &mut Job, observation: &TurnObservation, minutes: u64) {
        let now = Time(0).get_later_by(Duration::from_mins(minutes));
        if let Some(event) = evaluate_observation(job, Some(observation), &LIMITS, now) {
            job.apply_event(event, now).unwrap();
        }
    }

    fn get_hold_reason(job: &Job) -> Option<HoldReason> {
        determine_hold_reason(std::slice::from_ref(job), 0, &LIMITS)
    }

    /// Returns the retry delays in seconds of a job whose every turn ends with `turn_result`, until its escalation.
    fn collect_retry_delays(turn_result: TurnResult, expected_hold_reason: Option<HoldReason>) -> Vec<u64> {
        let mut job = create_working_job();
        let mut delays = Vec::new();
        loop {
            apply_observation(&mut job, &build_observation(AgentState::Idle, "error", Some(turn_result)), 0);
            let JobStage::WaitingToRetry(retry_at) = job.get_stage() else { break };
            assert_eq!(get_hold_reason(&job), expected_hold_reason);
            delays.push(retry_at.get_duration_since(Time(0)).as_secs());
            job.apply_event(JobEvent::RetryDelayElapsed, Time(0)).unwrap();
            job.apply_event(JobEvent::AgentPrompted, Time(0)).unwrap();
        }
        assert_eq!(job.get_stage(), JobStage::Closing(JobOutcome::NeedsYou));
        delays
    }

    #[test]
    fn evaluate_observation_with_api_errors_doubles_delay_until_escalation() {
        assert_eq!(collect_retry_delays(TurnResult::Error, None), [30, 60, 120, 240, 480]);
    }

    #[test]
    fn evaluate_observation_at_usage_limit_retries_for_over_six_hours() {
        let delays = collect_retry_delays(TurnResult::UsageLimit, Some(HoldReason::UsageLimit));
        assert!(delays.iter().sum::<u64>() > 6 * 3600);
    }

    #[test]
    fn evaluate_observation_with_blocked_agent_escalates_after_dialog_timeout() {
        for observation in [
            build_observation(AgentState::Waiting, "permission", None),
            build_observation(AgentState::Idle, "", Some(TurnResult::Interrupted)),
        ] {
            let mut job = create_working_job();
            apply_observation(&mut job, &observation, 1);
            apply_observation(&mut job, &observation, 5);
            assert_eq!(ReportedState::from_job(&job), ReportedState::Waiting);
            apply_observation(&mut job, &observation, 6);
            assert_eq!(job.get_stage(), JobStage::Closing(JobOutcome::NeedsYou));
        }
    }

    #[test]
    fn evaluate_observation_at_trust_dialog_applies_no_timeout() {
        let mut job = create_working_job();
        apply_observation(&mut job, &build_observation(AgentState::Waiting, "trust", None), 600);
        assert_eq!(get_hold_reason(&job), Some(HoldReason::TrustDialog));
        apply_observation(&mut job, &build_observation(AgentState::Working, "", None), 601);
        assert_eq!(job.get_stage(), JobStage::Working);
    }

    #[test]
    fn evaluate_observation_long_after_turn_end_excludes_idle_time() {
        let mut observation = build_observation(AgentState::Idle, "", Some(TurnResult::Finished));
        observation.inactivity_duration = Duration::from_mins(590);
        let mut job = create_working_job();
        apply_observation(&mut job, &observation, 600);
        assert_eq!((job.get_stage(), job.work_duration), (JobStage::Checking, Duration::from_mins(10)));
    }

    #[test]
    fn evaluate_observation_at_time_limit_escalates() {
        let mut job = create_working_job();
        apply_observation(&mut job, &build_observation(AgentState::Working, "", None), 120);
        assert_eq!(job.get_stage(), JobStage::Closing(JobOutcome::NeedsYou));
        assert_eq!(job.detail, "it reached the time limit of 2h");
    }
}
