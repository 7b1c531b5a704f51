//! Finds and deletes the large ignored files and directories that need not be kept on the shelf.

use std::cmp::Reverse;
use std::path::PathBuf;

use crate::common::error::Result;
use crate::git::Git;
use crate::git::worktree::contents::TrackedFiles;
use crate::workspace::lifecycle::reproducible_files::FileClassifier;
use crate::workspace::{Workspace, disk};

const MIN_LARGE_ENTRY_BYTES: u64 = 10 << 20;

/// An ignored file or directory of at least 10 MiB.
pub struct LargeIgnoredEntry {
    /// The path relative to the workspace's directory.
    pub path: PathBuf,
    pub bytes: u64,
    /// All its files can be made again, so it may be deleted.
    pub is_reproducible: bool,
}

/// Lists the large ignored entries, largest first. It omits one that contains a repository, which must not be deleted.
pub fn list_large_ignored_entries(git: &Git, workspace: &Workspace) -> Result<Vec<LargeIgnoredEntry>> {
    let Ok(checkout) = workspace.open_checkout(git) else { return Ok(Vec::new()) };
    // An ignored entry contains no tracked file.
    let tracked_files = TrackedFiles::new();
    let classifier = FileClassifier {
        root: &workspace.path,
        tracked_files: &tracked_files,
        primary_checkout: &workspace.project.root,
    };
    let mut entries = Vec::new();
    for path in checkout.list_ignored_entries()? {
        let usage = disk::measure_disk_usage(&workspace.path.join(&path));
        if usage.bytes >= MIN_LARGE_ENTRY_BYTES && !usage.has_repository {
            let is_reproducible = classifier.classify_files(&path).unique_paths.is_empty();
            entries.push(LargeIgnoredEntry { path, bytes: usage.bytes, is_reproducible });
        }
    }
    entries.sort_by_key(|entry| Reverse(entry.bytes));
    Ok(entries)
}

/// Deletes those of `paths` that [`list_large_ignored_entries`] still returns as reproducible.
pub fn delete_large_ignored_entries(git: &Git, workspace: &Workspace, paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    for entry in list_large_ignored_entries(git, workspace)? {
        if entry.is_reproducible && paths.contains(&entry.path) {
            disk::delete_recursively(&workspace.path.join(&entry.path))?;
        }
    }
    Ok(())
}
