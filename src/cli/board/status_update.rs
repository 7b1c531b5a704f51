//! `inspan board status-update`.

use crate::board::CardId;
use crate::board::limits::MAX_DESCRIPTION_BYTES;
use crate::cli::context::CliContext;
use crate::cli::text_argument::{parse_text_argument, read_text_argument};
use crate::common::error::Result;
use crate::service::board::status::{AddStatusUpdateRequest, add_status_update, validate_status_update};
use crate::ui;

/// Add a note on progress or outcome to a card's log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board status-update LOGIN-1 \"The cause is a race; the fix is in 3f2a9c1\"")]
pub struct Args {
    /// The card
    id: CardId,
    /// The note, of which 8,000 characters are kept; `-` reads stdin
    #[arg(allow_hyphen_values = true, value_parser = parse_text_argument)]
    text: String,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let validate_target = || validate_status_update(context, &args.id);
    let text = read_text_argument(Some(&args.text), None, MAX_DESCRIPTION_BYTES, validate_target)?.unwrap_or_default();
    let response = add_status_update(context, AddStatusUpdateRequest { id: args.id, text })?;
    ui::print_status(format_args!("Noted on {}", response.id));
    context.print_if_json(&response)
}
