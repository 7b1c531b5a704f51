//! Renders the progress and the response of an operation on several workspaces.

use serde::Serialize;

use crate::cli::context::CliContext;
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::service::workspace::batch::{BatchEvent, BatchOperation, BatchResponse};
use crate::ui;
use crate::ui::progress;

/// Shows `event` in `spinner`, or prints it. `print_result` prints the result for one workspace.
pub fn render_batch_event<T>(
    spinner: &mut StepSpinner,
    operation: BatchOperation,
    event: BatchEvent<T>,
    print_result: impl FnOnce(&T),
) {
    spinner.finish_step();
    match event {
        BatchEvent::Started { index, total, name } => {
            let message = format!("{} {name}", get_progress_label(operation));
            spinner.start_step(progress::format_step_message(index, total, &message));
        }
        BatchEvent::Succeeded(result) => print_result(result),
        BatchEvent::Failed(error) => ui::print_error(&error.clone().into()),
    }
}

/// Prints the results if `--json` was given, and then fails with the response's error, if it has one.
pub fn finish_batch<T: Serialize>(context: &CliContext, response: BatchResponse<T>) -> Result<()> {
    context.print_if_json(&response.results)?;
    match response.error {
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}

/// Prints the number of workspaces that `operation` processed, if there were several.
pub fn print_batch_summary(operation: BatchOperation, workspace_count: usize) {
    let label = match operation {
        BatchOperation::Shelve => "Shelved",
        BatchOperation::Remove => "Removed",
        BatchOperation::Restore => "Restored",
        BatchOperation::Merge => "Merged",
        BatchOperation::Sync => "Synced",
        BatchOperation::Push => "Pushed",
    };
    if workspace_count > 1 {
        ui::print_status(format_args!("{label} {}", format_count(workspace_count, "workspace")));
    }
}

/// Returns the word with which a progress message of `operation` starts.
fn get_progress_label(operation: BatchOperation) -> &'static str {
    match operation {
        BatchOperation::Shelve => "Shelving",
        BatchOperation::Remove => "Removing",
        BatchOperation::Restore => "Restoring",
        BatchOperation::Merge => "Merging",
        BatchOperation::Sync => "Syncing",
        BatchOperation::Push => "Pushing",
    }
}
