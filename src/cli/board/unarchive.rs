//! `inspan board unarchive`.

use crate::board::CardId;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::service::board::archive::unarchive_cards;
use crate::ui;

/// Put archived or cleared cards back on the board
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board unarchive CARD-3")]
pub struct Args {
    /// The cards
    #[arg(required = true, value_name = "ID")]
    ids: Vec<CardId>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    unarchive_cards(context, &args.ids)?;
    ui::print_status(format_args!("Restored {}", format_list(&args.ids, 10)));
    context.print_if_json(&args.ids)
}
