//! `inspan agent restart`.

use crate::cli::agent::resume::{finish_resume, print_resume_progress};
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::resume::{RestartAgentsRequest, restart_agents};
use crate::service::agent::selection::AgentSelection;
use crate::ui::progress;

/// End agents and start them again, each in its own conversation
///
/// A running turn is interrupted. Arguments, role and held prompts are kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent restart login")]
pub struct Args {
    /// The agents
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Begin a new conversation
    #[arg(long)]
    fresh: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = RestartAgentsRequest { agents: AgentSelection::Named(args.names), use_new_conversation: args.fresh };
    let results = progress::run_with_spinner("Restarting", |spinner| {
        restart_agents(context, request, |event| print_resume_progress(spinner, event))
    })?;
    finish_resume(context, &results)
}
