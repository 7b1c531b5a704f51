//! `inspan workspace list`.

use std::path::Path;

use comfy_table::Cell;

use crate::cli::agent::render::get_state_color;
use crate::cli::context::CliContext;
use crate::cli::pr::render::build_status_cell;
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::git::history::Divergence;
use crate::git::refs::Branch;
use crate::script::record::ScriptRunState;
use crate::service::workspace::activity::{AgentActivity, WorkspaceActivity};
use crate::service::workspace::list::{ListWorkspacesRequest, ListedWorkspace, list_workspaces};
use crate::service::workspace::path::get_home_directory;
use crate::ui;
use crate::ui::table::{Color, Table, build_cell};
use crate::workspace::Workspace;
use crate::workspace::changes::status::{WorkspaceState, WorkspaceSummary};

const COLUMN_HEADERS: [&str; 11] =
    ["PROJECT", "NAME", "AGENTS", "CHANGES", "AHEAD", "BEHIND", "UNPUSHED", "PR", "BRANCH", "BASE", "PATH"];

/// List the project's workspaces, with their agents, their changes and how far each is from its base
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace list --json | jq -r '.[] | select(.dirty) | .name'")]
pub struct Args {
    /// Only those with this text in their name, path or branch, in any letter case
    filter: Option<String>,
    /// Those of every project
    #[arg(short, long)]
    all: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let workspaces = list_workspaces(context, ListWorkspacesRequest { filter: args.filter, all_projects: args.all })?;
    if context.is_json {
        return ui::print_json(&workspaces);
    }
    print_workspace_table(&workspaces, args.all, get_home_directory(context)?)?;
    for ListedWorkspace { summary, activity, .. } in &workspaces {
        print_missing_directory_hint(summary, args.all);
        print_setup_notice(&summary.workspace, activity);
    }
    Ok(())
}

fn print_workspace_table(workspaces: &[ListedWorkspace], all_projects: bool, home_directory: &Path) -> Result<()> {
    let has_agents = workspaces.iter().any(|listed| !listed.activity.agents.is_empty());
    let is_visible = |header: &str| match header {
        "PROJECT" => all_projects,
        "AGENTS" => has_agents,
        "UNPUSHED" => workspaces.iter().any(|listed| listed.unpushed_commit_count.is_some()),
        "PR" => workspaces.iter().any(|listed| listed.pull_request.is_some()),
        _ => true,
    };
    let visible_headers: Vec<&str> = COLUMN_HEADERS.into_iter().filter(|header| is_visible(header)).collect();
    let mut table = Table::new(&visible_headers);
    for listed in workspaces {
        let columns = COLUMN_HEADERS.into_iter().zip(build_row_cells(listed, home_directory));
        table.add_row(columns.filter(|(header, _)| is_visible(header)).map(|(_, cell)| cell));
    }
    table.print_table(visible_headers.len() - 1)
}

fn build_row_cells(listed: &ListedWorkspace, home_directory: &Path) -> [Cell; COLUMN_HEADERS.len()] {
    let ListedWorkspace { summary, activity, .. } = listed;
    let workspace = &summary.workspace;
    let path = match summary.state {
        WorkspaceState::Shelved => "-".into(),
        _ => ui::format_home_relative_path(&workspace.path, home_directory),
    };
    [
        build_cell(&workspace.project.name),
        build_name_cell(workspace, activity),
        build_agents_cell(&activity.agents),
        build_changes_cell(summary),
        build_commit_count_cell(summary, |divergence| divergence.ahead_count),
        build_commit_count_cell(summary, |divergence| divergence.behind_count),
        listed.unpushed_commit_count.map_or_else(|| build_cell("-"), build_cell),
        listed.pull_request.as_ref().map_or_else(|| build_cell("-"), |summary| build_status_cell(summary, summary)),
        build_cell(summary.branch.as_ref().map_or("(detached)", Branch::as_str)),
        build_cell(workspace.branch_info.as_ref().map_or("-", |branch_info| branch_info.base.get_name())),
        build_cell(path),
    ]
}

/// Builds the cell with the name, and a marker if the run script is running.
fn build_name_cell(workspace: &Workspace, activity: &WorkspaceActivity) -> Cell {
    let name = &workspace.name;
    match (activity.run_script_state, activity.first_port) {
        (Some(ScriptRunState::Running), Some(port)) => build_cell(format!("{name} [run :{port}]")),
        (Some(ScriptRunState::Running), None) => build_cell(format!("{name} [run]")),
        _ => build_cell(name),
    }
}

/// Builds the cell with the state of the first agent, and the number of other agents.
fn build_agents_cell(agents: &[AgentActivity]) -> Cell {
    match agents {
        [] => build_cell("-"),
        [agent] => build_cell(agent.state).fg(get_state_color(agent.state)),
        [agent, others @ ..] => {
            build_cell(format!("{} +{}", agent.state, others.len())).fg(get_state_color(agent.state))
        }
    }
}

fn build_changes_cell(summary: &WorkspaceSummary) -> Cell {
    match (summary.state, summary.changed_file_count) {
        (WorkspaceState::Missing, _) => build_cell(summary.state).fg(Color::Red),
        (WorkspaceState::Shelved, Some(file_count @ 1..)) => {
            build_cell(format!("shelved, {}", format_count(file_count, "file"))).fg(Color::Blue)
        }
        (WorkspaceState::Shelved, _) => build_cell(summary.state).fg(Color::Blue),
        _ if let Some(operation) = summary.paused_operation => build_cell(operation.format_activity()).fg(Color::Red),
        (_, None) => build_cell("unknown").fg(Color::Red),
        (_, Some(0)) => build_cell("clean"),
        (_, Some(file_count)) => build_cell(format_count(file_count, "file")).fg(Color::Yellow),
    }
}

fn build_commit_count_cell(summary: &WorkspaceSummary, get_count: fn(Divergence) -> usize) -> Cell {
    match summary.divergence {
        None => build_cell("?"),
        Some(_) if summary.workspace.is_primary() => build_cell("-"),
        Some(divergence) => build_cell(get_count(divergence)),
    }
}

fn print_missing_directory_hint(summary: &WorkspaceSummary, all_projects: bool) {
    if summary.state == WorkspaceState::Missing && summary.error.is_none() {
        let Workspace { name, project, .. } = &summary.workspace;
        let project_option = if all_projects { format!("--project {} ", project.name) } else { String::new() };
        ui::print_hint(format_args!("check `{name}` out again with `inspan {project_option}workspace restore {name}`"));
    }
}

/// Reports a setup that is still running, or that did not succeed and has not been acknowledged.
fn print_setup_notice(workspace: &Workspace, activity: &WorkspaceActivity) {
    let Some(run) = &activity.setup_run else { return };
    if run.state == ScriptRunState::Succeeded || run.is_acknowledged {
        return;
    }
    let name = &workspace.name;
    let state = run.describe_state();
    if run.state.is_active() {
        ui::print_status(format_args!("The setup of `{name}` {state}"));
    } else {
        ui::print_warning(format_args!("the setup of `{name}` {state}; see `inspan workspace logs {name} setup`"));
    }
}
