//! The popup actions that switch to, or restore, a workspace that the user picks from a menu.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::common::error::{Context, Result};
use crate::common::id::WorkspaceId;
use crate::common::time::{Time, format_age};
use crate::context::app::AppContext;
use crate::plugin::formats::get_badge_symbol;
use crate::plugin::menu::{MenuItem, pick_item};
use crate::plugin::origin::Origin;
use crate::plugin::terminal::wait_for_key;
use crate::project::Project;
use crate::service::workspace::open::ensure_workspace_session;
use crate::watchdog::attention::{AgentOverview, build_attention_report};
use crate::workspace::lifecycle::trash::{TrashEntry, list_removed_workspaces};
use crate::workspace::{Workspace, WorkspacePhase};

/// A shelved or removed workspace.
struct RestorableWorkspace {
    workspace: Workspace,
    removed_at: Time,
}

/// Lists the live workspaces of all projects by their most urgent badge, and switches to the selected one.
pub fn switch_workspace(app: &AppContext, origin: &Origin) -> Result<()> {
    // Registers the pane's repository, so that it is listed on first use. The other projects are listed regardless.
    let _ = Project::discover_from_directory(app, &origin.directory);
    let report = build_attention_report(app)?;
    let most_urgent_agents = find_most_urgent_agents(&report.agents);
    let mut workspaces = Vec::new();
    for project in Project::list_all(app)? {
        workspaces.append(&mut list_workspaces_in_phase(app, &project, WorkspacePhase::Live)?);
    }
    workspaces.sort_by_key(|workspace| {
        let badge = most_urgent_agents.get(&workspace.id).map(|overview| overview.badge);
        (badge.is_none(), badge)
    });

    let label_width = compute_label_width(&workspaces).context("there are no workspaces yet")?;
    let build_item = |workspace: &Workspace| {
        let state = most_urgent_agents.get(&workspace.id).map(|overview| format_agent_state(overview));
        MenuItem::from_text(format!("{:label_width$}  {}", format_label(workspace), state.unwrap_or_default()))
    };
    let items: Vec<MenuItem> = workspaces.iter().map(build_item).collect();
    let Some(index) = pick_item("Switch to", &items)? else { return Ok(()) };
    switch_to_session(app, origin, &workspaces[index])
}

/// Lists the shelved and removed workspaces of all projects, restores the selected one, and switches to it.
pub fn restore_workspace(app: &AppContext, origin: &Origin) -> Result<()> {
    let candidates = list_restorable_workspaces(app)?;
    let label_width = compute_label_width(candidates.iter().map(|candidate| &candidate.workspace))
        .context("no workspace is shelved or removed")?;
    let build_item = |RestorableWorkspace { workspace, removed_at }: &RestorableWorkspace| {
        let age = format_age(Time::now().get_duration_since(*removed_at));
        MenuItem::from_text(format!("{:label_width$}  {} {age} ago", format_label(workspace), workspace.phase))
    };
    let items: Vec<MenuItem> = candidates.iter().map(build_item).collect();
    let Some(index) = pick_item("Bring back", &items)? else { return Ok(()) };

    let Workspace { id, project, name, phase, .. } = &candidates[index].workspace;
    let verb = if *phase == WorkspacePhase::Shelved { "restore" } else { "undo" };
    if origin.run_command(&["--project", project.name.as_str(), "workspace", verb, name.as_str()])? {
        switch_to_session(app, origin, &Workspace::load_from_any_project(app, id)?)?;
    }
    wait_for_key()
}

/// Maps each workspace to its agent with the most urgent badge.
fn find_most_urgent_agents(overviews: &[AgentOverview]) -> HashMap<&WorkspaceId, &AgentOverview> {
    let mut most_urgent_agents = HashMap::new();
    for overview in overviews {
        let most_urgent = most_urgent_agents.entry(&overview.agent.workspace).or_insert(overview);
        if overview.badge < most_urgent.badge {
            *most_urgent = overview;
        }
    }
    most_urgent_agents
}

/// Lists the most recently shelved or removed workspace first.
fn list_restorable_workspaces(app: &AppContext) -> Result<Vec<RestorableWorkspace>> {
    let mut candidates = Vec::new();
    for project in Project::list_all(app)? {
        let shelved_workspaces = list_workspaces_in_phase(app, &project, WorkspacePhase::Shelved)?;
        let mut removed_workspaces = list_removed_workspaces(app, &project)?;
        // `workspace undo` restores only the most recently removed workspace of each name.
        let mut listed_names = HashSet::new();
        removed_workspaces.retain(|workspace| listed_names.insert(workspace.name.as_str().to_lowercase()));
        for workspace in shelved_workspaces.into_iter().chain(removed_workspaces) {
            if let Some(entry) = TrashEntry::find_for_workspace(app, &workspace)? {
                candidates.push(RestorableWorkspace { workspace, removed_at: entry.removed_at });
            }
        }
    }
    candidates.sort_by_key(|candidate| Reverse(candidate.removed_at));
    Ok(candidates)
}

fn list_workspaces_in_phase(app: &AppContext, project: &Project, phase: WorkspacePhase) -> Result<Vec<Workspace>> {
    let mut workspaces = Workspace::list_for_project(app, project)?;
    workspaces.retain(|workspace| workspace.phase == phase);
    Ok(workspaces)
}

fn switch_to_session(app: &AppContext, origin: &Origin, workspace: &Workspace) -> Result<()> {
    let (tmux, pane) = ensure_workspace_session(app, workspace)?;
    origin.switch_client(&tmux, pane.session.as_str())
}

/// Returns the length of the longest label, or `None` if `workspaces` is empty.
fn compute_label_width<'a>(workspaces: impl IntoIterator<Item = &'a Workspace>) -> Option<usize> {
    workspaces.into_iter().map(|workspace| format_label(workspace).len()).max()
}

fn format_label(workspace: &Workspace) -> String {
    format!("{}/{}", workspace.project.name, workspace.name)
}

fn format_agent_state(overview: &AgentOverview) -> String {
    let age = format_age(Time::now().get_duration_since(overview.since));
    format!("{:4} {} {age}", get_badge_symbol(overview.badge), overview.badge)
}
