//! `inspan board status-request`.

use crate::board::CardId;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::service::board::status::{CardStatusRequest, request_card_status};
use crate::ui;

/// Ask a card's owner, by mail, how it is going. The answer goes into the card's log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board status-request LOGIN-1 \"Will it land today?\"")]
pub struct Args {
    /// The card
    id: CardId,
    /// What you want to know, in at most 400 characters
    question: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let message = request_card_status(context, CardStatusRequest { id: args.id.clone(), question: args.question })?;
    ui::print_status(format_args!("Asked {}", format_list(&message.to, 1)));
    ui::print_hint(format_args!("the answer will be in `inspan board log {}`", args.id));
    context.print_if_json(&message)
}
