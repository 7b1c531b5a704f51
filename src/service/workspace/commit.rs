//! Commits all changes in a workspace, for the user or for the agent that works in it.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::project::Project;
use crate::service::broker;
use crate::service::broker::client::is_sandboxed;
use crate::service::broker::protocol::CommitOperation;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;
use crate::workspace::changes::commit;
use crate::workspace::changes::commit::CommitOutcome;

define_error_codes! {
    /// An agent tried to commit a workspace other than its own.
    COMMIT_WORKSPACE_NOT_OWNED: Refused,
}

/// The parameters of [`commit_workspace`].
#[derive(Debug, Serialize, Deserialize)]
pub struct CommitWorkspaceRequest {
    /// The workspace's name. `None` selects the current workspace.
    pub workspace: Option<String>,
    pub message: String,
    /// Skips the hooks that verify a commit. Only the user may.
    #[serde(default)]
    pub no_verify: bool,
}

/// The result of [`commit_workspace`].
#[derive(Serialize)]
pub struct CommitWorkspaceResponse {
    pub workspace: Name,
    pub summary: CommitOutcome,
}

/// Commits all changes in a workspace, including untracked files. The broker commits for a sandboxed agent.
pub fn commit_workspace(context: &RequestContext, request: CommitWorkspaceRequest) -> Result<CommitWorkspaceResponse> {
    let app = context.get_app()?;
    let selector = request.workspace.as_deref();
    let sandboxed_project = find_sandboxed_project(context)?;
    let workspace = match &sandboxed_project {
        // `resolve_workspace` runs crash recovery, which needs the write access that the sandbox denies.
        Some(project) => {
            Workspace::resolve_selector(app, project, selector.unwrap_or("."), context.get_working_directory()?)?
        }
        None => context.resolve_workspace(selector)?,
    };
    authorize_commit(context, &workspace)?;
    let verification = context.resolve_verification(request.no_verify)?;
    let summary = match &sandboxed_project {
        Some(project) => broker::execute_operation(context, project, CommitOperation { message: request.message })?,
        None => commit::commit_all_changes(app, &workspace, &request.message, verification)?,
    };
    Ok(CommitWorkspaceResponse { workspace: workspace.name, summary })
}

/// Returns the selected project if the caller is a sandboxed agent.
fn find_sandboxed_project(context: &RequestContext) -> Result<Option<Project>> {
    if !context.caller.is_inside_agent {
        return Ok(None);
    }
    let app = context.get_app()?;
    Ok(context.find_project()?.filter(|project| is_sandboxed(app, project)))
}

/// Fails if the caller is an agent that does not work in `workspace`. Agents commit without the user's confirmation.
fn authorize_commit(context: &RequestContext, workspace: &Workspace) -> Result<()> {
    if context.may_act_on_workspace(workspace)? {
        return Ok(());
    }
    let caller = &context.caller;
    let message = format!("agent `{}` can commit only its own workspace, not `{}`", caller.name, workspace.name);
    let hint = "in your own directory, run `inspan workspace commit -m MESSAGE`";
    Err(Diagnostic::new(COMMIT_WORKSPACE_NOT_OWNED, message).with_hint(hint).into())
}
