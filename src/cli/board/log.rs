//! `inspan board log`.

use crate::board::CardId;
use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::board::query::read_card_log;
use crate::ui;

/// Print all that has happened to a card. No edit can change its log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board log CARD-3")]
pub struct Args {
    /// The card
    id: CardId,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let entries = read_card_log(context, &args.id)?;
    if context.is_json { ui::print_json(&entries) } else { ui::print_output(render::format_card_log(&entries)) }
}
