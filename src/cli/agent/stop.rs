//! `inspan agent stop`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::stop::{StopProgress, close_caller_pane, stop_agents};
use crate::ui;
use crate::ui::progress;

/// End agents and all that they started, and close their tabs
///
/// Their workspaces stay as they are.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent stop login")]
pub struct Args {
    /// The agents
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let response = progress::run_with_spinner("Stopping", |spinner| {
        stop_agents(context, &args.names, |event| match event {
            StopProgress::Stopping(name) => spinner.set_message(&format!("Stopping {name}")),
            StopProgress::Stopped(name) => spinner.run_suspended(|| ui::print_status(format_args!("Stopped `{name}`"))),
        })
    })?;
    context.print_if_json(&response.agents)?;
    close_caller_pane(context, response.caller_pane)
}
