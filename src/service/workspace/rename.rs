//! Renames a workspace, and updates the cards and the agent roster that refer to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::agent::lifecycle::roster;
use crate::board::{AuditContext, edit};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::text::serialize_path;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::git::refs::Branch;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::rename::apply_workspace_rename;

/// The request of [`execute_rename`].
#[derive(Serialize, Deserialize)]
pub struct RenameWorkspaceRequest {
    pub name: String,
    pub new_name: Name,
    pub rename_branch: bool,
}

/// The response of [`execute_rename`].
#[derive(Serialize)]
pub struct RenameWorkspaceResponse {
    pub name: Name,
    pub branch: Branch,
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    #[serde(skip)]
    pub old_name: Name,
    /// The agents of the workspace, which keep their names.
    #[serde(skip)]
    pub agent_names: Vec<Name>,
}

/// Renames the workspace `request.name`.
///
/// Dispatch jobs refer to workspaces by name, and `dispatch` is a layer above this one. So the front end passes
/// `dispatch::rename::rename_workspace_and_update_jobs` as `rename_with_jobs`, which wraps [`rename_workspace`].
pub fn execute_rename(
    context: &RequestContext,
    request: RenameWorkspaceRequest,
    rename_with_jobs: impl FnOnce(&AppContext, &Workspace, &Name, bool) -> Result<Workspace>,
) -> Result<RenameWorkspaceResponse> {
    let app = context.get_app()?;
    let original = context.resolve_workspace(Some(&request.name))?;
    let renamed = rename_with_jobs(app, &original, &request.new_name, request.rename_branch)?;
    Ok(RenameWorkspaceResponse {
        branch: renamed.require_branch_info()?.branch.clone(),
        agent_names: Agent::list_in_workspace(app, &renamed.id)?.into_iter().map(|agent| agent.name).collect(),
        name: renamed.name,
        path: renamed.path,
        old_name: original.name,
    })
}

/// Renames `workspace` to `new_name`, updates its cards and the roster, and returns the new record.
///
/// `update_references` receives the old name, inside the transaction on the state database.
pub fn rename_workspace(
    app: &AppContext,
    workspace: &Workspace,
    new_name: &Name,
    rename_branch: bool,
    update_references: impl FnOnce(&Name) -> Result<()>,
) -> Result<Workspace> {
    let project_id = &workspace.project.id;
    let project_db = app.open_project_db(project_id)?;
    let renamed = apply_workspace_rename(app, workspace, new_name, rename_branch, |old, new| {
        update_references(&old.name)?;
        let branches = [&old.require_branch_info()?.branch, &new.require_branch_info()?.branch];
        let audit_context = AuditContext::from_watchdog(Time::now());
        edit::update_workspace_references(&project_db, &audit_context, [&old.name, new_name], branches)
    })?;
    roster::sync_roster(app, project_id)?;
    Ok(renamed)
}
