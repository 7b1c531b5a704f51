//! Imports existing worktrees as workspaces.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::serialize_path;
use crate::git::refs::Branch;
use crate::service::context::RequestContext;
use crate::service::workspace::batch::BatchResponse;
use crate::workspace::lifecycle::import::{import_worktree, list_importable_worktrees};

define_error_codes! {
    /// The path to import is already a workspace, or is not a linked worktree of the project.
    WORKSPACE_NOT_IMPORTABLE: Failed,
}

/// The request of [`import_worktrees`].
#[derive(Serialize, Deserialize)]
pub struct ImportWorktreesRequest {
    /// The worktree to import, or `None` for each that is not a workspace yet.
    pub path: Option<PathBuf>,
    /// The workspace's name, or `None` for the name of its directory.
    pub name: Option<Name>,
    /// The base revision, or `None` for the default branch.
    pub base: Option<String>,
}

/// The response of [`import_worktrees`].
#[derive(Serialize)]
pub struct ImportWorktreesResponse {
    /// The number of worktrees that were selected, including those that were skipped or failed.
    pub worktree_count: usize,
    #[serde(flatten)]
    pub batch: BatchResponse<ImportedWorkspace>,
}

/// A worktree that has become a workspace.
#[derive(Serialize)]
pub struct ImportedWorkspace {
    pub name: Name,
    pub branch: Option<Branch>,
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
}

/// Imports the selected worktrees, and stops at the first failure.
///
/// Without `request.path`, a worktree with a detached HEAD is skipped with a warning.
pub fn import_worktrees(context: &RequestContext, request: ImportWorktreesRequest) -> Result<ImportWorktreesResponse> {
    let app = context.get_app()?;
    let project = context.resolve_project()?;
    let git = project.open_git(app)?;
    let mut worktrees = list_importable_worktrees(app, &git, &project)?;
    if let Some(path) = &request.path {
        let path = path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        worktrees.retain(|worktree| worktree.path == path);
        if worktrees.is_empty() {
            let message =
                format!("{} is already a workspace, or is not a worktree of `{}`", path.display(), project.name);
            let hint = "compare `git worktree list` with `inspan workspace list`";
            return Err(Diagnostic::new(WORKSPACE_NOT_IMPORTABLE, message).with_hint(hint).into());
        }
    }

    let worktree_count = worktrees.len();
    let mut batch = BatchResponse { results: Vec::new(), error: None };
    for worktree in worktrees {
        match import_worktree(app, &git, &project, &worktree, request.name.as_ref(), request.base.as_deref()) {
            Ok(workspace) => {
                batch.results.push(ImportedWorkspace {
                    name: workspace.name,
                    branch: worktree.branch,
                    path: worktree.path,
                });
            }
            Err(error) if request.path.is_none() && worktree.branch.is_none() => {
                context.report_warning(Diagnostic::from_error(&error));
            }
            Err(error) => {
                batch.error = Some(Diagnostic::from_error(&error));
                break;
            }
        }
    }
    Ok(ImportWorktreesResponse { worktree_count, batch })
}
