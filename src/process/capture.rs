//! Reads a child's output by polling, because a grandchild or a stalled tmux server can keep a pipe open.

use std::io::{PipeReader, Read};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::text::format_byte_size;
use crate::common::time::Deadline;
use crate::process::{CommandOutput, interrupt, system, table};

define_error_codes! {
    /// git, tmux or another child process exceeded its timeout, and was terminated.
    PROCESS_TIMED_OUT: Unconfirmed,
    /// A child process printed more than the output limit.
    PROCESS_OUTPUT_TOO_LARGE: Failed,
}

const MAX_STDERR_BYTES: usize = 64 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The time that a child has to clean up after SIGTERM, in which git removes its lock files.
const TERMINATION_TIMEOUT: Duration = Duration::from_millis(500);

struct PipeBuffer {
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

/// Runs `expression`, and collects stdout and stderr separately. On any error its process group is terminated.
pub fn capture_output(
    expression: duct::Expression,
    label: &str,
    deadline: Deadline,
    max_stdout_bytes: usize,
) -> Result<CommandOutput> {
    let (stdout, stdout_writer) = std::io::pipe()?;
    let (stderr, stderr_writer) = std::io::pipe()?;
    let child = expression.stdout_file(stdout_writer).stderr_file(stderr_writer).start();
    let child = child.with_context(|| format!("cannot run {label}"))?;
    let mut streams = [stdout, stderr].map(|pipe| PipeBuffer { pipe: Some(pipe), bytes: Vec::new() });
    let result = read_until_exit(&child, &mut streams, label, deadline, max_stdout_bytes);
    if result.is_err() {
        terminate_descendants(&child);
        terminate_process_group(&child);
    }
    let [stdout, stderr] = streams.map(|stream| stream.bytes);
    Ok(CommandOutput {
        status: result?,
        stdout,
        stderr: String::from_utf8_lossy(&stderr).into_owned(),
        label: label.into(),
    })
}

/// Runs `expression`, and passes stdout and stderr to `sink` as they arrive. On any error its process group is
/// terminated.
pub fn stream_output(
    expression: duct::Expression,
    label: &str,
    deadline: Deadline,
    sink: &mut dyn FnMut(&[u8]),
) -> Result<std::process::ExitStatus> {
    /// The number of reads that empties a full pipe. Later output comes from a grandchild, and may never end.
    const MAX_READS_AFTER_EXIT: usize = 16;
    let (pipe, writer) = std::io::pipe()?;
    let child =
        expression.stderr_to_stdout().stdout_file(writer).start().with_context(|| format!("cannot run {label}"))?;
    let mut streams = [Some(pipe), None].map(|pipe| PipeBuffer { pipe, bytes: Vec::new() });
    let mut forward_output = || {
        let has_activity = streams[0].pipe.is_some() && read_ready_pipes(&mut streams)?;
        sink(&std::mem::take(&mut streams[0].bytes));
        anyhow::Ok(has_activity)
    };
    let result = (|| loop {
        let wait_timeout = if forward_output()? { Duration::ZERO } else { POLL_INTERVAL };
        if let Some(output) = child.wait_timeout(wait_timeout)? {
            for _ in 0..MAX_READS_AFTER_EXIT {
                if !forward_output()? {
                    break;
                }
            }
            return Ok(output.status);
        }
        interrupt::ensure_not_interrupted()?;
        if deadline.has_expired() {
            terminate_descendants(&child);
            return Err(Diagnostic::new(PROCESS_TIMED_OUT, format!("{label} did not end in time")).into());
        }
    })();
    if result.is_err() {
        terminate_process_group(&child);
    }
    result
}

fn read_until_exit(
    child: &duct::Handle,
    streams: &mut [PipeBuffer; 2],
    label: &str,
    deadline: Deadline,
    max_stdout_bytes: usize,
) -> Result<std::process::ExitStatus> {
    let mut exit_status = None;
    loop {
        let has_open_pipe = streams.iter().any(|stream| stream.pipe.is_some());
        let has_activity = has_open_pipe && read_ready_pipes(streams)?;
        streams[1].bytes.truncate(MAX_STDERR_BYTES);
        if streams[0].bytes.len() > max_stdout_bytes {
            return Err(Diagnostic::new(
                PROCESS_OUTPUT_TOO_LARGE,
                format!("{label} printed more than the limit of {}", format_byte_size(max_stdout_bytes as u64)),
            )
            .into());
        }
        match exit_status {
            // All output was in the pipes when the child exited, so one poll without data means that it has been read.
            Some(status) if !has_activity => return Ok(status),
            None if !has_open_pipe => exit_status = child.wait_timeout(POLL_INTERVAL)?.map(|output| output.status),
            None if !has_activity => exit_status = child.try_wait()?.map(|output| output.status),
            _ => {}
        }
        if exit_status.is_none() {
            interrupt::ensure_not_interrupted()?;
        }
        if deadline.has_expired() && (has_activity || exit_status.is_none()) {
            return Err(Diagnostic::new(PROCESS_TIMED_OUT, format!("{label} did not answer in time")).into());
        }
    }
}

/// Reads the pipes that become ready within [`POLL_INTERVAL`], and returns whether any had data or was closed.
fn read_ready_pipes(streams: &mut [PipeBuffer; 2]) -> std::io::Result<bool> {
    let mut open_streams: Vec<&mut PipeBuffer> = streams.iter_mut().filter(|stream| stream.pipe.is_some()).collect();
    let mut poll_fds: Vec<PollFd> =
        open_streams.iter().flat_map(|stream| &stream.pipe).map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut poll_fds, Timespec::try_from(POLL_INTERVAL).ok().as_ref()))?;
    let ready: Vec<bool> = poll_fds.iter().map(|fd| !fd.revents().is_empty()).collect();
    let mut buffer = [0; 64 << 10];
    for (stream, _) in open_streams.iter_mut().zip(&ready).filter(|(_, ready)| **ready) {
        match stream.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
            0 => stream.pipe = None,
            count => stream.bytes.extend_from_slice(&buffer[..count]),
        }
    }
    Ok(ready.contains(&true))
}

/// Terminates `child` and its descendants if it is in this process's group, which cannot be signalled as a whole.
fn terminate_descendants(child: &duct::Handle) {
    let roots = child.pids().into_iter().filter(|&pid| table::is_in_current_process_group(pid)).collect();
    let pids = table::collect_process_trees(&roots).unwrap_or_default();
    for signal in [Signal::TERM, Signal::KILL] {
        pids.iter().for_each(|&pid| table::send_signal(pid, signal));
        let deadline = Deadline::from_timeout(TERMINATION_TIMEOUT);
        while pids.iter().any(|&pid| system::read_process(pid).is_some()) && !deadline.has_expired() {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

fn terminate_process_group(child: &duct::Handle) {
    let Some(group) = child.pids().first().and_then(|&pid| Pid::from_raw(pid as i32)) else { return };
    for signal in [Signal::TERM, Signal::KILL] {
        // Both calls fail harmlessly if the group no longer exists.
        let _ = kill_process_group(group, signal);
        let _ = child.wait_timeout(TERMINATION_TIMEOUT);
    }
}
