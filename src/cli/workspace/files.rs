//! `inspan workspace files`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::strip_control_characters;
use crate::service::workspace::files::{
    FileSelection, ListFilesRequest, ListFilesResponse, ListedFile, list_workspace_files,
};
use crate::ui;
use crate::ui::table::{Table, build_cell};
use crate::workspace::changes::diff::{ChangedFile, DiffScope};

/// List the files that a workspace has changed since its base, or all of its files
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inspan workspace files login\n  inspan workspace files login --tree --filter auth"
)]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// Only what is not committed yet
    #[arg(short, long)]
    uncommitted: bool,
    /// Every file that is not ignored, a path a line
    #[arg(short, long, conflicts_with = "uncommitted")]
    tree: bool,
    /// Only paths with this text, in any letter case
    #[arg(short, long, value_name = "TEXT")]
    filter: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let selection = if args.tree {
        FileSelection::Unignored
    } else if args.uncommitted {
        FileSelection::Changed(DiffScope::Uncommitted)
    } else {
        FileSelection::Changed(DiffScope::All)
    };
    let response = list_workspace_files(context, ListFilesRequest { name: args.name, selection, filter: args.filter })?;
    if context.is_json {
        return ui::print_json(&response);
    }
    match response {
        ListFilesResponse::Changed(files) => print_changed_files(&files),
        ListFilesResponse::Unignored(files) => print_paths(files),
    }
}

fn print_changed_files(files: &[ChangedFile]) -> Result<()> {
    let build_count_cell = |line_count: Option<usize>| line_count.map_or_else(|| build_cell("binary"), build_cell);
    let mut table = Table::new(&["ADDED", "REMOVED", "PATH"]);
    for file in files {
        table.add_row([build_count_cell(file.added), build_count_cell(file.removed), build_cell(&file.path)]);
    }
    table.print_table(2)
}

fn print_paths(files: Vec<ListedFile>) -> Result<()> {
    let lines: String = files.into_iter().map(|file| file.path + "\n").collect();
    ui::print_bytes(strip_control_characters(&lines).as_bytes())
}
