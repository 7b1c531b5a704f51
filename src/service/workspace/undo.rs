//! Undoes the removal of a workspace.

use crate::agent::lifecycle::roster;
use crate::common::error::{Diagnostic, Result, define_error_codes, get_error_code};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::project::Project;
use crate::service::context::RequestContext;
use crate::service::workspace::path::WorkspaceLocation;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::archive::find_archived_workspace;
use crate::workspace::lifecycle::create::{CreateWorkspaceRequest, create_workspace_checkout};
use crate::workspace::lifecycle::include::copy_included_files;
use crate::workspace::lifecycle::restore::{REMOVED_WORKSPACE_NOT_FOUND, undo_workspace_removal};

define_error_codes! {
    /// A warning: files of a restored workspace had been deleted from the trash.
    WORKSPACE_FILES_EVICTED: Failed,
}

/// Restores the most recently removed workspace named `name`, with its branch and its files.
pub fn undo_removal(context: &RequestContext, name: &Name) -> Result<WorkspaceLocation> {
    let app = context.get_app()?;
    let project = context.resolve_project()?;
    let (workspace, entry) = match undo_workspace_removal(app, &project, name) {
        Ok((workspace, entry)) => (workspace, Some(entry)),
        Err(error) if get_error_code(&error) == REMOVED_WORKSPACE_NOT_FOUND => {
            (recreate_archived_workspace(app, &project, name)?.ok_or(error)?, None)
        }
        Err(error) => return Err(error),
    };
    roster::sync_roster(app, &project.id)?;
    let Workspace { name, path, .. } = workspace;
    let message = match entry {
        Some(entry) if !entry.is_evicted && entry.expiry_stage.is_none() => None,
        Some(entry) if !entry.is_evicted => {
            Some(format!("the dependency and build directories of `{name}` had expired"))
        }
        _ => Some(format!(
            "the files of `{name}` had been deleted from the trash, so it has only what was committed or staged"
        )),
    };
    if let Some(message) = message {
        let hint = format!("if it has a setup script, run `inspan workspace setup {name}`");
        context.report_warning(Diagnostic::new(WORKSPACE_FILES_EVICTED, message).with_hint(hint));
    }
    Ok(WorkspaceLocation { name, path })
}

/// Creates a workspace with the branch and the commits of the archived workspace `name`, if there is one.
fn recreate_archived_workspace(app: &AppContext, project: &Project, name: &Name) -> Result<Option<Workspace>> {
    let git = project.open_git(app)?;
    let Some(archived) = find_archived_workspace(&git, name)? else { return Ok(None) };
    let target_ref = archived.target.to_ref_name();
    let request = CreateWorkspaceRequest {
        name: &archived.name,
        base: git.resolve_commit(&target_ref)?.map(|_| target_ref.as_str()),
        branch: Some(&archived.branch),
        start_commit: archived.commit.as_ref(),
        skip_setup: true,
        is_unattended: false,
        working_directory: &project.root,
    };
    let created = create_workspace_checkout(app, project, &request)?;
    copy_included_files(app, &created.workspace)?;
    Ok(Some(created.workspace))
}
