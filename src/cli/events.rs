//! `inspan events`.

use crate::cli::context::CliContext;
use crate::cli::follow;
use crate::common::error::Result;
use crate::context::events::ProjectEvent;
use crate::service::events::{ListEventsRequest, ListEventsResponse, ListedEvent, list_events, poll_events};
use crate::ui;

/// Show what has happened in the project, in order
///
/// Each project keeps its last 100,000 events.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan events --follow --kind agent --json")]
pub struct Args {
    /// Keep printing new events; with --json, one object a line
    #[arg(short, long)]
    follow: bool,
    /// Start with this many of the latest [default: 50 on a terminal, else all]
    #[arg(short = 'n', long, value_name = "COUNT")]
    lines: Option<u32>,
    /// Only kinds that start with this, such as `agent` or `workspace.merged`
    #[arg(short, long, default_value = "", hide_default_value = true)]
    kind: String,
    /// Those of every project, as outside a repository
    #[arg(short, long)]
    all: bool,
    /// Reverse the order
    #[arg(long, conflicts_with = "follow")]
    newest_first: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = ListEventsRequest {
        all_projects: args.all,
        kind_prefix: args.kind,
        limit: args.lines.or(follow::get_default_limit(context, args.follow)),
        newest_first: args.newest_first,
    };
    let ListEventsResponse { events, mut cursor } = list_events(context, request)?;
    let should_show_project = cursor.is_for_all_projects();
    let format_row = |listed: &ListedEvent| format_event(listed, should_show_project);
    if args.follow {
        follow::follow_rows(context, events, format_row, || poll_events(context, &mut cursor))
    } else if context.is_json {
        ui::print_json(&events)
    } else if events.is_empty() {
        ui::print_status("No events");
        Ok(())
    } else {
        follow::print_rows(context, &events, format_row)
    }
}

fn format_event(listed: &ListedEvent, should_show_project: bool) -> String {
    let ProjectEvent { at, kind, subject, detail, .. } = &listed.event;
    let subject = if should_show_project { &format!("{}/{subject}", listed.project) } else { subject };
    format!("{}  {kind:20} {subject}  {detail}", at.format_local())
}
