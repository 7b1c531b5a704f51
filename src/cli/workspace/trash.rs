//! `inspan workspace trash`.

use crate::cli::context::CliContext;
use crate::cli::workspace::batch::finish_batch;
use crate::common::error::Result;
use crate::common::text::{format_byte_size, format_count};
use crate::common::time::{Time, format_age};
use crate::service::workspace::path::get_home_directory;
use crate::service::workspace::trash::{
    EmptyTrashRequest, execute_empty_trash, format_entry_list, list_trash, plan_empty_trash,
};
use crate::ui;
use crate::ui::table::{Table, build_cell};
use crate::ui::{progress, prompt};
use crate::workspace::lifecycle::eviction::TrashedWorkspace;

const MEASURING_MESSAGE: &str = "Measuring the trash";

/// List the files of removed workspaces, or delete them permanently
///
/// After `trash.max-days`, or above `trash.max-mib`, the files that can be made again are deleted. Any other file stays
/// until you empty the trash. Commits are always kept, so `undo` works even afterwards.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan workspace trash\n  inspan workspace trash --empty")]
pub struct Args {
    /// Only these workspaces
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Delete the files
    #[arg(long)]
    empty: bool,
    /// Delete uncommitted work and nested repositories too
    #[arg(short, long, requires = "empty")]
    force: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if args.empty {
        return empty_trash(context, args);
    }
    let entries = progress::run_with_spinner(MEASURING_MESSAGE, |_| list_trash(context, &args.names))?;
    if context.is_json { ui::print_json(&entries) } else { print_entries(context, &entries) }
}

fn print_entries(context: &CliContext, entries: &[TrashedWorkspace]) -> Result<()> {
    let home_directory = get_home_directory(context)?;
    let now = Time::now();
    let mut table = Table::new(&["NAME", "AGE", "SIZE", "KEPT FOR", "FILES"]);
    for TrashedWorkspace { workspace, entry, bytes, retention_reason } in entries {
        table.add_row([
            build_cell(&workspace.name),
            build_cell(format_age(now.get_duration_since(entry.removed_at))),
            build_cell(format_byte_size(*bytes)),
            retention_reason.map_or_else(|| build_cell("-"), build_cell),
            build_cell(ui::format_home_relative_path(&entry.files_directory, home_directory)),
        ]);
    }
    table.print_table(4)
}

fn empty_trash(context: &CliContext, args: Args) -> Result<()> {
    let request = EmptyTrashRequest { names: args.names, force: args.force };
    let plan = progress::run_with_spinner(MEASURING_MESSAGE, |_| plan_empty_trash(context, request))?;
    let total_size = format_byte_size(plan.entries_to_delete.iter().map(|trashed| trashed.bytes).sum());
    if !plan.entries_to_delete.is_empty() {
        let entry_list = format_entry_list(&plan.entries_to_delete);
        let question = format!("Permanently delete the files of {entry_list} ({total_size})?");
        prompt::require_confirmation(&question, args.yes)?;
    }
    let response = progress::run_with_spinner("Deleting", |_| execute_empty_trash(context, plan))?;
    let workspace_count = format_count(response.results.len(), "workspace");
    ui::print_status(format_args!("Deleted the files of {workspace_count} ({total_size}); commits are kept"));
    finish_batch(context, response)
}
