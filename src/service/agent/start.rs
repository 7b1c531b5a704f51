//! Starts an agent, and confirms the start.
//!
//! A use case that creates the workspace first calls [`build_launch_requests`] before it changes anything, and
//! [`confirm_agent_start`] after the launch.

use serde::{Deserialize, Serialize};

use crate::agent::delivery::pane_output::capture_recent_output;
use crate::agent::lifecycle::launch::LaunchRequest;
use crate::agent::lifecycle::start;
use crate::agent::profile::system_prompt::validate_role;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::service::agent::send::PromptInput;
use crate::service::agent::summary::{AgentSummary, UnreadMail};
use crate::service::board::prompts;
use crate::service::context::RequestContext;
use crate::tmux::pane_state::PaneExit;
use crate::workspace::Workspace;

define_error_codes! {
    /// The assistant's program exited directly after its launch.
    AGENT_EXITED_AT_START: Failed,
}

/// The number of output lines in the error of a failed start.
const OUTPUT_TAIL_LINE_COUNT: usize = 12;

/// How to launch an agent, as a front end received it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LaunchOptions {
    /// An assistant's name, or several that are separated by commas. The default is the setting `agent.default`.
    pub assistants: Option<String>,
    /// The first prompt.
    pub prompt: Option<PromptInput>,
    /// Instructions that are added to the system prompt of every launch.
    pub role: Option<String>,
    /// Arguments for the assistant's program.
    pub args: Vec<String>,
}

/// The request of [`start_agent`].
#[derive(Debug, Serialize, Deserialize)]
pub struct StartAgentRequest {
    /// The default is the current workspace.
    pub workspace: Option<String>,
    /// The default is derived from the workspace's name.
    pub name: Option<Name>,
    pub options: LaunchOptions,
    /// Observes the agent for up to a few seconds, to detect a failed start or a dialog.
    pub wait_for_startup: bool,
}

/// An agent whose start is not known to have failed.
#[derive(Serialize)]
pub struct StartedAgent {
    #[serde(flatten)]
    pub summary: AgentSummary,
    /// The state with its reason, or `launched` if the screen does not show a state yet.
    #[serde(skip)]
    pub state_description: String,
}

/// Resolves `workspace_selector`, and validates `options` for one agent. It changes nothing.
pub fn validate_agent_start(
    context: &RequestContext,
    workspace_selector: Option<&str>,
    options: &LaunchOptions,
) -> Result<(Workspace, LaunchRequest)> {
    let workspace = context.resolve_workspace(workspace_selector)?;
    if options.assistants.as_ref().is_some_and(|names| names.contains(',')) {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "an agent has one assistant")
            .with_hint("try several side by side with `inspan workspace new NAME --agent A,B`")
            .into());
    }
    let (_, launch_request) = build_launch_requests(context, options)?.swap_remove(0);
    Ok((workspace, launch_request))
}

/// Starts an agent in a new tab of an existing workspace.
pub fn start_agent(context: &RequestContext, request: StartAgentRequest) -> Result<StartedAgent> {
    let (workspace, mut launch_request) =
        validate_agent_start(context, request.workspace.as_deref(), &request.options)?;
    launch_request.name = request.name;
    let app = context.get_app()?;
    let workspace_lock = workspace.lock_live(app)?;
    let agent = start::start_agent(app, &workspace, &launch_request)?;
    drop(workspace_lock);
    confirm_agent_start(context, &agent, request.wait_for_startup)
}

/// Validates `options`, and returns the name and a request for each assistant in it. There is at least one.
pub fn build_launch_requests(context: &RequestContext, options: &LaunchOptions) -> Result<Vec<(Name, LaunchRequest)>> {
    let app = context.get_app()?;
    let mut requests: Vec<(Name, LaunchRequest)> = Vec::new();
    for assistant in options.assistants.as_ref().unwrap_or(&app.config.agent.default).split(',') {
        let assistant: Name = assistant.trim().to_lowercase().parse()?;
        if requests.iter().any(|(earlier, _)| *earlier == assistant) {
            let error = Diagnostic::new(INVALID_ARGUMENT, format!("`{assistant}` is named twice"));
            return Err(error.with_hint("repeat it with `--count 2`").into());
        }
        let request = LaunchRequest::new(app, Some(assistant.as_str()))?;
        requests.push((assistant, request));
    }
    let prompt = options.prompt.as_ref().map(PromptInput::to_prompt).transpose()?;
    let role = options.role.as_deref().map(validate_role).transpose()?;
    for (_, request) in &mut requests {
        request.prompt = prompt.clone();
        request.role = role.clone();
        request.args = options.args.clone();
    }
    Ok(requests)
}

/// Creates the card for the first prompt of a newly launched agent, and fails if its program has failed already.
///
/// Call it without the workspace's lock. See [`StartAgentRequest::wait_for_startup`].
pub fn confirm_agent_start(context: &RequestContext, agent: &Agent, wait_for_startup: bool) -> Result<StartedAgent> {
    let app = context.get_app()?;
    capture_first_prompt(context, agent)?;
    let observation = if wait_for_startup {
        start::wait_for_startup(app, agent)?
    } else {
        Observer::new(app).observe_agent(agent)?
    };
    if has_start_failed(&observation) {
        let Agent { name, assistant, workspace_name, .. } = &agent;
        let output = capture_output_tail(app, agent)?;
        let message = format!("agent `{name}` {} as it started{output}", observation.describe_state());
        let hint = format!("try again with `inspan agent start {workspace_name} --agent {assistant} --name {name}`");
        return Err(Diagnostic::new(AGENT_EXITED_AT_START, message).with_hint(hint).into());
    }
    let state_description = if observation.get_state() == AgentState::Unknown && observation.snapshot.is_some() {
        "launched".into()
    } else {
        observation.describe_state()
    };
    let mut unread_mail = UnreadMail::default();
    unread_mail.load_project(app, &agent.project)?;
    Ok(StartedAgent { summary: AgentSummary::new(agent, &observation, &unread_mail), state_description })
}

/// Creates a card for the first prompt if it is from the user, and prevents one if it is from an agent.
///
/// If the prompt has left the queue already, the agent's hook has handled it.
fn capture_first_prompt(context: &RequestContext, agent: &Agent) -> Result<()> {
    let app = context.get_app()?;
    let queued_prompts = prompt_queue::list_queued_prompts(app, agent)?;
    for prompt in queued_prompts.iter().filter(|prompt| prompt.created_at >= agent.started_at) {
        if context.caller.is_inside_agent {
            prompts::exclude_prompt_from_capture(app, agent, &prompt.text)?;
        } else {
            prompts::capture_sent_prompt(app, agent, &prompt.text);
        }
    }
    Ok(())
}

/// Returns whether the program has exited, unless it did so with status 0 and no undelivered prompt.
fn has_start_failed(observation: &Observation) -> bool {
    let counts = observation.prompt_counts;
    let has_succeeded = observation.pane.as_ref().is_some_and(|pane| pane.exit == Some(PaneExit::Status(0)))
        && counts.count_pending() + counts.failed_count == 0;
    observation.get_state() == AgentState::Exited && !has_succeeded
}

/// Captures the last lines of the agent's output, each indented on a new line, to append to an error message.
pub(super) fn capture_output_tail(app: &AppContext, agent: &Agent) -> Result<String> {
    let output = capture_recent_output(app, agent)?;
    let lines: Vec<&str> =
        output.lines().filter(|line| !line.is_empty() && !line.starts_with("Pane is dead")).collect();
    let tail = &lines[lines.len().saturating_sub(OUTPUT_TAIL_LINE_COUNT)..];
    Ok(tail.iter().map(|line| format!("\n  {line}")).collect())
}
