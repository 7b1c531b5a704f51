//! The locks that show whether a dispatcher or a worker is running, and the removal of their files.

use std::path::PathBuf;

use crate::board::CardId;
use crate::common::error::Result;
use crate::common::id::{DispatcherId, ProjectId};
use crate::common::lock::FileLock;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::dispatch::job::Job;

/// Returns the key of the lock that the worker of `card` holds.
pub fn get_job_lock_key<'a>(project: &'a ProjectId, card: &'a CardId) -> LockKey<'a> {
    LockKey::DispatchJob(project, card.as_str())
}

/// Returns whether a process holds the job lock of `card`.
pub fn is_worker_running(app: &AppContext, project: &ProjectId, card: &CardId) -> Result<bool> {
    Ok(get_job_lock_key(project, card).try_acquire_lock(app)?.is_none())
}

/// Returns whether the dispatcher `id` holds its lock.
pub fn is_dispatcher_alive(app: &AppContext, id: &DispatcherId) -> Result<bool> {
    // A probe holds the lock briefly. The transaction serializes probes, so that none mistakes another for the dispatcher.
    app.state_db.run_transaction(|| Ok(LockKey::Dispatcher(id).try_acquire_lock(app)?.is_none()))
}

/// Deletes the lock file of a dispatcher that has ended. A remaining file is harmless, so an error is ignored.
pub fn remove_dispatcher_lock(app: &AppContext, id: &DispatcherId) {
    let _ = std::fs::remove_file(LockKey::Dispatcher(id).get_path(app));
}

/// Deletes the lock files of the jobs that have ended. A remaining file is harmless, so an error is only logged.
pub fn remove_stale_job_locks(app: &AppContext, project: &ProjectId) {
    // No job is created during the transaction, so no process is about to use a file that is deleted.
    let result = app.state_db.run_transaction(|| {
        let open_jobs = Job::list_open_jobs(app, project)?;
        let open_job_paths: Vec<PathBuf> =
            open_jobs.iter().map(|job| get_job_lock_key(project, &job.card).get_path(app)).collect();
        let file_name_prefix = LockKey::DispatchJob(project, "").to_string();
        for entry in app.directories.get_locks_directory().read_dir()? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(&file_name_prefix)
                && let path = entry.path()
                && !open_job_paths.contains(&path)
                && let Some(_job_lock) = FileLock::try_acquire(&path)?
            {
                std::fs::remove_file(&path)?;
            }
        }
        Ok(())
    });
    if let Err(error) = result {
        log::warn!("cannot remove the stale lock files of dispatch jobs: {error:#}");
    }
}
