//! Infers one state from an agent's process, screen and hook reports. The functions here perform no I/O.
//!
//! Each source alone can be wrong: no hook reports Esc or a granted permission, and a screen lags behind its program.

use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::screen::input::InputState;
use crate::agent::screen::rules::ScreenClassification;
use crate::agent::session::run::RunPhase;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::script::setup::SetupBlocker;
use crate::tmux::pane_state::PaneExit;

/// An agent without output for this long is not working. A working agent redraws at least once per second.
pub const INACTIVITY_TIMEOUT: Duration = Duration::from_millis(1500);
/// The maximum delay between a hook report and the corresponding screen update.
const SCREEN_UPDATE_TIMEOUT: Duration = Duration::from_secs(1);
/// An agent that shows an input box and has no output for this long has finished starting.
pub const STARTUP_INACTIVITY_TIMEOUT: Duration = Duration::from_secs(15);
/// The maximum uptime at which an inconclusive screen is attributed to startup.
pub const STARTUP_TIMEOUT: Duration = Duration::from_secs(120);

/// What is known about the prompt marker of a program without an input box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum PromptMarkerState {
    /// The program has been idle at a marker, so it is idle only while it shows one.
    Shown,
    /// The program has been idle at a marker, and inspan has sent it a prompt since then.
    #[strum(serialize = "Owed")]
    Expected,
}

/// The input of [`infer_state`], for an agent whose process is running.
#[derive(Clone, Debug)]
pub struct StateEvidence {
    pub classification: ScreenClassification,
    pub is_screen_blank: bool,
    /// The profile's rules cannot distinguish working from idle, so recent output means that the agent is working.
    pub uses_activity_detection: bool,
    /// The profile has screen rules but no hooks, so `last_hook_phase` comes from inspan's own observations.
    pub uses_screen_detection: bool,
    pub prompt_marker: Option<PromptMarkerState>,
    /// The last non-empty row is a prompt marker followed by text.
    pub ends_in_typed_row: bool,
    pub is_raw_mode: bool,
    pub is_at_shell_prompt: bool,
    /// The last reported phase, and its age.
    pub last_hook_phase: Option<(RunPhase, Duration)>,
    /// A prompt was passed as an argument, and its receipt is not confirmed yet.
    pub is_first_prompt_pending: bool,
    pub inactivity_duration: Duration,
    pub uptime: Duration,
}

/// An agent's state, with the details that callers act on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InferredState {
    pub state: AgentState,
    /// Text for display, which can be empty. Decisions use `cause` instead.
    pub reason: String,
    pub cause: StateCause,
    /// The agent is between turns, and its input is empty.
    pub is_ready: bool,
    /// The outcome of a turn that has ended but is still recorded as open.
    pub unreported_outcome: Option<TurnOutcome>,
    /// Recent output in the agent's window is the only evidence for `state`.
    pub is_based_on_activity: bool,
}

impl InferredState {
    /// Creates a state that is not ready, with [`StateCause::Other`].
    pub fn from_state(state: AgentState, reason: impl Into<String>) -> Self {
        Self::from_cause(state, StateCause::Other, reason)
    }

    /// Creates a state that is not ready, with `cause`.
    pub fn from_cause(state: AgentState, cause: StateCause, reason: impl Into<String>) -> Self {
        Self {
            state,
            reason: reason.into(),
            cause,
            is_ready: false,
            unreported_outcome: None,
            is_based_on_activity: false,
        }
    }

    /// Creates a state with the reason of the screen rule that applied.
    fn from_classification(state: AgentState, classification: &ScreenClassification) -> Self {
        Self::from_cause(
            state,
            StateCause::from_rule_keyword(classification.reason.keyword),
            &classification.reason.label,
        )
    }

    fn from_canonical_mode() -> Self {
        Self::from_state(AgentState::Unknown, "its terminal is not in raw mode")
    }
}

/// Infers the state of an agent whose process is running.
pub fn infer_state(evidence: &StateEvidence) -> InferredState {
    let classification = &evidence.classification;
    let (phase, phase_age) = evidence.last_hook_phase.unwrap_or((RunPhase::Fresh, Duration::MAX));
    if evidence.is_at_shell_prompt {
        return InferredState::from_state(AgentState::Unknown, "its pane is at a shell prompt");
    }
    match classification.state {
        AgentState::Waiting => InferredState::from_classification(AgentState::Waiting, classification),
        _ if evidence.uses_activity_detection && !evidence.is_raw_mode => InferredState::from_canonical_mode(),
        AgentState::Working if evidence.is_first_prompt_pending && evidence.uptime < STARTUP_INACTIVITY_TIMEOUT => {
            InferredState::from_state(AgentState::Starting, "")
        }
        AgentState::Working => InferredState::from_classification(AgentState::Working, classification),
        AgentState::Idle => infer_state_at_input(evidence, phase, phase_age),
        AgentState::Starting if has_finished_starting(evidence, phase) => {
            infer_state_at_input(evidence, phase, phase_age)
        }
        _ => infer_state_without_input(evidence, phase),
    }
}

/// Returns whether other evidence overrides a screen that is classified as starting.
fn has_finished_starting(evidence: &StateEvidence, phase: RunPhase) -> bool {
    // The rules detect the end of startup by the pane title, but a program can be configured to set no title.
    let is_input_usable = evidence.classification.input != InputState::Absent
        && (phase != RunPhase::Fresh || evidence.inactivity_duration >= STARTUP_INACTIVITY_TIMEOUT);
    is_input_usable
        || (evidence.uses_activity_detection
            && (evidence.prompt_marker.is_some() || evidence.uptime >= STARTUP_TIMEOUT))
}

/// Infers the state of an agent whose screen shows neither a dialog nor a turn.
fn infer_state_at_input(evidence: &StateEvidence, phase: RunPhase, phase_age: Duration) -> InferredState {
    let &StateEvidence { inactivity_duration, uptime, uses_activity_detection, .. } = evidence;
    let input = &evidence.classification.input;
    let has_recent_output = inactivity_duration < INACTIVITY_TIMEOUT;
    if !evidence.is_raw_mode {
        return InferredState::from_canonical_mode();
    }

    let is_first_prompt_expected = evidence.is_first_prompt_pending && inactivity_duration < STARTUP_INACTIVITY_TIMEOUT;
    // Gemini CLI draws its input box before its trust dialog.
    let may_open_startup_dialog = evidence.uses_screen_detection
        && phase == RunPhase::Fresh
        && has_recent_output
        && uptime < STARTUP_TIMEOUT
        && *input == InputState::Empty;
    if is_first_prompt_expected || may_open_startup_dialog {
        return InferredState::from_state(AgentState::Starting, "");
    }
    if phase.is_in_turn() && phase_age < SCREEN_UPDATE_TIMEOUT {
        return InferredState::from_state(AgentState::Working, "");
    }

    let screen_outcome = StateCause::from_rule_keyword(evidence.classification.reason.keyword).to_turn_outcome();
    let is_output_from_turn = if uses_activity_detection {
        // The output can be the echo of a draft that the user is typing.
        !matches!(input, InputState::Draft(_))
    } else {
        // While the input box contains text, the outcome on the screen can belong to the previous turn.
        let is_turn_end_visible = screen_outcome.is_some() && *input == InputState::Empty;
        phase.is_in_turn() && !is_turn_end_visible
    };
    if has_recent_output && is_output_from_turn {
        let is_startup_output = uses_activity_detection
            && uptime.saturating_sub(inactivity_duration) < INACTIVITY_TIMEOUT
            && uptime < INACTIVITY_TIMEOUT * 2;
        let state = if is_startup_output { AgentState::Starting } else { AgentState::Working };
        return InferredState { is_based_on_activity: true, ..InferredState::from_state(state, "") };
    }

    match (input, evidence.prompt_marker) {
        (InputState::TextWithoutMarker(_), _) => {
            InferredState::from_state(AgentState::Unknown, "the text at its cursor may be a draft")
        }
        (InputState::EmptyWithoutMarker, Some(PromptMarkerState::Shown)) if evidence.ends_in_typed_row => {
            InferredState::from_state(AgentState::Unknown, "the text above its cursor may be a draft")
        }
        (InputState::EmptyWithoutMarker, Some(_)) => InferredState::from_state(AgentState::Working, ""),
        _ => build_idle_state(evidence, phase, screen_outcome),
    }
}

/// Builds the state of an agent that is between turns. `screen_outcome` is the outcome that its screen shows.
fn build_idle_state(evidence: &StateEvidence, phase: RunPhase, screen_outcome: Option<TurnOutcome>) -> InferredState {
    let classification = &evidence.classification;
    // An assistant with hooks reports every turn that finishes normally.
    let default_outcome = if evidence.uses_screen_detection { TurnOutcome::Finished } else { TurnOutcome::Interrupted };
    let unreported_outcome = phase.is_in_turn().then(|| screen_outcome.unwrap_or(default_outcome));
    let inferred = match (&classification.input, unreported_outcome.map_or(phase, RunPhase::from)) {
        (InputState::Draft(_), _) => InferredState::from_cause(AgentState::Idle, StateCause::Draft, "draft"),
        _ if !classification.reason.label.is_empty() => {
            InferredState::from_classification(AgentState::Idle, classification)
        }
        (_, RunPhase::Interrupted) => {
            InferredState::from_cause(AgentState::Idle, StateCause::Interrupted, "interrupted")
        }
        (_, RunPhase::Error) => InferredState::from_cause(AgentState::Idle, StateCause::Error, "error"),
        _ => InferredState::from_state(AgentState::Idle, ""),
    };
    let is_input_empty = matches!(classification.input, InputState::Empty | InputState::EmptyWithoutMarker);
    // Gemini CLI discards a paste while it redraws its screen, for example after `/clear`.
    let may_be_redrawing = evidence.uses_screen_detection && evidence.inactivity_duration < INACTIVITY_TIMEOUT;
    InferredState { is_ready: is_input_empty && !may_be_redrawing, unreported_outcome, ..inferred }
}

/// Infers the state from the hook `phase` when the screen shows no usable input area.
fn infer_state_without_input(evidence: &StateEvidence, phase: RunPhase) -> InferredState {
    let is_startup_screen = evidence.is_screen_blank
        || (evidence.classification.state == AgentState::Starting && evidence.uptime < STARTUP_TIMEOUT);
    match phase {
        RunPhase::Asking => InferredState::from_state(AgentState::Waiting, "permission"),
        RunPhase::Working if evidence.inactivity_duration < INACTIVITY_TIMEOUT => {
            InferredState::from_state(AgentState::Working, "")
        }
        RunPhase::Fresh if is_startup_screen => InferredState::from_state(AgentState::Starting, ""),
        _ => InferredState::from_state(AgentState::Unknown, "no input box on its screen"),
    }
}

/// Infers the state of an agent whose process has exited, and whose pane still exists.
pub(super) fn infer_state_from_exit(exit: &PaneExit) -> InferredState {
    let (cause, reason) = match exit {
        PaneExit::Status(status) => (StateCause::ExitStatus(*status), format!("exit status {status}")),
        PaneExit::Signal(Some(signal)) => (StateCause::Other, format!("killed by signal {signal}")),
        PaneExit::Signal(None) => (StateCause::Other, "killed".into()),
    };
    InferredState::from_cause(AgentState::Exited, cause, reason)
}

/// Infers the state of an agent whose pane was not found.
pub(super) fn infer_state_without_pane(is_process_running: bool, is_server_running: bool) -> InferredState {
    match (is_process_running, is_server_running) {
        (true, true) => InferredState::from_state(AgentState::Unknown, "its process runs, but its pane is gone"),
        (true, false) => InferredState::from_state(AgentState::Unknown, "its process runs, but tmux does not answer"),
        (false, true) => InferredState::from_state(AgentState::Exited, "its pane was closed"),
        (false, false) => {
            InferredState::from_cause(AgentState::Exited, StateCause::ServerLost, "its tmux server is gone")
        }
    }
}

/// Returns the state that `blocker` imposes on an agent that is otherwise ready for its first prompt, if any.
pub(super) fn infer_state_from_setup(blocker: SetupBlocker, has_queued_prompts: bool) -> Option<InferredState> {
    match blocker {
        SetupBlocker::Running => Some(InferredState::from_state(AgentState::Starting, "setup is running")),
        SetupBlocker::Failed => has_queued_prompts
            .then(|| InferredState::from_cause(AgentState::Waiting, StateCause::SetupFailed, "setup failed")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Builds the evidence of an agent with hooks whose screen is classified as idle, with an empty input.
    fn build_evidence(reason: &str, phase: RunPhase, phase_age_seconds: f64, inactivity_seconds: f64) -> StateEvidence {
        StateEvidence {
            classification: ScreenClassification {
                state: AgentState::Idle,
                reason: reason.to_owned().into(),
                input: InputState::Empty,
            },
            is_screen_blank: false,
            uses_activity_detection: false,
            uses_screen_detection: false,
            prompt_marker: None,
            ends_in_typed_row: false,
            is_raw_mode: true,
            is_at_shell_prompt: false,
            last_hook_phase: Some((phase, Duration::from_secs_f64(phase_age_seconds))),
            is_first_prompt_pending: false,
            inactivity_duration: Duration::from_secs_f64(inactivity_seconds),
            uptime: Duration::from_secs(600),
        }
    }

    #[test]
    fn infer_state_new_turn_with_stale_screen_is_working() {
        assert_eq!(
            infer_state(&build_evidence("interrupted", RunPhase::Working, 0.1, 60.0)).state,
            AgentState::Working
        );
    }

    #[test]
    fn infer_state_turn_end_without_hook_returns_outcome() {
        for (reason, phase, inactivity_seconds, expected) in [
            ("interrupted", RunPhase::Working, 0.0, TurnOutcome::Interrupted),
            ("", RunPhase::Asking, 2.0, TurnOutcome::Interrupted),
            ("error", RunPhase::Working, 0.0, TurnOutcome::Error),
        ] {
            let inferred = infer_state(&build_evidence(reason, phase, 5.0, inactivity_seconds));
            assert_eq!(inferred.unreported_outcome, Some(expected), "{reason:?} {phase}");
        }
    }

    #[test]
    fn infer_state_recent_output_without_matching_rule_is_working() {
        assert_eq!(infer_state(&build_evidence("", RunPhase::Working, 300.0, 0.2)).state, AgentState::Working);
    }

    #[test]
    fn infer_state_missing_marker_is_idle_only_if_never_shown() {
        for (prompt_marker, ends_in_typed_row, expected) in [
            (None, false, AgentState::Idle),
            (Some(PromptMarkerState::Shown), false, AgentState::Working),
            (Some(PromptMarkerState::Expected), true, AgentState::Working),
            (Some(PromptMarkerState::Shown), true, AgentState::Unknown),
        ] {
            let mut evidence = StateEvidence {
                uses_activity_detection: true,
                prompt_marker,
                ends_in_typed_row,
                ..build_evidence("", RunPhase::Fresh, 99.0, 60.0)
            };
            evidence.classification.input = InputState::EmptyWithoutMarker;
            assert_eq!(infer_state(&evidence).state, expected, "{evidence:?}");
        }
    }

    fn generate_duration() -> impl Strategy<Value = Duration> {
        select(vec![0.0, 0.5, 1.2, 2.0, 20.0, 500.0]).prop_map(Duration::from_secs_f64)
    }

    prop_compose! {
        fn generate_classification()(
            state in select(vec![
                AgentState::Starting, AgentState::Working, AgentState::Waiting, AgentState::Idle, AgentState::Unknown,
            ]),
            reason in select(vec!["", "interrupted", "error"]),
            input in select(vec![
                InputState::Absent,
                InputState::Empty,
                InputState::EmptyWithoutMarker,
                InputState::Draft("half".into()),
                InputState::TextWithoutMarker("50%".into()),
            ]),
        ) -> ScreenClassification {
            ScreenClassification { state, reason: reason.to_owned().into(), input }
        }
    }

    prop_compose! {
        fn generate_evidence()(
            classification in generate_classification(),
            flags in any::<[bool; 7]>(),
            prompt_marker in select(vec![None, Some(PromptMarkerState::Shown), Some(PromptMarkerState::Expected)]),
            last_hook_phase in proptest::option::of((
                select(vec![RunPhase::Fresh, RunPhase::Working, RunPhase::Asking, RunPhase::Finished, RunPhase::Error]),
                generate_duration(),
            )),
            inactivity_duration in generate_duration(),
            uptime in generate_duration(),
        ) -> StateEvidence {
            StateEvidence {
                classification,
                is_screen_blank: flags[0],
                uses_activity_detection: flags[1],
                uses_screen_detection: flags[2],
                prompt_marker,
                ends_in_typed_row: flags[3],
                is_raw_mode: flags[4],
                is_at_shell_prompt: flags[5],
                last_hook_phase,
                is_first_prompt_pending: flags[6],
                inactivity_duration,
                uptime,
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn infer_state_ready_excludes_dialog_draft_turn_and_shell(evidence in generate_evidence()) {
            let inferred = infer_state(&evidence);
            if inferred.is_ready {
                let ScreenClassification { state, input, .. } = evidence.classification;
                prop_assert_eq!(inferred.state, AgentState::Idle);
                prop_assert!(!matches!(state, AgentState::Waiting | AgentState::Working | AgentState::Unknown));
                prop_assert!(matches!(input, InputState::Empty | InputState::EmptyWithoutMarker));
                prop_assert!(input == InputState::Empty || evidence.prompt_marker.is_none());
                prop_assert!(evidence.is_raw_mode && !evidence.is_at_shell_prompt);
            }
        }
    }
}
