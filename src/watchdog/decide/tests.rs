//! Tests the decisions in simulated time.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::agent::AgentState;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::common::time::Time;
use crate::config::watchdog::WatchdogSettings;
use crate::watchdog::decide::action::{AgentAlert, SupervisorAction};
use crate::watchdog::decide::decide_actions;
use crate::watchdog::decide::input::{AgentExitKind, AvailableRoutes, DecisionInput, PendingMailSummary, TurnSummary};
use crate::watchdog::supervisor_state::{AttentionFlagKind, PromptRoute, PromptTrigger, SupervisorState, WaitReason};

const START_TIME: Time = Time(1_000_000_000);
const TYPED_MAIL_PROMPT: SupervisorAction = SupervisorAction::SendPrompt(PromptTrigger::Mail, PromptRoute::Typed);
const REMINDER_IGNORED_ALERTS: [SupervisorAction; 2] = [
    SupervisorAction::NotifyUser(AgentAlert::ReminderIgnored),
    SupervisorAction::NotifyLead(AgentAlert::ReminderIgnored),
];

/// One simulated agent, with the default settings.
struct Simulation {
    state: SupervisorState,
    input: DecisionInput,
    now: Time,
}

impl Simulation {
    fn new() -> Self {
        Self { state: SupervisorState::default(), input: build_idle_input(START_TIME), now: START_TIME }
    }

    /// Advances the time by `seconds`, decides, and returns the actions other than journal entries.
    fn advance_and_decide(&mut self, seconds: u64) -> Vec<SupervisorAction> {
        self.now = self.now.get_later_by(Duration::from_secs(seconds));
        let (state, mut actions) = decide_actions(&self.state, &self.input, &WatchdogSettings::default(), self.now);
        self.state = state;
        actions.retain(|action| !matches!(action, SupervisorAction::WriteJournal(..)));
        actions
    }

    fn end_user_turn(&mut self, outcome: TurnOutcome) {
        self.end_turn(outcome, false);
    }

    fn finish_automatic_turn(&mut self) {
        self.end_turn(TurnOutcome::Finished, true);
        self.input.automatic_turn = self.input.latest_turn;
    }

    fn end_turn(&mut self, outcome: TurnOutcome, is_automatic: bool) {
        let id = self.input.latest_turn.map_or(1, |turn| turn.id + 1);
        self.input.latest_turn = Some(TurnSummary { id, started_at: self.now, outcome: Some(outcome), is_automatic });
        self.input.state_entered_at = self.now;
    }

    /// Has no effect on an agent that has exited.
    fn enter_state(&mut self, state: AgentState, cause: StateCause) {
        if self.input.exit_kind.is_none() {
            self.input.state = state;
            self.input.cause = cause;
            self.input.state_entered_at = self.now;
            self.input.is_safe_to_type = state == AgentState::Idle && cause != StateCause::Draft;
        }
    }

    fn simulate_exit(&mut self, exit_kind: AgentExitKind) {
        self.input.state = AgentState::Exited;
        self.input.exit_kind = Some(exit_kind);
        self.input.state_entered_at = self.now;
        self.input.is_safe_to_type = false;
    }

    fn simulate_relaunch(&mut self) {
        self.now = self.now.get_later_by(Duration::from_secs(1));
        self.input = build_idle_input(self.now);
    }
}

fn build_idle_input(launched_at: Time) -> DecisionInput {
    DecisionInput {
        launched_at,
        state: AgentState::Idle,
        reason: String::new(),
        cause: StateCause::Other,
        state_entered_at: launched_at,
        is_safe_to_type: true,
        exit_kind: None,
        latest_turn: None,
        automatic_turn: None,
        queued_prompt_count: 0,
        is_typing_prompt: false,
        pending_mail: PendingMailSummary::default(),
        routes: AvailableRoutes::default(),
        has_mailed_lead: None,
        has_card: false,
        unread_input_duration: Duration::ZERO,
        stall_duration: Duration::ZERO,
        is_paused: false,
    }
}

fn count_user_alerts(actions: &[SupervisorAction]) -> usize {
    actions.iter().filter(|action| matches!(action, SupervisorAction::NotifyUser(_))).count()
}

/// Simulates 100 seconds in which the agent always has mail from another agent, and returns all actions.
fn simulate_mail_loop(simulation: &mut Simulation) -> Vec<SupervisorAction> {
    simulation.input.pending_mail.message_count = 1;
    let mut actions = Vec::new();
    for _ in 0..100 {
        actions.extend(simulation.advance_and_decide(1));
        if simulation.state.pending_prompt.is_some() {
            simulation.finish_automatic_turn();
        }
    }
    actions
}

#[test]
fn decide_actions_after_interrupt_postpones_mail_for_grace_period() {
    let mut simulation = Simulation::new();
    simulation.input.pending_mail.message_count = 3;
    simulation.end_user_turn(TurnOutcome::Interrupted);
    assert_eq!(simulation.advance_and_decide(29), []);
    assert_eq!(simulation.state.wait_reason, Some(WaitReason::InterruptGracePeriod));
    assert_eq!(simulation.advance_and_decide(1), [TYPED_MAIL_PROMPT]);
}

#[test]
fn decide_actions_after_interrupt_schedules_no_reminder() {
    let mut simulation = Simulation::new();
    simulation.input.has_mailed_lead = Some(false);
    simulation.end_user_turn(TurnOutcome::Interrupted);
    assert_eq!(simulation.advance_and_decide(30), []);
    assert!(!simulation.state.handoff_pending);
}

#[test]
fn decide_actions_without_handoff_reminds_once_then_flags_worker() {
    let mut simulation = Simulation::new();
    simulation.input.has_mailed_lead = Some(false);
    simulation.end_user_turn(TurnOutcome::Finished);
    let reminder = SupervisorAction::SendPrompt(PromptTrigger::Reminder, PromptRoute::Typed);
    assert_eq!(simulation.advance_and_decide(1), [reminder]);
    simulation.finish_automatic_turn();
    assert_eq!(simulation.advance_and_decide(1), REMINDER_IGNORED_ALERTS);
    assert_eq!(simulation.advance_and_decide(3600), []);
    assert_eq!(simulation.state.flag.map(|flag| flag.kind), Some(AttentionFlagKind::NoHandoff));
}

#[test]
fn decide_actions_with_turn_ending_during_typing_attributes_it_to_reminder() {
    let mut simulation = Simulation::new();
    simulation.input.has_mailed_lead = Some(false);
    simulation.end_user_turn(TurnOutcome::Finished);
    simulation.advance_and_decide(1);
    simulation.finish_automatic_turn();
    simulation.input.is_typing_prompt = true;
    assert_eq!(simulation.advance_and_decide(1), []);
    simulation.input.is_typing_prompt = false;
    assert_eq!(simulation.advance_and_decide(1), REMINDER_IGNORED_ALERTS);
}

#[test]
fn decide_actions_with_repeated_crashes_backs_off_until_restart_limit() {
    let mut simulation = Simulation::new();
    let mut restart_delays = Vec::new();
    let mut alert_count = 0;
    for _ in 0..4 {
        simulation.simulate_exit(AgentExitKind::Crashed);
        for elapsed_seconds in 1..200 {
            let actions = simulation.advance_and_decide(1);
            alert_count += count_user_alerts(&actions);
            if actions.contains(&SupervisorAction::ResumeAgent) {
                restart_delays.push(elapsed_seconds);
                simulation.simulate_relaunch();
                simulation.advance_and_decide(1);
                break;
            }
        }
    }
    assert_eq!(restart_delays, [3, 9, 27]);
    assert_eq!(alert_count, 2, "expected one alert for the first crash, and one for the restart limit");
}

#[test]
fn decide_actions_after_exit_without_crash_does_not_resume() {
    for exit_kind in [AgentExitKind::Stopped, AgentExitKind::Quit, AgentExitKind::PaneClosed, AgentExitKind::ServerLost]
    {
        let mut simulation = Simulation::new();
        simulation.simulate_exit(exit_kind);
        assert!(!simulation.advance_and_decide(3600).contains(&SupervisorAction::ResumeAgent), "{exit_kind:?}");
    }
}

#[test]
fn decide_actions_after_crash_during_turn_sends_continuation_prompt() {
    let mut simulation = Simulation::new();
    simulation.input.latest_turn =
        Some(TurnSummary { id: 1, started_at: START_TIME, outcome: None, is_automatic: false });
    simulation.input.state = AgentState::Working;
    simulation.advance_and_decide(1);
    simulation.simulate_exit(AgentExitKind::Crashed);
    assert!(simulation.advance_and_decide(3).contains(&SupervisorAction::ResumeAgent));
    simulation.simulate_relaunch();
    let continuation = SupervisorAction::SendPrompt(PromptTrigger::Continue, PromptRoute::Typed);
    assert_eq!(simulation.advance_and_decide(1), [continuation]);
}

#[test]
fn decide_actions_in_mail_loop_stops_at_wake_limit() {
    let actions = simulate_mail_loop(&mut Simulation::new());
    assert_eq!(actions.iter().filter(|action| **action == TYPED_MAIL_PROMPT).count(), 30);
    assert_eq!(count_user_alerts(&actions), 1);
}

#[test]
fn decide_actions_at_wake_limit_announces_user_mail() {
    let mut simulation = Simulation::new();
    simulate_mail_loop(&mut simulation);
    simulation.input.pending_mail.has_user_message = true;
    assert_eq!(simulation.advance_and_decide(1), [TYPED_MAIL_PROMPT]);
}

#[test]
fn decide_actions_after_listener_timeout_falls_back_to_typing() {
    let mut simulation = Simulation::new();
    simulation.input.pending_mail.message_count = 1;
    simulation.input.routes.has_listener = true;
    let listener_prompt = SupervisorAction::SendPrompt(PromptTrigger::Mail, PromptRoute::Listener);
    assert_eq!(simulation.advance_and_decide(1), [listener_prompt]);
    assert_eq!(simulation.advance_and_decide(15).last(), Some(&TYPED_MAIL_PROMPT));
}

#[test]
fn decide_actions_with_user_turn_instead_of_wake_up_sends_it_again() {
    let no_routes = AvailableRoutes::default();
    let listener = AvailableRoutes { has_listener: true, ..no_routes };
    let native_queue = AvailableRoutes { has_native_queue: true, ..no_routes };
    for routes in [no_routes, listener, native_queue] {
        let mut simulation = Simulation::new();
        simulation.input.pending_mail.message_count = 1;
        simulation.input.routes = routes;
        simulation.input.cause = StateCause::Draft;
        simulation.input.is_safe_to_type = !routes.has_native_queue;
        let first_actions = simulation.advance_and_decide(1);
        assert!(matches!(first_actions[..], [SupervisorAction::SendPrompt(PromptTrigger::Mail, _)]));
        simulation.end_user_turn(TurnOutcome::Finished);
        let later_actions = [simulation.advance_and_decide(60), simulation.advance_and_decide(30)].concat();
        assert!(matches!(later_actions[0], SupervisorAction::CancelPrompt(_)), "{later_actions:?}");
        assert_eq!(later_actions[1], first_actions[0]);
    }
}

#[test]
fn decide_actions_with_wake_up_behind_long_turn_does_not_time_out() {
    let mut simulation = Simulation::new();
    simulation.input.pending_mail.message_count = 1;
    simulation.input.routes.has_listener = true;
    simulation.advance_and_decide(1);
    simulation.end_user_turn(TurnOutcome::Finished);
    simulation.input.state = AgentState::Working;
    assert_eq!(simulation.advance_and_decide(600), []);
    simulation.enter_state(AgentState::Idle, StateCause::Other);
    assert_eq!(simulation.advance_and_decide(1), []);
    simulation.finish_automatic_turn();
    simulation.end_user_turn(TurnOutcome::Finished);
    assert!(matches!(simulation.advance_and_decide(1)[..], [SupervisorAction::MarkMailAnnounced(_)]));
}

#[test]
fn decide_actions_after_error_suspends_pickup_until_user_turn() {
    let mut simulation = Simulation::new();
    simulation.input.has_card = true;
    simulation.end_user_turn(TurnOutcome::Error);
    assert_eq!(simulation.advance_and_decide(3600), []);
    simulation.finish_automatic_turn();
    assert_eq!(simulation.advance_and_decide(3600), []);
    simulation.end_user_turn(TurnOutcome::Finished);
    let pickup = SupervisorAction::SendPrompt(PromptTrigger::Pickup, PromptRoute::Typed);
    assert_eq!(simulation.advance_and_decide(1), [pickup]);
}

#[test]
fn decide_actions_with_stalled_turn_sets_flag_unless_rate_limited() {
    let stall_duration = Duration::from_secs(400);
    for (cause, expected_flag_age) in [(StateCause::Other, Some(stall_duration)), (StateCause::RateLimit, None)] {
        let mut simulation = Simulation::new();
        simulation.enter_state(AgentState::Working, cause);
        simulation.input.stall_duration = stall_duration;
        simulation.advance_and_decide(1);
        let flag_age = simulation.state.flag.map(|flag| simulation.now.get_duration_since(flag.since));
        assert_eq!(flag_age, expected_flag_age);
    }
}

/// A change to the simulated agent between two decisions.
#[derive(Clone, Debug)]
enum SimulationEvent {
    EnterState(AgentState, StateCause),
    ReceiveMail { is_from_user: bool, is_urgent: bool },
    ReadMail,
    SetPaused(bool),
    SetRoutes(AvailableRoutes),
    SetHasMailedLead(bool),
    SetHasCard(bool),
    SetQueuedPromptCount(usize),
    FinishAutomaticTurn,
    EndUserTurn(TurnOutcome),
    Exit(AgentExitKind),
    Relaunch,
}

fn generate_event() -> impl Strategy<Value = SimulationEvent> {
    use SimulationEvent::*;
    let listener = AvailableRoutes { has_listener: true, ..AvailableRoutes::default() };
    let codex_routes = AvailableRoutes { has_listener: false, has_stop_hook: true, has_native_queue: true };
    // The repeated entries are twice as likely.
    let mut events = vec![
        EnterState(AgentState::Idle, StateCause::Other),
        EnterState(AgentState::Idle, StateCause::Draft),
        EnterState(AgentState::Starting, StateCause::Other),
        EnterState(AgentState::Unknown, StateCause::Other),
        SetRoutes(listener),
        SetRoutes(codex_routes),
        FinishAutomaticTurn,
        EndUserTurn(TurnOutcome::Finished),
        EndUserTurn(TurnOutcome::Interrupted),
        EndUserTurn(TurnOutcome::Error),
        Exit(AgentExitKind::Crashed),
        Exit(AgentExitKind::Stopped),
    ];
    for value in [false, true] {
        events.extend([
            EnterState(AgentState::Working, StateCause::Other),
            EnterState(AgentState::Waiting, StateCause::Other),
            ReceiveMail { is_from_user: value, is_urgent: false },
            ReceiveMail { is_from_user: value, is_urgent: true },
            ReadMail,
            SetPaused(value),
            SetHasMailedLead(value),
            SetHasCard(value),
            SetQueuedPromptCount(value.into()),
            Relaunch,
        ]);
    }
    select(events)
}

/// Generates events, each with the number of seconds until the next decision.
fn generate_timeline() -> impl Strategy<Value = Vec<(SimulationEvent, u64)>> {
    proptest::collection::vec((generate_event(), select(vec![0, 0, 1, 5, 40, 700])), 1..40)
}

/// Applies `event` and decides after `delay_seconds`. Mail that the decision marks as announced is no longer pending.
fn apply_event_and_decide(
    simulation: &mut Simulation,
    event: SimulationEvent,
    delay_seconds: u64,
) -> Vec<SupervisorAction> {
    let input = &mut simulation.input;
    match event {
        SimulationEvent::EnterState(state, cause) => simulation.enter_state(state, cause),
        SimulationEvent::ReceiveMail { is_from_user, is_urgent } => {
            input.pending_mail.message_count += 1;
            input.pending_mail.has_user_message = is_from_user;
            input.pending_mail.latest_urgent_id += i64::from(is_urgent);
        }
        SimulationEvent::ReadMail => input.pending_mail.message_count = 0,
        SimulationEvent::SetPaused(is_paused) => input.is_paused = is_paused,
        SimulationEvent::SetRoutes(routes) => input.routes = routes,
        SimulationEvent::SetHasMailedLead(has_mailed_lead) => input.has_mailed_lead = Some(has_mailed_lead),
        SimulationEvent::SetHasCard(has_card) => input.has_card = has_card,
        SimulationEvent::SetQueuedPromptCount(count) => input.queued_prompt_count = count,
        SimulationEvent::FinishAutomaticTurn => simulation.finish_automatic_turn(),
        SimulationEvent::EndUserTurn(outcome) => simulation.end_user_turn(outcome),
        SimulationEvent::Exit(exit_kind) => simulation.simulate_exit(exit_kind),
        SimulationEvent::Relaunch => simulation.simulate_relaunch(),
    }
    let actions = simulation.advance_and_decide(delay_seconds);
    if actions.iter().any(|action| matches!(action, SupervisorAction::MarkMailAnnounced(_))) {
        simulation.input.pending_mail.message_count = 0;
    }
    actions
}

fn is_action_safe(action: &SupervisorAction, input: &DecisionInput) -> bool {
    match action {
        _ if input.state == AgentState::Unknown => false,
        SupervisorAction::SendPrompt(_, PromptRoute::AtStop) => input.state == AgentState::Working && !input.is_paused,
        SupervisorAction::SendPrompt(_, route) => {
            input.state == AgentState::Idle
                && !input.is_paused
                && input.queued_prompt_count == 0
                && (*route != PromptRoute::Typed || input.is_safe_to_type)
        }
        SupervisorAction::ResumeAgent => input.exit_kind == Some(AgentExitKind::Crashed) && !input.is_paused,
        _ => true,
    }
}

fn is_prompt(action: &SupervisorAction) -> bool {
    matches!(action, SupervisorAction::SendPrompt(..))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn decide_actions_for_any_timeline_returns_only_safe_actions(timeline in generate_timeline()) {
        let mut simulation = Simulation::new();
        for (event, delay_seconds) in timeline {
            for action in apply_event_and_decide(&mut simulation, event, delay_seconds) {
                prop_assert!(is_action_safe(&action, &simulation.input), "{action:?} for {:?}", simulation.input);
            }
        }
    }

    /// A watchdog that is killed and restarted has only the stored state, and so repeats the decision.
    #[test]
    fn decide_actions_called_twice_repeats_no_action(timeline in generate_timeline()) {
        let mut simulation = Simulation::new();
        for (event, delay_seconds) in timeline {
            let had_pending_prompt = simulation.state.pending_prompt.is_some();
            let actions = apply_event_and_decide(&mut simulation, event, delay_seconds);
            let repeated_actions = simulation.advance_and_decide(0);
            // The only permitted action is a prompt that was waiting for the delivery of the previous one.
            let is_prompt_permitted = had_pending_prompt && !actions.iter().any(is_prompt);
            prop_assert!(
                repeated_actions.iter().all(|action| is_prompt_permitted && is_prompt(action)),
                "{actions:?} then {repeated_actions:?}"
            );
        }
    }
}
