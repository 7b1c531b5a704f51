//! Copies a workspace's uncommitted changes into a scratch checkout of its `HEAD`.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::common::error::{Context, Result};
use crate::git::Git;
use crate::workspace::disk::delete_recursively;
use crate::workspace::lifecycle::include::{can_create_file, copy_file_or_symlink};

/// Gives each changed path in `destination` the content that it has in `source`. Ignored files are not copied, except
/// inside a changed submodule.
pub(super) fn copy_uncommitted_changes(source: &Git, destination: &Path) -> Result<()> {
    let source_root = source.get_working_directory();
    let changed_paths: Vec<_> = source.get_status()?.changes.into_iter().map(|change| change.path).collect();
    if changed_paths.is_empty() {
        return Ok(());
    }
    for path in &changed_paths {
        delete_path_except_git_entry(destination, path)?;
    }
    let unignored_paths = source.list_unignored_files()?.into_iter();
    for path in unignored_paths.filter(|path| changed_paths.iter().any(|changed_path| path.starts_with(changed_path))) {
        let is_submodule = source_root.join(&path).join(".git").exists();
        let entries = WalkDir::new(source_root.join(&path)).follow_root_links(false);
        let entries = entries.max_depth(if is_submodule { usize::MAX } else { 0 }).into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry?;
            let relative_path = entry.path().strip_prefix(source_root)?;
            let is_copyable = entry.file_type().is_file() || entry.file_type().is_symlink();
            if is_copyable && can_create_file(destination, relative_path) {
                copy_file_or_symlink(entry.path(), &destination.join(relative_path))
                    .with_context(|| format!("cannot copy {}", entry.path().display()))?;
            }
        }
    }
    Ok(())
}

/// Deletes `relative_path` in `root`, unless a symlink leads to it. A submodule keeps its `.git` entry.
fn delete_path_except_git_entry(root: &Path, relative_path: &Path) -> Result<()> {
    // Collecting the components drops a final `/`, with which a symlink would be followed.
    let path: PathBuf = root.join(relative_path).components().collect();
    let has_symlink_ancestor = relative_path.ancestors().skip(1).any(|ancestor| root.join(ancestor).is_symlink());
    let Some(metadata) = path.symlink_metadata().ok().filter(|_| !has_symlink_ancestor) else { return Ok(()) };
    if !metadata.is_dir() {
        return Ok(fs::remove_file(path)?);
    }
    if !path.join(".git").exists() {
        return delete_recursively(&path);
    }
    for entry in path.read_dir()? {
        let name = entry?.file_name();
        if name != ".git" {
            delete_path_except_git_entry(root, &relative_path.join(name))?;
        }
    }
    Ok(())
}
