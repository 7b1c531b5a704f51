//! `inspan agent reply`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::inspect::get_agent_reply;
use crate::ui;

/// Print an agent's last answer in full, also after it has exited
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent wait reviewer && inspan agent reply reviewer > review.md")]
pub struct Args {
    /// The agent
    name: String,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let response = get_agent_reply(context, &args.name)?;
    if context.is_json { ui::print_json(&response) } else { ui::print_output(response.reply) }
}
