//! `inspan project remove`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::config::directories::Directories;
use crate::service::project::remove::{execute_project_removal, finish_project_removal, plan_project_removal};
use crate::ui;
use crate::ui::prompt::require_confirmation;

/// Stop all that runs in a project, and forget it
///
/// The repository, its branches and its worktrees stay on disk; `inspan workspace import` adopts them again. Its
/// variables, workspace scripts and approval are deleted.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan project remove shop")]
pub struct Args {
    /// The project
    name: String,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_project_removal(context, &args.name)?;
    let question =
        format!("Stop the agents and shells of `{}`, and unregister it with its variables?", plan.project.name);
    require_confirmation(&question, args.yes)?;
    let response = execute_project_removal(context, plan)?;
    for hint in &response.recovery_hints {
        ui::print_status(format_args!("`{}`: {}", hint.workspace, hint.text));
    }
    let store_directory =
        ui::format_home_relative_path(&response.store_directory, &Directories::from_environment()?.home);
    ui::print_status(format_args!(
        "Unregistered project `{}`; its files were not modified, and its history remains in {store_directory}",
        response.project.name
    ));
    context.print_if_json(&response.project)?;
    finish_project_removal(context, response)
}
