//! `inspan board claim`.

use crate::board::CardId;
use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::board::claim::claim_card;
use crate::ui;

/// Take a free card, or your own, from backlog or todo into doing
///
/// Of several claims at once one wins, and the others exit with status 3. A claim skips the gate, and is logged.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board claim CARD-3")]
pub struct Args {
    /// The card
    id: CardId,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let card = claim_card(context, &args.id)?;
    ui::print_status(format_args!("Claimed {}: {}", card.id, card.title));
    render::print_card_if_json(context, card)
}
