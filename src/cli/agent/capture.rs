//! `inspan agent capture`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::inspect::{CaptureAgentOutputRequest, capture_agent_output};
use crate::ui;

/// Print what an agent's pane shows, also after it has exited
///
/// An agent that takes over the whole screen, as Claude Code and Codex do, leaves no scrollback.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent capture login --lines 20")]
pub struct Args {
    /// The agent
    name: String,
    /// Print this many of the last lines, scrollback included
    #[arg(short = 'n', long, default_value_t = 200)]
    lines: u32,
    /// Print all of the scrollback
    #[arg(short, long, conflicts_with = "lines")]
    all: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = CaptureAgentOutputRequest { name: args.name, max_line_count: (!args.all).then_some(args.lines) };
    let response = capture_agent_output(context, request)?;
    if context.is_json { ui::print_json(&response) } else { ui::print_output(response.text) }
}
