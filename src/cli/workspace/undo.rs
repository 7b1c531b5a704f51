//! `inspan workspace undo`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::workspace::path::get_home_directory;
use crate::service::workspace::undo::undo_removal;
use crate::ui;

/// Bring back a removed workspace, with its branch, edits and ignored files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace undo login")]
pub struct Args {
    /// The workspace; if several had this name, the one removed last
    name: Name,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let location = undo_removal(context, &args.name)?;
    let path = ui::format_home_relative_path(&location.path, get_home_directory(context)?);
    ui::print_status(format_args!("Restored workspace `{}` at {path}", location.name));
    context.print_if_json(&location)
}
