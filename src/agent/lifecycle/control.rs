//! Waits for, interrupts and stops running agents.

use std::time::Duration;

use crate::agent::delivery::polling::{POLL_INTERVAL, ProgressCallback, WaitProgress};
use crate::agent::delivery::worker::ensure_delivery_worker;
use crate::agent::prompt_queue::status::PromptEvent;
use crate::agent::screen::input::InputState;
use crate::agent::session::turn::Turn;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::text::format_list;
use crate::common::time::{Deadline, PollBackoff};
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::context::lock_key::LockKey;
use crate::tab::close::{CallerPane, CloseScope};
use crate::tab::{SessionSpec, close};

define_error_codes! {
    /// An agent exited before it reached a requested state.
    AGENT_EXITED_DURING_WAIT: Failed,
    /// The timeout expired before every agent reached a requested state.
    AGENT_WAIT_TIMED_OUT: Unconfirmed,
    /// The agent is neither working nor idle, so the interrupt key was not pressed.
    AGENT_NOT_INTERRUPTIBLE: Refused,
    /// The interrupt key was pressed, but the agent is still working.
    AGENT_INTERRUPT_UNCONFIRMED: Unconfirmed,
}

const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(15);
const KEY_PRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Waits until each of `agents` is in one of `target_states`. An agent with pending prompts does not count as idle.
///
/// Returns the agents in their given order, each with the observation that ended its wait.
pub fn wait_for_states(
    app: &AppContext,
    agents: &[Agent],
    target_states: &[AgentState],
    deadline: Deadline,
    on_progress: ProgressCallback,
) -> Result<Vec<(Agent, Observation)>> {
    let mut observer = Observer::new(app);
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    let mut pending_agents = agents.to_vec();
    let mut finished = Vec::new();
    loop {
        let mut unfinished = Vec::new();
        for (observation, agent) in observer.observe_agents(&pending_agents)?.into_iter().zip(pending_agents) {
            let state = observation.get_state();
            let is_about_to_work = state == AgentState::Idle && observation.prompt_counts.count_pending() > 0;
            if target_states.contains(&state) && !is_about_to_work {
                finished.push((agent, observation));
            } else if state == AgentState::Exited {
                let message = format!("`{}` has {}", agent.name, observation.describe_state());
                let hint = format!("see its last output with `inspan agent capture {}`", agent.name);
                return Err(Diagnostic::new(AGENT_EXITED_DURING_WAIT, message).with_hint(hint).into());
            } else {
                ensure_delivery_worker(app, &agent, &observation)?;
                unfinished.push((agent, observation));
            }
        }
        if unfinished.is_empty() {
            finished.sort_by_key(|(agent, _)| agents.iter().position(|requested| requested.id == agent.id));
            return Ok(finished);
        }
        if deadline.has_expired() {
            return Err(build_wait_timeout_error(&unfinished));
        }
        for (agent, observation) in &unfinished {
            on_progress(WaitProgress { agent, observation });
        }
        pending_agents = unfinished.into_iter().map(|(agent, _)| agent).collect();
        backoff.sleep_until_next_poll();
    }
}

fn build_wait_timeout_error(unfinished: &[(Agent, Observation)]) -> Error {
    let states: Vec<String> = unfinished
        .iter()
        .map(|(agent, observation)| format!("`{}` is {}", agent.name, observation.describe_state()))
        .collect();
    Diagnostic::new(AGENT_WAIT_TIMED_OUT, format!("timed out: {}", format_list(&states, 10)))
        .with_hint("see them with `inspan agent list`")
        .into()
}

/// Interrupts the agent's turn, and returns whether it was in one.
///
/// No key is pressed at an idle agent, because the interrupt key could make it exit.
pub fn interrupt_turn(app: &AppContext, agent: &Agent) -> Result<bool> {
    let mut observer = Observer::new(app);
    let startup_backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    let _input_lock = LockKey::AgentInput(&agent.id).acquire_lock(app)?;
    let profile = observer.get_profile(agent)?;
    let Some(working_observation) = observe_running_turn(&mut observer, agent, &startup_backoff)? else {
        return Ok(false);
    };
    let tab = agent.require_tab()?;
    let tmux = tab.get_tmux(app)?;
    let target = tab.to_pane_target();
    tmux.exit_copy_mode(&target)?;
    for (index, key) in profile.interrupt.iter().enumerate() {
        if index > 0 {
            std::thread::sleep(KEY_PRESS_INTERVAL);
        }
        tmux.press_key(&target, key)?;
    }

    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    let interrupted_observation = wait_for_interruption(&mut observer, agent, &backoff)?;
    // If it is interrupted before any output, Claude Code restores the prompt to its input, which blocks the next one.
    let get_input = |observation: Observation| observation.snapshot.map(|snapshot| snapshot.classification.input);
    if get_input(working_observation) == Some(InputState::Empty)
        && let Some(InputState::Draft(draft)) = get_input(interrupted_observation)
        && let Some(clear_key) = &profile.clear_input
        && let Some(turn) = Turn::find_latest(&*app.open_project_db(&agent.project)?, &agent.name, &agent.launch)?
        && profile.screen.matches_typed_text(&draft, &turn.prompt)
    {
        tmux.press_key(&target, clear_key)?;
        while !observer.observe_agent(agent)?.inferred.is_ready && backoff.get_elapsed() < INTERRUPT_TIMEOUT {
            backoff.sleep_until_next_poll();
        }
    }
    Ok(true)
}

/// Waits while the agent is starting. Returns its observation if it is working, and `None` if it is idle.
fn observe_running_turn(observer: &mut Observer, agent: &Agent, backoff: &PollBackoff) -> Result<Option<Observation>> {
    let name = &agent.name;
    loop {
        let observation = observer.observe_agent(agent)?;
        match observation.get_state() {
            AgentState::Starting if backoff.get_elapsed() < INTERRUPT_TIMEOUT => backoff.sleep_until_next_poll(),
            AgentState::Working => return Ok(Some(observation)),
            AgentState::Idle => return Ok(None),
            _ => {
                let message = format!("`{name}` is {}; no key was pressed", observation.describe_state());
                let hint = format!("inspect it with `inspan agent attach {name}`, or run `inspan agent stop {name}`");
                return Err(Diagnostic::new(AGENT_NOT_INTERRUPTIBLE, message).with_hint(hint).into());
            }
        }
    }
}

/// Returns the first observation in which the agent is not working.
fn wait_for_interruption(observer: &mut Observer, agent: &Agent, backoff: &PollBackoff) -> Result<Observation> {
    let name = &agent.name;
    loop {
        backoff.sleep_until_next_poll();
        let observation = observer.observe_agent(agent)?;
        if observation.get_state() != AgentState::Working {
            return Ok(observation);
        }
        if backoff.get_elapsed() > INTERRUPT_TIMEOUT {
            return Err(Diagnostic::new(AGENT_INTERRUPT_UNCONFIRMED, format!("`{name}` is still working"))
                .with_hint(format!("stop it with `inspan agent stop {name}`"))
                .into());
        }
    }
}

/// Terminates the agent's processes and closes its tab. Its record is kept, and its state becomes `exited`.
///
/// A client that would be left without a session is moved to `fallback_session`.
pub fn stop_agent(
    app: &AppContext,
    agent: &Agent,
    session: &SessionSpec,
    fallback_session: Option<&SessionSpec>,
) -> Result<CallerPane> {
    mark_stopped(app, agent)?;
    match &agent.tab {
        Some(tab) => close::close_tabs(app, session, CloseScope::Tab(tab), fallback_session),
        None => Ok(CallerPane::default()),
    }
}

/// Terminates the agent and calls `relaunch`, both under its input lock. Its held prompts stay held.
pub fn stop_and_relaunch<T>(
    app: &AppContext,
    agent: &Agent,
    session: &SessionSpec,
    relaunch: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let _input_lock = LockKey::AgentInput(&agent.id).acquire_lock(app)?;
    set_stopped_flag(app, agent, true)?; // so that the watchdog does not treat the exit as a crash
    let result = close_agent_tab(app, agent, session).and_then(|()| relaunch());
    if result.is_err() {
        let _ = set_stopped_flag(app, agent, agent.is_stopped); // the first error is the one to report
    }
    result
}

fn close_agent_tab(app: &AppContext, agent: &Agent, session: &SessionSpec) -> Result<()> {
    let Some(tab) = &agent.tab else { return Ok(()) };
    close::close_tabs(app, session, CloseScope::Tab(tab), Some(session))?.close_pane(app, None)
}

/// Marks the agent as stopped, and fails its held prompts.
///
/// Call it before terminating the agent's processes, so that the watchdog does not treat the exit as a crash.
pub fn mark_stopped(app: &AppContext, agent: &Agent) -> Result<()> {
    if !agent.is_stopped {
        record_event(app, &agent.project, "agent.stopped", agent.name.as_str(), "");
    }
    app.state_db.run_transaction(|| {
        set_stopped_flag(app, agent, true)?;
        prompt_queue::apply_event_to_queue(app, &agent.id, PromptEvent::AgentStopped)?;
        Ok(())
    })
}

fn set_stopped_flag(app: &AppContext, agent: &Agent, is_stopped: bool) -> Result<()> {
    app.state_db.execute_statement("UPDATE agents SET stopped = ? WHERE id = ?", (is_stopped, &agent.id))?;
    Ok(())
}
