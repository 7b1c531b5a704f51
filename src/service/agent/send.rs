//! Sends a prompt to one or more agents, creates its card, and optionally waits for the replies.

use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize, Serializer};

use crate::agent::Agent;
use crate::agent::delivery::polling::ProgressCallback;
use crate::agent::delivery::refusal::format_queue_hint;
use crate::agent::delivery::reply::{Reply, wait_for_reply};
use crate::agent::delivery::send;
use crate::agent::profile::prompt::Prompt;
use crate::agent::prompt_queue::receipt::DeliveryReceipt;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::observe::Observer;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_excerpt;
use crate::common::time::Deadline;
use crate::context::app::AppContext;
use crate::context::caller::Caller;
use crate::service::agent::selection::AgentSelection;
use crate::service::agent::wait::AGENT_TURN_FAILED;
use crate::service::board::prompts;
use crate::service::context::RequestContext;

define_error_codes! {
    /// A prompt was sent to all running agents, but there is none.
    NO_RUNNING_AGENTS: Failed,
    /// The last argument is an agent's name, so the prompt is probably missing.
    PROMPT_ARGUMENT_MISSING: Usage,
    /// An agent sent itself a prompt, and would have to wait for the end of its own turn.
    AGENT_WAITS_FOR_ITSELF: Refused,
    /// The agent received the prompt, but its turn was interrupted.
    AGENT_TURN_INTERRUPTED: Failed,
}

/// The maximum number of open files for one delivery: two databases, a lock and the pipes of a tmux call.
const MAX_OPEN_FILES_PER_DELIVERY: u64 = 16;
const MAX_ERROR_EXCERPT_LENGTH: usize = 200;

/// A prompt as a front end received it, before validation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PromptInput {
    pub text: String,
    /// A leading `/` or `!` is a command for the assistant.
    pub is_raw: bool,
}

impl PromptInput {
    /// Validates and normalizes the text.
    pub fn to_prompt(&self) -> Result<Prompt> {
        Prompt::new(&self.text, self.is_raw)
    }
}

/// The request of [`send_prompt`].
#[derive(Debug, Serialize, Deserialize)]
pub struct SendPromptRequest {
    pub recipients: AgentSelection,
    pub prompt: PromptInput,
    /// The prompt was the last item of the argument list that holds the names, so a missing or unquoted prompt would
    /// be misparsed. This enables the checks for those mistakes.
    pub is_prompt_positional: bool,
    /// Enqueues the prompt, instead of waiting until the agent is ready.
    pub use_queue: bool,
    pub wait_for_reply: bool,
    /// Creates no card for the prompt.
    pub skip_card: bool,
    pub timeout: Option<Duration>,
}

/// How far the delivery to one agent progressed.
#[derive(Serialize)]
pub struct SendResult {
    pub name: Name,
    #[serde(rename = "delivered")]
    pub is_delivered: bool,
    /// The prompt was enqueued, and is not known to have been delivered.
    #[serde(rename = "queued")]
    pub is_queued: bool,
    /// The outcome of the turn, if the request waited for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<TurnOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    /// It is serialized as its message.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_error_message")]
    pub error: Option<Diagnostic>,
    /// The agent's state with its reason, if the request returned directly after enqueueing the prompt.
    #[serde(skip)]
    pub state_description: Option<String>,
}

impl SendResult {
    fn new(agent: &Agent) -> Self {
        Self {
            name: agent.name.clone(),
            is_delivered: false,
            is_queued: false,
            outcome: None,
            reply: None,
            error: None,
            state_description: None,
        }
    }
}

fn serialize_error_message<S: Serializer>(error: &Option<Diagnostic>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(|error| &error.message).serialize(serializer)
}

/// Fails unless `recipients` selects at least one agent, and each name in it is an agent's.
pub fn validate_prompt_recipients(context: &RequestContext, recipients: &AgentSelection) -> Result<()> {
    ensure_any_recipient(&recipients.resolve_agents(context)?)
}

fn ensure_any_recipient(agents: &[Agent]) -> Result<()> {
    if agents.is_empty() {
        let error = Diagnostic::new(NO_RUNNING_AGENTS, "no agent is running");
        return Err(error.with_hint("see them with `inspan agent list`").into());
    }
    Ok(())
}

/// Sends a prompt to each recipient concurrently, and returns one result for each, in order.
///
/// The failure of one delivery is reported in its result, and does not affect the others.
pub fn send_prompt(
    context: &RequestContext,
    request: SendPromptRequest,
    on_progress: ProgressCallback,
) -> Result<Vec<SendResult>> {
    let agents = match &request.recipients {
        AgentSelection::Named(names) if request.is_prompt_positional => {
            resolve_positional_recipients(context, names, &request)?
        }
        recipients => recipients.resolve_agents(context)?,
    };
    let delivery = Delivery {
        caller: &context.caller,
        prompt: request.prompt.to_prompt()?,
        request: &request,
        deadline: Deadline::from_timeout(request.timeout),
        on_progress,
    };
    ensure_any_recipient(&agents)?;
    let mut results: Vec<SendResult> = agents.iter().map(SendResult::new).collect();
    match &agents[..] {
        [agent] => {
            if let Err(error) = delivery.send_to_agent(context.get_app()?, agent, &mut results[0]) {
                results[0].error = Some(Diagnostic::from_error(&error));
            }
        }
        _ => delivery.send_concurrently(&agents, &mut results)?,
    }
    Ok(results)
}

/// Resolves `names`, and detects a prompt that was not quoted or was omitted.
fn resolve_positional_recipients(
    context: &RequestContext,
    names: &[String],
    request: &SendPromptRequest,
) -> Result<Vec<Agent>> {
    let agents = request.recipients.resolve_agents(context).map_err(|error| match names {
        [first, _, ..] if context.resolve_agent(first).is_ok() => {
            let example = format!("inspan agent send {first} \"Add a test\"");
            let hint = format!("put a prompt of several words in quotes, as in `{example}`");
            Diagnostic::from_error(&error).with_hint(hint).into()
        }
        _ => error,
    })?;
    let text = &request.prompt.text;
    if text.parse::<Name>().is_ok()
        && let Ok(named_agent) = context.resolve_agent(text)
        && named_agent.name.as_str() == text
        && agents.iter().all(|agent| agent.id != named_agent.id)
    {
        let message = format!("`{text}` is an agent, so the prompt seems to be missing; nothing was sent");
        let names = names.join(",");
        let hint = format!("add the prompt, or send that word with `echo {text} | inspan agent send {names} -`");
        return Err(Diagnostic::new(PROMPT_ARGUMENT_MISSING, message).with_hint(hint).into());
    }
    Ok(agents)
}

/// The parameters that the deliveries of one request share.
struct Delivery<'a> {
    caller: &'a Caller,
    request: &'a SendPromptRequest,
    prompt: Prompt,
    deadline: Deadline,
    on_progress: ProgressCallback<'a>,
}

impl Delivery<'_> {
    fn send_concurrently(&self, agents: &[Agent], results: &mut [SendResult]) -> Result<()> {
        // A delivery mostly sleeps, so the pool has one thread for each agent if the open-file limit allows it.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(raise_open_file_limit(agents.len())).build()?;
        pool.in_place_scope(|scope| {
            for (agent, result) in agents.iter().zip(results) {
                scope.spawn(move |_| {
                    // An `AppContext` cannot be shared between threads.
                    let outcome =
                        AppContext::from_environment().and_then(|app| self.send_to_agent(&app, agent, result));
                    result.error = outcome.err().as_ref().map(Diagnostic::from_error);
                });
            }
        });
        Ok(())
    }

    /// Sends the prompt, and updates `result` after each step, so that it is also accurate after an error.
    fn send_to_agent(&self, app: &AppContext, agent: &Agent, result: &mut SendResult) -> Result<()> {
        let is_blocking = self.request.wait_for_reply || !self.request.use_queue;
        if is_blocking && agent.matches_caller(self.caller) {
            let error = Diagnostic::new(AGENT_WAITS_FOR_ITSELF, "an agent cannot wait for the end of its own turn");
            return Err(error.with_hint(format_queue_hint(agent, &self.prompt)).into());
        }
        if !self.should_create_card() {
            prompts::exclude_prompt_from_capture(app, agent, self.prompt.as_str())?;
        }
        let observer = &mut Observer::new(app);
        if !self.request.use_queue {
            let receipt = send::send_prompt(observer, agent, &self.prompt, self.deadline, self.on_progress)?;
            self.create_card(app, agent);
            result.is_delivered = true;
            if self.request.wait_for_reply {
                self.receive_reply(observer, agent, &receipt, result)?;
            }
        } else if self.request.wait_for_reply {
            let subscription = send::queue_and_subscribe(observer, agent, &self.prompt)?;
            self.create_card(app, agent);
            result.is_queued = true;
            let (recipient, receipt) =
                send::wait_for_delivery(observer, agent, &subscription, self.deadline, self.on_progress)?;
            result.is_queued = false;
            result.is_delivered = true;
            self.receive_reply(observer, &recipient, &receipt, result)?;
        } else {
            let observation = send::queue_for_delivery(observer, agent, &self.prompt)?;
            self.create_card(app, agent);
            result.is_queued = true;
            result.state_description = Some(observation.describe_state());
        }
        Ok(())
    }

    /// Returns whether the prompt gets a card. A prompt from an agent never does.
    fn should_create_card(&self) -> bool {
        !self.request.skip_card && !self.caller.is_inside_agent
    }

    fn create_card(&self, app: &AppContext, agent: &Agent) {
        if self.should_create_card() {
            prompts::capture_sent_prompt(app, agent, self.prompt.as_str());
        }
    }

    /// Waits for the reply and stores it in `result`. Fails unless the turn finished normally.
    fn receive_reply(
        &self,
        observer: &mut Observer,
        agent: &Agent,
        receipt: &DeliveryReceipt,
        result: &mut SendResult,
    ) -> Result<()> {
        let reply = wait_for_reply(observer, agent, &self.prompt, receipt, self.deadline, self.on_progress)?;
        let turn_result = ensure_turn_finished(&agent.name, &reply);
        result.outcome = Some(reply.outcome);
        result.reply = Some(reply.text);
        turn_result
    }
}

fn ensure_turn_finished(name: &Name, reply: &Reply) -> Result<()> {
    let (code, mut message) = match reply.outcome {
        TurnOutcome::Finished => return Ok(()),
        TurnOutcome::Interrupted => {
            (AGENT_TURN_INTERRUPTED, format!("the prompt arrived, but the turn of `{name}` was interrupted"))
        }
        TurnOutcome::Error => {
            (AGENT_TURN_FAILED, format!("the prompt arrived, but the turn of `{name}` ended in an error"))
        }
    };
    if reply.outcome == TurnOutcome::Error && !reply.text.is_empty() {
        message = format!("{message}: {}", format_excerpt(&reply.text, MAX_ERROR_EXCERPT_LENGTH));
    }
    Err(Diagnostic::new(code, message).with_hint(format!("inspect it with `inspan agent capture {name}`")).into())
}

/// Raises the soft limit on open files for `delivery_count` deliveries, up to the hard limit.
///
/// Returns how many deliveries can run concurrently, which is at least 1.
fn raise_open_file_limit(delivery_count: usize) -> usize {
    let limit = getrlimit(Resource::Nofile);
    // The extra share is for the files of the main thread.
    let required_count = (delivery_count as u64 + 1) * MAX_OPEN_FILES_PER_DELIVERY;
    let mut available_count = required_count.min(limit.maximum.unwrap_or(u64::MAX));
    if let Some(soft_limit) = limit.current
        && soft_limit < available_count
        && setrlimit(Resource::Nofile, Rlimit { current: Some(available_count), ..limit }).is_err()
    {
        available_count = soft_limit;
    }
    (available_count / MAX_OPEN_FILES_PER_DELIVERY).saturating_sub(1).max(1) as usize
}
