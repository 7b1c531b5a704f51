//! `inspan board` and its verbs.

mod add;
mod archive;
mod check;
mod claim;
mod clear_done;
mod columns;
mod dispatch;
mod dispatch_step;
mod edit;
mod export;
mod fields;
mod gates;
mod import;
mod list;
mod log;
mod move_to;
mod overview;
mod render;
mod report;
mod search;
mod show;
mod status_request;
mod status_update;
mod unarchive;

use self::move_to::{backlog, discarded, doing, done, review, todo, verified};
use crate::cli::context::CliContext;
use crate::common::error::Result;

/// Track work on cards that you and the agents share; alone, print the columns
#[derive(clap::Args)]
#[command(after_help = "Example:
  inspan board add \"Fix the flaky login test\" --owner login
  inspan board doing LOGIN-1 --ack
  inspan board")]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

super::verbs! {
    for CliContext;
    Add => add,
    #[command(visible_alias = "ls")]
    List => list,
    Show => show,
    Edit => edit,
    Claim => claim,
    Move => move_to,
    Backlog => backlog,
    Todo => todo,
    Doing => doing,
    Review => review,
    Done => done,
    Verified => verified,
    Discarded => discarded,
    Check => check,
    Dispatch => dispatch,
    #[command(hide = true)]
    DispatchStep => dispatch_step,
    Report => report,
    Log => log,
    Search => search,
    StatusRequest => status_request,
    StatusUpdate => status_update,
    Archive => archive,
    Unarchive => unarchive,
    ClearDone => clear_done,
    Columns => columns,
    Gates => gates,
    Import => import,
    Export => export,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    match args.verb {
        Some(verb) => verb.run_command(context),
        None => overview::print_overview(context),
    }
}
