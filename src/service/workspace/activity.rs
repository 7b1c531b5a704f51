//! Collects the agents, script runs and ports of workspaces.

use std::collections::HashMap;

use serde::{Serialize, Serializer};

use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::project::{Project, ports};
use crate::script::record::{ScriptRun, ScriptRunState};

/// The agent states, from the one that most needs the user's attention to the one that least does.
const STATES_BY_URGENCY: [AgentState; 6] = [
    AgentState::Waiting,
    AgentState::Unknown,
    AgentState::Working,
    AgentState::Starting,
    AgentState::Idle,
    AgentState::Exited,
];

/// What runs in one workspace.
#[derive(Default, Serialize)]
pub struct WorkspaceActivity {
    /// The latest run of the setup script. Only its state is serialized.
    #[serde(rename = "setup", serialize_with = "serialize_run_state")]
    pub setup_run: Option<ScriptRun>,
    /// The state of the latest run of the run script.
    #[serde(rename = "run")]
    pub run_script_state: Option<ScriptRunState>,
    #[serde(rename = "port")]
    pub first_port: Option<u16>,
    /// The agents, most urgent first.
    pub agents: Vec<AgentActivity>,
}

/// The observed state of one agent.
#[derive(Serialize)]
pub struct AgentActivity {
    pub name: Name,
    pub state: AgentState,
}

/// Loads the activity of the workspaces of `project`, by workspace id. Of the agents, it observes only `agents`.
pub fn load_workspace_activities(
    app: &AppContext,
    project: &Project,
    agents: &[Agent],
) -> Result<HashMap<WorkspaceId, WorkspaceActivity>> {
    let mut activities: HashMap<WorkspaceId, WorkspaceActivity> = HashMap::new();
    for (workspace_id, run) in ScriptRun::list_latest_by_workspace(app, &project.id, Script::Setup)? {
        activities.entry(workspace_id).or_default().setup_run = Some(run);
    }
    for (workspace_id, run) in ScriptRun::list_latest_by_workspace(app, &project.id, Script::Run)? {
        activities.entry(workspace_id).or_default().run_script_state = Some(run.state);
    }
    for reservation in ports::list_port_reservations(app)? {
        activities.entry(reservation.workspace_id).or_default().first_port = Some(reservation.range.start);
    }
    if agents.is_empty() {
        return Ok(activities);
    }
    let observations = Observer::new(app).observe_until_stable(agents)?;
    for state in STATES_BY_URGENCY {
        for (agent, _) in agents.iter().zip(&observations).filter(|(_, observation)| observation.get_state() == state) {
            let activity = activities.entry(agent.workspace.clone()).or_default();
            activity.agents.push(AgentActivity { name: agent.name.clone(), state });
        }
    }
    Ok(activities)
}

fn serialize_run_state<S: Serializer>(run: &Option<ScriptRun>, serializer: S) -> Result<S::Ok, S::Error> {
    run.as_ref().map(|run| run.state).serialize(serializer)
}
