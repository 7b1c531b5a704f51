//! `inspan board search`.

use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::board::query::search_cards;

/// Find cards, archived ones too, by words in their id, title, tags, description or log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board search login timeout")]
pub struct Args {
    /// A card must have all of them, in any letter case
    #[arg(required = true, value_name = "WORD")]
    words: Vec<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    render::print_card_list(context, &search_cards(context, args.words)?, "No card matches")
}
