//! Tracks the state of every agent.
//!
//! A tick makes one tmux call for each server, in which an idle agent without new output costs one row. Only the
//! screens that may have changed are captured.

mod polling;
mod refresh;
mod tmux_servers;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use crate::agent::AgentState;
use crate::agent::state::observe::Observer;
use crate::common::id::{AgentId, ProjectId};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::watchdog::badges::{PublishedBadges, StatusCounts};
use crate::watchdog::error_log::DeduplicatingErrorLog;
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::observed_state::AgentChange;
use crate::watchdog::pull_requests::PullRequestBadges;

/// A change that a poll detected in one agent.
pub struct AgentChangeEvent {
    pub agent_id: AgentId,
    pub change: AgentChange,
    /// `None` at the first observation of a launch.
    pub previous_state: Option<AgentState>,
}

#[derive(Default)]
struct TmuxServerState {
    published_badges: PublishedBadges,
    is_plugin_loaded: bool,
}

/// The watchdog's in-memory view of all agents and their tmux servers.
pub struct AgentMonitor<'a> {
    pub app: &'a AppContext,
    pub observer: Observer<'a>,
    pub agents: BTreeMap<AgentId, MonitoredAgent>,
    /// The projects that have agents.
    pub project_names: BTreeMap<ProjectId, Name>,
    /// The status line's counts of mail, cards and conflicts.
    pub non_agent_counts: StatusCounts,
    pub pull_request_badges: PullRequestBadges,
    /// The id of the latest message in each project whose recipients have been processed.
    pub latest_message_ids: HashMap<ProjectId, i64>,
    pub error_log: DeduplicatingErrorLog,
    /// The servers that have agents, by socket path.
    servers: HashMap<PathBuf, TmuxServerState>,
    /// SQLite's `data_version` at the last complete read of the state database.
    state_data_version: Option<i64>,
    /// SQLite's `data_version` at the last complete read of each project's database.
    project_data_versions: HashMap<ProjectId, i64>,
}

impl<'a> AgentMonitor<'a> {
    /// Creates a monitor without agents. [`Self::refresh_from_databases`] loads them.
    pub fn new(app: &'a AppContext) -> Self {
        Self {
            app,
            observer: Observer::new(app),
            agents: BTreeMap::new(),
            project_names: BTreeMap::new(),
            non_agent_counts: StatusCounts::new(),
            pull_request_badges: PullRequestBadges::default(),
            latest_message_ids: HashMap::new(),
            error_log: DeduplicatingErrorLog::default(),
            servers: HashMap::new(),
            state_data_version: None,
            project_data_versions: HashMap::new(),
        }
    }

    /// Lists the socket paths of the tmux servers that have agents.
    pub fn list_sockets(&self) -> Vec<PathBuf> {
        self.servers.keys().cloned().collect()
    }

    /// Returns whether any agent needs an observation or a decision before the next tick.
    pub fn needs_immediate_poll(&self) -> bool {
        self.agents.values().any(MonitoredAgent::needs_immediate_poll)
    }

    /// Returns whether any prompt is postponed until its agent is observed again.
    pub fn has_pending_rechecks(&self) -> bool {
        self.agents.values().any(MonitoredAgent::is_recheck_pending)
    }

    /// Returns whether any agent may be running or will be resumed.
    pub fn has_agents_to_supervise(&self) -> bool {
        self.agents.values().any(|monitored| monitored.state != AgentState::Exited || monitored.is_restart_pending())
    }
}
