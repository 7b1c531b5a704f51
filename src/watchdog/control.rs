//! The use cases that start, stop, pause, resume and inspect the watchdog.

use serde::Serialize;

use crate::common::error::Result;
use crate::common::time::Time;
use crate::context::watchdog_process;
use crate::context::watchdog_process::WatchdogFlags;
use crate::service::context::RequestContext;

/// Whether a watchdog process exists.
#[derive(Serialize)]
pub struct ProcessStatus {
    #[serde(rename = "running")]
    pub is_running: bool,
    pub pid: Option<u32>,
}

impl ProcessStatus {
    fn from_pid(pid: Option<u32>) -> Self {
        Self { is_running: pid.is_some(), pid }
    }
}

/// The result of [`get_watchdog_status`].
#[derive(Serialize)]
pub struct WatchdogStatus {
    #[serde(flatten)]
    pub process: ProcessStatus,
    pub started_at: Option<Time>,
    #[serde(flatten)]
    pub flags: WatchdogFlags,
}

/// The result of [`start_watchdog`].
#[derive(Serialize)]
pub struct StartWatchdogResponse {
    #[serde(rename = "running")]
    pub is_running: bool,
    pub pid: u32,
    #[serde(skip)]
    pub is_paused: bool,
}

/// The result of [`stop_watchdog`].
#[derive(Serialize)]
pub struct StopWatchdogResponse {
    #[serde(flatten)]
    pub process: ProcessStatus,
    #[serde(skip)]
    pub was_running: bool,
}

/// The result of [`pause_watchdog`].
#[derive(Serialize)]
pub struct PauseWatchdogResponse {
    #[serde(rename = "paused")]
    pub is_paused: bool,
}

/// The result of [`resume_watchdog`].
#[derive(Serialize)]
pub struct ResumeWatchdogResponse {
    #[serde(rename = "paused")]
    pub is_paused: bool,
    /// The watchdog remains stopped, so it still sends no prompts.
    #[serde(skip)]
    pub is_stopped: bool,
}

/// Returns whether the watchdog is running, stopped or paused.
pub fn get_watchdog_status(context: &RequestContext) -> Result<WatchdogStatus> {
    let app = context.get_app()?;
    let process_info = watchdog_process::find_running_watchdog(app)?;
    Ok(WatchdogStatus {
        process: ProcessStatus::from_pid(process_info.as_ref().map(|info| info.pid)),
        started_at: process_info.map(|info| info.started_at),
        flags: watchdog_process::load_watchdog_flags(app)?,
    })
}

/// Allows the watchdog to start automatically, starts it, and waits until it runs.
pub fn start_watchdog(context: &RequestContext) -> Result<StartWatchdogResponse> {
    let app = context.get_app()?;
    watchdog_process::set_watchdog_stopped(app, false)?;
    watchdog_process::spawn_or_upgrade_watchdog(app)?;
    let pid = watchdog_process::wait_for_watchdog_start(app)?.pid;
    let is_paused = watchdog_process::load_watchdog_flags(app)?.paused;
    Ok(StartWatchdogResponse { is_running: true, pid, is_paused })
}

/// Terminates the watchdog, and keeps it from starting automatically.
pub fn stop_watchdog(context: &RequestContext) -> Result<StopWatchdogResponse> {
    let app = context.get_app()?;
    watchdog_process::set_watchdog_stopped(app, true)?;
    let process_info = watchdog_process::find_running_watchdog(app)?;
    if let Some(process_info) = &process_info {
        watchdog_process::terminate_watchdog(app, process_info)?;
    }
    Ok(StopWatchdogResponse { process: ProcessStatus::from_pid(None), was_running: process_info.is_some() })
}

/// Suspends automatic prompts, restarts and dispatch.
pub fn pause_watchdog(context: &RequestContext) -> Result<PauseWatchdogResponse> {
    watchdog_process::set_watchdog_paused(context.get_app()?, true)?;
    Ok(PauseWatchdogResponse { is_paused: true })
}

/// Ends a pause, and starts the watchdog unless it is stopped.
pub fn resume_watchdog(context: &RequestContext) -> Result<ResumeWatchdogResponse> {
    let app = context.get_app()?;
    watchdog_process::set_watchdog_paused(app, false)?;
    watchdog_process::ensure_watchdog_running(app);
    Ok(ResumeWatchdogResponse { is_paused: false, is_stopped: watchdog_process::load_watchdog_flags(app)?.stopped })
}
