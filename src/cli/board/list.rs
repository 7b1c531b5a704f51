//! `inspan board list`.

use crate::board::{CardStatus, CardType};
use crate::cli::board::fields::build_card_type_parser;
use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::board::query::{ListCardsRequest, list_cards};

/// List the cards that are not archived, by column and then by priority
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board list --status todo,doing --owner login")]
pub struct Args {
    /// Only these columns
    #[arg(short, long, value_delimiter = ',')]
    status: Vec<CardStatus>,
    /// Leave out done, verified and discarded
    #[arg(long, conflicts_with = "status")]
    open: bool,
    /// Only this type
    #[arg(long = "type", value_name = "TYPE", value_parser = build_card_type_parser(), ignore_case = true)]
    kind: Option<CardType>,
    /// Only this owner's
    #[arg(short, long, value_name = "NAME")]
    owner: Option<Name>,
    /// Only your own
    #[arg(long, conflicts_with = "owner")]
    mine: bool,
    /// Only cards with all of these tags
    #[arg(short, long, value_delimiter = ',')]
    tag: Vec<String>,
    /// The archived cards instead
    #[arg(long)]
    archived: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = ListCardsRequest {
        statuses: args.status,
        only_open: args.open,
        kind: args.kind,
        owner: if args.mine { Some(context.caller.name.clone()) } else { args.owner },
        tags: args.tag,
        only_archived: args.archived,
    };
    // The process is about to exit, and dropping the list would free several strings for each card.
    let cards = list_cards(context, request)?.leak();
    render::print_card_list(context, cards, "No cards")
}
