//! Deletes the files of removed workspaces: all of them on request, and the reproducible ones at the trash's limits.
//!
//! The commits stay reachable, so `workspace undo` can write the tracked files again.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use crate::common::error::Result;
use crate::common::lock::FileLock;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::context::worker::WorkerCommand;
use crate::project::Project;
use crate::workspace::disk::DiskUsage;
use crate::workspace::lifecycle::trash::{ExpiryStage, TrashEntry};
use crate::workspace::lifecycle::trashed_checkout::TrashedCheckout;
use crate::workspace::lifecycle::{checkout_cache, trash};
use crate::workspace::paths::get_script_log_directory;
use crate::workspace::{Workspace, disk};

/// A removed workspace whose files still exist.
pub struct TrashedWorkspace {
    pub workspace: Workspace,
    pub entry: TrashEntry,
    /// The disk space that deleting all its files would free.
    pub bytes: u64,
    /// If set, the limits delete no further file.
    pub retention_reason: Option<IrreplaceableContent>,
}

/// Content of a removed workspace that exists nowhere else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
pub enum IrreplaceableContent {
    #[serde(rename = "uncommitted work")]
    #[strum(to_string = "uncommitted work")]
    UncommittedWork,
    #[serde(rename = "a nested repository")]
    #[strum(to_string = "a nested repository")]
    NestedRepository,
    #[serde(rename = "submodule commits")]
    #[strum(to_string = "submodule commits")]
    SubmoduleCommits,
    /// The files that remain after an expiry, such as an ignored `.env`.
    #[serde(rename = "unique files")]
    #[strum(to_string = "unique files")]
    UniqueFiles,
}

impl TrashedWorkspace {
    /// Returns the work in this entry whose deletion needs `--force`.
    pub fn get_protected_work(&self) -> Option<IrreplaceableContent> {
        self.retention_reason.filter(|&content| content != IrreplaceableContent::UniqueFiles)
    }

    fn has_unique_submodule_commits(&self, app: &AppContext) -> bool {
        !self.entry.is_evicted && TrashedCheckout::new(app, &self.workspace, &self.entry).has_unique_submodule_commits()
    }
}

/// Lists the removed workspaces whose files still exist, newest first. It measures each one once, and stores the size.
pub fn list_trashed_workspaces(app: &AppContext, project: &Project) -> Result<Vec<TrashedWorkspace>> {
    let mut trashed_workspaces = list_measured_entries(app, project)?;
    for trashed in &mut trashed_workspaces {
        if trashed.get_protected_work().is_none() && trashed.has_unique_submodule_commits(app) {
            trashed.retention_reason = Some(IrreplaceableContent::SubmoduleCommits);
        }
    }
    Ok(trashed_workspaces)
}

/// Lists the entries like [`list_trashed_workspaces`], without the slow inspection of their submodules.
fn list_measured_entries(app: &AppContext, project: &Project) -> Result<Vec<TrashedWorkspace>> {
    let mut trashed_workspaces = Vec::new();
    for workspace in trash::list_removed_workspaces(app, project)? {
        let Some(entry) = TrashEntry::find_for_workspace(app, &workspace)? else { continue };
        if !entry.files_directory.exists() {
            continue;
        }
        let checkout = TrashedCheckout::new(app, &workspace, &entry);
        let usage = entry.disk_usage.unwrap_or_else(|| measure_trash_entry(app, &checkout));
        let retention_reason = find_irreplaceable_content(&entry, usage);
        trashed_workspaces.push(TrashedWorkspace { workspace, entry, bytes: usage.bytes, retention_reason });
    }
    Ok(trashed_workspaces)
}

/// Starts a background process that enforces the limits, because measuring and deleting can take seconds.
pub fn spawn_eviction_worker(project: &Project) -> Result<()> {
    WorkerCommand::EvictTrash { project: &project.id }.spawn_detached()
}

/// Deletes the reproducible files of the entries that exceed the limits, oldest first, and the unusable cached
/// checkouts. The newest entry is kept whole.
pub fn evict_excess_trash(app: &AppContext, project: &Project) -> Result<()> {
    let _trash_lock = lock_trash(app, project)?;
    let max_age = Duration::from_hours(u64::from(app.config.trash.max_days) * 24);
    let trashed_workspaces = list_measured_entries(app, project)?;
    let mut total_bytes: u64 = trashed_workspaces.iter().map(|trashed| trashed.bytes).sum();
    let mut result = Ok(());
    for trashed in trashed_workspaces.iter().skip(1).rev() {
        let age = Time::now().get_duration_since(trashed.entry.removed_at);
        let exceeds_limit = age > max_age || total_bytes > get_max_trash_bytes(app);
        if exceeds_limit && trashed.retention_reason.is_none() && !trashed.has_unique_submodule_commits(app) {
            match expire_entry(app, trashed) {
                Ok(remaining_bytes) => total_bytes -= trashed.bytes.saturating_sub(remaining_bytes),
                Err(error) => result = Err(error.context(format!("cannot expire `{}`", trashed.workspace.name))),
            }
        }
    }
    checkout_cache::evict_unusable_checkouts(app).and(result)
}

/// Returns the value of `trash.max-mib` in bytes.
pub fn get_max_trash_bytes(app: &AppContext) -> u64 {
    u64::from(app.config.trash.max_mib) << 20
}

/// Acquires the lock that a deletion from the trash needs, and completes the deletions of killed processes.
pub fn lock_trash(app: &AppContext, project: &Project) -> Result<FileLock> {
    let trash_lock = LockKey::Trash(&project.id).acquire_lock(app)?;
    for workspace in trash::list_removed_workspaces(app, project)? {
        if let Some(entry) = TrashEntry::find_for_workspace(app, &workspace)?
            && let Err(error) = disk::delete_recursively(&get_deletion_path(&entry))
        {
            log::warn!("{error:#}");
        }
    }
    Ok(trash_lock)
}

/// Deletes all files and the script logs of a removed workspace, unless it has left the trash since it was listed.
///
/// It works on a full disk. The caller holds the trash's lock.
pub fn delete_trashed_files(app: &AppContext, trashed: &TrashedWorkspace) -> Result<()> {
    let TrashedWorkspace { workspace, entry, .. } = trashed;
    let workspace_lock = workspace.get_lock_key().acquire_lock(app)?;
    if !entry.is_current(app, workspace)? {
        return Ok(());
    }
    // A rename needs no free space, and `workspace undo` never finds the directory partially deleted.
    let deletion_path = get_deletion_path(entry);
    disk::move_if_exists(&entry.files_directory, &deletion_path)?;
    if entry.mark_evicted(app, workspace).is_err() {
        disk::delete_recursively(&deletion_path)?;
        entry.mark_evicted(app, workspace)?;
    }
    disk::delete_recursively(&get_script_log_directory(app, &workspace.id))?;
    let checkout = TrashedCheckout::new(app, workspace, entry);
    if checkout.is_git_dir_reproducible()
        && let Err(error) = checkout.delete_git_dir()
    {
        log::warn!("cannot delete the git directory of workspace {}: {error:#}", workspace.name);
    }
    // A new workspace with this name should not wait for the deletion.
    drop(workspace_lock);
    disk::delete_recursively(&deletion_path)?;
    workspace.record_event(app, "evicted", "");
    Ok(())
}

/// Deletes the reproducible files of an entry, and returns the size of the others.
fn expire_entry(app: &AppContext, trashed: &TrashedWorkspace) -> Result<u64> {
    let TrashedWorkspace { workspace, entry, .. } = trashed;
    if entry.is_evicted {
        return delete_trashed_files(app, trashed).map(|()| 0);
    }
    let checkout = TrashedCheckout::new(app, workspace, entry);
    let inventory = checkout.classify_files()?;

    let workspace_lock = workspace.get_lock_key().acquire_lock(app)?;
    if !entry.is_current(app, workspace)? {
        return Ok(0);
    }
    entry.record_expiry_start(app, workspace, &inventory.copied_paths)?;
    if inventory.unique_paths.is_empty() {
        drop(workspace_lock);
        return delete_trashed_files(app, trashed).map(|()| 0);
    }
    // Each path is renamed, so that a killed process leaves no partial dependency directory in the workspace.
    let deletion_path = get_deletion_path(entry);
    for (index, path) in inventory.reproducible_paths.iter().chain(&inventory.copied_paths).enumerate() {
        move_and_delete_empty_parents(&entry.files_directory, path, &deletion_path.join(index.to_string()));
    }
    let usage = measure_trash_entry(app, &checkout);
    entry.record_expiry_end(app, workspace)?;
    drop(workspace_lock);
    disk::delete_recursively(&deletion_path)?;
    Ok(usage.bytes)
}

/// Moves `path`, which is relative to `root`, to `destination`. If a directory is read-only, the file stays.
fn move_and_delete_empty_parents(root: &Path, path: &Path, destination: &Path) {
    if disk::move_if_exists(&root.join(path), destination).is_ok() {
        let mut parents = path.ancestors().skip(1).filter(|parent| parent.file_name().is_some());
        parents.find(|parent| std::fs::remove_dir(root.join(parent)).is_err());
    }
}

/// Returns the path to which the files of `entry` move while they are being deleted.
fn get_deletion_path(entry: &TrashEntry) -> PathBuf {
    entry.files_directory.with_added_extension("deleting")
}

/// Measures the entry and stores the result. That can fail on a full disk, which is only logged.
fn measure_trash_entry(app: &AppContext, checkout: &TrashedCheckout) -> DiskUsage {
    let usage = checkout.measure_disk_usage();
    if let Err(error) = checkout.entry.save_disk_usage(app, checkout.workspace, usage) {
        log::warn!("cannot store the size of a trash entry: {error:#}");
    }
    usage
}

fn find_irreplaceable_content(entry: &TrashEntry, usage: DiskUsage) -> Option<IrreplaceableContent> {
    if entry.is_evicted {
        None
    } else if entry.has_uncommitted_work {
        Some(IrreplaceableContent::UncommittedWork)
    } else if usage.has_repository {
        Some(IrreplaceableContent::NestedRepository)
    } else {
        (entry.expiry_stage == Some(ExpiryStage::Finished)).then_some(IrreplaceableContent::UniqueFiles)
    }
}
