//! Implements the functions of `linux.rs` with `sysinfo`, for macOS.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::common::error::{Context, Result};
use crate::process::system::ProcessInfo;

/// Returns the ids of all processes.
pub fn list_pids() -> Result<Vec<u32>> {
    let mut system = System::new().context("cannot list processes")?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, build_minimal_refresh_kind());
    Ok(system.processes().keys().map(|pid| pid.as_u32()).collect())
}

/// Returns a running process, or `None` if it has exited or is a zombie.
pub fn read_process(pid: u32) -> Option<ProcessInfo> {
    query_process(pid, build_minimal_refresh_kind(), |process| {
        (!matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)).then(|| ProcessInfo {
            pid,
            parent_pid: process.parent().map_or(0, Pid::as_u32),
            name: process.name().to_string_lossy().into_owned(),
            start_time: process.start_time(),
            start_ticks: process.start_time(),
        })
    })?
}

/// Returns the working directory of a process.
pub fn read_working_directory(pid: u32) -> Option<PathBuf> {
    query_process(pid, build_minimal_refresh_kind().with_cwd(UpdateKind::Always), |process| {
        process.cwd().map(Path::to_owned)
    })?
}

/// Returns the command line of a process, or an empty list if it cannot be read.
pub fn read_arguments(pid: u32) -> Vec<OsString> {
    query_process(pid, build_minimal_refresh_kind().with_cmd(UpdateKind::Always), |process| process.cmd().to_vec())
        .unwrap_or_default()
}

/// Returns the initial environment of a process, as `NAME=value` entries.
pub fn read_environment(pid: u32) -> Vec<OsString> {
    query_process(pid, build_minimal_refresh_kind().with_environ(UpdateKind::Always), |process| {
        process.environ().to_vec()
    })
    .unwrap_or_default()
}

/// Returns the boot time in seconds since the Unix epoch.
pub fn get_boot_time() -> Option<u64> {
    System::boot_time().ok()
}

/// Returns an empty identifier. `start_ticks` is an absolute time here, so it already differs between boots.
pub fn get_boot_id() -> Option<String> {
    Some(String::new())
}

/// Does nothing, because only Linux schedules by session.
pub fn lower_session_priority(_niceness: i32) {}

fn build_minimal_refresh_kind() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn query_process<T>(
    pid: u32,
    refresh_kind: ProcessRefreshKind,
    extract: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let mut system = System::new().ok()?;
    let pid = Pid::from_u32(pid);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, refresh_kind);
    system.process(pid).map(extract)
}
