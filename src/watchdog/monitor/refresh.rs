//! Loads what other processes have written to the databases into the monitor.

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use crate::agent::delivery::wake;
use crate::agent::session::run::{AgentRun, RunPhase};
use crate::agent::{Agent, prompt_queue};
use crate::common::error::{Context, Result};
use crate::common::id::ProjectId;
use crate::common::time::Time;
use crate::db::Database;
use crate::watchdog::monitor::AgentMonitor;
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::persistence;

/// After a hook, the screen is polled until it matches the reported phase, for at most this long.
const SCREEN_SYNC_TIMEOUT: Duration = Duration::from_millis(1500);

impl AgentMonitor<'_> {
    /// Reads the databases that other processes have changed, and returns the projects that may be affected.
    pub fn refresh_from_databases(&mut self) -> Result<Vec<ProjectId>> {
        // A version is recorded only after its data has been read, so that a failed read is retried.
        if let Some(version) = find_new_data_version(&self.app.state_db, self.state_data_version)? {
            self.refresh_agents()?;
            self.state_data_version = Some(version);
            self.project_data_versions.clear(); // the agents may have changed, so every project is read again
        }
        let mut changed_projects: Vec<ProjectId> = self.project_names.keys().cloned().collect();
        changed_projects.retain(|project| {
            // One damaged database must not prevent reading the others.
            let result = self.refresh_project(project).with_context(|| format!("cannot read project {project}"));
            self.error_log.log_error_once(result).unwrap_or(false)
        });
        Ok(changed_projects)
    }

    /// Reads the project's runs and check-ins if its database has changed, and returns whether it has.
    fn refresh_project(&mut self, project: &ProjectId) -> Result<bool> {
        let db = self.app.open_project_db(project)?;
        let known_version = self.project_data_versions.get(project).copied();
        let Some(version) = find_new_data_version(&db, known_version)? else { return Ok(false) };

        let agents = self.agents.values().map(|monitored| &monitored.agent).filter(|agent| agent.project == *project);
        let mut runs = AgentRun::load_for_agents(&db, agents)?;
        for monitored in self.agents.values_mut().filter(|monitored| monitored.agent.project == *project) {
            let run = runs.remove(&monitored.agent.launch);
            update_run(monitored, run);
        }
        let blocked_check_ins = persistence::load_blocked_check_ins(&db)?;
        for monitored in self.agents.values_mut().filter(|monitored| monitored.agent.project == *project) {
            monitored.has_reported_blocked = blocked_check_ins.contains_key(&monitored.agent.name);
        }
        self.project_data_versions.insert(project.clone(), version);
        Ok(true)
    }

    fn refresh_agents(&mut self) -> Result<()> {
        let app = self.app;
        let agents = Agent::list_all(app, None)?;
        let view_times = persistence::load_view_times(app)?;
        let prompt_counts = prompt_queue::count_prompts_by_agent(app)?;
        let mut observed_states = HashMap::new();
        let mut supervisor_states = HashMap::new();
        if agents.iter().any(|agent| !self.agents.contains_key(&agent.id)) {
            observed_states = persistence::load_observed_states(app)?;
            supervisor_states = persistence::load_supervisor_states(app)?;
        }

        let mut previous_agents = mem::take(&mut self.agents);
        self.project_names = agents.iter().map(|agent| (agent.project.clone(), agent.project_name.clone())).collect();
        for agent in agents {
            let id = agent.id.clone();
            let mut monitored = previous_agents.remove(&id).unwrap_or_else(|| {
                let supervisor_state = supervisor_states.remove(&id).unwrap_or_default();
                MonitoredAgent::new(agent.clone(), observed_states.remove(&id), supervisor_state)
            });
            let counts = prompt_counts.get(&id);
            let queued_prompt_count = counts.map_or(0, |counts| counts.count_pending());
            let failed_prompt_count = counts.map_or(0, |counts| counts.failed_count);
            let is_new_launch = monitored.agent.launch != agent.launch;
            if is_new_launch
                || monitored.agent.is_stopped != agent.is_stopped
                || monitored.agent.tab.is_some() != agent.tab.is_some()
                || monitored.queued_prompt_count != queued_prompt_count
                || monitored.failed_prompt_count != failed_prompt_count
            {
                monitored.invalidate_observation();
            }
            if is_new_launch {
                self.release_launch_resources(&monitored.agent);
                monitored.pane_activity = None;
                monitored.unread_input_since = None;
                monitored.pending_mail = None;
            }
            if let Some(tab) = &agent.tab
                && monitored.observed_at.is_none()
            {
                self.servers.entry(tab.socket.clone()).or_default();
            }
            let viewed_at = view_times.get(&id).copied().unwrap_or_default();
            self.agents
                .insert(id, MonitoredAgent { agent, queued_prompt_count, failed_prompt_count, viewed_at, ..monitored });
        }
        for removed in previous_agents.values() {
            self.release_launch_resources(&removed.agent);
        }
        Ok(())
    }

    fn release_launch_resources(&mut self, agent: &Agent) {
        self.observer.remove_cached_screen(&agent.launch);
        wake::stop_listener(self.app, &agent.project, &agent.launch);
    }
}

/// Returns the `data_version` of `db`, unless it equals `known_version`.
fn find_new_data_version(db: &Database, known_version: Option<i64>) -> Result<Option<i64>> {
    let version = db.query_optional_row("PRAGMA data_version", [], |row| row.get(0))?;
    Ok(version.filter(|&version| known_version != Some(version)))
}

/// Replaces the agent's run, and starts to poll its screen if a hook has reported a new phase.
fn update_run(monitored: &mut MonitoredAgent, run: Option<AgentRun>) {
    if let Some(run) = &run
        && run.phase != RunPhase::Fresh
        && monitored.observed_at.is_some()
        && monitored.run.as_ref().map(get_phase_key) != Some(get_phase_key(run))
    {
        monitored.screen_sync_deadline = Some(Instant::now() + SCREEN_SYNC_TIMEOUT);
    }
    monitored.run = run;
}

/// Identifies a phase. Each tool call updates the time of the `Working` phase, so that time is left out.
fn get_phase_key(run: &AgentRun) -> (RunPhase, Option<Time>) {
    (run.phase, (run.phase != RunPhase::Working).then_some(run.phase_changed_at))
}
