//! Decides what to do for one agent, as a pure function of its stored state, a snapshot, the settings and the time.

pub mod action;
mod alerts;
pub mod input;
mod pending_prompt;
mod planner;
mod prompt_selection;
mod restart;
#[cfg(test)]
mod tests;

use self::action::SupervisorAction;
use self::input::DecisionInput;
use self::planner::ActionPlanner;
use crate::agent::AgentState;
use crate::common::time::Time;
use crate::config::watchdog::WatchdogSettings;
use crate::watchdog::supervisor_state::SupervisorState;

/// Returns the agent's next supervisor state, and the actions to execute in order.
///
/// The caller must store the state before it executes any action, so that a killed watchdog repeats none.
pub fn decide_actions(
    state: &SupervisorState,
    input: &DecisionInput,
    settings: &WatchdogSettings,
    now: Time,
) -> (SupervisorState, Vec<SupervisorAction>) {
    let mut planner = ActionPlanner { state: state.clone(), input, settings, now, actions: Vec::new() };
    if input.state != AgentState::Unknown {
        plan_actions(&mut planner);
    }
    (planner.state, planner.actions)
}

/// Applies the rules in order. Each sees the state and the actions that the earlier ones produced.
fn plan_actions(planner: &mut ActionPlanner) {
    if planner.state.launched_at != planner.input.launched_at {
        planner.handle_new_launch();
    }
    planner.track_pending_prompt();
    planner.report_urgent_mail();
    if let Some(exit_kind) = planner.input.exit_kind {
        planner.handle_exit(exit_kind);
        return;
    }
    planner.state.last_running_state = Some(planner.input.state);
    planner.report_open_dialog();
    planner.handle_turn_end();
    planner.detect_stall();
    planner.plan_automatic_prompt();
}
