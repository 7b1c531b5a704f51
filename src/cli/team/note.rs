//! `inspan team note`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::team::note::add_note;
use crate::ui;

/// Add a line to the team's notes, in .inspan/team/brain/notes.md
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan team note \"Reviews go faster when the assignment names the test to run\"")]
pub struct Args {
    /// The note, of at most 8000 characters
    text: String,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let note = add_note(context, args.text)?;
    ui::print_status(format_args!("Noted in {}", note.path));
    context.print_if_json(&note)
}
