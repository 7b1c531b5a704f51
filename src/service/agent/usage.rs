//! Reports the tokens that agents have used in their current conversations.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::agent::Agent;
use crate::agent::adapter::transcript::summary::TokenUsage;
use crate::agent::adapter::transcript::usage;
use crate::agent::state::observe::Observer;
use crate::common::error::{Diagnostic, Result};
use crate::common::name::Name;
use crate::service::agent::selection::AgentSelection;
use crate::service::context::RequestContext;

/// The token usage of one agent.
#[derive(Serialize)]
pub struct AgentUsage {
    pub name: Name,
    pub project: Name,
    pub workspace: Name,
    pub assistant: Name,
    /// `None` if it is unknown.
    pub tokens: Option<TokenUsage>,
}

/// The total token usage of the selected agents in one workspace.
#[derive(Serialize)]
pub struct WorkspaceUsage {
    pub name: Name,
    pub project: Name,
    pub agents: Vec<Name>,
    /// `None` if the usage of any agent is unknown.
    pub tokens: Option<TokenUsage>,
}

/// Returns the usage of each selected agent. An unreadable transcript causes a warning.
pub fn list_agent_usage(context: &RequestContext, selection: AgentSelection) -> Result<Vec<AgentUsage>> {
    let agents = selection.resolve_agents(context)?;
    let mut observer = Observer::new(context.get_app()?);
    let load_usage = |agent: Agent| {
        let tokens = observer
            .get_profile(&agent)
            .and_then(|profile| usage::load_token_usage(observer.app, &agent, &profile))
            .unwrap_or_else(|error| {
                context.report_warning(Diagnostic::from_error(&error.context(format!("`{}`", agent.name))));
                None
            });
        let Agent { name, project_name: project, workspace_name: workspace, assistant, .. } = agent;
        AgentUsage { name, project, workspace, assistant, tokens }
    };
    Ok(agents.into_iter().map(load_usage).collect())
}

/// Returns the usage of the selected agents for each of their workspaces, sorted by project and workspace.
pub fn list_workspace_usage(context: &RequestContext, selection: AgentSelection) -> Result<Vec<WorkspaceUsage>> {
    let mut groups: BTreeMap<(Name, Name), Vec<AgentUsage>> = BTreeMap::new();
    for agent in list_agent_usage(context, selection)? {
        groups.entry((agent.project.clone(), agent.workspace.clone())).or_default().push(agent);
    }
    let totals = groups.into_iter().map(|((project, name), agents)| WorkspaceUsage {
        name,
        project,
        tokens: usage::compute_total_usage(agents.iter().map(|agent| agent.tokens)),
        agents: agents.into_iter().map(|agent| agent.name).collect(),
    });
    Ok(totals.collect())
}
