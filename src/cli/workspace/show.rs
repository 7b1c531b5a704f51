//! `inspan workspace show`.

use std::fmt::Display;
use std::path::Path;

use crate::cli::context::CliContext;
use crate::cli::workspace::scripts::print_script_table;
use crate::common::error::Result;
use crate::common::text::{format_count, format_list};
use crate::git::refs::Branch;
use crate::git::status::format_abort_hint;
use crate::service::workspace::path::get_home_directory;
use crate::service::workspace::show::{WorkspaceDetails, describe_workspace};
use crate::ui;
use crate::workspace::changes::status::WorkspaceSummary;

const LABEL_WIDTH: usize = 9;
const MAX_LISTED_PORT_COUNT: usize = 10;

/// Show the details of one workspace: branch, changes, ports, scripts, variable names and tabs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace show login")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let details = describe_workspace(context, args.name.as_deref())?;
    if context.is_json { ui::print_json(&details) } else { print_details(&details, get_home_directory(context)?) }
}

fn print_details(details: &WorkspaceDetails, home_directory: &Path) -> Result<()> {
    let WorkspaceDetails { workspace, runs, variables, tabs, scripts, .. } = details;
    print_field("name", &workspace.name)?;
    print_field("path", ui::format_home_relative_path(&workspace.path, home_directory))?;
    if let Some(listing) = &details.listing {
        print_summary(&listing.summary)?;
        if let Some(commit_count) = listing.unpushed_commit_count {
            print_field("unpushed", format_count(commit_count, "commit"))?;
        }
        if let Some(pull_request) = &listing.pull_request {
            print_field("pr", format_args!("{pull_request} ({})", pull_request.url))?;
        }
    }
    print_field("ports", format_ports(details))?;
    print_list_field("runs", runs, |run| format!("{} {}", run.script, run.describe_state()))?;
    print_field("run mode", details.run_mode)?;
    print_list_field("env", variables, |variable| format!("{} ({})", variable.name, variable.layer))?;
    print_list_field("tabs", tabs, |tab| format!("{} ({}, {})", tab.name, tab.kind, tab.state))?;
    if let Some(operation) = &details.unfinished_operation {
        print_field("clean-up", format_args!("unfinished: {operation}"))?;
    }
    if scripts.is_empty() {
        return print_field("scripts", "none");
    }
    ui::print_output("")?;
    print_script_table(scripts)
}

fn print_summary(summary: &WorkspaceSummary) -> Result<()> {
    let workspace = &summary.workspace;
    print_field("state", summary.state)?;
    print_field("branch", summary.branch.as_ref().map_or("(detached)", Branch::as_str))?;
    if let Some(branch_info) = &workspace.branch_info {
        let commit_counts = match summary.divergence {
            Some(divergence) => format!(" ({} ahead, {} behind)", divergence.ahead_count, divergence.behind_count),
            None => String::new(),
        };
        print_field("base", format_args!("{}{commit_counts}", branch_info.base.get_name()))?;
    }
    match summary.changed_file_count {
        Some(file_count) => print_field("changes", format_count(file_count, "uncommitted file"))?,
        None => print_field("changes", "unknown")?,
    }
    if let Some(operation) = summary.paused_operation {
        let hint = format_abort_hint(operation.command, &workspace.path);
        print_field("operation", format_args!("{}: {hint}", operation.format_activity()))?;
    }
    if let Some(error) = &summary.error {
        print_field("error", error)?;
    }
    Ok(())
}

fn format_ports(WorkspaceDetails { port_range, listening_ports, .. }: &WorkspaceDetails) -> String {
    match port_range {
        None => "none yet".into(),
        Some(range) if listening_ports.is_empty() => range.to_string(),
        Some(range) => format!("{range} (listening: {})", format_list(listening_ports, MAX_LISTED_PORT_COUNT)),
    }
}

fn print_list_field<T>(label: &str, items: &[T], format_item: impl Fn(&T) -> String) -> Result<()> {
    if items.is_empty() {
        return print_field(label, "none");
    }
    print_field(label, items.iter().map(format_item).collect::<Vec<_>>().join(", "))
}

fn print_field(label: &str, value: impl Display) -> Result<()> {
    ui::print_output(format_args!("{label:LABEL_WIDTH$} {value}"))
}
