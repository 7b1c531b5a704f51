//! `board dispatch-step`: the worker process of one dispatch job.

use crate::board::CardId;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::dispatch::run::run_dispatch_steps;
use crate::process;

/// Run the pending steps of a card's dispatch job; dispatch runs this itself
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board dispatch-step CARD-3")]
pub struct Args {
    /// The card
    id: CardId,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    process::detach_from_terminal(); // Ctrl-C in dispatch's terminal must not interrupt a step
    run_dispatch_steps(context, &args.id)
}
