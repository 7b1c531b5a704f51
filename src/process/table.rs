//! Queries the process table, and the state of terminals.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use rustix::termios::{LocalModes, tcgetattr};

use crate::common::error::Result;
use crate::common::time::Time;
use crate::process::system;
use crate::process::system::ProcessInfo;

const SHELL_NAMES: [&str; 10] = ["sh", "bash", "zsh", "fish", "nu", "dash", "ksh", "csh", "tcsh", "pwsh"];

/// Identifies a process in a stored record. A process id alone can be reused.
#[derive(Clone, Debug)]
pub struct ProcessIdentity {
    pub pid: u32,
    /// A time at which the process was running.
    pub observed_at: Time,
    /// The boot id and the start time in ticks, which a change of the clock does not affect. It is `None` if the
    /// process had already exited.
    pub start_identity: Option<String>,
}

impl ProcessIdentity {
    /// Reads the identity of the process that currently has `pid`.
    pub fn from_pid(pid: u32) -> Self {
        Self {
            pid,
            observed_at: Time::now(),
            start_identity: system::read_process(pid).as_ref().and_then(format_start_identity),
        }
    }

    /// Returns whether the identified process is still running.
    pub fn is_alive(&self) -> bool {
        self.start_identity.is_some()
            && system::read_process(self.pid).as_ref().and_then(format_start_identity) == self.start_identity
    }
}

fn format_start_identity(process: &ProcessInfo) -> Option<String> {
    Some(format!("{} {}", system::get_boot_id()?, process.start_ticks))
}

/// Returns whether the process started after `time`. Start times are in whole seconds, so the tolerance is one second.
pub fn was_started_after(pid: u32, time: Time) -> bool {
    system::read_process(pid).is_some_and(|process| process.start_time + 1 >= time.0 as u64 / 1000)
}

/// Returns the ids of this process and of its ancestors.
pub fn list_self_and_ancestors() -> BTreeSet<u32> {
    std::iter::successors(Some(std::process::id()), |&pid| Some(system::read_process(pid)?.parent_pid)).collect()
}

/// Returns the running processes among `roots`, the members of the sessions that they lead, and all their descendants.
pub fn collect_process_trees(roots: &BTreeSet<u32>) -> Result<BTreeSet<u32>> {
    let pids = if roots.is_empty() { Vec::new() } else { system::list_pids()? };
    let is_root_or_session_member =
        |pid: &u32| roots.contains(pid) || get_session_id(*pid).is_some_and(|leader| roots.contains(&leader));
    let mut pending: Vec<u32> = pids.iter().copied().filter(is_root_or_session_member).collect();
    pending.retain(|&pid| system::read_process(pid).is_some());
    let mut tree_pids = BTreeSet::new();
    let mut children = HashMap::<u32, Vec<u32>>::new();
    if !pending.is_empty() {
        for process in pids.into_iter().filter_map(system::read_process) {
            children.entry(process.parent_pid).or_default().push(process.pid);
        }
    }
    while let Some(pid) = pending.pop() {
        if tree_pids.insert(pid) {
            pending.extend(children.remove(&pid).unwrap_or_default());
        }
    }
    Ok(tree_pids)
}

/// Returns whether the session of `leader` has an interactive shell.
pub fn has_interactive_shell(leader: u32) -> Result<bool> {
    Ok(system::list_pids()?.into_iter().any(|pid| get_session_id(pid) == Some(leader) && is_interactive_shell(pid)))
}

/// Returns whether the process is a shell that has no script or command argument.
pub(super) fn is_interactive_shell(pid: u32) -> bool {
    system::read_process(pid).is_some_and(|process| is_shell(&process.name))
        && system::read_arguments(pid).iter().skip(1).all(|arg| arg.as_bytes().starts_with(b"-"))
}

fn get_session_id(pid: u32) -> Option<u32> {
    nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(pid as i32))).ok().map(|leader| leader.as_raw() as u32)
}

/// Returns whether `command` is the process name of a shell.
pub fn is_shell(command: &str) -> bool {
    SHELL_NAMES.contains(&command.trim_start_matches('-'))
}

/// Returns whether a process has `pid`, including a zombie.
pub fn is_pid_in_use(pid: u32) -> bool {
    rustix::process::Pid::from_raw(pid as i32).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

/// Returns the environment that a process started with, or an empty one if it cannot be read.
pub fn read_process_environment(pid: u32) -> BTreeMap<OsString, OsString> {
    let split_entry = |entry: &OsString| {
        let mut parts = entry.as_bytes().splitn(2, |&byte| byte == b'=').map(|part| OsStr::from_bytes(part).to_owned());
        parts.next().zip(parts.next())
    };
    system::read_environment(pid).iter().filter_map(split_entry).collect()
}

/// Sends `signal` to `pid`, and ignores failure. Callers check which processes still run.
pub fn send_signal(pid: u32, signal: Signal) {
    if let Some(pid) = rustix::process::Pid::from_raw(pid as i32) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// Returns whether `pid` is in this process's group, as the other commands of its pipeline are.
pub fn is_in_current_process_group(pid: u32) -> bool {
    // rustix panics on the group id 0, which a process has when its group is outside its PID namespace.
    nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid as i32))) == Ok(nix::unistd::getpgrp())
}

/// The input mode and the input queue of a terminal.
#[derive(Clone, Copy, Debug)]
pub struct TerminalState {
    /// The terminal is not in canonical mode, so the program reads single keys.
    pub is_raw: bool,
    /// Input is waiting that the program has not read.
    pub has_unread_input: bool,
}

/// Reads the state of the terminal device at `path`, or returns `None` if it cannot be opened.
pub fn read_terminal_state(path: &Path) -> Option<TerminalState> {
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let tty = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    Some(TerminalState {
        is_raw: !tcgetattr(&tty).ok()?.local_modes.contains(LocalModes::ICANON),
        has_unread_input: rustix::io::ioctl_fionread(&tty).is_ok_and(|count| count > 0),
    })
}
