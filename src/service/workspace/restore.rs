//! Restores workspaces that are shelved or whose directory is missing, and runs their setup again.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::agent::lifecycle::roster;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::{quote_shell_path, quote_shell_word, serialize_path};
use crate::context::app::AppContext;
use crate::script::record::ScriptRun;
use crate::script::setup::record_setup_start;
use crate::script::tabs::open_script_tab;
use crate::service::context::RequestContext;
use crate::service::workspace::batch::{BatchEvent, BatchFailures, BatchOperation, BatchResponse};
use crate::service::workspace::setup::{SetupEvent, SetupMode, track_setup_run};
use crate::tab::Tab;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::import;
use crate::workspace::lifecycle::restore::restore_workspace_checkout;
use crate::workspace::lifecycle::trash::{TrashEntry, list_removed_workspaces};

define_error_codes! {
    /// `workspace restore` was given a workspace that is removed, not shelved.
    WORKSPACE_REMOVED: Failed,
    /// A warning: the shelved files of a restored workspace were missing.
    WORKSPACE_SHELF_MISSING: Failed,
    /// A warning: a restored workspace is not on its branch.
    WORKSPACE_RESTORED_DETACHED: Failed,
}

/// The request of [`restore_workspaces`].
#[derive(Debug, Serialize, Deserialize)]
pub struct RestoreWorkspacesRequest {
    pub names: Vec<String>,
    pub setup_mode: SetupMode,
}

/// The result for one workspace.
#[derive(Serialize)]
pub struct RestoredWorkspace {
    pub name: Name,
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    /// `false` if the workspace was live and had its directory, so nothing was changed.
    #[serde(rename = "restored")]
    pub was_restored: bool,
}

/// The progress of [`restore_workspaces`].
pub enum RestoreEvent<'a> {
    /// [`BatchEvent::Succeeded`] precedes the setup, so [`BatchEvent::Failed`] can follow it for the same workspace.
    Batch(BatchEvent<'a, RestoredWorkspace>),
    Setup(SetupEvent<'a>),
}

/// The outcome of the steps that run under the workspace's lock.
struct Restoration {
    workspace: Workspace,
    was_restored: bool,
    setup_run: Option<ScriptRun>,
    warnings: Vec<Diagnostic>,
}

/// Restores the named workspaces in order. A failure of one does not stop the others.
pub fn restore_workspaces(
    context: &RequestContext,
    request: RestoreWorkspacesRequest,
    on_event: &mut dyn FnMut(RestoreEvent),
) -> Result<BatchResponse<RestoredWorkspace>> {
    let workspaces = resolve_restorable_workspaces(context, &request.names)?;
    let mut results = Vec::new();
    let outcome = restore_each_workspace(context, &workspaces, request.setup_mode, &mut results, on_event);
    Ok(BatchResponse::new(results, outcome))
}

fn resolve_restorable_workspaces(context: &RequestContext, names: &[String]) -> Result<Vec<Workspace>> {
    if let Ok(workspaces) = context.resolve_workspaces(names) {
        return Ok(workspaces);
    }
    import_unrecorded_worktrees(context, names)?;
    ensure_not_removed(context, names)?;
    context.resolve_workspaces(names)
}

/// Imports each worktree that has one of `names` and no record, for example after the loss of the state database.
fn import_unrecorded_worktrees(context: &RequestContext, names: &[String]) -> Result<()> {
    let app = context.get_app()?;
    let project = context.resolve_project()?;
    let git = project.open_git(app)?;
    for worktree in import::list_importable_worktrees(app, &git, &project)? {
        let name = import::derive_workspace_name(&worktree);
        if names.iter().any(|requested_name| name.matches_ignore_case(requested_name))
            && Workspace::find_by_name(app, &project, name.as_str())?.is_none()
        {
            import::import_worktree(app, &git, &project, &worktree, None, None)?;
        }
    }
    Ok(())
}

/// Fails if one of `names` matches only a removed workspace.
fn ensure_not_removed(context: &RequestContext, names: &[String]) -> Result<()> {
    let removed_workspaces = list_removed_workspaces(context.get_app()?, &context.resolve_project()?)?;
    for unknown_name in names.iter().filter(|name| context.resolve_workspace(Some(name)).is_err()) {
        if let Some(Workspace { name, .. }) =
            removed_workspaces.iter().find(|workspace| workspace.name.matches_ignore_case(unknown_name))
        {
            let message = format!("workspace `{name}` was removed, not shelved");
            let hint = format!("restore it with `inspan workspace undo {name}`");
            return Err(Diagnostic::new(WORKSPACE_REMOVED, message).with_hint(hint).into());
        }
    }
    Ok(())
}

fn restore_each_workspace(
    context: &RequestContext,
    workspaces: &[Workspace],
    setup_mode: SetupMode,
    results: &mut Vec<RestoredWorkspace>,
    on_event: &mut dyn FnMut(RestoreEvent),
) -> Result<()> {
    let total = workspaces.len();
    let mut failures = BatchFailures::new(BatchOperation::Restore, total);
    for (index, workspace) in workspaces.iter().enumerate() {
        on_event(RestoreEvent::Batch(BatchEvent::Started { index, total, name: &workspace.name }));
        match restore_one_workspace(context, workspace, setup_mode, on_event) {
            Ok(result) => results.push(result),
            Err(error) => {
                let failure = failures.record_failure(workspace, error)?;
                on_event(RestoreEvent::Batch(BatchEvent::Failed(&failure)));
            }
        }
    }
    failures.ensure_no_failures()
}

fn restore_one_workspace(
    context: &RequestContext,
    workspace: &Workspace,
    setup_mode: SetupMode,
    on_event: &mut dyn FnMut(RestoreEvent),
) -> Result<RestoredWorkspace> {
    let app = context.get_app()?;
    let Restoration { workspace, was_restored, setup_run, warnings } = restore_under_lock(app, workspace, setup_mode)?;
    let result = RestoredWorkspace { name: workspace.name.clone(), path: workspace.path.clone(), was_restored };
    on_event(RestoreEvent::Batch(BatchEvent::Succeeded(&result)));
    if was_restored {
        report_detached_head(context, &workspace)?;
    }
    for warning in warnings {
        context.report_warning(warning);
    }
    if let Some(run) = &setup_run {
        track_setup_run(context, &workspace, run, setup_mode, &mut |event| on_event(RestoreEvent::Setup(event)))?;
    }
    Ok(result)
}

fn restore_under_lock(app: &AppContext, workspace: &Workspace, setup_mode: SetupMode) -> Result<Restoration> {
    let (_workspace_lock, mut workspace) = workspace.lock_and_reload(app)?;
    // The restore moves the shelved files, so their existence is tested first.
    let missing_entry =
        TrashEntry::find_for_workspace(app, &workspace)?.filter(|entry| !entry.files_directory.exists());
    let was_restored = restore_workspace_checkout(app, &mut workspace)?;
    roster::sync_roster(app, &workspace.project.id)?;

    let mut setup_run = None;
    let mut warnings = Vec::new();
    if was_restored {
        match open_tabs(app, &workspace, setup_mode) {
            Ok(run) => setup_run = run,
            Err(error) => warnings.push(Diagnostic::from_error(&error)),
        }
    }
    if let Some(entry) = missing_entry {
        let message = format!(
            "the files of `{}` were not at {}, so it has only what was committed or staged",
            workspace.name,
            entry.files_directory.display()
        );
        warnings.push(Diagnostic::new(WORKSPACE_SHELF_MISSING, message));
    }
    Ok(Restoration { workspace, was_restored, setup_run, warnings })
}

/// Opens a shell, starts the setup script unless `setup_mode` skips it, and returns its run.
fn open_tabs(app: &AppContext, workspace: &Workspace, setup_mode: SetupMode) -> Result<Option<ScriptRun>> {
    Tab::open_shell(app, &workspace.prepare_session_spec(app)?)?;
    if setup_mode == SetupMode::Skip {
        return Ok(None);
    }
    let setup_run = record_setup_start(app, workspace)?;
    if let Some(run) = &setup_run {
        open_script_tab(app, workspace, run)?;
    }
    Ok(setup_run)
}

/// Reports a warning if `workspace` has a branch, and its checkout is on no branch.
fn report_detached_head(context: &RequestContext, workspace: &Workspace) -> Result<()> {
    let Some(branch_info) = &workspace.branch_info else { return Ok(()) };
    let checkout = workspace.open_checkout(&workspace.project.open_git(context.get_app()?)?)?;
    if checkout.get_current_branch()?.is_none() {
        let message = format!(
            "`{}` is on a detached HEAD: it was shelved in that state, or its branch has moved and conflicts with its edits",
            workspace.name
        );
        let hint = format!(
            "switch to the branch with `git -C {} switch --merge {}`",
            quote_shell_path(&workspace.path),
            quote_shell_word(branch_info.branch.as_str())
        );
        context.report_warning(Diagnostic::new(WORKSPACE_RESTORED_DETACHED, message).with_hint(hint));
    }
    Ok(())
}
