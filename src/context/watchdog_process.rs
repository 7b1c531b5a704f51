//! Finds, starts and terminates the watchdog's process.
//!
//! This is not part of `watchdog`, because lower layers start the process, for example when an agent's tab opens.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::time::{Deadline, PollBackoff, Time};
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::context::worker::WorkerCommand;
use crate::process;
use crate::process::table;
use crate::process::table::ProcessIdentity;

define_error_codes! {
    /// The watchdog's process was spawned, but did not start running.
    WATCHDOG_START_FAILED: Failed,
    /// The watchdog's process was still running after `SIGTERM` and `SIGKILL`.
    WATCHDOG_STOP_FAILED: Failed,
}

/// Exceeds the timeout of a tmux call, which is the only operation that delays the watchdog's exit.
const START_STOP_TIMEOUT: Duration = Duration::from_secs(8);
/// How long the lock may be held without valid process information.
const PROCESS_INFO_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Identifies the watchdog that holds [`LockKey::Watchdog`]. That process writes it to a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatchdogProcessInfo {
    pub pid: u32,
    pub started_at: Time,
    #[serde(rename = "birth")]
    start_identity: Option<String>,
    /// When the process's executable was installed.
    #[serde(rename = "build")]
    pub installed_at: Time,
}

impl WatchdogProcessInfo {
    fn is_alive(&self) -> bool {
        ProcessIdentity { pid: self.pid, observed_at: self.started_at, start_identity: self.start_identity.clone() }
            .is_alive()
    }
}

/// The stored settings with which the user controls the watchdog.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct WatchdogFlags {
    /// The watchdog does not start automatically.
    pub stopped: bool,
    /// Automatic prompts, restarts and dispatch are suspended.
    pub paused: bool,
}

/// Loads the flags from the state database.
pub fn load_watchdog_flags(app: &AppContext) -> Result<WatchdogFlags> {
    let flags = app.state_db.query_optional_row("SELECT stopped, paused FROM watchdog", [], |row| {
        Ok(WatchdogFlags { stopped: row.get(0)?, paused: row.get(1)? })
    })?;
    Ok(flags.unwrap_or_default())
}

/// Stores [`WatchdogFlags::stopped`].
pub fn set_watchdog_stopped(app: &AppContext, is_stopped: bool) -> Result<()> {
    app.state_db.execute_statement("UPDATE watchdog SET stopped = ?", [is_stopped])?;
    Ok(())
}

/// Stores [`WatchdogFlags::paused`].
pub fn set_watchdog_paused(app: &AppContext, is_paused: bool) -> Result<()> {
    app.state_db.execute_statement("UPDATE watchdog SET paused = ?", [is_paused])?;
    Ok(())
}

/// Returns the status change time of the file at this executable's path.
pub fn get_executable_install_time() -> Result<Time> {
    let metadata = process::get_current_executable()?.metadata()?;
    Ok(Time(metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000))
}

/// Publishes this process as the running watchdog. Requires [`LockKey::Watchdog`].
pub fn write_process_info(app: &AppContext) -> Result<WatchdogProcessInfo> {
    let ProcessIdentity { pid, observed_at, start_identity } = ProcessIdentity::from_pid(std::process::id());
    let installed_at = get_executable_install_time()?;
    let process_info = WatchdogProcessInfo { pid, started_at: observed_at, start_identity, installed_at };
    fs::write(get_process_info_path(app), serde_json::to_vec(&process_info)?)?;
    Ok(process_info)
}

fn read_process_info(app: &AppContext) -> Option<WatchdogProcessInfo> {
    serde_json::from_slice(&fs::read(get_process_info_path(app)).ok()?).ok()
}

fn get_process_info_path(app: &AppContext) -> PathBuf {
    app.directories.get_locks_directory().join("watchdog.json")
}

/// Returns the running watchdog, if there is one.
pub fn find_running_watchdog(app: &AppContext) -> Result<Option<WatchdogProcessInfo>> {
    // The lock is also held briefly by a watchdog that has not written its file yet, and by other callers of this.
    let deadline = Deadline::from_timeout(PROCESS_INFO_TIMEOUT);
    let backoff = PollBackoff::with_max_interval(MAX_POLL_INTERVAL);
    while LockKey::Watchdog.try_acquire_lock(app)?.is_none() && !deadline.has_expired() {
        if let Some(process_info) = read_process_info(app).filter(WatchdogProcessInfo::is_alive) {
            return Ok(Some(process_info));
        }
        backoff.sleep_until_next_poll();
    }
    Ok(None)
}

/// Starts or upgrades the watchdog, unless the user has stopped it.
///
/// Commands work correctly without a watchdog, so a failure is only logged.
pub fn ensure_watchdog_running(app: &AppContext) {
    let result =
        load_watchdog_flags(app).and_then(|flags| if flags.stopped { Ok(()) } else { spawn_or_upgrade_watchdog(app) });
    if let Err(error) = result {
        log::warn!("cannot start the watchdog: {error:#}");
    }
}

/// Starts a watchdog if none is running and an agent has a tab or a pull request is open.
pub fn restart_watchdog_if_needed(app: &AppContext) {
    let is_lock_free = LockKey::Watchdog.try_acquire_lock(app).is_ok_and(|lock| lock.is_some());
    if is_lock_free && is_watchdog_needed(app) {
        ensure_watchdog_running(app);
    }
}

fn is_watchdog_needed(app: &AppContext) -> bool {
    let sql = "SELECT 1 FROM agents JOIN tabs ON token = launch WHERE NOT stopped
               UNION ALL SELECT 1 FROM pull_requests JOIN workspaces ON workspaces.id = workspace
               WHERE is_open AND phase != 'removed' LIMIT 1";
    app.state_db.query_optional_row(sql, [], |_| Ok(())).is_ok_and(|row| row.is_some())
}

/// Spawns a watchdog, unless one is running from an executable at least as new as this one. An older one is terminated.
pub fn spawn_or_upgrade_watchdog(app: &AppContext) -> Result<()> {
    if let Some(process_info) = find_running_watchdog(app)? {
        if process_info.installed_at >= get_executable_install_time()? {
            return Ok(());
        }
        terminate_watchdog(app, &process_info)?;
    }
    WorkerCommand::Watchdog.spawn_detached()
}

/// Waits until a watchdog is running, and returns it.
pub fn wait_for_watchdog_start(app: &AppContext) -> Result<WatchdogProcessInfo> {
    let deadline = Deadline::from_timeout(START_STOP_TIMEOUT);
    let backoff = PollBackoff::with_max_interval(MAX_POLL_INTERVAL);
    while !deadline.has_expired() {
        if let Some(process_info) = find_running_watchdog(app)? {
            return Ok(process_info);
        }
        backoff.sleep_until_next_poll();
    }
    let message = format!("the watchdog did not start within {} s", START_STOP_TIMEOUT.as_secs());
    Err(Diagnostic::new(WATCHDOG_START_FAILED, message).with_hint("see the error with `inspan watchdog run`").into())
}

/// Sends `SIGTERM` to the watchdog, then `SIGKILL` after a timeout, and waits until it has exited.
pub fn terminate_watchdog(app: &AppContext, process_info: &WatchdogProcessInfo) -> Result<()> {
    let pid = process_info.pid;
    for signal in [Signal::TERM, Signal::KILL] {
        table::send_signal(pid, signal);
        let deadline = Deadline::from_timeout(START_STOP_TIMEOUT);
        let backoff = PollBackoff::with_max_interval(MAX_POLL_INTERVAL);
        while !deadline.has_expired() {
            if find_running_watchdog(app)?.is_none_or(|running| running.pid != pid) {
                return Ok(());
            }
            backoff.sleep_until_next_poll();
        }
    }
    let message = format!("the watchdog (pid {pid}) is still running after SIGTERM and SIGKILL");
    Err(Diagnostic::new(WATCHDOG_STOP_FAILED, message).into())
}

#[cfg(test)]
mod stored_format_tests {
    use super::WatchdogProcessInfo;
    use crate::db::format_assertions::assert_json_round_trip;

    #[test]
    fn watchdog_process_info_stored_json_round_trips() {
        assert_json_round_trip::<WatchdogProcessInfo>(
            r#"{
                "pid": 4242,
                "started_at": "2027-01-02T18:24:29.234Z",
                "birth": "3f9185c4-c114-431f-ba02-af84915ff46e 1636517",
                "build": "2027-01-02T18:25:29.234Z"
            }"#,
        );
    }
}
