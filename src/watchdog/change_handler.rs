//! Reacts to a change in an agent: records the event, runs the `on-done` script, and builds the notification.

use crate::agent::{Agent, AgentState};
use crate::board::capture;
use crate::common::time::Time;
use crate::config::notify::NotificationTopic;
use crate::context::app::AppContext;
use crate::context::events;
use crate::merge::conflicts::worker::spawn_forecast_worker;
use crate::script::hooks;
use crate::watchdog::journal::{JournalPhase, write_journal_entry};
use crate::watchdog::monitor::AgentChangeEvent;
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::notifier::Notification;
use crate::watchdog::observed_state::{AgentChange, LastObservedState};
use crate::workspace::Workspace;

/// Handles one change of the agent `monitored`, and returns the notification for the user, if there is one.
pub fn handle_agent_change(
    app: &AppContext,
    monitored: &MonitoredAgent,
    event: &AgentChangeEvent,
    watchdog_started_at: Time,
) -> Option<Notification> {
    let agent = &monitored.agent;
    let observed = monitored.last_observed_state.as_ref()?;
    // A turn that finished before this watchdog started, and was never observed running, is recorded but not announced.
    let is_historical = matches!(event.change, AgentChange::TurnFinished(ended_at) if ended_at < watchdog_started_at)
        && !matches!(event.previous_state, Some(AgentState::Working | AgentState::Waiting));
    if matches!(event.change, AgentChange::TurnFinished(_)) && !is_historical {
        run_on_done_script(app, monitored);
    }

    let event_name = format_event_name(event.change, observed);
    events::record_event(app, &agent.project, &format!("agent.{event_name}"), agent.name.as_str(), &observed.reason);

    // No hook reports every kind of turn end, so it is derived from the state.
    let is_state_change = event.change == AgentChange::StateChanged;
    if matches!(observed.state, AgentState::Idle | AgentState::Exited)
        && (!is_state_change || event.previous_state == Some(AgentState::Working))
    {
        update_project_after_turn(app, agent);
    }
    if is_state_change {
        let message = match observed.reason.as_str() {
            "" => format!("it is {event_name}"),
            reason => format!("it is {event_name} ({reason})"),
        };
        write_journal_entry(app, Some(agent), JournalPhase::Observe, &message);
    }
    if is_historical { None } else { build_change_notification(monitored, event.change, observed) }
}

/// Returns the part of the event's kind that follows `agent.`.
fn format_event_name(change: AgentChange, observed: &LastObservedState) -> String {
    match change {
        AgentChange::TurnFinished(_) => "done".into(),
        AgentChange::TurnFailed => "error".into(),
        AgentChange::Bell => "bell".into(),
        AgentChange::PromptFailed => "undelivered".into(),
        AgentChange::StateChanged if observed.state == AgentState::Exited && observed.has_crashed => "crashed".into(),
        AgentChange::StateChanged => observed.state.to_string(),
    }
}

fn build_change_notification(
    monitored: &MonitoredAgent,
    change: AgentChange,
    observed: &LastObservedState,
) -> Option<Notification> {
    let name = &monitored.agent.name;
    let (topic, text) = match change {
        AgentChange::TurnFinished(_) => (NotificationTopic::Done, format!("{name} is done")),
        AgentChange::TurnFailed => (NotificationTopic::Error, format!("{name} stopped on an error")),
        AgentChange::Bell => (NotificationTopic::Bell, format!("{name} rang the terminal bell")),
        AgentChange::PromptFailed if !monitored.agent.is_stopped => {
            (NotificationTopic::Alert, format!("{name} did not receive a prompt"))
        }
        AgentChange::StateChanged if observed.state == AgentState::Waiting => {
            (NotificationTopic::Waiting, format!("{name} is waiting ({})", observed.reason))
        }
        AgentChange::PromptFailed | AgentChange::StateChanged => return None,
    };
    Some(monitored.build_notification(topic, text))
}

/// Starts the `on-done` script of the agent's workspace. A failure is recorded as an event.
fn run_on_done_script(app: &AppContext, monitored: &MonitoredAgent) {
    let agent = &monitored.agent;
    let result = Workspace::load_from_any_project(app, &agent.workspace)
        .and_then(|workspace| hooks::spawn_on_done_script(app, &workspace, &agent.name, &monitored.session_name));
    if let Err(error) = result {
        let detail = format!("on-done: {error:#}");
        events::record_event(app, &agent.project, "workspace.script-skipped", agent.workspace_name.as_str(), &detail);
    }
}

/// Moves the agent's captured card, and refreshes the conflict forecast. Neither depends on the other's success.
fn update_project_after_turn(app: &AppContext, agent: &Agent) {
    let card_result =
        app.open_project_db(&agent.project).and_then(|db| capture::handle_turn_end(&db, &agent.name, Time::now()));
    let forecast_result = spawn_forecast_worker(app, &agent.project);
    if let Err(error) = card_result.and(forecast_result) {
        log::warn!("{error:#}");
    }
}
