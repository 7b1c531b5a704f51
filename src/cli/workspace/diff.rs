//! `inspan workspace diff`.

use std::path::PathBuf;

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::workspace::diff::{DiffWorkspaceRequest, load_workspace_diff, render_workspace_diff};
use crate::ui;
use crate::ui::pager;
use crate::workspace::changes::diff::DiffScope;

/// Show all that a workspace has changed since its base: commits, edits and new files
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inspan workspace diff login\n  inspan workspace diff login --uncommitted --stat -- src/"
)]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// Only what is not committed yet
    #[arg(short, long)]
    uncommitted: bool,
    /// Only what is committed, which is what a merge would bring
    #[arg(short, long, conflicts_with = "uncommitted")]
    committed: bool,
    /// A line for each file, in place of the patch
    #[arg(long)]
    stat: bool,
    /// Only these paths, from the top of the workspace
    #[arg(last = true)]
    paths: Vec<PathBuf>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let scope = if args.uncommitted {
        DiffScope::Uncommitted
    } else if args.committed {
        DiffScope::Committed
    } else {
        DiffScope::All
    };
    let request = DiffWorkspaceRequest { name: args.name, scope, paths: args.paths, stat_only: args.stat };
    if context.is_json {
        return ui::print_json(&load_workspace_diff(context, request)?);
    }
    let diff = render_workspace_diff(context, request, pager::is_color_enabled())?;
    if diff.output.is_empty() {
        ui::print_status(format_args!("No changes in `{}`", diff.name));
    }
    let pager_command = std::env::var("GIT_PAGER").ok().or(diff.pager_command);
    pager::show_in_pager(&diff.output, pager_command.as_deref())
}
