//! Reads one agent's output, reply, pane or state.

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::agent::delivery::{pane_output, reply};
use crate::agent::profile::Profile;
use crate::agent::state::explain;
use crate::agent::state::explain::StateExplanation;
use crate::agent::state::observe::Observer;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::service::context::RequestContext;
use crate::tmux::PaneId;

define_error_codes! {
    /// The agent's pane no longer exists.
    AGENT_PANE_MISSING: Failed,
}

/// tmux parses a line count as a signed 32-bit integer.
const MAX_CAPTURE_LINE_COUNT: u32 = i32::MAX as u32;

/// The request of [`capture_agent_output`].
#[derive(Debug, Serialize, Deserialize)]
pub struct CaptureAgentOutputRequest {
    pub name: String,
    /// `None` captures the whole scrollback.
    pub max_line_count: Option<u32>,
}

/// The response of [`capture_agent_output`].
#[derive(Serialize)]
pub struct CaptureAgentOutputResponse {
    pub name: Name,
    pub text: String,
}

/// The response of [`get_agent_reply`].
#[derive(Serialize)]
pub struct GetAgentReplyResponse {
    pub name: Name,
    pub reply: String,
}

/// The response of [`locate_agent_pane`].
#[derive(Serialize)]
pub struct LocateAgentPaneResponse {
    #[serde(skip)]
    pub agent: Agent,
    pub pane: PaneId,
}

/// The request of [`explain_screen`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ExplainScreenRequest {
    /// The assistant whose screen rules apply.
    pub assistant: String,
    /// The output of `tmux capture-pane -p`, with or without `-e`.
    pub capture: String,
    /// The pane's title.
    pub title: Option<String>,
    /// The cursor's column and row, from 0.
    pub cursor: Option<(usize, usize)>,
}

/// Captures the last lines of an agent's pane, with each run of blank lines reduced to one.
pub fn capture_agent_output(
    context: &RequestContext,
    request: CaptureAgentOutputRequest,
) -> Result<CaptureAgentOutputResponse> {
    let agent = context.resolve_agent(&request.name)?;
    let max_line_count = request.max_line_count.map(|count| count.min(MAX_CAPTURE_LINE_COUNT) as usize);
    let Some(output) = pane_output::capture_output(context.get_app()?, &agent, max_line_count)? else {
        let error = Diagnostic::new(AGENT_PANE_MISSING, format!("the pane of `{}` no longer exists", agent.name));
        return Err(error.with_hint("see the reason with `inspan agent list`").into());
    };
    // A tall window is mostly blank between the conversation and the input.
    let mut lines: Vec<&str> = output.lines().collect();
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    let start_index = max_line_count.map_or(0, |count| lines.len().saturating_sub(count));
    Ok(CaptureAgentOutputResponse { name: agent.name, text: lines[start_index..].join("\n") })
}

/// Returns the last reply of agent `name`, even if the agent has exited.
pub fn get_agent_reply(context: &RequestContext, name: &str) -> Result<GetAgentReplyResponse> {
    let agent = context.resolve_agent(name)?;
    let reply = reply::get_last_reply(context.get_app()?, &agent)?;
    Ok(GetAgentReplyResponse { name: agent.name, reply })
}

/// Returns the pane of agent `name`, or fails if tmux does not report one.
pub fn locate_agent_pane(context: &RequestContext, name: &str) -> Result<LocateAgentPaneResponse> {
    let agent = context.resolve_agent(name)?;
    let observation = Observer::new(context.get_app()?).observe_agent(&agent)?;
    let Some(pane) = &observation.pane else {
        let message = format!("`{}` has no pane: it is {}", agent.name, observation.describe_state());
        let hint = format!("resume it with `inspan agent resume {}`", agent.name);
        return Err(Diagnostic::new(AGENT_PANE_MISSING, message).with_hint(hint).into());
    };
    Ok(LocateAgentPaneResponse { agent, pane: pane.id.clone() })
}

/// Returns the state of agent `name`, with the evidence for it.
pub fn explain_agent(context: &RequestContext, name: &str) -> Result<StateExplanation> {
    explain::explain_agent_state(context.get_app()?, &context.resolve_agent(name)?)
}

/// Fails unless `assistant` exists, and returns its profile.
pub fn validate_screen_assistant(context: &RequestContext, assistant: &str) -> Result<Profile> {
    Profile::load_by_name(&context.get_app()?.config, &assistant.parse()?)
}

/// Returns the state that an assistant's rules infer from a saved screen, with the evidence for it.
pub fn explain_screen(context: &RequestContext, request: ExplainScreenRequest) -> Result<StateExplanation> {
    let profile = validate_screen_assistant(context, &request.assistant)?;
    Ok(explain::explain_saved_screen(&profile, &request.capture, request.title.as_deref(), request.cursor))
}
