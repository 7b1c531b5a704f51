//! `inspan board archive`.

use crate::board::CardId;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::service::board::archive::archive_cards;
use crate::ui;

/// Take cards off the board. `show`, `search` and `list --archived` still find them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board archive CARD-3 CARD-4")]
pub struct Args {
    /// The cards
    #[arg(required = true, value_name = "ID")]
    ids: Vec<CardId>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    archive_cards(context, &args.ids)?;
    ui::print_status(format_args!("Archived {}", format_list(&args.ids, 10)));
    context.print_if_json(&args.ids)
}
