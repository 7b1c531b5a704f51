//! `inspan watchdog pause`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::ui;
use crate::watchdog::control::pause_watchdog;

/// Hold all automatic prompts and restarts, until `watchdog resume`
///
/// Badges and notifications go on, and mail waits.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan watchdog pause")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let response = pause_watchdog(context)?;
    ui::print_status("Automatic prompts are paused, until `inspan watchdog resume`");
    context.print_if_json(&response)
}
