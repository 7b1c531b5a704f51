//! Lists, clears and delivers an agent's queued prompts.

use serde::Serialize;

use crate::agent::delivery::worker;
use crate::agent::prompt_queue::QueuedPrompt;
use crate::agent::prompt_queue::status::PromptEvent;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, prompt_queue};
use crate::common::error::Result;
use crate::common::id::AgentId;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::service::context::RequestContext;

/// The response of [`list_prompt_queue`].
#[derive(Serialize)]
pub struct ListPromptQueueResponse {
    /// The agent's name.
    pub name: Name,
    /// Oldest first.
    pub prompts: Vec<QueuedPrompt>,
}

/// The response of [`clear_prompt_queue`].
#[derive(Serialize)]
pub struct ClearPromptQueueResponse {
    /// The queue before it was cleared.
    pub prompts: Vec<QueuedPrompt>,
    pub removed_count: usize,
}

/// Lists the undelivered prompts of agent `name`.
pub fn list_prompt_queue(context: &RequestContext, name: &str) -> Result<ListPromptQueueResponse> {
    let agent = context.resolve_agent(name)?;
    let prompts = list_current_prompts(context.get_app()?, &agent)?;
    Ok(ListPromptQueueResponse { name: agent.name, prompts })
}

/// Removes the held and the failed prompts of agent `name`.
pub fn clear_prompt_queue(context: &RequestContext, name: &str) -> Result<ClearPromptQueueResponse> {
    let app = context.get_app()?;
    let agent = context.resolve_agent(name)?;
    let prompts = list_current_prompts(app, &agent)?;
    let removed_count = prompt_queue::apply_event_to_queue(app, &agent.id, PromptEvent::Cancelled)?;
    Ok(ClearPromptQueueResponse { prompts, removed_count })
}

/// Delivers the held prompts of `agent`. This is the task of a delivery worker.
pub fn deliver_held_prompts(context: &RequestContext, agent: &AgentId) -> Result<()> {
    worker::drain_prompt_queue(context.get_app()?, agent)
}

fn list_current_prompts(app: &AppContext, agent: &Agent) -> Result<Vec<QueuedPrompt>> {
    // An observation updates the status of a prompt that was passed as an argument.
    Observer::new(app).observe_agent(agent)?;
    prompt_queue::list_queued_prompts(app, agent)
}
