//! Resumes and restarts agents, each with its own arguments, role, conversation and held prompts.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::agent::adapter::conversation::load_conversation;
use crate::agent::delivery::refusal::AGENT_STATE_UNKNOWN;
use crate::agent::lifecycle::launch::LaunchRequest;
use crate::agent::lifecycle::start::STARTUP_POLL_INTERVAL;
use crate::agent::lifecycle::{control, start};
use crate::agent::session::conversation::ConversationId;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::time::PollBackoff;
use crate::context::app::AppContext;
use crate::context::caller::Caller;
use crate::service::agent::selection::{AgentSelection, load_agent_workspace};
use crate::service::agent::start::{AGENT_EXITED_AT_START, capture_output_tail};
use crate::service::context::RequestContext;
use crate::workspace::Workspace;

define_error_codes! {
    /// An agent requested its own restart.
    AGENT_RESTARTS_ITSELF: Refused,
    /// The record of the agent's conversation is invalid or unreadable.
    AGENT_CONVERSATION_UNAVAILABLE: Failed,
}

/// More concurrent starts would overload a small machine.
const MAX_CONCURRENT_STARTS: usize = 4;
/// An agent that is still starting after this time no longer counts towards [`MAX_CONCURRENT_STARTS`].
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// The request of [`restart_agents`].
#[derive(Debug, Serialize, Deserialize)]
pub struct RestartAgentsRequest {
    pub agents: AgentSelection,
    /// Starts a new conversation, instead of continuing the current one.
    pub use_new_conversation: bool,
}

/// An agent directly after [`resume_agent`] or [`restart_resolved_agent`].
pub struct ResumedAgent {
    /// The record, with the new launch.
    pub agent: Agent,
    pub outcome: ResumeOutcome,
}

/// What a successful resume or restart did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResumeOutcome {
    /// Nothing was changed.
    AlreadyRunning,
    /// The agent continues this conversation.
    Continued(ConversationId),
    /// The agent started a new conversation.
    NewConversation(NewConversationReason),
}

/// Why an agent did not continue its conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum NewConversationReason {
    #[strum(to_string = "as requested")]
    Requested,
    #[strum(to_string = "inspan cannot resume this assistant's conversations")]
    ResumeUnsupported,
    #[strum(to_string = "no earlier one with a prompt is known")]
    NoHistory,
}

/// The result for one agent of [`resume_agents`] or [`restart_agents`].
#[derive(Serialize)]
pub struct ResumeResult {
    pub name: Name,
    pub outcome: ResumeStatus,
    /// The conversation that the agent continues.
    pub conversation: Option<ConversationId>,
    /// The reason for a new conversation, or the message of `error`. Otherwise it is empty.
    pub reason: String,
    /// The agent waits for the user.
    #[serde(skip)]
    pub is_waiting: bool,
    #[serde(skip)]
    pub has_failed_prompts: bool,
    #[serde(skip)]
    pub error: Option<Diagnostic>,
}

/// The outcome in a [`ResumeResult`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResumeStatus {
    /// It was running already.
    Running,
    Resumed,
    NewConversation,
    Failed,
}

/// The progress of [`resume_agents`] and [`restart_agents`].
pub enum ResumeProgress<'a> {
    /// The restart of this agent begins.
    Restarting(&'a Name),
    /// The result for one of `agent_count` selected agents is known.
    Finished { result: &'a ResumeResult, agent_count: usize },
}

/// Resumes the selected agents, a few at a time. Returns their results in the order in which they became known.
///
/// The failure of one agent is reported in its result, and does not affect the others.
pub fn resume_agents(
    context: &RequestContext,
    selection: AgentSelection,
    mut on_progress: impl FnMut(ResumeProgress),
) -> Result<Vec<ResumeResult>> {
    let agents = selection.resolve_agents(context)?;
    let app = context.get_app()?;
    let mut results = Vec::new();
    resume_with_concurrency_limit(app, &agents, |name, resumed| {
        let result = resumed
            .and_then(|resumed| confirm_relaunch(app, resumed))
            .unwrap_or_else(|error| build_failed_result(name, error.context(format!("cannot resume `{name}`"))));
        on_progress(ResumeProgress::Finished { result: &result, agent_count: agents.len() });
        results.push(result);
    })?;
    Ok(results)
}

/// Restarts the selected agents in order.
///
/// The failure of one agent is reported in its result, and does not affect the others.
pub fn restart_agents(
    context: &RequestContext,
    request: RestartAgentsRequest,
    mut on_progress: impl FnMut(ResumeProgress),
) -> Result<Vec<ResumeResult>> {
    let agents = request.agents.resolve_agents(context)?;
    let app = context.get_app()?;
    let restart_and_confirm = |agent| {
        let resumed = restart_resolved_agent(app, &context.caller, agent, request.use_new_conversation)?;
        start::wait_for_startup(app, &resumed.agent)?;
        confirm_relaunch(app, resumed)
    };
    let mut results = Vec::new();
    for agent in &agents {
        let name = &agent.name;
        on_progress(ResumeProgress::Restarting(name));
        let result = restart_and_confirm(agent)
            .unwrap_or_else(|error| build_failed_result(name, error.context(format!("cannot restart `{name}`"))));
        on_progress(ResumeProgress::Finished { result: &result, agent_count: agents.len() });
        results.push(result);
    }
    Ok(results)
}

/// Relaunches `agent` if it has exited. It does not wait for the startup.
pub fn resume_agent(app: &AppContext, agent: &Agent) -> Result<ResumedAgent> {
    let workspace = load_agent_workspace(app, agent)?;
    let _workspace_lock = workspace.lock_live(app)?;
    // Another process may have resumed the agent while this one waited for the lock.
    let agent = agent.reload_record(app)?;
    let observation = Observer::new(app).observe_agent(&agent)?;
    match observation.get_state() {
        AgentState::Exited => replace_launch(app, &workspace, &agent, false),
        AgentState::Unknown if observation.snapshot.is_none() => {
            let message = format!("it may still be running: {}", observation.inferred.reason);
            let hint = format!("stop it and start it again with `inspan agent restart {}`", agent.name);
            Err(Diagnostic::new(AGENT_STATE_UNKNOWN, message).with_hint(hint).into())
        }
        _ => Ok(ResumedAgent { agent, outcome: ResumeOutcome::AlreadyRunning }),
    }
}

/// Terminates `agent` if it is running, and relaunches it. It does not wait for the startup.
pub fn restart_resolved_agent(
    app: &AppContext,
    caller: &Caller,
    agent: &Agent,
    use_new_conversation: bool,
) -> Result<ResumedAgent> {
    let workspace = load_agent_workspace(app, agent)?;
    let _workspace_lock = workspace.lock_live(app)?;
    let agent = agent.reload_record(app)?;
    let observation = Observer::new(app).observe_agent(&agent)?;
    if observation.get_state() != AgentState::Exited && agent.matches_caller(caller) {
        return Err(Diagnostic::new(AGENT_RESTARTS_ITSELF, "an agent cannot restart itself").into());
    }
    replace_launch(app, &workspace, &agent, use_new_conversation)
}

/// Closes the agent's tab and launches it again. The caller holds the workspace's lock.
///
/// Every precondition of the launch is checked before the agent is terminated.
fn replace_launch(
    app: &AppContext,
    workspace: &Workspace,
    agent: &Agent,
    use_new_conversation: bool,
) -> Result<ResumedAgent> {
    workspace.require_directory()?;
    let request = LaunchRequest::from_agent(app, agent)?;
    let supports_resume = !request.get_profile().resume.is_empty();
    let load_conversation = || {
        if use_new_conversation || !supports_resume {
            return Ok(None);
        }
        load_conversation(app, agent, request.get_profile()).map_err(|error| {
            Diagnostic::new(AGENT_CONVERSATION_UNAVAILABLE, format!("{error:#}"))
                .with_hint(format!("begin a new one with `inspan agent restart {} --fresh`", agent.name))
        })
    };
    load_conversation()?;
    let session = workspace.prepare_session_spec(app)?;
    control::stop_and_relaunch(app, agent, &session, || {
        // It is loaded again, because the agent may have started a conversation just before it was terminated.
        let conversation = load_conversation()?;
        let agent = start::relaunch_agent(app, workspace, &request, agent, conversation.as_ref())?;
        let outcome = match conversation {
            Some(conversation) => ResumeOutcome::Continued(conversation.id),
            None if use_new_conversation => ResumeOutcome::NewConversation(NewConversationReason::Requested),
            None if !supports_resume => ResumeOutcome::NewConversation(NewConversationReason::ResumeUnsupported),
            None => ResumeOutcome::NewConversation(NewConversationReason::NoHistory),
        };
        Ok(ResumedAgent { agent, outcome })
    })
}

/// Resumes `agents`, and calls `on_finished` for each one when its startup has a result or its resume has failed.
fn resume_with_concurrency_limit(
    app: &AppContext,
    agents: &[Agent],
    mut on_finished: impl FnMut(&Name, Result<ResumedAgent>),
) -> Result<()> {
    let mut remaining_agents = agents.iter().peekable();
    let mut startups: Vec<(ResumedAgent, Instant)> = Vec::new();
    let mut observer = Observer::new(app);
    let backoff = PollBackoff::with_max_interval(STARTUP_POLL_INTERVAL);
    while remaining_agents.peek().is_some() || !startups.is_empty() {
        while startups.len() < MAX_CONCURRENT_STARTS
            && let Some(agent) = remaining_agents.next()
        {
            match resume_agent(app, agent) {
                Ok(resumed) if resumed.outcome != ResumeOutcome::AlreadyRunning => {
                    startups.push((resumed, Instant::now()))
                }
                result => on_finished(&agent.name, result),
            }
        }
        backoff.sleep_until_next_poll();
        let starting_agents: Vec<Agent> = startups.iter().map(|(resumed, _)| resumed.agent.clone()).collect();
        let observations = observer.observe_agents(&starting_agents)?;
        for ((agent, observation), (resumed, launched_at)) in
            starting_agents.iter().zip(&observations).zip(std::mem::take(&mut startups))
        {
            let uptime = launched_at.elapsed();
            if start::is_startup_result_known(&*observer.get_profile(agent)?, observation, uptime)
                || uptime > START_TIMEOUT
            {
                on_finished(&agent.name, Ok(resumed));
            } else {
                startups.push((resumed, launched_at));
            }
        }
    }
    Ok(())
}

/// Builds the result for a relaunched agent, or fails if its program has exited already.
fn confirm_relaunch(app: &AppContext, ResumedAgent { agent, outcome }: ResumedAgent) -> Result<ResumeResult> {
    let observation = Observer::new(app).observe_agent(&agent)?;
    if observation.get_state() == AgentState::Exited {
        let message = format!("it {} as it started{}", observation.describe_state(), capture_output_tail(app, &agent)?);
        let hint = format!("begin a new conversation with `inspan agent restart {} --fresh`", agent.name);
        return Err(Diagnostic::new(AGENT_EXITED_AT_START, message).with_hint(hint).into());
    }
    let (outcome, conversation, reason) = match outcome {
        ResumeOutcome::AlreadyRunning => (ResumeStatus::Running, None, String::new()),
        ResumeOutcome::Continued(id) => (ResumeStatus::Resumed, Some(id), String::new()),
        ResumeOutcome::NewConversation(reason) => (ResumeStatus::NewConversation, None, reason.to_string()),
    };
    Ok(ResumeResult {
        name: agent.name,
        outcome,
        conversation,
        reason,
        is_waiting: observation.get_state() == AgentState::Waiting,
        has_failed_prompts: observation.prompt_counts.failed_count > 0,
        error: None,
    })
}

fn build_failed_result(name: &Name, error: Error) -> ResumeResult {
    let error = Diagnostic::from_error(&error);
    ResumeResult {
        name: name.clone(),
        outcome: ResumeStatus::Failed,
        conversation: None,
        reason: error.message.clone(),
        is_waiting: false,
        has_failed_prompts: false,
        error: Some(error),
    }
}
