//! `inspan project list`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::config::directories::Directories;
use crate::service::project::registry::{ProjectListEntry, list_projects};
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List the repositories that inspan knows
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan project list")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let entries = list_projects(context)?;
    if context.is_json {
        return ui::print_json(&entries);
    }
    let home_directory = Directories::from_environment()?.home;
    let mut table = Table::new(&["NAME", "WORKSPACES", "PATH"]);
    for ProjectListEntry { project, workspace_count, is_missing } in entries {
        let mut path = ui::format_home_relative_path(&project.path, &home_directory);
        if is_missing {
            path.push_str(" (missing)");
        }
        table.add_row([build_cell(&project.name), build_cell(workspace_count), build_cell(path)]);
    }
    table.print_table(2)
}
