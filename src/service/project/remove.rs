//! Stops a project's processes and deletes its record. Its repository, branches and worktrees are not modified.

use std::path::PathBuf;

use serde::Serialize;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::process::interrupt::ignore_sighup;
use crate::project::Project;
use crate::service::context::RequestContext;
use crate::service::project::registry::ProjectSummary;
use crate::service::workspace::teardown::stop_workspace_processes;
use crate::tab::close::CallerPane;
use crate::workspace::lifecycle::trash::TrashEntry;
use crate::workspace::lifecycle::{checkout_cache, eviction, trash};
use crate::workspace::paths::get_script_log_directory;
use crate::workspace::{Workspace, WorkspacePhase, disk};

define_error_codes! {
    /// The project has a workspace that is not live, which could not be restored after the project's removal.
    PROJECT_HAS_SHELVED_WORKSPACE: Refused,
    /// The project's trash holds uncommitted work or a nested repository.
    PROJECT_HAS_WORK_IN_TRASH: Refused,
}

/// A project that could be removed when the plan was made.
pub struct ProjectRemovalPlan {
    pub project: Project,
}

/// How to recover a removed or shelved workspace without inspan's records.
#[derive(Serialize)]
pub struct RecoveryHint {
    pub workspace: Name,
    pub text: String,
}

/// The response of [`execute_project_removal`].
#[derive(Serialize)]
pub struct ProjectRemovalResponse {
    pub project: ProjectSummary,
    pub recovery_hints: Vec<RecoveryHint>,
    /// The directory that still holds the project's board, mail and events.
    pub store_directory: PathBuf,
    #[serde(skip)]
    caller_pane: CallerPane,
}

/// Resolves the project `name`, and verifies that its removal would lose no work.
pub fn plan_project_removal(context: &RequestContext, name: &str) -> Result<ProjectRemovalPlan> {
    let app = context.get_app()?;
    let project = Project::load_by_name(app, name)?.refresh_paths(app)?;
    ensure_project_removable(app, &project)?;
    Ok(ProjectRemovalPlan { project })
}

/// Removes the project. After presenting the response, the front end calls [`finish_project_removal`].
pub fn execute_project_removal(context: &RequestContext, plan: ProjectRemovalPlan) -> Result<ProjectRemovalResponse> {
    let app = context.get_app()?;
    let project = plan.project;
    let recovery_hints = list_recovery_hints(app, &project)?;
    ignore_sighup()?;
    let workspaces = Workspace::list_for_project(app, &project)?;
    // These locks prevent new tabs and scripts from starting.
    let workspace_locks =
        workspaces.iter().map(|workspace| workspace.lock_and_reload(app)).collect::<Result<Vec<_>>>()?;
    ensure_project_removable(app, &project)?;
    let mut caller_pane = CallerPane::default();
    for workspace in &workspaces {
        let (pane, _) = stop_workspace_processes(app, workspace, None)?;
        caller_pane = caller_pane.merge_with(pane);
    }
    // This lock prevents a worker from preparing another cached checkout.
    let checkout_cache_lock = checkout_cache::discard_project_checkout_cache(app, &project)?;
    let removed_workspaces = trash::list_removed_workspaces(app, &project)?;
    project.delete_record(app)?;
    drop((workspace_locks, checkout_cache_lock));
    LockKey::delete_project_lock_files(app, &project.id)?;
    for workspace in workspaces.iter().chain(&removed_workspaces) {
        disk::delete_recursively(&get_script_log_directory(app, &workspace.id))?;
    }
    let store_directory = app.get_project_directory(&project.id);
    Ok(ProjectRemovalResponse { project: project.into(), recovery_hints, store_directory, caller_pane })
}

/// Closes the caller's own pane if it belonged to the removed project. That also closes the caller's terminal.
pub fn finish_project_removal(context: &RequestContext, response: ProjectRemovalResponse) -> Result<()> {
    response.caller_pane.close_pane(context.get_app()?, None)
}

/// Fails if `project` has work that can be restored only through inspan's records.
fn ensure_project_removable(app: &AppContext, project: &Project) -> Result<()> {
    if !project.is_repository_present() {
        return Ok(());
    }
    let command = format!("inspan --project {} workspace", project.name);
    for Workspace { name, phase, .. } in Workspace::list_for_project(app, project)? {
        if phase != WorkspacePhase::Live {
            let message = format!("workspace `{name}` is {phase}, and could not be restored afterwards");
            let hint = format!("run `{command} restore {name}` or `{command} remove {name}` first");
            return Err(Diagnostic::new(PROJECT_HAS_SHELVED_WORKSPACE, message).with_hint(hint).into());
        }
    }
    for trashed in eviction::list_trashed_workspaces(app, project)? {
        if let Some(reason) = trashed.get_protected_work() {
            let name = trashed.workspace.name;
            let message = format!("the trash holds {reason} of `{name}`");
            let hint = format!("restore it with `{command} undo {name}`, or see `{command} trash --help`");
            return Err(Diagnostic::new(PROJECT_HAS_WORK_IN_TRASH, message).with_hint(hint).into());
        }
    }
    Ok(())
}

fn list_recovery_hints(app: &AppContext, project: &Project) -> Result<Vec<RecoveryHint>> {
    let mut workspaces = trash::list_removed_workspaces(app, project)?;
    let listed_workspaces = Workspace::list_for_project(app, project)?;
    workspaces.extend(listed_workspaces.into_iter().filter(|workspace| workspace.phase == WorkspacePhase::Shelved));
    let mut hints = Vec::new();
    for workspace in workspaces {
        if let Some(entry) = TrashEntry::find_for_workspace(app, &workspace)?
            && !entry.is_evicted
        {
            let text = trash::format_manual_recovery_hint(&workspace, &entry);
            hints.push(RecoveryHint { workspace: workspace.name, text });
        }
    }
    Ok(hints)
}
