//! `inspan board clear-done`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::service::board::archive::clear_done_cards;
use crate::ui;

/// Take every card in done out of all views. `unarchive` brings one back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board clear-done")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let ids = clear_done_cards(context)?;
    if ids.is_empty() {
        ui::print_status("No card is in done");
    } else {
        ui::print_status(format_args!("Cleared {}", format_list(&ids, 10)));
    }
    context.print_if_json(&ids)
}
