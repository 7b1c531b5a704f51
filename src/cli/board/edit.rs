//! `inspan board edit`.

use crate::board::CardId;
use crate::board::patch::{CardPatch, FieldUpdate};
use crate::cli::board::fields::{CardFieldArgs, build_field_update};
use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::board::edit::{EditCardRequest, EditCardResponse, edit_card, validate_card_edit};
use crate::ui;

/// Change a card. Its log keeps a line about it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board edit CARD-3 --reviewer api --depends-on CARD-1 --untag needs:you")]
pub struct Args {
    /// The card
    id: CardId,
    /// A new title
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    fields: CardFieldArgs,
    /// Remove tags
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    untag: Vec<String>,
    /// Remove cards that it waits for
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    no_depends_on: Vec<CardId>,
    /// Remove its reviewer
    #[arg(long, conflicts_with = "reviewer")]
    no_reviewer: bool,
    /// Go back to its owner's workspace
    #[arg(long, conflicts_with = "workspace")]
    no_workspace: bool,
    /// Record the commit that its evidence is to be about
    #[arg(long)]
    commit: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let workspace = build_field_update(args.fields.workspace.clone(), args.no_workspace);
    let mut patch = CardPatch {
        title: args.title,
        removed_tags: args.untag,
        removed_dependencies: args.no_depends_on,
        ..args.fields.into_patch(|| validate_card_edit(context, &args.id, workspace.clone()))?
    };
    if args.no_reviewer {
        patch.reviewer = FieldUpdate::Clear;
    }
    let request = EditCardRequest { id: args.id, patch, workspace, revision: args.commit };
    let EditCardResponse { card, is_changed } = edit_card(context, request)?;
    if is_changed {
        ui::print_status(format_args!("Changed {}", card.id));
    } else {
        ui::print_status(format_args!("Nothing to change on {}", card.id));
    }
    render::print_card_if_json(context, card)
}
