//! `inspan team status`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::time::{Time, format_age};
use crate::service::team::status::{TeamStatusResponse, get_team_status};
use crate::team::status::{MemberCheckIn, MemberStatus};
use crate::ui;
use crate::ui::table::{Color, Table, build_cell};

/// Show each member's state, unread mail, commit, cleanliness, worktree and check-in
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan team status")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let TeamStatusResponse { members, home_directory } = get_team_status(context)?;
    if context.is_json {
        return ui::print_json(&members);
    }
    if members.is_empty() {
        ui::print_status("No team has been started");
        ui::print_hint("write its files with `inspan team init`, then run `inspan team start`");
        return Ok(());
    }
    let mut table = Table::new(&["NAME", "ROLE", "STATE", "UNREAD", "COMMIT", "FILES", "WORKTREE", "CHECK-IN"]);
    for member in &members {
        table.add_row([
            build_cell(&member.name),
            build_cell(member.role),
            build_cell(format_state(member)),
            build_cell(member.unread_count),
            build_cell(member.commit.as_ref().map_or("-", |commit| commit.as_abbreviated())),
            match member.is_clean {
                Some(true) => build_cell("clean"),
                Some(false) => build_cell("dirty").fg(Color::Yellow),
                None => build_cell("unknown").fg(Color::Red),
            },
            build_cell(ui::format_home_relative_path(member.path.as_ref(), &home_directory)),
            build_cell(member.check_in.as_ref().map(format_check_in).unwrap_or_default()),
        ]);
    }
    table.print_table(6)
}

fn format_state(MemberStatus { state, reason, .. }: &MemberStatus) -> String {
    if reason.is_empty() { state.to_string() } else { format!("{state} ({reason})") }
}

fn format_check_in(MemberCheckIn { state, summary, reported_at }: &MemberCheckIn) -> String {
    format!("{state} {} ago: {summary}", format_age(Time::now().get_duration_since(*reported_at)))
}
