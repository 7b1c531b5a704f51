//! `inspan board export`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::board::transfer::export_cards;
use crate::ui;

/// Print every card, archived ones too, as JSON Lines that `import` reads back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board export > board.jsonl")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    export_cards(context, ui::print_json_lines)
}
