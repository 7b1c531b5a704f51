//! `inspan watchdog journal`.

use crate::cli::context::CliContext;
use crate::cli::follow;
use crate::common::error::Result;
use crate::common::text::strip_control_characters;
use crate::ui;
use crate::watchdog::journal::{
    JournalEntry, ListJournalEntriesRequest, ListJournalEntriesResponse, list_journal_entries, poll_journal_entries,
};

/// Show what the watchdog saw, decided and did, and why
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan watchdog journal --follow")]
pub struct Args {
    /// Keep printing new lines; with --json, one object a line
    #[arg(short, long)]
    follow: bool,
    /// Start with this many of the latest [default: 50 on a terminal, else all]
    #[arg(short = 'n', long, value_name = "COUNT")]
    lines: Option<u32>,
    /// That of every project, as outside a repository
    #[arg(short, long)]
    all: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let limit = args.lines.or(follow::get_default_limit(context, args.follow));
    let request = ListJournalEntriesRequest { all_projects: args.all, limit };
    let ListJournalEntriesResponse { entries, mut cursor } = list_journal_entries(context, request)?;
    let should_show_project = cursor.project.is_none();
    let format_row = |entry: &JournalEntry| format_entry(entry, should_show_project);
    if args.follow {
        follow::follow_rows(context, entries, format_row, || poll_journal_entries(context, &mut cursor))
    } else if context.is_json {
        ui::print_json(&entries)
    } else if entries.is_empty() {
        ui::print_status("The journal is empty");
        Ok(())
    } else {
        follow::print_rows(context, &entries, format_row)
    }
}

fn format_entry(entry: &JournalEntry, should_show_project: bool) -> String {
    let JournalEntry { at, phase, project, agent, message, .. } = entry;
    let subject = if should_show_project && !agent.is_empty() { &format!("{project}/{agent}") } else { agent };
    format!("{}  {phase:7} {subject:10} {}", at.format_local(), strip_control_characters(message))
}
