//! `inspan workspace restore`.

use std::path::Path;

use crate::cli::context::CliContext;
use crate::cli::workspace::batch::{finish_batch, print_batch_summary, render_batch_event};
use crate::cli::workspace::scripts::print_setup_event;
use crate::cli::workspace::setup_options::SetupModeArgs;
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::service::workspace::batch::BatchOperation;
use crate::service::workspace::path::get_home_directory;
use crate::service::workspace::restore::{
    RestoreEvent, RestoreWorkspacesRequest, RestoredWorkspace, restore_workspaces,
};
use crate::ui;

/// Restore shelved workspaces with all their files, and run their setup again
///
/// A workspace whose directory was deleted is checked out again. An existing directory is never changed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace restore login docs")]
pub struct Args {
    /// The workspaces
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    setup: SetupModeArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let home_directory = get_home_directory(context)?;
    let request = RestoreWorkspacesRequest { names: args.names, setup_mode: args.setup.into() };
    let mut spinner = StepSpinner::default();
    let response = restore_workspaces(context, request, &mut |event| print_event(&mut spinner, event, home_directory))?;
    spinner.finish_step();
    let workspace_count = response.results.len();
    finish_batch(context, response)?;
    print_batch_summary(BatchOperation::Restore, workspace_count);
    Ok(())
}

fn print_event(spinner: &mut StepSpinner, event: RestoreEvent, home_directory: &Path) {
    match event {
        RestoreEvent::Batch(event) => {
            render_batch_event(spinner, BatchOperation::Restore, event, |result| print_result(result, home_directory));
        }
        RestoreEvent::Setup(event) => print_setup_event(event),
    }
}

fn print_result(RestoredWorkspace { name, path, was_restored }: &RestoredWorkspace, home_directory: &Path) {
    let path = ui::format_home_relative_path(path, home_directory);
    if *was_restored {
        ui::print_status(format_args!("Restored workspace `{name}` at {path}"));
    } else {
        ui::print_status(format_args!("Workspace `{name}` is at {path}, and was left as it is"));
    }
}
