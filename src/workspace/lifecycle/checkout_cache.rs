//! Caches one checkout for each project, so that the next workspace writes only the files that differ.
//!
//! The settings and the `spares` table call it a spare. It is only an optimization: if it is unusable, the workspace is
//! checked out normally. A process holds the cache's lock while it creates, takes or deletes the checkout.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::params;

use crate::common::error::{Context, INTERRUPTED, Result, get_error_code};
use crate::common::filesystem;
use crate::common::id::{Nonce, ProjectId, WorkspaceId};
use crate::common::lock::FileLock;
use crate::common::sql::{JsonColumn, StoredPath};
use crate::common::time::Time;
use crate::config::spare::SpareSettings;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::context::worker::WorkerCommand;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::status_cache::StatusDepth;
use crate::git::unregistered_checkout::UnregisteredCheckout;
use crate::project::Project;
use crate::workspace::lifecycle::storage::{StorageArea, create_storage_directory, get_parent_directory};
use crate::workspace::{Workspace, disk};

/// A row of the `spares` table.
struct CachedCheckout {
    project_id: ProjectId,
    directory: PathBuf,
    created_at: Time,
    /// `None` if the checkout is incomplete or has been taken.
    content: Option<UnregisteredCheckout>,
}

impl CachedCheckout {
    fn list_all(app: &AppContext) -> Result<Vec<Self>> {
        app.state_db.query_rows("SELECT project, folder, made_at, content FROM spares", [], |row| {
            Ok(Self {
                project_id: row.get(0)?,
                directory: row.get::<_, StoredPath>(1)?.0,
                created_at: row.get(2)?,
                content: row.get::<_, JsonColumn<UnregisteredCheckout>>(3).ok().map(|column| column.0),
            })
        })
    }

    fn list_unusable(app: &AppContext) -> Result<Vec<Self>> {
        let mut checkouts = Self::list_all(app)?;
        checkouts.retain(|cached| !cached.is_usable(&app.config.spare));
        Ok(checkouts)
    }

    fn find_for_project(app: &AppContext, project_id: &ProjectId) -> Result<Option<Self>> {
        Ok(Self::list_all(app)?.into_iter().find(|cached| cached.project_id == *project_id))
    }

    fn is_usable(&self, settings: &SpareSettings) -> bool {
        let free_bytes = fs2::available_space(&self.directory).unwrap_or(0);
        let age = Time::now().get_duration_since(self.created_at);
        self.content.is_some() && is_within_cache_limits(settings, age, free_bytes)
    }

    fn delete_checkout(&self, app: &AppContext) -> Result<()> {
        disk::delete_recursively(&self.directory)?;
        app.state_db.execute_statement("DELETE FROM spares WHERE project = ?", [&self.project_id])?;
        Ok(())
    }
}

/// Writes the files of `head` into the empty worktree `checkout`, from the cache if that gives the same result.
pub(super) fn checkout_using_cache(
    app: &AppContext,
    workspace: &Workspace,
    checkout: &Git,
    head: &CommitId,
) -> Result<()> {
    match take_cached_checkout(app, &workspace.project.id, checkout, head) {
        Ok(Some(content)) => {
            log::info!("workspace {} used the cached checkout", workspace.name);
            return checkout.finish_adopted_checkout(&content, head);
        }
        Ok(None) => {}
        Err(error) if get_error_code(&error) == INTERRUPTED => return Err(error),
        Err(error) => log::info!("workspace {} cannot use the cached checkout: {error:#}", workspace.name),
    }
    checkout.checkout_worktree_files(head)
}

/// Starts a worker that caches a checkout like the new `workspace`, unless the repository is too small to benefit.
pub(super) fn schedule_cache_refresh(app: &AppContext, workspace: &Workspace, checkout: &Git) -> Result<()> {
    let SpareSettings { enabled, min_files, .. } = app.config.spare;
    if enabled && checkout.count_tracked_files()?.is_none_or(|file_count| file_count >= min_files) {
        return WorkerCommand::RefreshCheckoutCache { template: Some(&workspace.id) }.spawn_detached();
    }
    schedule_cache_eviction(app)
}

/// Starts a worker that deletes the unusable checkouts, if there is one that no process has locked.
pub fn schedule_cache_eviction(app: &AppContext) -> Result<()> {
    for cached in CachedCheckout::list_unusable(app)? {
        // The lock is released before the worker starts, which needs it.
        let is_unlocked = LockKey::CheckoutCache(&cached.project_id).try_acquire_lock(app)?.is_some();
        if is_unlocked {
            return WorkerCommand::RefreshCheckoutCache { template: None }.spawn_detached();
        }
    }
    Ok(())
}

/// Caches a checkout like the workspace `template_id`, if given, and deletes the unusable ones. The worker calls this.
pub fn refresh_checkout_cache(app: &AppContext, template_id: Option<&WorkspaceId>) -> Result<()> {
    let creation_result = match template_id {
        Some(id) => Workspace::load_from_any_project(app, id).and_then(|template| fill_cache(app, &template)),
        None => Ok(()),
    };
    evict_unusable_checkouts(app)?;
    creation_result
}

/// Deletes the checkouts of all projects that are expired, taken or disabled, or whose file system is nearly full.
pub(super) fn evict_unusable_checkouts(app: &AppContext) -> Result<()> {
    for cached in CachedCheckout::list_unusable(app)? {
        if let Some(_cache_lock) = LockKey::CheckoutCache(&cached.project_id).try_acquire_lock(app)? {
            retain_checkout_if_usable(app, &cached.project_id)?;
        }
    }
    Ok(())
}

/// Deletes the cached checkout of `project`. No other is created while the returned lock is held.
pub fn discard_project_checkout_cache(app: &AppContext, project: &Project) -> Result<FileLock> {
    let cache_lock = LockKey::CheckoutCache(&project.id).acquire_lock(app)?;
    if let Some(cached) = CachedCheckout::find_for_project(app, &project.id)? {
        cached.delete_checkout(app)?;
    }
    Ok(cache_lock)
}

fn is_within_cache_limits(settings: &SpareSettings, age: Duration, free_bytes: u64) -> bool {
    let max_age = Duration::from_hours(u64::from(settings.max_days) * 24);
    let min_free_bytes = u64::from(settings.min_free_mib) << 20;
    settings.enabled && age < max_age && free_bytes >= min_free_bytes
}

/// Moves the cached files into `checkout`, or returns `None` if no usable checkout is cached.
fn take_cached_checkout(
    app: &AppContext,
    project_id: &ProjectId,
    checkout: &Git,
    head: &CommitId,
) -> Result<Option<UnregisteredCheckout>> {
    // The worker that holds the lock runs at low priority, so waiting for it could take arbitrarily long.
    let Some(_cache_lock) = LockKey::CheckoutCache(project_id).try_acquire_lock(app)? else { return Ok(None) };
    let usable =
        CachedCheckout::find_for_project(app, project_id)?.filter(|cached| cached.is_usable(&app.config.spare));
    let Some(CachedCheckout { directory, content: Some(content), .. }) = usable else { return Ok(None) };
    app.state_db.run_without_sync(|| {
        app.state_db.execute_statement("UPDATE spares SET content = NULL WHERE project = ?", [project_id])
    })?;
    checkout.adopt_unregistered_checkout(&directory, &content, head)?;
    Ok(Some(content))
}

/// Caches a checkout of the HEAD of `template`, whose objects are present even in a partial clone.
fn fill_cache(app: &AppContext, template: &Workspace) -> Result<()> {
    let project = &template.project;
    let git = project.open_git(app)?;
    let checkout = template.open_checkout(&git)?;
    // This also fills the status cache, so that the first list or removal of `template` runs no `git status`.
    let head = checkout
        .compute_status_summary(StatusDepth::HiddenEdits)?
        .head
        .with_context(|| format!("workspace `{}` has no commit", template.name))?;
    let Some(_cache_lock) = LockKey::CheckoutCache(&project.id).try_acquire_lock(app)? else { return Ok(()) };
    if retain_checkout_if_usable(app, &project.id)? || !should_cache_checkout(app, template, &checkout)? {
        return Ok(());
    }
    // The nonce avoids the directory of an earlier checkout, in which the git process of a killed worker may still write.
    let directory =
        create_storage_directory(app, template, StorageArea::CheckoutCache)?.join(Nonce::generate_random().as_str());
    app.state_db.execute_statement(
        "INSERT INTO spares VALUES (?, ?, ?, NULL)",
        params![project.id, StoredPath(&directory), Time::now()],
    )?;
    filesystem::create_private_directory(&directory)?;
    let content = git.create_unregistered_checkout(&directory, &head).context("cannot create a cached checkout")?;
    app.state_db.execute_statement(
        "UPDATE spares SET content = ? WHERE project = ?",
        params![JsonColumn(&content), project.id],
    )?;
    log::info!("cached a checkout of {}", project.name);
    Ok(())
}

/// Returns whether `template` has enough files to benefit from the cache, and a copy would leave enough free space.
fn should_cache_checkout(app: &AppContext, template: &Workspace, checkout: &Git) -> Result<bool> {
    // A sparse checkout has fewer files on disk than in its index.
    let file_sizes: Vec<u64> = checkout
        .list_index_entries()?
        .into_iter()
        .filter_map(|entry| template.path.join(entry.path).symlink_metadata().ok())
        .map(|metadata| disk::get_allocated_bytes(&metadata))
        .collect();
    if file_sizes.len() < app.config.spare.min_files as usize {
        return Ok(false);
    }
    let remaining_bytes =
        fs2::available_space(get_parent_directory(template)?)?.saturating_sub(file_sizes.iter().sum());
    let is_within_limits = is_within_cache_limits(&app.config.spare, Duration::ZERO, remaining_bytes);
    if !is_within_limits {
        log::info!("not enough free space to cache a checkout of {}", template.project.name);
    }
    Ok(is_within_limits)
}

/// Deletes the project's checkout if it is unusable, and returns whether one remains. The caller holds the lock.
fn retain_checkout_if_usable(app: &AppContext, project_id: &ProjectId) -> Result<bool> {
    let Some(cached) = CachedCheckout::find_for_project(app, project_id)? else { return Ok(false) };
    let is_usable = cached.is_usable(&app.config.spare);
    if !is_usable {
        cached.delete_checkout(app)?;
    }
    Ok(is_usable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_within_cache_limits_by_default_allows_one_week_with_five_gibibytes_free() {
        let is_within_defaults = |age_days: u64, free_gibibytes: u64| {
            is_within_cache_limits(&SpareSettings::default(), Duration::from_hours(age_days * 24), free_gibibytes << 30)
        };
        assert!(is_within_defaults(6, 5));
        assert!(!is_within_defaults(7, 5));
        assert!(!is_within_defaults(6, 4));
    }
}
