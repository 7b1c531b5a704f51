//! Observes the agents whose screens may have changed, and records the results.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use crate::agent::delivery::worker;
use crate::agent::session::run::AgentRun;
use crate::agent::state::observation::Observation;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Context, Result};
use crate::common::time::Time;
use crate::context::environment::strip_identity_variables;
use crate::process::table::read_process_environment;
use crate::tmux::activity::{ActivitySnapshot, PaneActivity};
use crate::tmux::panes::PaneTarget;
use crate::watchdog::monitor::{AgentChangeEvent, AgentMonitor};
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::observed_state::apply_state_sample;
use crate::watchdog::persistence;
use crate::watchdog::sampling::build_state_sample;

impl AgentMonitor<'_> {
    /// Observes the agents that are due, and appends their changes to `events`, also if it then fails.
    ///
    /// A tick also queries the activity of all panes, which shows whose screens have changed.
    pub fn poll_agents(&mut self, is_tick: bool, events: &mut Vec<AgentChangeEvent>) -> Result<()> {
        let tick_time = is_tick.then(Time::now);
        self.observe_due_agents(tick_time, is_tick, events)?;
        if is_tick {
            // The activity query may have made more agents due.
            self.observe_due_agents(tick_time, false, events)?;
        }
        self.record_views()
    }

    /// Marks the last turn of each visible agent as viewed.
    fn record_views(&mut self) -> Result<()> {
        for monitored in self.agents.values_mut().filter(|monitored| monitored.is_visible()) {
            if let Some(observed) = &monitored.last_observed_state
                && observed.get_unviewed_turn_end(monitored.viewed_at).is_some()
            {
                monitored.viewed_at = Time::now();
                persistence::record_view_time(self.app, &monitored.agent, monitored.viewed_at)?;
            }
        }
        Ok(())
    }

    fn observe_due_agents(
        &mut self,
        tick_time: Option<Time>,
        should_query_activity: bool,
        events: &mut Vec<AgentChangeEvent>,
    ) -> Result<()> {
        let now = Time::now();
        let due_agents: Vec<Agent> = self
            .agents
            .values()
            .filter(|monitored| monitored.is_observation_due(tick_time))
            .filter(|monitored| self.app.open_project_db(&monitored.agent.project).is_ok())
            .map(|monitored| monitored.agent.clone())
            .collect();
        let due_tabs = due_agents.iter().filter_map(|agent| agent.tab.as_ref());
        for tab in due_tabs.clone() {
            self.servers.entry(tab.socket.clone()).or_default();
        }

        let mut captures_by_socket = HashMap::new();
        let mut activity_snapshots = Vec::new();
        for socket in self.list_sockets() {
            let targets: Vec<PaneTarget> =
                due_tabs.clone().filter(|tab| tab.socket == socket).map(|tab| tab.to_pane_target()).collect();
            if should_query_activity || !targets.is_empty() {
                let response = self.query_tmux_server(&socket, &targets, should_query_activity)?;
                if should_query_activity {
                    activity_snapshots.push((socket.clone(), response.activity));
                }
                captures_by_socket.insert(socket, response.captures);
            }
        }

        if !due_agents.is_empty() {
            let observations = self.observer.observe_from_captures(&due_agents, captures_by_socket)?;
            for (agent, observation) in due_agents.iter().zip(observations) {
                let result = self
                    .record_observation(agent, &observation, now, events)
                    .with_context(|| format!("cannot observe agent `{}`", agent.name));
                if self.error_log.log_error_once(result).is_none()
                    && let Some(monitored) = self.agents.get_mut(&agent.id)
                {
                    monitored.mark_state_unknown(now);
                    monitored.screen_sync_deadline = None;
                }
            }
        }
        for (socket, snapshot) in activity_snapshots {
            match snapshot {
                Some(snapshot) => self.apply_activity_snapshot(&socket, &snapshot, now),
                None => self.handle_unresponsive_server(&socket, now),
            }
        }
        Ok(())
    }

    /// Updates the pane activity of the server's agents, and stops tracking the server if it has none left.
    fn apply_activity_snapshot(&mut self, socket: &Path, snapshot: &ActivitySnapshot, queried_at: Time) {
        let mut is_server_in_use = false;
        for monitored in self.agents.values_mut().filter(|monitored| monitored.is_on_server(socket)) {
            // An agent that was observed in the same call is up to date.
            if monitored.observed_at != Some(queried_at) {
                let activity = snapshot.panes.get(&monitored.agent.launch).copied();
                let get_pane_flags = |activity: PaneActivity| (activity.is_dead, activity.has_bell);
                if activity.map(get_pane_flags) != monitored.pane_activity.map(get_pane_flags) {
                    monitored.invalidate_observation();
                }
                monitored.pane_activity = activity;
            }
            is_server_in_use |= monitored.pane_activity.is_some() || monitored.state != AgentState::Exited;
        }
        if let Some(server) = self.servers.get_mut(socket) {
            // A snapshot without panes does not show whether the plugin is loaded.
            server.is_plugin_loaded =
                snapshot.is_plugin_loaded || (server.is_plugin_loaded && snapshot.panes.is_empty());
            if !is_server_in_use {
                self.clear_server_badges(socket);
            }
        }
    }

    /// Marks the server's running agents as unknown until the next tick. An immediate retry would only time out again.
    fn handle_unresponsive_server(&mut self, socket: &Path, queried_at: Time) {
        for monitored in self.agents.values_mut().filter(|monitored| monitored.is_on_server(socket)) {
            if monitored.observed_at != Some(queried_at) && monitored.state != AgentState::Exited {
                monitored.mark_state_unknown(queried_at);
            }
        }
    }

    fn record_observation(
        &mut self,
        agent: &Agent,
        observation: &Observation,
        observed_at: Time,
        events: &mut Vec<AgentChangeEvent>,
    ) -> Result<()> {
        let Some(monitored) = self.agents.get_mut(&agent.id) else { return Ok(()) };
        if observation.inferred.unreported_outcome.is_some() {
            // The observer has recorded the end of the turn, which changed the run.
            let db = self.app.open_project_db(&agent.project)?;
            monitored.run = AgentRun::load_for_agent(&db, agent)?;
        }
        let sample = build_state_sample(&mut self.observer, agent, observation, monitored.run.as_ref())?;
        let previous = monitored.last_observed_state.as_ref();
        let previous_state = previous.filter(|previous| previous.launch == agent.launch).map(|previous| previous.state);
        let (observed, changes) = apply_state_sample(previous, &sample, Time::now());
        // The state is saved before its changes are handled, so that none is handled twice if the process is killed.
        if previous != Some(&observed) {
            persistence::save_observed_state(self.app, agent, &observed)?;
        }
        for change in changes {
            events.push(AgentChangeEvent { agent_id: agent.id.clone(), change, previous_state });
        }

        monitored.last_observed_state = Some(observed);
        apply_observation(monitored, observation, observed_at);
        if previous_state != Some(monitored.state) || monitored.environment.is_none() {
            refresh_environment(monitored, observation);
        }
        worker::ensure_delivery_worker(self.app, agent, observation)
    }
}

fn apply_observation(monitored: &mut MonitoredAgent, observation: &Observation, observed_at: Time) {
    monitored.state = observation.get_state();
    monitored.observed_at = Some(observed_at);
    monitored.needs_decision = true;
    monitored.is_safe_to_type = observation.is_safe_to_type();
    monitored.queued_prompt_count = observation.prompt_counts.count_pending();
    monitored.failed_prompt_count = observation.prompt_counts.failed_count;
    if monitored.state == AgentState::Idle && observation.has_unread_input() {
        monitored.unread_input_since.get_or_insert(observed_at);
    } else {
        monitored.unread_input_since = None;
    }
    // If the server did not respond, the pane may still exist.
    if monitored.state != AgentState::Unknown || observation.pane.is_some() {
        monitored.pane_activity = observation.pane.as_ref().map(|pane| PaneActivity {
            is_dead: pane.exit.is_some(),
            is_visible: pane.is_visible,
            has_bell: pane.has_bell,
            last_activity_at: pane.last_activity_at,
        });
        monitored.session_name = observation.pane.as_ref().map(|pane| pane.session_name.clone()).unwrap_or_default();
    }
    let has_sync_timed_out = monitored.screen_sync_deadline.is_some_and(|deadline| deadline < Instant::now());
    if monitored.matches_hook_phase() || has_sync_timed_out {
        monitored.screen_sync_deadline = None;
    }
}

/// Reads the environment of a running agent's process. The previous value is kept if the result is empty.
fn refresh_environment(monitored: &mut MonitoredAgent, observation: &Observation) {
    if matches!(monitored.state, AgentState::Idle | AgentState::Working | AgentState::Waiting)
        && let Some(pane) = &observation.pane
    {
        let environment = strip_identity_variables(read_process_environment(pane.pid));
        if !environment.is_empty() {
            monitored.environment = Some(environment);
        }
    }
}
