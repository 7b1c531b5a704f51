//! The use case of `inspan status`.

use serde::Serialize;

use crate::agent::AgentState;
use crate::common::error::{Diagnostic, Result};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::watchdog_process;
use crate::context::watchdog_process::WatchdogFlags;
use crate::project::Project;
use crate::service::context::RequestContext;
use crate::watchdog::action_items::ActionItem;
use crate::watchdog::attention::{AgentOverview, build_attention_report};
use crate::watchdog::observed_state::Badge;
use crate::watchdog::pull_requests::{PushedWorkspaceStatus, list_pushed_workspaces};

/// The result of [`get_fleet_status`].
#[derive(Serialize)]
pub struct FleetStatus {
    /// Most urgent first. Each `command` is a complete command line.
    #[serde(rename = "needs")]
    pub action_items: Vec<ActionItem>,
    pub agents: Vec<AgentStatus>,
    #[serde(rename = "pushed")]
    pub pushed_workspaces: Vec<PushedWorkspaceStatus>,
    pub watchdog: WatchdogFlags,
    /// The project that the request's scope selects.
    #[serde(skip)]
    pub current_project: Option<Name>,
    /// At least one agent has not exited.
    #[serde(skip)]
    pub has_running_agents: bool,
}

/// One agent in a [`FleetStatus`].
#[derive(Serialize)]
pub struct AgentStatus {
    pub name: Name,
    pub project: Name,
    pub workspace: Name,
    pub state: AgentState,
    pub badge: Badge,
    /// When the agent entered its state.
    pub since: Time,
}

impl From<AgentOverview> for AgentStatus {
    fn from(AgentOverview { agent, observation, badge, since }: AgentOverview) -> Self {
        Self {
            name: agent.name,
            project: agent.project_name,
            workspace: agent.workspace_name,
            state: observation.get_state(),
            badge,
            since,
        }
    }
}

/// Returns the agents of all projects and the items that need the user, and restarts a dead watchdog.
///
/// A project that cannot be read causes a warning.
pub fn get_fleet_status(context: &RequestContext) -> Result<FleetStatus> {
    let app = context.get_app()?;
    let report = build_attention_report(app)?;
    let mut project_errors = report.project_errors;
    let mut pushed_workspaces = Vec::new();
    for project in Project::list_all(app)? {
        match list_pushed_workspaces(app, &project) {
            Ok(statuses) => pushed_workspaces.extend(statuses),
            Err(error) => drop(project_errors.entry(project.name).or_insert(error)),
        }
    }
    for (project, error) in project_errors {
        context.report_warning(Diagnostic::from_error(&error.context(format!("cannot read project `{project}`"))));
    }
    let agents: Vec<AgentStatus> = report.agents.into_iter().map(AgentStatus::from).collect();
    let has_running_agents = agents.iter().any(|agent| agent.state != AgentState::Exited);
    if has_running_agents || pushed_workspaces.iter().any(|workspace| workspace.pull_request.is_some()) {
        watchdog_process::ensure_watchdog_running(app);
    }

    // The status covers all projects, so it does not fail if the current one cannot be determined.
    let current_project = context.find_project().ok().flatten().map(|project| project.name);
    let mut action_items = report.action_items;
    for item in &mut action_items {
        item.command = if current_project.as_ref() == Some(&item.project) {
            format!("inspan {}", item.command)
        } else {
            format!("inspan --project {} {}", item.project, item.command)
        };
    }
    let watchdog = watchdog_process::load_watchdog_flags(app)?;
    Ok(FleetStatus { action_items, agents, pushed_workspaces, watchdog, current_project, has_running_agents })
}
