//! The use case of `agent usage --by card`.

use serde::Serialize;

use crate::agent::adapter::transcript::summary::TokenUsage;
use crate::board::CardId;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::dispatch::job::Job;
use crate::service::agent::selection::AgentSelection;
use crate::service::context::RequestContext;

/// The total token usage of one dispatch job.
#[derive(Serialize)]
pub struct CardUsage {
    pub name: CardId,
    pub workspace: Name,
    /// `None` if it is unknown.
    pub tokens: Option<TokenUsage>,
}

/// Returns the usage of each dispatch job. If `selection` has names, only the jobs that launched those agents count.
pub fn list_card_usage(context: &RequestContext, selection: AgentSelection) -> Result<Vec<CardUsage>> {
    let agents = selection.resolve_agents(context)?;
    let mut jobs = Job::list_jobs(context.get_app()?, &context.resolve_project()?.id)?;
    if let AgentSelection::Named(_) = selection {
        jobs.retain(|job| agents.iter().any(|agent| job.launches.contains_key(&agent.name)));
    }
    let build_row = |job: Job| CardUsage {
        workspace: job.get_workspace_name().clone(),
        tokens: job.get_total_tokens(),
        name: job.card,
    };
    Ok(jobs.into_iter().map(build_row).collect())
}
