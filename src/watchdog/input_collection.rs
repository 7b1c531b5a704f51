//! Collects the [`DecisionInput`] of one agent from its last observation, the databases and the process table.

use std::time::Duration;

use crate::agent::delivery::wake;
use crate::agent::profile::Profile;
use crate::agent::profile::integration::HookProtocol;
use crate::agent::session::turn::{Turn, TurnOutcome};
use crate::agent::{AgentState, prompt_queue};
use crate::board::Card;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::context::events;
use crate::context::events::ProjectEvent;
use crate::db::ProjectDb;
use crate::mail::send::has_sent_message_since;
use crate::process::table;
use crate::watchdog::decide::input::{AgentExitKind, AvailableRoutes, DecisionInput, TurnSummary};
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::observed_state::LastObservedState;

/// The number of a project's latest deliveries, to any agent, that are searched for an automatic prompt.
const MAX_SEARCHED_DELIVERY_COUNT: u32 = 1000;

/// The data for one agent's supervision that the monitor does not hold.
pub struct SupervisionContext<'a> {
    pub profile: &'a Profile,
    /// The agent's lead, if it is a team's worker.
    pub lead: Option<&'a Name>,
    /// The card that the agent would claim next.
    pub next_card: Option<&'a Card>,
    /// The watchdog is paused.
    pub is_paused: bool,
}

/// Collects the input for a decision, or returns `None` if the agent's launch has no current observation.
pub fn collect_decision_input(
    app: &AppContext,
    monitored: &MonitoredAgent,
    context: &SupervisionContext,
    now: Time,
) -> Result<Option<DecisionInput>> {
    let agent = &monitored.agent;
    let Some(observed) = &monitored.last_observed_state else { return Ok(None) };
    if observed.launch != agent.launch || !monitored.is_observation_current() {
        return Ok(None);
    }
    let db = app.open_project_db(&agent.project)?;
    let latest_turn = find_latest_turn(&db, monitored, context.profile)?;
    let turn_started_at = latest_turn.map_or(now, |turn| turn.started_at);
    let pending_mail = monitored.pending_mail.unwrap_or_default();
    let is_codex = context.profile.hooks == Some(HookProtocol::Codex);
    let may_need_listener =
        pending_mail.message_count > 0 || context.lead.is_some() || monitored.supervisor_state.continue_pending;
    let routes = AvailableRoutes {
        has_listener: may_need_listener && wake::has_listener(app, agent),
        has_stop_hook: is_codex,
        has_native_queue: is_codex && latest_turn.is_some(),
    };
    // Zero means that no input is unread, so the duration is at least 1 ms otherwise.
    let unread_input_duration = monitored
        .unread_input_since
        .map_or(Duration::ZERO, |since| now.get_duration_since(since).max(Duration::from_millis(1)));
    Ok(Some(DecisionInput {
        launched_at: agent.started_at,
        state: monitored.state,
        reason: observed.reason.clone(),
        cause: observed.cause,
        state_entered_at: observed.state_entered_at,
        is_safe_to_type: monitored.is_safe_to_type,
        exit_kind: (monitored.state == AgentState::Exited).then(|| classify_exit(monitored, observed)),
        latest_turn,
        automatic_turn: find_automatic_turn(&db, monitored, context.profile, latest_turn)?,
        queued_prompt_count: monitored.queued_prompt_count,
        is_typing_prompt: monitored.queued_prompt_count > 0 && prompt_queue::is_typing_in_progress(app, agent)?,
        pending_mail,
        routes,
        has_mailed_lead: context
            .lead
            .map(|lead| has_sent_message_since(&db, &agent.name, lead, turn_started_at))
            .transpose()?,
        has_card: context.next_card.is_some(),
        unread_input_duration,
        stall_duration: measure_stall_duration(app, monitored, latest_turn, now)?,
        is_paused: context.is_paused,
    }))
}

fn classify_exit(monitored: &MonitoredAgent, observed: &LastObservedState) -> AgentExitKind {
    if monitored.agent.is_stopped || monitored.agent.tab.is_none() {
        return AgentExitKind::Stopped;
    }
    let has_pane = monitored.pane_activity.is_some();
    match (observed.has_crashed, has_pane) {
        (false, false) => AgentExitKind::PaneClosed,
        (false, true) => AgentExitKind::Quit,
        (true, false) => AgentExitKind::ServerLost,
        (true, true) => AgentExitKind::Crashed,
    }
}

fn find_latest_turn(db: &ProjectDb, monitored: &MonitoredAgent, profile: &Profile) -> Result<Option<TurnSummary>> {
    let agent = &monitored.agent;
    if profile.hooks.is_some() {
        return Ok(Turn::find_latest(db, &agent.name, &agent.launch)?.map(summarize_hook_turn));
    }
    let delivery = events::find_last_delivery(db, agent.name.as_str(), agent.started_at)?;
    Ok(delivery.map(|delivery| infer_turn_from_delivery(monitored, &delivery)))
}

/// Finds the turn that the pending prompt started. It is not the latest if the user has started another since.
fn find_automatic_turn(
    db: &ProjectDb,
    monitored: &MonitoredAgent,
    profile: &Profile,
    latest_turn: Option<TurnSummary>,
) -> Result<Option<TurnSummary>> {
    let agent = &monitored.agent;
    let Some(prompt) = monitored.supervisor_state.pending_prompt else { return Ok(None) };
    let Some(latest_turn) = latest_turn.filter(|turn| turn.id > prompt.previous_turn_id) else { return Ok(None) };
    if latest_turn.is_automatic {
        return Ok(Some(latest_turn));
    }
    let mut cursor = prompt.previous_turn_id;
    if profile.hooks.is_none() {
        let deliveries = events::read_events(db, &mut cursor, "prompt.delivered", MAX_SEARCHED_DELIVERY_COUNT)?;
        return Ok(deliveries
            .iter()
            .filter(|delivery| agent.name.matches_ignore_case(&delivery.subject) && delivery.at >= agent.started_at)
            .map(|delivery| infer_turn_from_delivery(monitored, delivery))
            .find(|turn| turn.is_automatic));
    }
    while let Some(turn) = Turn::find_first_after(db, &agent.name, &agent.launch, cursor)?.map(summarize_hook_turn) {
        if turn.is_automatic {
            return Ok(Some(turn));
        }
        cursor = turn.id;
    }
    Ok(None)
}

fn summarize_hook_turn(turn: Turn) -> TurnSummary {
    // Claude Code wraps a hook's message in tags, so the prefix need not be at the start.
    let is_automatic = turn.prompt.contains(AUTOMATIC_PROMPT_PREFIX);
    TurnSummary { id: turn.id, started_at: turn.started_at, outcome: turn.outcome, is_automatic }
}

/// Without hooks, the only known turns are those of the prompts that inspan delivered.
fn infer_turn_from_delivery(monitored: &MonitoredAgent, delivery: &ProjectEvent) -> TurnSummary {
    let outcome = monitored
        .last_observed_state
        .as_ref()
        .filter(|observed| observed.last_ended_turn_id >= delivery.id)
        .map(|observed| observed.cause.to_turn_outcome().unwrap_or(TurnOutcome::Finished));
    let is_automatic = delivery.detail.starts_with(AUTOMATIC_PROMPT_PREFIX);
    TurnSummary { id: delivery.id, started_at: delivery.at, outcome, is_automatic }
}

/// Returns how long a working agent has produced no output, or zero below `watchdog.stuck-after-seconds`.
///
/// It is also zero while a process that the turn started is running, because a build can be silent for any time.
fn measure_stall_duration(
    app: &AppContext,
    monitored: &MonitoredAgent,
    latest_turn: Option<TurnSummary>,
    now: Time,
) -> Result<Duration> {
    let (AgentState::Working, Some(activity), Some(tab)) =
        (monitored.state, monitored.pane_activity, &monitored.agent.tab)
    else {
        return Ok(Duration::ZERO);
    };
    let last_hook_at = monitored.run.as_ref().map(|run| run.phase_changed_at).unwrap_or_default();
    let inactive_duration = now.get_duration_since(activity.last_activity_at.max(last_hook_at));
    if inactive_duration.as_secs() < app.config.watchdog.stuck_after_seconds.into() {
        return Ok(Duration::ZERO);
    }
    let turn_started_at = latest_turn.map_or(tab.started_at, |turn| turn.started_at);
    let has_child_process = table::collect_process_trees(&[tab.pid].into())?
        .iter()
        .any(|&pid| pid != tab.pid && table::was_started_after(pid, turn_started_at));
    Ok(if has_child_process { Duration::ZERO } else { inactive_duration })
}
