//! `inspan tab prev`.

use crate::cli::context::CliContext;
use crate::cli::tab::render::show_selected_tab;
use crate::cli::tab::selector_args::WorkspaceArgs;
use crate::common::error::Result;
use crate::service::tab::select::{Direction, SelectAdjacentTabRequest, select_adjacent_tab};

/// Go to the previous tab
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab prev")]
pub struct Args {
    #[command(flatten)]
    scope: WorkspaceArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = SelectAdjacentTabRequest { workspace: args.scope.workspace, direction: Direction::Previous };
    show_selected_tab(context, &select_adjacent_tab(context, request)?)
}
