use crate::cli::context::CliContext;
use crate::cli::tab::choice::{Place, cycle};
use crate::common::error::Result;

/// Go to the next tab
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab next")]
pub struct Args {
    #[command(flatten)]
    place: Place,
}

pub fn run(context: &CliContext, args: Args) -> Result<()> {
    cycle(context, &args.place, 1)
}
