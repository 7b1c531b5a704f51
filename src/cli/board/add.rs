//! `inspan board add`.

use crate::board::CardStatus;
use crate::board::patch::FieldUpdate;
use crate::cli::board::fields::CardFieldArgs;
use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::board::edit::{AddCardRequest, add_card, validate_card_addition};
use crate::ui;

/// Make a card, and print its id
///
/// It is unowned, or inside an agent that agent's own.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board add \"Fix the flaky login test\" --owner login --tag p1")]
pub struct Args {
    /// What is to be done, in a line
    title: String,
    /// The column to start in
    #[arg(short, long, default_value = "todo")]
    status: CardStatus,
    #[command(flatten)]
    fields: CardFieldArgs,
    /// Allow its owner a second card in doing
    #[arg(long)]
    override_doing: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let workspace = args.fields.workspace.clone().map_or(FieldUpdate::Keep, FieldUpdate::Set);
    let patch = args.fields.into_patch(|| validate_card_addition(context, &args.status, workspace.clone()))?;
    let request = AddCardRequest {
        title: args.title,
        status: args.status,
        workspace,
        patch,
        override_doing_limit: args.override_doing,
    };
    let card = add_card(context, request)?;
    if context.is_json { render::print_card_if_json(context, card) } else { ui::print_output(card.id) }
}
