//! Lists the files of a workspace.

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::workspace::changes::diff::{ChangedFile, DiffScope, WorkspaceDiff};

/// The request of [`list_workspace_files`].
#[derive(Serialize, Deserialize)]
pub struct ListFilesRequest {
    /// `None` selects the current workspace.
    pub name: Option<String>,
    pub selection: FileSelection,
    /// Keeps only the paths that contain this text, ignoring case.
    pub filter: Option<String>,
}

/// Which files are listed.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileSelection {
    Changed(DiffScope),
    /// Every file that is not ignored.
    Unignored,
}

/// The response of [`list_workspace_files`], with the variant of the request's [`FileSelection`].
#[derive(Serialize)]
#[serde(untagged)]
pub enum ListFilesResponse {
    Changed(Vec<ChangedFile>),
    Unignored(Vec<ListedFile>),
}

/// A file of a workspace.
#[derive(Serialize)]
pub struct ListedFile {
    /// The path relative to the workspace's directory.
    pub path: String,
}

/// Lists the changed files of a workspace, or all files that it does not ignore.
pub fn list_workspace_files(context: &RequestContext, request: ListFilesRequest) -> Result<ListFilesResponse> {
    let workspace = context.resolve_workspace(request.name.as_deref())?;
    let checkout = workspace.open_checkout(&workspace.project.open_git(context.get_app()?)?)?;
    let lowercase_filter = request.filter.unwrap_or_default().to_lowercase();
    let matches_filter = |path: &str| path.to_lowercase().contains(&lowercase_filter);
    match request.selection {
        FileSelection::Changed(scope) => {
            let diff = WorkspaceDiff { checkout: &checkout, workspace: &workspace, scope, paths: &[] };
            let mut files = diff.list_changed_files()?;
            files.retain(|file| matches_filter(&file.path));
            Ok(ListFilesResponse::Changed(files))
        }
        FileSelection::Unignored => {
            let files = checkout
                .list_unignored_files()?
                .into_iter()
                .map(|path| ListedFile { path: path.to_string_lossy().into_owned() })
                .filter(|file| matches_filter(&file.path));
            Ok(ListFilesResponse::Unignored(files.collect()))
        }
    }
}
