//! Waits until agents reach a state.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::delivery::polling::ProgressCallback;
use crate::agent::lifecycle::control;
use crate::agent::session::run::{AgentRun, RunPhase};
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::agent::state::observation::Observation;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_list;
use crate::common::time::Deadline;
use crate::context::app::AppContext;
use crate::service::agent::selection::AgentSelection;
use crate::service::agent::summary::{AgentSummary, UnreadMail};
use crate::service::context::RequestContext;

define_error_codes! {
    /// An agent's turn ended in an error.
    AGENT_TURN_FAILED: Failed,
}

/// The request of [`wait_for_agents`].
#[derive(Debug, Serialize, Deserialize)]
pub struct WaitForAgentsRequest {
    pub agents: AgentSelection,
    /// The states that end the wait. If it is empty, each agent must become idle after a turn without an error.
    pub target_states: Vec<AgentState>,
    pub timeout: Option<Duration>,
    /// Loads the unread mail for each summary, which requires a readable project database.
    pub should_count_unread_mail: bool,
}

/// The response of [`wait_for_agents`].
#[derive(Serialize)]
pub struct WaitForAgentsResponse {
    pub agents: Vec<AwaitedAgent>,
    /// Set if `target_states` was empty and a turn ended in an error. The front end must fail with it, so that a script
    /// does not continue to commit and merge incomplete work.
    pub error: Option<Diagnostic>,
}

/// An agent at the moment when it reached a target state.
#[derive(Serialize)]
pub struct AwaitedAgent {
    #[serde(flatten)]
    pub summary: AgentSummary,
    /// The state with its reason, such as `waiting (permission)`.
    #[serde(skip)]
    pub state_description: String,
}

/// Waits until every selected agent has reached a target state. Fails if one exits instead.
pub fn wait_for_agents(
    context: &RequestContext,
    request: WaitForAgentsRequest,
    on_progress: ProgressCallback,
) -> Result<WaitForAgentsResponse> {
    let agents = request.agents.resolve_agents(context)?;
    let app = context.get_app()?;
    let requires_success = request.target_states.is_empty();
    let target_states = if requires_success { &[AgentState::Idle] } else { &request.target_states[..] };
    let deadline = Deadline::from_timeout(request.timeout);
    let observed_agents = control::wait_for_states(app, &agents, target_states, deadline, on_progress)?;

    let mut unread_mail = UnreadMail::default();
    let mut awaited_agents = Vec::new();
    for (agent, observation) in &observed_agents {
        if request.should_count_unread_mail {
            unread_mail.load_project(app, &agent.project)?;
        }
        let summary = AgentSummary::new(agent, observation, &unread_mail);
        awaited_agents.push(AwaitedAgent { summary, state_description: observation.describe_state() });
    }
    let error = if requires_success { find_turn_error(app, &observed_agents)? } else { None };
    Ok(WaitForAgentsResponse { agents: awaited_agents, error })
}

fn find_turn_error(app: &AppContext, observed_agents: &[(Agent, Observation)]) -> Result<Option<Diagnostic>> {
    let mut failed_names = Vec::new();
    for (agent, observation) in observed_agents {
        if has_last_turn_failed(app, agent, observation)? {
            failed_names.push(&agent.name);
        }
    }
    let Some(first_name) = failed_names.first() else { return Ok(None) };
    let quoted_names: Vec<String> = failed_names.iter().map(|name| format!("`{name}`")).collect();
    let message = format!("the last turn of {} ended in an error", format_list(&quoted_names, 10));
    let hint = format!("inspect it with `inspan agent capture {first_name}`");
    Ok(Some(Diagnostic::new(AGENT_TURN_FAILED, message).with_hint(hint)))
}

fn has_last_turn_failed(app: &AppContext, agent: &Agent, observation: &Observation) -> Result<bool> {
    // A draft replaces the error as the cause of the state, so the error is read from the hook's record.
    if observation.inferred.cause == StateCause::Draft {
        let run = AgentRun::load_for_agent(&*app.open_project_db(&agent.project)?, agent)?;
        return Ok(run.is_some_and(|run| run.phase == RunPhase::Error));
    }
    Ok(observation.inferred.cause.to_turn_outcome() == Some(TurnOutcome::Error))
}
