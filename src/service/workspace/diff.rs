//! Returns the diff of a workspace, as data or as git's text.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::context::RequestContext;
use crate::workspace::changes::diff::{ChangedFile, DiffFormat, DiffScope, WorkspaceDiff};

/// The request of [`load_workspace_diff`] and [`render_workspace_diff`].
#[derive(Serialize, Deserialize)]
pub struct DiffWorkspaceRequest {
    /// `None` selects the current workspace.
    pub name: Option<String>,
    pub scope: DiffScope,
    /// Limits the diff to these paths, unless it is empty. They are relative to the workspace's directory.
    pub paths: Vec<PathBuf>,
    /// Omits the patch, so that only the line counts remain.
    pub stat_only: bool,
}

/// The response of [`load_workspace_diff`].
#[derive(Serialize)]
pub struct DiffWorkspaceResponse {
    pub name: Name,
    pub files: Vec<ChangedFile>,
    pub patch: Option<String>,
}

/// The response of [`render_workspace_diff`].
#[derive(Serialize)]
pub struct RenderedDiff {
    pub name: Name,
    /// The output of `git diff`, which need not be UTF-8.
    pub output: Vec<u8>,
    /// The user's `core.pager` setting.
    pub pager_command: Option<String>,
}

/// Returns the changed files and the patch of a workspace.
pub fn load_workspace_diff(context: &RequestContext, request: DiffWorkspaceRequest) -> Result<DiffWorkspaceResponse> {
    let workspace = context.resolve_workspace(request.name.as_deref())?;
    let checkout = workspace.open_checkout(&workspace.project.open_git(context.get_app()?)?)?;
    let diff =
        WorkspaceDiff { checkout: &checkout, workspace: &workspace, scope: request.scope, paths: &request.paths };
    let patch = if request.stat_only {
        None
    } else {
        Some(String::from_utf8_lossy(&diff.render_diff(DiffFormat::default())?).into_owned())
    };
    let files = diff.list_changed_files()?;
    Ok(DiffWorkspaceResponse { name: workspace.name, files, patch })
}

/// Returns the diff of a workspace as git prints it, with color escape sequences if `color` is set.
pub fn render_workspace_diff(
    context: &RequestContext,
    request: DiffWorkspaceRequest,
    color: bool,
) -> Result<RenderedDiff> {
    let workspace = context.resolve_workspace(request.name.as_deref())?;
    let checkout = workspace.open_checkout(&workspace.project.open_git(context.get_app()?)?)?;
    let diff =
        WorkspaceDiff { checkout: &checkout, workspace: &workspace, scope: request.scope, paths: &request.paths };
    let output = diff.render_diff(DiffFormat { stat: request.stat_only, color })?;
    let pager_command = checkout.get_user_setting("core.pager").map(str::to_owned);
    Ok(RenderedDiff { name: workspace.name, output, pager_command })
}
