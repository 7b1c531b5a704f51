//! `inspan board move`, and its shorthand for each standard column.

use crate::board::gate::Acknowledgement;
use crate::board::{CardId, CardStatus};
use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::service::board::move_card::{
    MoveCardRequest, MoveCardResponse, MovePlan, execute_card_move, plan_card_move,
};
use crate::ui;

define_error_codes! {
    /// The user did not confirm a gate's checklist.
    CARD_MOVE_DECLINED: Refused,
}

/// Move a card to any column, through that column's gate
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board move CARD-3 staging --checked 0,1")]
pub struct Args {
    /// The card
    id: CardId,
    /// A standard status, or a column of your own
    status: CardStatus,
    #[command(flatten)]
    options: MoveOptions,
}

#[derive(clap::Args)]
struct MoveOptions {
    /// Affirm every item of the gate; evidence is still verified
    #[arg(long)]
    ack: bool,
    /// Affirm these items, numbered from 0
    #[arg(long, value_name = "N,N", value_delimiter = ',', conflicts_with = "ack")]
    checked: Vec<usize>,
    /// Skip the gate, the reviewer and the limit; the log says who did
    #[arg(long)]
    force: bool,
    /// Allow its owner a second card in doing
    #[arg(long)]
    override_doing: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    run_move(context, args.id, args.status, args.options)
}

fn run_move(context: &CliContext, id: CardId, target: CardStatus, options: MoveOptions) -> Result<()> {
    let request = MoveCardRequest {
        id,
        target,
        acknowledgement: if options.ack { Acknowledgement::All } else { Acknowledgement::Items(options.checked) },
        force: options.force,
        override_doing_limit: options.override_doing,
    };
    let mut plan = plan_card_move(context, request)?;
    if ui::is_interactive() && !context.caller.is_inside_agent {
        confirm_checklist(&mut plan)?;
    }
    let MoveCardResponse { card, is_moved } = execute_card_move(context, plan)?;
    if is_moved {
        ui::print_status(format_args!("Moved {} to {}", card.id, card.status));
    } else {
        ui::print_status(format_args!("{} is already in {}", card.id, card.status));
    }
    render::print_card_if_json(context, card)
}

/// Asks the user to acknowledge the gate, if the card would then pass it.
fn confirm_checklist(plan: &mut MovePlan) -> Result<()> {
    let Some(checklist) = plan.format_pending_checklist()? else { return Ok(()) };
    let card = plan.get_card();
    ui::print_status(format_args!("{}: {}\n{checklist}", card.id, card.title));
    if !ui::prompt::ask_yes_or_no("Is all of that true?", false)? {
        return Err(Diagnostic::new(CARD_MOVE_DECLINED, format!("{} stays in {}", card.id, card.status)).into());
    }
    plan.acknowledge_all_items();
    Ok(())
}

/// Defines a verb module for each standard column.
macro_rules! define_move_verbs {
    ($($verb:ident => $status:ident, $about:literal, $example_flags:literal;)*) => {$(
        pub mod $verb {
            use super::*;

            #[derive(clap::Args)]
            #[command(about = $about, after_help = concat!("Example:\n  inspan board ", stringify!($verb), " CARD-3", $example_flags))]
            pub struct Args {
                /// The card
                id: CardId,
                #[command(flatten)]
                options: MoveOptions,
            }

            pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
                run_move(context, args.id, CardStatus::$status, args.options)
            }
        }
    )*};
}

define_move_verbs! {
    backlog => Backlog, "Move a card to backlog: noted, but not yet planned", "";
    todo => Todo, "Move a card to todo: ready to be picked up", "";
    doing => Doing, "Move a card to doing; a worker has one there at a time", " --ack";
    review => Review, "Move a card to review, and mail its reviewer", " --ack";
    done => Done, "Move a card to done: the work is finished", " --ack";
    verified => Verified, "Move a card to verified: confirmed to work where it is used", " --ack";
    discarded => Discarded, "Move a card to discarded: no longer needed", "";
}
