//! Resolves the agents that a request selects, and their workspaces.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Context, Result};
use crate::context::app::AppContext;
use crate::project::Project;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;

/// The agents that a request applies to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentSelection {
    /// The agents with these names, in this order, without duplicates.
    Named(Vec<String>),
    /// The project's agents that have not exited, except the caller.
    Running,
    /// The agents that were not stopped deliberately. Outside a repository, those of every project.
    NotStopped,
    /// All agents of the project. Outside a repository, those of every project.
    All,
}

impl AgentSelection {
    /// Loads the selected agents.
    pub fn resolve_agents(&self, context: &RequestContext) -> Result<Vec<Agent>> {
        match self {
            Self::Named(names) => {
                let mut agents = context.resolve_agents(names)?;
                let mut unique_ids = HashSet::new();
                agents.retain(|agent| unique_ids.insert(agent.id.clone()));
                Ok(agents)
            }
            Self::Running => list_running_agents(context),
            Self::NotStopped => {
                Ok(list_agents_in_scope(context)?.into_iter().filter(|agent| !agent.is_stopped).collect())
            }
            Self::All => list_agents_in_scope(context),
        }
    }
}

fn list_agents_in_scope(context: &RequestContext) -> Result<Vec<Agent>> {
    Agent::list_all(context.get_app()?, context.find_project()?.as_ref().map(|project| &project.id))
}

fn list_running_agents(context: &RequestContext) -> Result<Vec<Agent>> {
    let app = context.get_app()?;
    let agents = Agent::list_all(app, Some(&context.resolve_project()?.id))?;
    let observations = Observer::new(app).observe_agents(&agents)?;
    Ok(agents
        .into_iter()
        .zip(observations)
        .filter(|(agent, observation)| {
            observation.get_state() != AgentState::Exited && !agent.matches_caller(&context.caller)
        })
        .map(|(agent, _)| agent)
        .collect())
}

/// Loads the workspace in which `agent` runs.
pub(super) fn load_agent_workspace(app: &AppContext, agent: &Agent) -> Result<Workspace> {
    let project = Project::load_by_id(app, &agent.project)?;
    Workspace::find_by_id(app, &project, &agent.workspace)?
        .with_context(|| format!("workspace `{}` no longer exists", agent.workspace_name))
}
