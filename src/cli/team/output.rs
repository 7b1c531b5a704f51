//! The output that `team init` and `team update` share.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::team::scaffold::{ScaffoldAction, ScaffoldedFile};
use crate::ui;

/// Prints each file that changed or, with `--json`, every file.
pub fn print_scaffolded_files(context: &CliContext, files: &[ScaffoldedFile]) -> Result<()> {
    if context.is_json {
        return ui::print_json(&files);
    }
    if files.iter().all(|file| file.action == ScaffoldAction::Kept) {
        ui::print_status("The team's files are unchanged");
    }
    for ScaffoldedFile { path, action } in files.iter().filter(|file| file.action != ScaffoldAction::Kept) {
        ui::print_output(format_args!("{action:9}{path}"))?;
    }
    Ok(())
}
