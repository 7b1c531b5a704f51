//! `inspan watchdog start`.

use crate::cli::context::CliContext;
use crate::cli::watchdog::messages::PAUSED_MESSAGE;
use crate::common::error::Result;
use crate::ui;
use crate::watchdog::control::start_watchdog;

/// Start the watchdog, and let agents start it again
///
/// It starts by itself with the first agent, and ends a few seconds after the last.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan watchdog start")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let response = start_watchdog(context)?;
    let pid = response.pid;
    if response.is_paused {
        ui::print_status(format_args!("The watchdog is running (pid {pid}), but {PAUSED_MESSAGE}"));
    } else {
        ui::print_status(format_args!("The watchdog is running (pid {pid})"));
    }
    context.print_if_json(&response)
}
