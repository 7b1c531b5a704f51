//! `inspan agent next`.

use crate::cli::agent::attach::switch_to_pane;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::ui;
use crate::watchdog::navigation::{NextAgent, find_next_agent};

/// Go to the agent that needs you most, in any project
///
/// Dialogs come first, then bells, crashes, errors and finished turns, the oldest of each first. Without a terminal it
/// prints the agent's name.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent next")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let next_agent = find_next_agent(context)?;
    let Some(NextAgent { agent, pane, .. }) = &next_agent else {
        ui::print_status("No agent needs you");
        return context.print_if_json(&next_agent);
    };
    if context.is_json {
        ui::print_json(&next_agent)
    } else if context.can_switch_client() {
        switch_to_pane(context, agent, pane)
    } else {
        ui::print_output(&agent.name)
    }
}
