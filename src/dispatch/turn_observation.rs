//! Interprets an observation of an agent: whether its prompt was delivered, and how its turn ended.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::agent::profile::{Profile, StateSource};
use crate::agent::screen::input::InputState;
use crate::agent::session::turn::{Turn, TurnOutcome};
use crate::agent::state::cause::StateCause;
use crate::agent::state::observation::{Observation, ScreenSnapshot};
use crate::agent::{Agent, AgentState};
use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::dispatch::job::Job;

/// The inactivity after which a program without hooks counts as finished, if it is at its prompt marker.
const PROMPT_MARKER_IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// The same timeout for a program that shows no prompt marker at all.
const MARKERLESS_IDLE_TIMEOUT: Duration = Duration::from_secs(20);
/// The same timeout for a program that has shown a prompt marker before, and is probably working until the next one.
const MISSING_PROMPT_MARKER_TIMEOUT: Duration = Duration::from_secs(600);

/// How an agent's work on a prompt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnResult {
    Finished,
    Interrupted,
    Error,
    UsageLimit,
}

/// Whether an agent has received its prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptDelivery {
    Pending,
    Delivered,
    /// The delivery was reported as failed, and no turn shows that the prompt arrived.
    Unconfirmed,
}

/// The state of an agent with respect to its job's prompt.
#[derive(Clone, Debug)]
pub struct TurnObservation {
    pub state: AgentState,
    /// The reason for `state`, as text. It can be empty.
    pub reason: String,
    pub cause: StateCause,
    pub is_stopped: bool,
    /// The agent has been restarted since it was prompted.
    pub was_relaunched: bool,
    pub delivery: PromptDelivery,
    /// `None` while the work on the prompt has not ended.
    pub turn_result: Option<TurnResult>,
    /// `turn_result` comes from a hook, not from the screen.
    pub is_hook_reported: bool,
    pub inactivity_duration: Duration,
}

/// Interprets `observation` of `agent`, whose last turn before the prompt of `job` was `previous_turn_id`.
pub fn observe_turn(
    app: &AppContext,
    job: &Job,
    previous_turn_id: i64,
    agent: &Agent,
    profile: &Profile,
    observation: &Observation,
) -> Result<TurnObservation> {
    let state = observation.get_state();
    let cause = observation.inferred.cause;
    let has_hooks = profile.hooks.is_some();
    let turns = if has_hooks { list_turns_after(app, agent, previous_turn_id)? } else { Vec::new() };
    let delivery = if observation.prompt_counts.count_pending() > 0 {
        PromptDelivery::Pending
    } else if observation.prompt_counts.failed_count > 0 && turns.iter().all(is_automatic_turn) {
        PromptDelivery::Unconfirmed
    } else {
        PromptDelivery::Delivered
    };
    // Such a program takes its prompt as an argument, and exits when it has finished.
    let is_one_shot = profile.get_state_source() == StateSource::Activity && !profile.prompt.is_empty();
    let turn_result = match (state, &observation.snapshot) {
        _ if delivery != PromptDelivery::Delivered => None,
        (AgentState::Idle | AgentState::Exited, _) if has_hooks => infer_result_from_hooks(&turns),
        (AgentState::Idle, Some(snapshot)) => infer_result_from_screen(profile, snapshot, cause),
        (AgentState::Exited, _) if is_one_shot && cause == StateCause::ExitStatus(0) => Some(TurnResult::Finished),
        _ => None,
    };
    let turn_result = match turn_result {
        Some(TurnResult::Error) if cause == StateCause::RateLimit => Some(TurnResult::UsageLimit),
        other => other,
    };
    Ok(TurnObservation {
        state,
        reason: observation.inferred.reason.clone(),
        cause,
        is_stopped: agent.is_stopped,
        was_relaunched: job.launches.get(&agent.name) != Some(&agent.launch),
        delivery,
        turn_result,
        is_hook_reported: has_hooks,
        inactivity_duration: observation
            .snapshot
            .as_ref()
            .map_or(Duration::ZERO, |snapshot| snapshot.inactivity_duration),
    })
}

fn list_turns_after(app: &AppContext, agent: &Agent, mut turn_id: i64) -> Result<Vec<Turn>> {
    let db = app.open_project_db(&agent.project)?;
    let mut turns = Vec::new();
    while let Some(turn) = Turn::find_first_after(&db, &agent.name, &agent.launch, turn_id)? {
        turn_id = turn.id;
        turns.push(turn);
    }
    Ok(turns)
}

/// Returns whether a notification from inspan or from the assistant itself started `turn`.
fn is_automatic_turn(turn: &Turn) -> bool {
    turn.prompt.starts_with(AUTOMATIC_PROMPT_PREFIX) || turn.prompt.starts_with("<task-notification>")
}

/// Returns the result of `turns`. An automatic turn that finishes does not override the failure of an earlier turn.
fn infer_result_from_hooks(turns: &[Turn]) -> Option<TurnResult> {
    let last_result = get_turn_result(turns.last()?)?;
    match turns.iter().rfind(|turn| !is_automatic_turn(turn)) {
        Some(prompted_turn) if last_result == TurnResult::Finished => get_turn_result(prompted_turn),
        _ => Some(last_result),
    }
}

fn get_turn_result(turn: &Turn) -> Option<TurnResult> {
    turn.outcome.map(|outcome| match outcome {
        TurnOutcome::Finished => TurnResult::Finished,
        TurnOutcome::Interrupted => TurnResult::Interrupted,
        TurnOutcome::Error => classify_error_message(turn.reply.as_deref().unwrap_or_default()),
    })
}

fn classify_error_message(message: &str) -> TurnResult {
    static USAGE_LIMIT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b429\b|\b(rate|usage|session|weekly)[ _-]?limit|limit reached|hit your limit|quota")
            .expect("the pattern is valid")
    });
    if USAGE_LIMIT_PATTERN.is_match(message) { TurnResult::UsageLimit } else { TurnResult::Error }
}

/// Returns the result of an idle agent without hooks, or `None` if it has not been inactive for long enough.
fn infer_result_from_screen(profile: &Profile, snapshot: &ScreenSnapshot, cause: StateCause) -> Option<TurnResult> {
    let iter_lines = || snapshot.screen.rows.iter().map(|row| row.text.as_str()).filter(|line| !line.is_empty());
    let has_prompt_marker = |line: &str| profile.screen.strip_prompt_marker(line) != line;
    let idle_timeout = match snapshot.classification.input {
        InputState::EmptyWithoutMarker if iter_lines().any(has_prompt_marker) => MISSING_PROMPT_MARKER_TIMEOUT,
        InputState::EmptyWithoutMarker => MARKERLESS_IDLE_TIMEOUT,
        _ => PROMPT_MARKER_IDLE_TIMEOUT,
    };
    if snapshot.inactivity_duration < idle_timeout {
        return None;
    }
    Some(match cause.to_turn_outcome() {
        Some(TurnOutcome::Interrupted) => TurnResult::Interrupted,
        Some(_) => TurnResult::Error,
        None if profile.screen.uses_activity_detection => {
            classify_last_line(iter_lines().rfind(|line| !has_prompt_marker(line)).unwrap_or_default())
        }
        None => TurnResult::Finished,
    })
}

/// Classifies the last output line of a program without screen rules, which is the only evidence of a failed turn.
fn classify_last_line(line: &str) -> TurnResult {
    static ERROR_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i-u)^((api |connection |request |network )?error:|api error|(rate|usage)[ _-]?limit(ed| reached| exceeded))";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let line = line.trim_start_matches(|character: char| !character.is_alphanumeric());
    if line.trim_end_matches(['.', '!']).eq_ignore_ascii_case("interrupted") {
        TurnResult::Interrupted
    } else if ERROR_PATTERN.is_match(line) {
        classify_error_message(line)
    } else {
        TurnResult::Finished
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::time::Time;

    const MAIL_PROMPT: &str = "[inspan] mail";

    fn build_turn(prompt: &str, outcome: Option<TurnOutcome>) -> Turn {
        Turn { id: 0, started_at: Time(0), prompt: prompt.into(), outcome, reply: None }
    }

    #[test]
    fn infer_result_from_hooks_with_mail_turn_after_error_returns_error() {
        let turns =
            [build_turn("task", Some(TurnOutcome::Error)), build_turn(MAIL_PROMPT, Some(TurnOutcome::Finished))];
        assert_eq!(infer_result_from_hooks(&turns), Some(TurnResult::Error));
    }

    #[test]
    fn infer_result_from_hooks_during_mail_turn_returns_none() {
        let turns = [build_turn("task", Some(TurnOutcome::Finished)), build_turn(MAIL_PROMPT, None)];
        assert_eq!(infer_result_from_hooks(&turns), None);
    }

    #[test]
    fn infer_result_from_hooks_with_successful_retry_returns_finished() {
        let turns = [build_turn("task", Some(TurnOutcome::Error)), build_turn("go on", Some(TurnOutcome::Finished))];
        assert_eq!(infer_result_from_hooks(&turns), Some(TurnResult::Finished));
    }

    #[test]
    fn classify_last_line_with_typical_lines_matches_only_error_reports() {
        let lines = ["✗ API Error: 500", "Error: 429 Too Many Requests", "Interrupted.", "Rate limiting is added"];
        assert_eq!(
            lines.map(classify_last_line),
            [TurnResult::Error, TurnResult::UsageLimit, TurnResult::Interrupted, TurnResult::Finished]
        );
    }
}
