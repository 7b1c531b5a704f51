//! Sends a prompt to an agent, either directly or through its queue.

use std::time::{Duration, Instant};

use crate::agent::delivery::attempt::{DeliveryAttempt, try_deliver_prompt};
use crate::agent::delivery::polling::{POLL_INTERVAL, ProgressCallback, WaitProgress};
use crate::agent::delivery::refusal::{find_refusal_error, format_queue_hint, is_undeliverable};
use crate::agent::delivery::worker;
use crate::agent::profile::prompt::Prompt;
use crate::agent::prompt_queue::receipt::{DeliveryReceipt, ReceiptSubscription};
use crate::agent::prompt_queue::status::PromptStatus;
use crate::agent::state::cause::StateCause;
use crate::agent::state::inference::STARTUP_TIMEOUT;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::time::{Deadline, PollBackoff, Time};
use crate::context::lock_key::LockKey;

define_error_codes! {
    /// The timeout expired before the agent was ready, and nothing was typed.
    PROMPT_SEND_TIMED_OUT: Unconfirmed,
    /// The timeout expired while the prompt was queued, and it is still queued.
    QUEUED_PROMPT_TIMED_OUT: Unconfirmed,
    /// The queued prompt is not known to have been delivered, and is kept as failed.
    QUEUED_PROMPT_FAILED: Unconfirmed,
    /// The prompt was removed from the queue before its delivery.
    QUEUED_PROMPT_CANCELLED: Failed,
    /// The agent exited, and the prompt stays queued until the agent is resumed.
    QUEUED_PROMPT_AGENT_EXITED: Failed,
}

/// An unknown state that a partial redraw or a busy tmux server causes ends within this time.
const UNKNOWN_STATE_TIMEOUT: Duration = Duration::from_secs(3);

/// Waits while `agent` is starting or working, and then types `prompt`.
///
/// Fails without typing anything if waiting would not make the agent ready.
pub fn send_prompt(
    observer: &mut Observer,
    agent: &Agent,
    prompt: &Prompt,
    deadline: Deadline,
    on_progress: ProgressCallback,
) -> Result<DeliveryReceipt> {
    let name = &agent.name;
    let build_timeout_error = |message: String| -> Error {
        Diagnostic::new(PROMPT_SEND_TIMED_OUT, message).with_hint(format_queue_hint(agent, prompt)).into()
    };
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    let mut unknown_since = Instant::now();
    loop {
        let Some(input_lock) = LockKey::AgentInput(&agent.id).acquire_lock_with_deadline(observer.app, deadline)?
        else {
            let message = format!("timed out while `{name}` was receiving another prompt; nothing was typed");
            return Err(build_timeout_error(message));
        };
        let observation = match try_deliver_prompt(observer, agent, Some(prompt))? {
            DeliveryAttempt::Delivered(receipt) => return Ok(receipt),
            DeliveryAttempt::QueueProcessed => continue,
            DeliveryAttempt::NotReady(observation) => observation,
        };
        drop(input_lock);

        let is_unknown = observation.get_state() == AgentState::Unknown;
        if !is_unknown || is_possibly_starting(agent, &observation) {
            unknown_since = Instant::now();
        }
        let is_transient = is_unknown
            && observation.inferred.cause != StateCause::BadProfile
            && unknown_since.elapsed() <= UNKNOWN_STATE_TIMEOUT;
        if !is_transient && let Some(refusal) = find_refusal_error(agent, &observation) {
            return Err(refusal.into());
        }
        if deadline.has_expired() {
            let state = observation.describe_state();
            return Err(build_timeout_error(format!("timed out while `{name}` was {state}; nothing was typed")));
        }
        on_progress(WaitProgress { agent, observation: &observation });
        backoff.sleep_until_next_poll();
    }
}

/// Returns whether the program was launched recently and has not yet put its terminal into raw mode.
fn is_possibly_starting(agent: &Agent, observation: &Observation) -> bool {
    observation.snapshot.as_ref().is_some_and(|snapshot| snapshot.terminal.is_none_or(|terminal| !terminal.is_raw))
        && Time::now().get_duration_since(agent.started_at) < STARTUP_TIMEOUT
}

/// Enqueues `prompt`, which is typed when the agent is ready, with no timeout. Returns the agent's observation.
pub fn queue_for_delivery(observer: &mut Observer, agent: &Agent, prompt: &Prompt) -> Result<Observation> {
    let observation = observer.observe_agent(agent)?;
    if observation.get_state() == AgentState::Exited
        && let Some(refusal) = find_refusal_error(agent, &observation)
    {
        return Err(refusal.into());
    }
    prompt_queue::enqueue_held_prompt(observer.app, &agent.id, prompt)?;
    prompt_queue::spawn_delivery_worker(&agent.id)?;
    Ok(observation)
}

/// Enqueues `prompt`, and returns the subscription that [`wait_for_delivery`] takes.
pub fn queue_and_subscribe<'a>(
    observer: &mut Observer<'a>,
    agent: &Agent,
    prompt: &Prompt,
) -> Result<ReceiptSubscription<'a>> {
    let app = observer.app;
    let observation = observer.observe_agent(agent)?;
    if is_undeliverable(&observation)
        && let Some(refusal) = find_refusal_error(agent, &observation)
    {
        return Err(refusal.into());
    }
    let subscription = app.state_db.run_transaction(|| {
        let prompt_id = prompt_queue::enqueue_held_prompt(app, &agent.id, prompt)?;
        ReceiptSubscription::subscribe_to_prompt(app, agent, prompt_id)
    })?;
    prompt_queue::spawn_delivery_worker(&agent.id)?;
    Ok(subscription)
}

/// Waits until the prompt of `subscription` is delivered.
///
/// Returns the receipt, and the agent with the launch that received the prompt, which is a later one after a restart.
pub fn wait_for_delivery(
    observer: &mut Observer,
    agent: &Agent,
    subscription: &ReceiptSubscription,
    deadline: Deadline,
    on_progress: ProgressCallback,
) -> Result<(Agent, DeliveryReceipt)> {
    let app = observer.app;
    let name = &agent.name;
    let queue_hint = format!("see it with `inspan agent queue {name}`");
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    loop {
        backoff.sleep_until_next_poll();
        let agent = agent.reload_record(app)?;
        let observation = observer.observe_agent(&agent)?;
        // A restart holds the input lock from the end of one launch until the next one is recorded.
        let has_exited = observation.get_state() == AgentState::Exited
            && LockKey::AgentInput(&agent.id).try_acquire_lock(app)?.is_some()
            && agent.reload_record(app)?.launch == agent.launch;
        // The status is read first, because one transaction removes the prompt and stores its receipt.
        let status = prompt_queue::get_prompt_status(&app.state_db, subscription.prompt_id)?;
        if let Some(receipt) = subscription.load_receipt()? {
            let latest = agent.reload_record(app)?;
            let tab = latest.tab.filter(|tab| tab.token == receipt.launch);
            return Ok((Agent { launch: receipt.launch.clone(), tab, ..latest }, receipt));
        }
        let error = match status {
            None => {
                Diagnostic::new(QUEUED_PROMPT_CANCELLED, format!("the prompt was dropped from the queue of `{name}`"))
            }
            Some(PromptStatus::Failed) => {
                let message = format!("the prompt is not known to have reached `{name}`, and is kept as failed");
                Diagnostic::new(QUEUED_PROMPT_FAILED, message).with_hint(queue_hint)
            }
            Some(_) if has_exited => {
                let message = format!("`{name}` has {}; the prompt is still queued", observation.describe_state());
                Diagnostic::new(QUEUED_PROMPT_AGENT_EXITED, message)
                    .with_hint(format!("it is delivered after `inspan agent resume {name}`"))
            }
            Some(_) if deadline.has_expired() => {
                let state = observation.describe_state();
                let message = format!(
                    "timed out while `{name}` was {state}; the prompt is still queued, so do not send it again"
                );
                Diagnostic::new(QUEUED_PROMPT_TIMED_OUT, message).with_hint(queue_hint)
            }
            Some(_) => {
                // The worker that was started with the prompt first needs time to acquire its lock.
                if backoff.get_elapsed() > POLL_INTERVAL {
                    worker::ensure_delivery_worker(app, &agent, &observation)?;
                }
                on_progress(WaitProgress { agent: &agent, observation: &observation });
                continue;
            }
        };
        return Err(error.into());
    }
}
