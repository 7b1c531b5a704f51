//! One attempt to deliver an agent's next prompt.
//!
//! A prompt is typed only between turns, into an empty input. During a turn, a dialog could open between the last
//! observation and the Enter key, which would then approve it.

use std::time::Duration;

use crate::agent::delivery::prompt_sender::PromptSender;
use crate::agent::delivery::wake;
use crate::agent::profile::prompt::Prompt;
use crate::agent::prompt_queue::receipt::DeliveryReceipt;
use crate::agent::prompt_queue::status::{PromptEvent, PromptStatus};
use crate::agent::prompt_queue::{QueuedPrompt, receipt};
use crate::agent::screen::Screen;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, prompt_queue};
use crate::common::error::Result;

/// A sender reads a reply from the screen within this much inactivity, unless its process is suspended.
const REPLY_READ_TIMEOUT: Duration = Duration::from_secs(30);

/// The result of [`try_deliver_prompt`].
pub(super) enum DeliveryAttempt {
    /// The direct prompt was delivered.
    Delivered(DeliveryReceipt),
    /// A queued prompt was processed instead, or there was nothing to deliver.
    QueueProcessed,
    /// Nothing was typed.
    NotReady(Box<Observation>),
}

/// Types the oldest held prompt, or else `direct_prompt`, if the agent is ready. The caller holds the input lock.
pub(super) fn try_deliver_prompt(
    observer: &mut Observer,
    agent: &Agent,
    direct_prompt: Option<&Prompt>,
) -> Result<DeliveryAttempt> {
    let app = observer.app;
    let observation = observer.observe_agent(agent)?;
    let has_held_prompts = observation.prompt_counts.held_count > 0;
    if has_held_prompts {
        // This process holds the input lock, so no running process is typing a prompt.
        prompt_queue::apply_event_to_queue(app, &agent.id, PromptEvent::SenderDied)?;
    }
    if !observation.is_safe_to_type() {
        return Ok(DeliveryAttempt::NotReady(observation.into()));
    }
    let (Some(pane), Some(snapshot), Some(tab)) = (&observation.pane, &observation.snapshot, &agent.tab) else {
        return Ok(DeliveryAttempt::NotReady(observation.into()));
    };
    // Without hooks, a reply can be identified only while it is the last output on the screen.
    let may_show_unread_reply =
        observer.get_profile(agent)?.hooks.is_none() && snapshot.inactivity_duration < REPLY_READ_TIMEOUT;
    if wake::is_wake_up_pending(app, agent)? || may_show_unread_reply && receipt::is_reply_awaited(app, agent)? {
        return Ok(DeliveryAttempt::NotReady(observation.into()));
    }
    if pane.is_in_mode {
        // It is safe to type, so no client displays the pane.
        tab.get_tmux(app)?.exit_copy_mode(&tab.to_pane_target())?;
    }

    if has_held_prompts
        && let Some(queued_prompt) =
            prompt_queue::list_queued_prompts(app, agent)?.iter().find(|prompt| prompt.status == PromptStatus::Held)
    {
        deliver_queued_prompt(observer, agent, &snapshot.screen, queued_prompt)?;
        return Ok(DeliveryAttempt::QueueProcessed);
    }
    let Some(prompt) = direct_prompt else { return Ok(DeliveryAttempt::QueueProcessed) };
    Ok(match PromptSender::prepare_delivery(observer, agent, prompt)?.deliver_prompt(&snapshot.screen)? {
        Some(receipt) => DeliveryAttempt::Delivered(receipt),
        None => DeliveryAttempt::NotReady(observation.into()),
    })
}

/// Types `queued_prompt` and records the result in the queue. An I/O error before the paste leaves it held.
fn deliver_queued_prompt(
    observer: &mut Observer,
    agent: &Agent,
    ready_screen: &Screen,
    queued_prompt: &QueuedPrompt,
) -> Result<()> {
    let app = observer.app;
    let apply_event = |event| prompt_queue::apply_event_to_prompt(app, queued_prompt.id, event);
    let prompt = match Prompt::new(&queued_prompt.text, queued_prompt.is_raw) {
        Ok(prompt) => prompt,
        Err(error) => {
            apply_event(PromptEvent::TextInvalid)?;
            return Err(error);
        }
    };
    let sender = PromptSender::prepare_delivery(observer, agent, &prompt)?;
    if !apply_event(PromptEvent::TypingStarted)? {
        return Ok(()); // it was cancelled, or its agent was stopped, after the queue was read
    }
    match sender.deliver_prompt(ready_screen) {
        Ok(Some(receipt)) => app.state_db.run_transaction(|| {
            receipt::store_receipt(app, queued_prompt.id, &receipt)?;
            apply_event(PromptEvent::DeliveryConfirmed)
        })?,
        Ok(None) => apply_event(PromptEvent::PasteRejected)?,
        Err(_) => apply_event(PromptEvent::DeliveryUnconfirmed)?, // the sender recorded the cause in the event log
    };
    Ok(())
}
