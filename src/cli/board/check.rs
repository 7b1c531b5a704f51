//! `inspan board check`.

use clap::builder::NonEmptyStringValueParser;

use crate::board::CardId;
use crate::cli::context::CliContext;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::service::board::check::{CheckCardRequest, check_card};
use crate::ui;

define_error_codes! {
    /// A card's check exited with a non-zero status.
    CARD_CHECK_FAILED: Failed,
}

/// Run the project's check on the commit of a card's workspace, and record the result as evidence
///
/// The workspace must have no uncommitted changes. This runs the branch's code, outside any sandbox.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board check LOGIN-1")]
pub struct Args {
    /// The card
    id: CardId,
    /// Run this shell command in place of the `check` script; not for agents
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    command: Option<String>,
}

pub fn run_command(context: &CliContext, Args { id, command }: Args) -> Result<()> {
    let request = CheckCardRequest { id: id.clone(), command };
    let record = ui::progress::run_with_spinner(&format!("Checking {id}"), |_| check_card(context, request))?;
    context.print_if_json(&record)?;
    let commit = record.commit.as_abbreviated();
    if record.exit_status == 0 {
        ui::print_status(format_args!("The check of {id} passed on {commit}"));
        return Ok(());
    }
    if !record.output.is_empty() {
        ui::print_status(&record.output);
    }
    let message = format!("the check of {id} failed on {commit}, with exit status {}", record.exit_status);
    let hint = format!("commit a fix, then run `inspan board check {id}` again");
    Err(Diagnostic::new(CARD_CHECK_FAILED, message).with_hint(hint).into())
}
