//! Stops an agent, or only its current turn.

use serde::Serialize;

use crate::agent::Agent;
use crate::agent::lifecycle::control;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::service::agent::selection::load_agent_workspace;
use crate::service::context::RequestContext;
use crate::tab::close::CallerPane;

/// The progress of [`stop_agents`].
pub enum StopProgress<'a> {
    Stopping(&'a Name),
    Stopped(&'a Name),
}

/// The response of [`stop_agents`].
#[derive(Serialize)]
pub struct StopAgentsResponse {
    pub agents: Vec<StoppedAgent>,
    /// Pass it to [`close_caller_pane`] after the response has been rendered.
    #[serde(skip)]
    pub caller_pane: CallerPane,
}

/// An agent that [`stop_agents`] stopped.
#[derive(Serialize)]
pub struct StoppedAgent {
    pub name: Name,
}

/// The response of [`interrupt_agent`].
#[derive(Serialize)]
pub struct InterruptAgentResponse {
    pub name: Name,
    /// `false` if the agent was idle.
    #[serde(rename = "interrupted")]
    pub was_interrupted: bool,
}

/// Stops the agents with `names` in order, and returns at the first error.
pub fn stop_agents(
    context: &RequestContext,
    names: &[String],
    mut on_progress: impl FnMut(StopProgress),
) -> Result<StopAgentsResponse> {
    let mut response = StopAgentsResponse { agents: Vec::new(), caller_pane: CallerPane::default() };
    for agent in context.resolve_agents(names)? {
        on_progress(StopProgress::Stopping(&agent.name));
        response.caller_pane = response.caller_pane.merge_with(stop_agent(context.get_app()?, &agent)?);
        on_progress(StopProgress::Stopped(&agent.name));
        response.agents.push(StoppedAgent { name: agent.name });
    }
    Ok(response)
}

/// Closes the caller's own pane if it belonged to a stopped agent. This must be the last step of a command.
pub fn close_caller_pane(context: &RequestContext, caller_pane: CallerPane) -> Result<()> {
    caller_pane.close_pane(context.get_app()?, None)
}

/// Terminates the agent's processes and closes its tab, except for the caller's own pane, which it returns.
pub fn stop_agent(app: &AppContext, agent: &Agent) -> Result<CallerPane> {
    let session = load_agent_workspace(app, agent)?.prepare_session_spec(app)?;
    // If the agent was the only window of its session, an attached client moves to a shell in the same workspace.
    let fallback_session = session.directory.is_dir().then_some(&session);
    control::stop_agent(app, agent, &session, fallback_session)
}

/// Interrupts the current turn of agent `name`, and leaves the agent running.
pub fn interrupt_agent(context: &RequestContext, name: &str) -> Result<InterruptAgentResponse> {
    let agent = context.resolve_agent(name)?;
    let was_interrupted = control::interrupt_turn(context.get_app()?, &agent)?;
    Ok(InterruptAgentResponse { name: agent.name, was_interrupted })
}
