//! `inspan workspace remove`.

use crate::cli::context::CliContext;
use crate::cli::workspace::teardown::{confirm_teardown, run_teardown};
use crate::common::error::Result;
use crate::service::workspace::remove::{RemoveWorkspacesRequest, plan_removal};

/// Stop all that runs in workspaces, and move them to the trash
///
/// It refuses a workspace with uncommitted work, or with commits that are not on its base. The branch goes too, if
/// inspan made it. `inspan workspace undo` brings everything back, even after --force. A shelved workspace is
/// removed in the same way.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace remove login docs --yes")]
pub struct Args {
    /// The workspaces; `.` is the current one
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    /// Remove a workspace even if it has work that is not on its base
    #[arg(short, long)]
    force: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_removal(context, RemoveWorkspacesRequest { names: args.names, force: args.force })?;
    confirm_teardown(&plan, args.yes)?;
    run_teardown(context, plan)
}
