//! Starts and debounces the background refresh of a project's conflict forecast.

use std::thread;
use std::time::Duration;

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::lock::FileLock;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::context::worker::WorkerCommand;

/// Requests that arrive within this interval share one refresh.
const DEBOUNCE_DELAY: Duration = Duration::from_secs(2);

/// Ensures that a low-priority refresh starts after this call. Does not wait for it.
pub fn spawn_forecast_worker(app: &AppContext, project: &ProjectId) -> Result<()> {
    let is_refresh_pending = LockKey::PendingForecast(project).try_acquire_lock(app)?.is_none();
    if is_refresh_pending {
        return Ok(());
    }
    WorkerCommand::RefreshForecast { project }.spawn_detached()
}

/// Waits for the debounce delay and for a running refresh, then acquires the refresh lock.
///
/// Returns `None` if another process is already waiting, because its refresh will observe the same changes.
pub fn acquire_refresh_lock(app: &AppContext, project: &ProjectId) -> Result<Option<FileLock>> {
    let Some(_pending_lock) = LockKey::PendingForecast(project).try_acquire_lock(app)? else { return Ok(None) };
    thread::sleep(DEBOUNCE_DELAY);
    Ok(Some(LockKey::Forecast(project).acquire_lock(app)?))
}
