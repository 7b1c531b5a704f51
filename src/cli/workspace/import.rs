//! `inspan workspace import`.

use std::path::PathBuf;

use crate::cli::context::CliContext;
use crate::cli::workspace::batch::finish_batch;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::workspace::import::{ImportWorktreesRequest, import_worktrees};
use crate::service::workspace::path::get_home_directory;
use crate::ui;

/// Adopt worktrees of this repository that were made without inspan
///
/// They stay where they are, no script runs, and removing one later keeps its branch.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan workspace import\n  inspan workspace import ../shop-hotfix --name hotfix")]
pub struct Args {
    /// The worktree [default: each that is no workspace yet]
    path: Option<PathBuf>,
    /// Its name [default: its directory's]
    #[arg(short, long, requires = "path")]
    name: Option<Name>,
    /// The branch that its work merges into [default: the default branch]
    #[arg(short, long, value_name = "REF")]
    base: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = ImportWorktreesRequest { path: args.path, name: args.name, base: args.base };
    let response = import_worktrees(context, request)?;
    if response.worktree_count == 0 {
        ui::print_status("There is no worktree to import");
    }
    let home_directory = get_home_directory(context)?;
    for workspace in &response.batch.results {
        let path = ui::format_home_relative_path(&workspace.path, home_directory);
        ui::print_status(format_args!("Imported {path} as workspace `{}`", workspace.name));
    }
    finish_batch(context, response.batch)
}
