//! `inspan status`.

use std::collections::BTreeMap;

use crate::agent::AgentState;
use crate::cli::context::CliContext;
use crate::cli::watchdog::messages::PAUSED_MESSAGE;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::text::{format_count, format_list};
use crate::common::time::{Time, format_age};
use crate::ui;
use crate::ui::table::{Color, Table, build_cell};
use crate::watchdog::action_items::ActionItemKind;
use crate::watchdog::fleet_status::{FleetStatus, get_fleet_status};
use crate::watchdog::observed_state::Badge;

/// The terminal rows that the summary and the shell's prompt need below the table.
const RESERVED_ROW_COUNT: usize = 10;
/// The table shows this many items even in a terminal that is too short for them.
const MIN_SHOWN_ITEM_COUNT: usize = 5;
/// The number of agents that a line of the summary names.
const MAX_LISTED_AGENT_COUNT: usize = 4;
/// The leading columns, all but `DETAIL`, that are truncated last to fit the terminal.
const PRIORITY_COLUMN_COUNT: usize = 4;

/// Show the whole fleet, with what needs you first; `inspan` alone does the same
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan status --json | jq -r '.needs[].command'")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let status = get_fleet_status(context)?;
    if context.is_json {
        return ui::print_json(&status);
    }
    if status.watchdog.paused {
        ui::print_warning(PAUSED_MESSAGE);
    }
    if status.agents.is_empty() && status.action_items.is_empty() && status.pushed_workspaces.is_empty() {
        ui::print_output("No agents")?;
        ui::print_hint(
            "start one with `inspan workspace new NAME --agent claude --prompt TEXT`; `inspan --help` lists the commands",
        );
        return Ok(());
    }
    print_action_items(&status)?;
    print_agent_summary(&status)?;
    print_pushed_workspaces(&status)?;
    if status.watchdog.stopped && status.pushed_workspaces.iter().any(|workspace| workspace.pull_request.is_some()) {
        ui::print_hint("the watchdog is stopped, so it polls no pull request; start it with `inspan watchdog start`");
    } else if status.watchdog.stopped && status.has_running_agents {
        ui::print_hint(
            "the watchdog is stopped, so there are no badges or notifications; start it with `inspan watchdog start`",
        );
    }
    Ok(())
}

/// Prints as many action items as fit in the terminal.
fn print_action_items(status: &FleetStatus) -> Result<()> {
    let items = &status.action_items;
    if items.is_empty() {
        return ui::print_output("Nothing needs you");
    }
    let terminal_height = ui::get_terminal_size().map_or(usize::MAX, |(_, height)| height);
    let max_item_count = terminal_height.saturating_sub(RESERVED_ROW_COUNT).max(MIN_SHOWN_ITEM_COUNT);
    let mut table = Table::new(&["NEEDS YOU", "WHY", "FOR", "COMMAND", "DETAIL"]);
    for item in items.iter().take(max_item_count) {
        let color = if item.kind == ActionItemKind::Done { Color::Green } else { Color::Yellow };
        table.add_row([
            build_cell(format_qualified_name(status, &item.project, &item.name)),
            build_cell(item.kind).fg(color),
            build_cell(format_age(Time::now().get_duration_since(item.since))),
            build_cell(&item.command),
            build_cell(&item.detail),
        ]);
    }
    table.print_table(PRIORITY_COLUMN_COUNT)?;
    if items.len() > max_item_count {
        let omitted_count = items.len() - max_item_count;
        ui::print_output(format_args!("and {omitted_count} more: `inspan status | less` has them all"))?;
    }
    Ok(())
}

/// Prints one line for each state of the agents that do not need the user.
fn print_agent_summary(status: &FleetStatus) -> Result<()> {
    let mut groups: BTreeMap<(Badge, String), Vec<String>> = BTreeMap::new();
    for agent in status.agents.iter().filter(|agent| agent.badge > Badge::Done) {
        // A starting agent has the `working` badge, but is listed separately.
        let label = if agent.state == AgentState::Starting { agent.state.to_string() } else { agent.badge.to_string() };
        let name = format_qualified_name(status, &agent.project, agent.name.as_str());
        let age = format_age(Time::now().get_duration_since(agent.since));
        groups.entry((agent.badge, label)).or_default().push(format!("{name} {age}"));
    }
    if groups.is_empty() {
        return Ok(());
    }
    let mut summary = String::new();
    for ((_, label), entries) in &groups {
        let agent_count = format_count(entries.len(), "agent");
        summary += &format!("\n{agent_count} {label}: {}", format_list(entries, MAX_LISTED_AGENT_COUNT));
    }
    ui::print_output(summary)
}

/// Prints one line for each workspace with an open pull request or unpushed commits.
fn print_pushed_workspaces(status: &FleetStatus) -> Result<()> {
    let mut summary = String::new();
    for workspace in &status.pushed_workspaces {
        let unpushed_count = workspace.unpushed_count.filter(|count| *count > 0);
        let mut parts = Vec::from_iter(workspace.pull_request.as_ref().map(ToString::to_string));
        parts.extend(unpushed_count.map(|count| format_count(count, "unpushed commit")));
        let name = format_qualified_name(status, &workspace.project, workspace.name.as_str());
        summary += &format!("\n{name}: {}", parts.join(", "));
    }
    if summary.is_empty() { Ok(()) } else { ui::print_output(summary) }
}

/// Prefixes `name` with its project, unless that is the current one.
fn format_qualified_name(status: &FleetStatus, project: &Name, name: &str) -> String {
    if status.current_project.as_ref() == Some(project) { name.to_owned() } else { format!("{project}/{name}") }
}
