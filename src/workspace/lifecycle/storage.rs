//! Chooses the directories that hold shelved, removed and cached checkouts.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::common::error::{Context, Result};
use crate::common::filesystem::create_private_directory;
use crate::context::app::AppContext;
use crate::workspace::Workspace;

/// The purpose of a storage directory. It displays as the variable part of the directory's name.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum StorageArea {
    Shelf,
    Trash,
    #[strum(serialize = "spare")]
    CheckoutCache,
}

/// Creates the directory of `area` on the file system of `workspace`, so that a move between them is one rename.
///
/// The directory ignores its own content, so that no enclosing checkout reports it as untracked.
pub(super) fn create_storage_directory(app: &AppContext, workspace: &Workspace, area: StorageArea) -> Result<PathBuf> {
    let project = &workspace.project;
    let parent_directory = get_parent_directory(workspace)?;
    let workspaces_directory = project.get_workspaces_directory(app);
    create_private_directory(&workspaces_directory)?;
    let device_id = find_device_id(parent_directory);
    let directory = if device_id.is_none() || device_id == find_device_id(&workspaces_directory) {
        workspaces_directory.join(format!(".{area}"))
    } else if device_id == find_device_id(&project.common_dir) {
        project.common_dir.join(format!("inspan/{area}-files"))
    } else {
        parent_directory.join(format!(".inspan-{area}"))
    };
    create_private_directory(&directory)?;
    fs::write(directory.join(".gitignore"), "*\n")
        .with_context(|| format!("cannot write in {}", directory.display()))?;
    Ok(directory)
}

/// Returns the directory that contains the worktree of `workspace`.
pub(super) fn get_parent_directory(workspace: &Workspace) -> Result<&Path> {
    workspace.path.parent().with_context(|| format!("{} has no parent directory", workspace.path.display()))
}

fn find_device_id(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|metadata| metadata.dev())
}
