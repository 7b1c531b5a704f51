//! `inspan watchdog stop`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::ui;
use crate::watchdog::control::stop_watchdog;

/// Stop the watchdog, and keep it stopped until `watchdog start`
///
/// Agents run on, and your commands work as before.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan watchdog stop")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let response = stop_watchdog(context)?;
    let outcome = if response.was_running { "Stopped the watchdog" } else { "The watchdog was not running" };
    ui::print_status(format_args!("{outcome}; it remains stopped until `inspan watchdog start`"));
    context.print_if_json(&response)
}
