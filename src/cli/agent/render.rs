//! Renders an agent's state for the terminal.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::agent::AgentState;
use crate::agent::delivery::polling::WaitProgress;
use crate::ui;
use crate::ui::progress::Spinner;
use crate::ui::table::Color;

/// Returns the color of `state` in a table.
pub fn get_state_color(state: AgentState) -> Color {
    match state {
        AgentState::Starting | AgentState::Working => Color::Cyan,
        AgentState::Waiting => Color::Yellow,
        AgentState::Idle => Color::Green,
        AgentState::Exited | AgentState::Unknown => Color::Red,
    }
}

/// Returns a callback that shows the agent's state and `label` in `spinner`, and announces each dialog once.
pub fn build_progress_printer(spinner: &Spinner, label: &str) -> impl Fn(WaitProgress) + Sync {
    let last_states = Mutex::new(HashMap::new());
    move |progress| {
        let WaitProgress { agent, observation } = progress;
        let state = observation.get_state();
        spinner.set_message(&format!("`{}` is {}; {label}", agent.name, observation.describe_state()));
        let last_state = last_states.lock().unwrap_or_else(PoisonError::into_inner).insert(agent.id.clone(), state);
        if state == AgentState::Waiting && last_state != Some(state) {
            spinner.run_suspended(|| print_dialog_notice(progress));
        }
    }
}

fn print_dialog_notice(WaitProgress { agent, observation }: WaitProgress) {
    let name = &agent.name;
    let has_options = observation.snapshot.as_ref().is_some_and(|snapshot| snapshot.dialog.is_some());
    let commands = if has_options {
        format!("`inspan agent answer {name}` or `inspan agent attach {name}`")
    } else {
        format!("`inspan agent attach {name}`")
    };
    ui::print_status(format_args!("`{name}` is {}: answer it with {commands}", observation.describe_state()));
}
