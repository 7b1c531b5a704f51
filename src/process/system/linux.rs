//! Reads `proc(5)`. Each function reads only one file, because removing a workspace inspects every process.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::common::error::{Context, Result};
use crate::process::system::ProcessInfo;

/// Returns the ids of all processes.
pub fn list_pids() -> Result<Vec<u32>> {
    let entries = std::fs::read_dir("/proc").context("cannot list processes")?;
    Ok(entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}

/// Returns a running process, or `None` if it has exited or is a zombie.
pub fn read_process(pid: u32) -> Option<ProcessInfo> {
    let mut line = [0; 1024];
    let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
    let line = String::from_utf8_lossy(&line[..length]);
    let (name, rest) = line.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').take(20).collect();
    let [state, parent, .., ticks] = fields[..] else { return None };
    if matches!(state, "Z" | "X") {
        return None;
    }
    let start_ticks: u64 = ticks.parse().ok()?;
    let time_since_boot = Duration::from_millis(start_ticks * 1000 / rustix::param::clock_ticks_per_second());
    let start_time = compute_boot_timestamp()? + time_since_boot;
    Some(ProcessInfo {
        pid,
        parent_pid: parent.parse().ok()?,
        name: name.into(),
        start_time: start_time.as_secs(),
        start_ticks,
    })
}

/// Returns the working directory of a process.
pub fn read_working_directory(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// Returns the command line of a process, or an empty list if it cannot be read.
pub fn read_arguments(pid: u32) -> Vec<OsString> {
    read_nul_separated_file(pid, "cmdline")
}

/// Returns the initial environment of a process, as `NAME=value` entries.
pub fn read_environment(pid: u32) -> Vec<OsString> {
    read_nul_separated_file(pid, "environ")
}

/// Returns the boot time in seconds since the Unix epoch. It changes when the clock is set.
pub fn get_boot_time() -> Option<u64> {
    compute_boot_timestamp().map(|time| time.as_secs())
}

/// Returns an identifier that differs for each boot.
pub fn get_boot_id() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().into())
}

/// Sets the niceness of this session's autogroup. With autogrouping, a process's own niceness has an effect only within
/// its session.
pub fn lower_session_priority(niceness: i32) {
    let _ = std::fs::write("/proc/self/autogroup", niceness.to_string());
}

fn compute_boot_timestamp() -> Option<Duration> {
    let read = |clock| Duration::try_from(clock_gettime(clock)).ok();
    read(ClockId::Realtime)?.checked_sub(read(ClockId::Boottime)?)
}

fn read_nul_separated_file(pid: u32, file: &str) -> Vec<OsString> {
    let bytes = std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    bytes.split(|&byte| byte == 0).filter(|word| !word.is_empty()).map(|word| OsStr::from_bytes(word).into()).collect()
}
