//! Derives changes, each reported once, and the badge from successive samples of an agent's state.

use std::mem;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::AgentState;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::common::id::LaunchId;
use crate::common::time::Time;

/// Without hooks or a delivered prompt, output that lasts less than this may be a redraw instead of a turn.
const MIN_UNPROMPTED_TURN_DURATION: Duration = Duration::from_secs(5);

/// An agent's state at one point in time.
#[derive(Clone, Debug)]
pub struct StateSample {
    pub launch: LaunchId,
    pub state: AgentState,
    pub reason: String,
    pub cause: StateCause,
    /// The agent has exited, and neither it nor the user intended that.
    pub has_crashed: bool,
    pub turn_progress: TurnProgress,
    /// An estimate of when `state` began.
    pub state_entered_at: Time,
    pub has_bell: bool,
    pub failed_prompt_count: usize,
}

/// What is known about the end of an agent's latest turn.
#[derive(Clone, Copy, Debug)]
pub enum TurnProgress {
    /// The agent is not idle, or its hooks have reported no end of the latest turn.
    NotEnded,
    /// A hook has reported the end of the latest turn.
    Ended { turn_id: i64, outcome: TurnOutcome, ended_at: Time },
    /// The agent has no hooks, so each delivered prompt counts as a turn. The id is 0 before the first delivery.
    Inferred { last_delivery_id: i64 },
}

/// The stored result of the samples so far. A sample whose state is unknown does not change it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastObservedState {
    pub launch: LaunchId,
    pub state: AgentState,
    pub reason: String,
    #[serde(default, rename = "why")]
    pub cause: StateCause,
    #[serde(rename = "since")]
    pub state_entered_at: Time,
    #[serde(rename = "crashed")]
    pub has_crashed: bool,
    /// The last turn whose end was detected.
    #[serde(rename = "turn")]
    pub last_ended_turn_id: i64,
    /// The end of the turn that directly preceded the current idle state.
    #[serde(rename = "ended")]
    pub last_turn_end: Option<TurnEnd>,
    #[serde(rename = "bell")]
    pub has_bell: bool,
    #[serde(rename = "failed_prompts")]
    pub failed_prompt_count: usize,
}

/// The end of a turn that finished or failed. It is stored as a JSON array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(Time, bool)", into = "(Time, bool)")]
pub struct TurnEnd {
    pub ended_at: Time,
    pub is_error: bool,
}

impl From<(Time, bool)> for TurnEnd {
    fn from((ended_at, is_error): (Time, bool)) -> Self {
        Self { ended_at, is_error }
    }
}

impl From<TurnEnd> for (Time, bool) {
    fn from(turn_end: TurnEnd) -> Self {
        (turn_end.ended_at, turn_end.is_error)
    }
}

/// A difference between two successive samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentChange {
    StateChanged,
    /// A turn finished at this time. It is reported instead of `StateChanged`, as is `TurnFailed`.
    TurnFinished(Time),
    TurnFailed,
    Bell,
    PromptFailed,
}

/// The indicator of an agent in tmux and in `status`, ordered from most to least urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Badge {
    Waiting,
    Crashed,
    /// The agent needs the user for any other reason.
    Alert,
    /// A turn has finished, and the user has not viewed the agent since.
    Done,
    Unknown,
    Working,
    Idle,
    Exited,
}

/// Returns the state that follows `previous` after `sample`, and the changes between the two.
pub fn apply_state_sample(
    previous: Option<&LastObservedState>,
    sample: &StateSample,
    now: Time,
) -> (LastObservedState, Vec<AgentChange>) {
    let mut observed = match previous {
        Some(previous) if previous.launch == sample.launch => previous.clone(),
        _ => LastObservedState::from_new_launch(sample.launch.clone(), sample.state_entered_at.min(now)),
    };
    let mut changes = Vec::new();
    if sample.state == AgentState::Unknown {
        return (observed, changes);
    }

    let turn_end = if sample.state == AgentState::Idle { observed.detect_turn_end(sample, now) } else { None };
    let is_new_dialog = sample.state == AgentState::Waiting && sample.reason != observed.reason;
    if sample.state != observed.state || is_new_dialog || turn_end.is_some() {
        observed.state_entered_at = sample.state_entered_at.max(observed.state_entered_at).min(now);
        observed.last_turn_end = match turn_end {
            Some((TurnOutcome::Finished, ended_at)) => Some(TurnEnd { ended_at, is_error: false }),
            Some((TurnOutcome::Error, ended_at)) => Some(TurnEnd { ended_at, is_error: true }),
            Some((TurnOutcome::Interrupted, _)) | None => None,
        };
        changes.push(match observed.last_turn_end {
            Some(TurnEnd { is_error: true, .. }) => AgentChange::TurnFailed,
            Some(TurnEnd { ended_at, .. }) => AgentChange::TurnFinished(ended_at),
            None => AgentChange::StateChanged,
        });
    } else if sample.has_bell && !observed.has_bell {
        changes.push(AgentChange::Bell);
    }
    if sample.failed_prompt_count > observed.failed_prompt_count {
        changes.push(AgentChange::PromptFailed);
    }

    if observed.state == AgentState::Exited && sample.cause == StateCause::ServerLost {
        // The agent had exited before its server did, so the recorded cause still applies.
        observed.has_crashed &= sample.has_crashed;
    } else {
        observed.has_crashed = sample.has_crashed;
        observed.cause = sample.cause;
        observed.reason.clone_from(&sample.reason);
    }
    observed.state = sample.state;
    observed.has_bell = sample.has_bell;
    observed.failed_prompt_count = sample.failed_prompt_count;
    (observed, changes)
}

impl LastObservedState {
    fn from_new_launch(launch: LaunchId, state_entered_at: Time) -> Self {
        Self {
            launch,
            state: AgentState::Starting,
            reason: String::new(),
            cause: StateCause::Other,
            state_entered_at,
            has_crashed: false,
            last_ended_turn_id: 0,
            last_turn_end: None,
            has_bell: false,
            failed_prompt_count: 0,
        }
    }

    /// Returns the outcome and end time of a turn that was not detected before, and updates `last_ended_turn_id`.
    fn detect_turn_end(&mut self, sample: &StateSample, now: Time) -> Option<(TurnOutcome, Time)> {
        match sample.turn_progress {
            TurnProgress::Ended { turn_id, outcome, ended_at } if turn_id > self.last_ended_turn_id => {
                self.last_ended_turn_id = turn_id;
                Some((outcome, ended_at))
            }
            TurnProgress::Ended { .. } | TurnProgress::NotEnded => None,
            TurnProgress::Inferred { last_delivery_id } => {
                let was_prompted = last_delivery_id > mem::replace(&mut self.last_ended_turn_id, last_delivery_id);
                let has_worked = self.state == AgentState::Working
                    && now.get_duration_since(self.state_entered_at) >= MIN_UNPROMPTED_TURN_DURATION;
                let outcome = sample.cause.to_turn_outcome().unwrap_or(TurnOutcome::Finished);
                (was_prompted || has_worked).then_some((outcome, sample.state_entered_at.min(now)))
            }
        }
    }

    /// Returns the end of the last turn, if the agent is idle and the turn ended after `viewed_at`.
    pub fn get_unviewed_turn_end(&self, viewed_at: Time) -> Option<TurnEnd> {
        self.last_turn_end.filter(|turn_end| self.state == AgentState::Idle && turn_end.ended_at > viewed_at)
    }

    /// Computes the badge. Unlike `self.state`, `current_state` can be unknown.
    ///
    /// `is_flagged` is set if the agent has an attention flag or has checked in as blocked.
    pub fn compute_badge(&self, current_state: AgentState, viewed_at: Time, is_flagged: bool) -> Badge {
        let turn_end = self.get_unviewed_turn_end(viewed_at);
        let has_alert =
            is_flagged || self.failed_prompt_count > 0 || turn_end.map_or(self.has_bell, |turn_end| turn_end.is_error);
        match current_state {
            AgentState::Unknown => Badge::Unknown,
            AgentState::Waiting => Badge::Waiting,
            AgentState::Exited if self.has_crashed => Badge::Crashed,
            AgentState::Exited => Badge::Exited,
            _ if has_alert => Badge::Alert,
            AgentState::Idle if turn_end.is_some() => Badge::Done,
            AgentState::Idle => Badge::Idle,
            AgentState::Starting | AgentState::Working => Badge::Working,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_sample(launch: &LaunchId, state: AgentState, turn_progress: TurnProgress, now: Time) -> StateSample {
        StateSample {
            launch: launch.clone(),
            state,
            reason: String::new(),
            cause: StateCause::Other,
            has_crashed: false,
            turn_progress,
            state_entered_at: now,
            has_bell: false,
            failed_prompt_count: 0,
        }
    }

    /// Applies one sample every `interval_seconds`, and asserts that applying it a second time reports no change.
    fn collect_changes(samples: &[(AgentState, TurnProgress)], interval_seconds: i64) -> Vec<AgentChange> {
        let launch = LaunchId::generate_random();
        let mut previous = None;
        let mut all_changes = Vec::new();
        for (index, &(state, turn_progress)) in samples.iter().enumerate() {
            let now = Time(index as i64 * interval_seconds * 1000);
            let sample = build_sample(&launch, state, turn_progress, now);
            let (observed, changes) = apply_state_sample(previous.as_ref(), &sample, now);
            assert_eq!(apply_state_sample(Some(&observed), &sample, now).1, [], "a change was reported twice");
            all_changes.extend(changes);
            previous = Some(observed);
        }
        all_changes
    }

    fn count_finished_turns(samples: &[(AgentState, TurnProgress)], interval_seconds: i64) -> usize {
        let changes = collect_changes(samples, interval_seconds);
        changes.iter().filter(|change| matches!(change, AgentChange::TurnFinished(_))).count()
    }

    fn build_ended_turn(turn_id: i64, outcome: TurnOutcome) -> (AgentState, TurnProgress) {
        (AgentState::Idle, TurnProgress::Ended { turn_id, outcome, ended_at: Time(0) })
    }

    /// Parses the state of an agent that exited normally, from JSON without the optional `why` key.
    fn parse_exited_state() -> LastObservedState {
        let json = r#"{"launch":"t480440e69ed2fab","state":"exited","reason":"exit status 0","crashed":false,
            "since":"1970-01-01T00:00:00Z","turn":0,"ended":null,"bell":false,"failed_prompts":0}"#;
        serde_json::from_str(json).unwrap()
    }

    fn apply_server_loss(previous: &LastObservedState, has_crashed: bool) -> LastObservedState {
        let sample = StateSample {
            reason: "lost".into(),
            cause: StateCause::ServerLost,
            has_crashed,
            ..build_sample(&previous.launch, AgentState::Exited, TurnProgress::NotEnded, Time(2))
        };
        apply_state_sample(Some(previous), &sample, Time(2)).0
    }

    #[test]
    fn apply_state_sample_with_short_turns_reports_each_once() {
        let samples = [1, 2, 2].map(|turn_id| build_ended_turn(turn_id, TurnOutcome::Finished));
        assert_eq!(count_finished_turns(&samples, 1), 2);
    }

    #[test]
    fn apply_state_sample_after_start_interrupt_or_error_reports_no_finished_turn() {
        let samples = [
            (AgentState::Idle, TurnProgress::NotEnded),
            build_ended_turn(1, TurnOutcome::Interrupted),
            build_ended_turn(2, TurnOutcome::Error),
        ];
        assert_eq!(count_finished_turns(&samples, 1), 0);
    }

    #[test]
    fn apply_state_sample_with_server_loss_after_exit_keeps_exit_cause() {
        for has_crashed in [false, true] {
            let exited = LastObservedState { has_crashed, ..parse_exited_state() };
            assert_eq!(apply_server_loss(&exited, true), exited);
        }
    }

    #[test]
    fn apply_state_sample_with_server_loss_while_idle_reports_crash() {
        let idle = LastObservedState { state: AgentState::Idle, ..parse_exited_state() };
        assert!(apply_server_loss(&idle, true).has_crashed);
    }

    #[test]
    fn apply_state_sample_after_stopping_crashed_agent_clears_crash() {
        let crashed = LastObservedState { has_crashed: true, ..parse_exited_state() };
        assert!(!apply_server_loss(&crashed, false).has_crashed);
    }

    #[test]
    fn apply_state_sample_with_unknown_state_reports_no_change() {
        let states = [AgentState::Waiting, AgentState::Unknown, AgentState::Waiting];
        let samples = states.map(|state| (state, TurnProgress::NotEnded));
        assert_eq!(collect_changes(&samples, 1), [AgentChange::StateChanged]);
    }

    #[test]
    fn apply_state_sample_without_hooks_ignores_short_unprompted_output() {
        for (last_delivery_id, interval_seconds, expected_count) in [(0, 2, 0), (0, 10, 1), (1, 2, 1)] {
            let samples = [
                (AgentState::Idle, TurnProgress::Inferred { last_delivery_id: 0 }),
                (AgentState::Working, TurnProgress::Inferred { last_delivery_id }),
                (AgentState::Idle, TurnProgress::Inferred { last_delivery_id }),
            ];
            assert_eq!(count_finished_turns(&samples, interval_seconds), expected_count, "{samples:?}");
        }
    }
}
