//! Terminates processes and their descendants, with SIGTERM first and then SIGKILL.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use rustix::process::Signal;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_list;
use crate::common::time::{Deadline, PollBackoff};
use crate::process::{system, table};

define_error_codes! {
    /// Processes were still running after SIGKILL.
    PROCESS_TERMINATION_FAILED: Failed,
}

/// The time that an agent has to save its conversation before SIGKILL.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(3);

/// Identifies processes that left their parent and their session, as with `setsid`.
///
/// A process matches only while its working directory is in `directory`, because a daemon that an agent started may
/// serve other clients.
#[derive(Clone, Copy)]
pub struct ProcessMarkers<'a> {
    /// Entries of the form `NAME=value`, of which a process must have at least one.
    pub environment_entries: &'a [OsString],
    pub directory: &'a Path,
}

impl ProcessMarkers<'_> {
    fn find_matching_pids(self) -> Result<Vec<u32>> {
        let mut pids = if self.environment_entries.is_empty() { Vec::new() } else { system::list_pids()? };
        pids.retain(|&pid| {
            system::read_working_directory(pid).is_some_and(|directory| directory.starts_with(self.directory))
        });
        pids.retain(|&pid| system::read_environment(pid).iter().any(|entry| self.environment_entries.contains(entry)));
        Ok(pids)
    }
}

/// What kind of processes were terminated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TerminatedProcesses {
    /// Only interactive shells, or no process.
    IdleShells,
    /// Other programs, which may have written files until they exited.
    Programs,
}

/// Terminates `roots`, their sessions and descendants, and the processes that match `markers`.
///
/// This process, its ancestors and its process group are excluded.
pub fn terminate_process_trees(
    mut roots: BTreeSet<u32>,
    markers: Option<ProcessMarkers>,
) -> Result<TerminatedProcesses> {
    let excluded_pids = table::list_self_and_ancestors();
    let mut terminated = TerminatedProcesses::IdleShells;
    let mut signal_rounds =
        [&[Signal::HUP, Signal::TERM, Signal::CONT][..], &[Signal::KILL], &[Signal::KILL], &[Signal::KILL]].into_iter();
    loop {
        if let Some(markers) = markers {
            roots.extend(markers.find_matching_pids()?.into_iter().filter(|pid| !excluded_pids.contains(pid)));
        }
        let mut running_pids = table::collect_process_trees(&roots)?;
        running_pids.retain(|&pid| !excluded_pids.contains(&pid) && !table::is_in_current_process_group(pid));
        if running_pids.is_empty() {
            return Ok(terminated);
        } else if !running_pids.iter().all(|&pid| table::is_interactive_shell(pid)) {
            terminated = TerminatedProcesses::Programs;
        }
        let Some(signals) = signal_rounds.next() else {
            let processes = running_pids.iter().filter_map(|&pid| system::read_process(pid));
            let names: Vec<String> = processes.map(|process| format!("{} ({})", process.name, process.pid)).collect();
            return Err(Diagnostic::new(
                PROCESS_TERMINATION_FAILED,
                format!("these processes are still running after SIGKILL: {}", format_list(&names, 10)),
            )
            .with_hint("terminate them, then run the command again")
            .into());
        };
        for &signal in signals {
            for &pid in &running_pids {
                table::send_signal(pid, signal);
            }
        }
        let deadline = Deadline::from_timeout(TERMINATION_TIMEOUT);
        let backoff = PollBackoff::with_max_interval(Duration::from_millis(25));
        std::thread::sleep(Duration::from_micros(300)); // long enough for an idle shell to exit
        while running_pids.iter().any(|&pid| system::read_process(pid).is_some()) && !deadline.has_expired() {
            backoff.sleep_until_next_poll();
        }
        roots.extend(running_pids);
    }
}
