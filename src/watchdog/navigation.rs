//! The use cases with which the user goes to an agent: `agent next` and `agent attach`.

use serde::Serialize;

use crate::agent::Agent;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::service::context::RequestContext;
use crate::tmux::{PaneId, Tmux};
use crate::watchdog::attention::{AgentOverview, build_attention_report};
use crate::watchdog::observed_state::Badge;
use crate::watchdog::persistence::record_view_time;

/// The agent that needs the user most.
#[derive(Serialize)]
pub struct NextAgent {
    pub name: Name,
    pub project: Name,
    pub pane: PaneId,
    pub badge: Badge,
    #[serde(skip)]
    pub agent: Agent,
}

/// Returns the agent of any project that needs the user most, or `None` if none does.
pub fn find_next_agent(context: &RequestContext) -> Result<Option<NextAgent>> {
    let report = build_attention_report(context.get_app()?)?;
    let Some(AgentOverview { agent, badge, .. }) = report.find_next_agent() else { return Ok(None) };
    Ok(Some(NextAgent {
        name: agent.name.clone(),
        project: agent.project_name.clone(),
        pane: agent.require_tab()?.pane.clone(),
        badge: *badge,
        agent: agent.clone(),
    }))
}

/// Records that the user is about to view `agent`, and returns the tmux server that has its pane.
pub fn record_agent_view(context: &RequestContext, agent: &Agent) -> Result<Tmux> {
    let app = context.get_app()?;
    record_view_time(app, agent, Time::now())?;
    agent.require_tab()?.get_tmux(app)
}
