//! `inspan watchdog status`.

use crate::cli::context::CliContext;
use crate::cli::watchdog::messages::PAUSED_MESSAGE;
use crate::common::error::Result;
use crate::common::time::{Time, format_age};
use crate::ui;
use crate::watchdog::control::get_watchdog_status;

/// Say whether the watchdog is running
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan watchdog status --json | jq .running")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let status = get_watchdog_status(context)?;
    if context.is_json {
        return ui::print_json(&status);
    }
    let description = match status.process.pid.zip(status.started_at) {
        Some((pid, started_at)) => {
            format!("running (pid {pid}) for {}", format_age(Time::now().get_duration_since(started_at)))
        }
        None if status.flags.stopped => "stopped, until `inspan watchdog start`".into(),
        None => "not running; the next agent starts it".into(),
    };
    ui::print_output(if status.flags.paused { format!("{description}; {PAUSED_MESSAGE}") } else { description })
}
