//! Combines an observation of an agent with its stored turns into a [`StateSample`].

use std::time::Duration;

use crate::agent::session::run::AgentRun;
use crate::agent::session::turn::Turn;
use crate::agent::state::cause::StateCause;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::Result;
use crate::common::time::Time;
use crate::context::events;
use crate::db::ProjectDb;
use crate::tmux::pane_state::PaneExit;
use crate::watchdog::observed_state::{StateSample, TurnProgress};

/// tmux reports activity in whole seconds, and `last_activity_at` is the end of that second.
const ACTIVITY_TIME_RESOLUTION: Duration = Duration::from_secs(1);
/// The status with which a shell reports Ctrl-C.
const INTERRUPTED_EXIT_STATUS: i32 = 130;

/// Builds the sample for `observation`. `run` is the record of the agent's current launch.
pub fn build_state_sample(
    observer: &mut Observer,
    agent: &Agent,
    observation: &Observation,
    run: Option<&AgentRun>,
) -> Result<StateSample> {
    let db = observer.app.open_project_db(&agent.project)?;
    let state = observation.get_state();
    let hooked_run = run.filter(|_| observer.get_profile(agent).is_ok_and(|profile| profile.hooks.is_some()));
    let turn_progress =
        if state == AgentState::Idle { load_turn_progress(&db, agent, hooked_run)? } else { TurnProgress::NotEnded };
    Ok(StateSample {
        launch: agent.launch.clone(),
        state,
        reason: observation.inferred.reason.clone(),
        cause: observation.inferred.cause,
        has_crashed: has_crashed(agent, observation),
        turn_progress,
        state_entered_at: estimate_state_entry_time(agent, observation, hooked_run),
        has_bell: observation.pane.as_ref().is_some_and(|pane| pane.has_bell),
        failed_prompt_count: observation.prompt_counts.failed_count,
    })
}

/// `hooked_run` is `None` if no hooks report the agent's turns.
fn load_turn_progress(db: &ProjectDb, agent: &Agent, hooked_run: Option<&AgentRun>) -> Result<TurnProgress> {
    let Some(run) = hooked_run else {
        let delivery = events::find_last_delivery(db, agent.name.as_str(), agent.started_at)?;
        return Ok(TurnProgress::Inferred { last_delivery_id: delivery.map_or(0, |event| event.id) });
    };
    Ok(match Turn::find_latest(db, &agent.name, &agent.launch)? {
        Some(Turn { id, outcome: Some(outcome), .. }) => {
            TurnProgress::Ended { turn_id: id, outcome, ended_at: run.phase_changed_at }
        }
        _ => TurnProgress::NotEnded,
    })
}

fn estimate_state_entry_time(agent: &Agent, observation: &Observation, hooked_run: Option<&AgentRun>) -> Time {
    match (observation.get_state(), hooked_run, &observation.pane) {
        (AgentState::Starting, ..) => agent.started_at,
        (AgentState::Exited, ..) | (AgentState::Working, None, _) | (_, None, None) => Time::now(),
        (_, Some(run), _) => run.phase_changed_at,
        (_, None, Some(pane)) => pane.last_activity_at.get_earlier_by(ACTIVITY_TIME_RESOLUTION),
    }
}

/// Returns whether the agent has exited, and neither it nor the user intended that.
fn has_crashed(agent: &Agent, observation: &Observation) -> bool {
    if observation.get_state() != AgentState::Exited || agent.is_stopped {
        return false;
    }
    // A pane that is missing from a running server was closed by the user.
    let Some(pane) = &observation.pane else { return observation.inferred.cause == StateCause::ServerLost };
    match &pane.exit {
        Some(PaneExit::Status(0 | INTERRUPTED_EXIT_STATUS)) => false,
        Some(PaneExit::Signal(Some(signal))) => !is_interrupt_signal(signal),
        _ => true,
    }
}

/// tmux reports a signal by number or by name, depending on the platform.
fn is_interrupt_signal(signal: &str) -> bool {
    signal == "2" || signal.eq_ignore_ascii_case("int")
}
