//! `inspan agent interrupt`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::stop::interrupt_agent;
use crate::ui;
use crate::ui::progress;

/// End an agent's current turn, as Esc would, and leave it running
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inspan agent interrupt login && inspan agent send login \"Leave the schema alone\""
)]
pub struct Args {
    /// The agent
    name: String,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let message = format!("Interrupting {}", args.name);
    let response = progress::run_with_spinner(&message, |_| interrupt_agent(context, &args.name))?;
    if response.was_interrupted {
        ui::print_status(format_args!("Interrupted `{}`", response.name));
    } else {
        ui::print_status(format_args!("`{}` was idle already", response.name));
    }
    context.print_if_json(&response)
}
