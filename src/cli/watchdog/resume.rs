//! `inspan watchdog resume`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::ui;
use crate::watchdog::control::resume_watchdog;

/// Let automatic prompts and restarts go on after `watchdog pause`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan watchdog resume")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let response = resume_watchdog(context)?;
    ui::print_status(if response.is_stopped {
        "The pause has ended, but the watchdog is stopped: no agent is woken until `inspan watchdog start`"
    } else {
        "Resumed automatic prompts"
    });
    context.print_if_json(&response)
}
