//! The background process that delivers one agent's held prompts.

use std::time::Duration;

use crate::agent::delivery::attempt::{DeliveryAttempt, try_deliver_prompt};
use crate::agent::delivery::polling::POLL_INTERVAL;
use crate::agent::delivery::refusal::is_undeliverable;
use crate::agent::session::run::{AgentRun, RunPhase};
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::common::error::Result;
use crate::common::id::{AgentId, LaunchId};
use crate::common::time::PollBackoff;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;

/// While hooks report a turn, the screen is read only this often, to detect a turn end that no hook reports.
const MID_TURN_OBSERVATION_INTERVAL: Duration = Duration::from_secs(3);

/// Starts a worker if `agent` has deliverable held prompts and no running worker.
pub fn ensure_delivery_worker(app: &AppContext, agent: &Agent, observation: &Observation) -> Result<()> {
    if observation.prompt_counts.held_count > 0
        && !is_undeliverable(observation)
        && LockKey::PromptDelivery(&agent.id).try_acquire_lock(app)?.is_some()
    {
        prompt_queue::spawn_delivery_worker(&agent.id)?;
    }
    Ok(())
}

/// Types an agent's held prompts in order, until none is left or the agent cannot receive any.
///
/// Prompts that remain stay held for a later worker.
pub fn drain_prompt_queue(app: &AppContext, id: &AgentId) -> Result<()> {
    let mut observer = Observer::new(app);
    let mut undeliverable_launch = None;
    let mut last_logged_error = String::new();
    // The worker for a prompt or a launch that arrives while this one finishes finds the lock taken and exits. So the
    // outer loop checks the queue again after the lock is released.
    while find_recipient(app, id, undeliverable_launch.as_ref())?.is_some() {
        let Some(_delivery_lock) = LockKey::PromptDelivery(id).try_acquire_lock(app)? else { break };
        let backoff = PollBackoff::with_max_interval(POLL_INTERVAL * 2);
        while let Some(agent) = find_recipient(app, id, undeliverable_launch.as_ref())? {
            let input_lock = LockKey::AgentInput(&agent.id).acquire_lock(app)?;
            let attempt = try_deliver_prompt(&mut observer, &agent, None).map_err(|error| format!("{error:#}"));
            drop(input_lock);
            match attempt {
                Ok(DeliveryAttempt::NotReady(observation)) if is_undeliverable(&observation) => {
                    undeliverable_launch = Some(agent.launch);
                }
                Ok(DeliveryAttempt::NotReady(observation)) if observation.get_state() == AgentState::Working => {
                    wait_for_turn_end(&mut observer, &agent)?;
                }
                Err(message) if message != last_logged_error => {
                    log::warn!("cannot deliver a prompt to {}, will retry: {message}", agent.name);
                    last_logged_error = message;
                }
                _ => {}
            }
            backoff.sleep_until_next_poll();
        }
    }
    Ok(())
}

/// Returns the agent if it has held prompts and its current launch is not `undeliverable_launch`.
fn find_recipient(app: &AppContext, id: &AgentId, undeliverable_launch: Option<&LaunchId>) -> Result<Option<Agent>> {
    if !prompt_queue::has_held_prompts(app, id)? {
        return Ok(None);
    }
    Ok(Agent::find_by_id(app, id)?.filter(|agent| Some(&agent.launch) != undeliverable_launch))
}

/// Waits while hooks report a turn. Each poll reads one row, whereas an observation runs tmux.
fn wait_for_turn_end(observer: &mut Observer, agent: &Agent) -> Result<()> {
    let db = observer.app.open_project_db(&agent.project)?;
    if observer.get_profile(agent)?.hooks.is_none() {
        return Ok(());
    }
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    while backoff.get_elapsed() < MID_TURN_OBSERVATION_INTERVAL
        && let Ok(Some(run)) = AgentRun::load_for_agent(&db, agent)
        && run.phase == RunPhase::Working
    {
        backoff.sleep_until_next_poll();
    }
    Ok(())
}
