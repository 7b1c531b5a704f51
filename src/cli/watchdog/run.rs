//! `inspan watchdog run`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::watchdog::event_loop::run_watchdog;

/// Be the watchdog, in the foreground
#[derive(clap::Args)]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    run_watchdog(context)
}
