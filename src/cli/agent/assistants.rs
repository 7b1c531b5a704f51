//! `inspan agent assistants`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::assistants::list_assistants;
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List the assistants that can be started, and how each one's state is known
///
/// `hooks`: it reports its turns. `screen`: rules read its screen. `activity`: recent output counts as working.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent assistants --json | jq -r '.[] | select(.installed) | .name'")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let assistants = list_assistants(context)?;
    if context.is_json {
        return ui::print_json(&assistants);
    }
    let build_flag_cell = |is_set: bool| build_cell(if is_set { "yes" } else { "no" });
    let mut table = Table::new(&["NAME", "INSTALLED", "STATE FROM", "RESUMES", "TESTED", "PROGRAM"]);
    for assistant in &assistants {
        table.add_row([
            build_cell(&assistant.name),
            build_flag_cell(assistant.is_installed),
            build_cell(assistant.state_source),
            build_flag_cell(assistant.supports_resume),
            build_flag_cell(assistant.is_tested),
            build_cell(&assistant.command[0]),
        ]);
    }
    table.print_table(5)
}
