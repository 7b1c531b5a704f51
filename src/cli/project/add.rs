//! `inspan project add`.

use std::path::PathBuf;

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::config::directories::Directories;
use crate::service::project::registry::add_project;
use crate::ui;

/// Register a git repository, so that `--project NAME` and `--all` know it
///
/// Any other command registers the repository that it runs in.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan project add ~/code/shop")]
pub struct Args {
    /// A directory in the repository [default: the current one]
    path: Option<PathBuf>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let project = add_project(context, args.path.as_deref())?;
    let path = ui::format_home_relative_path(&project.path, &Directories::from_environment()?.home);
    ui::print_status(format_args!("Project `{}` is at {path}", project.name));
    context.print_if_json(&project)
}
