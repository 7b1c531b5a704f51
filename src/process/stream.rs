//! Runs a child whose output is consumed as it arrives, and may be unbounded.

use std::process::ExitStatus;

use crate::common::error::Result;
use crate::common::time::Deadline;
use crate::process::{Command, capture};

/// The process group in which a streamed child runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProcessGroup {
    /// A timeout or a deferred signal terminates all of the child's descendants.
    New,
    /// The child can read this process's terminal, and receives its Ctrl-C.
    Inherited,
}

impl Command {
    /// Runs the child to completion, and passes stdout and stderr to `sink` in the order written.
    pub fn stream_output(self, group: ProcessGroup, sink: &mut dyn FnMut(&[u8])) -> Result<ExitStatus> {
        let expression = if group == ProcessGroup::New {
            self.build_process_group_expression()
        } else {
            self.build_foreground_expression()
        };
        capture::stream_output(expression, &self.get_label(), Deadline::from_timeout(self.timeout), sink)
    }
}

/// Converts `status` as a shell does: a child that a signal terminated yields 128 plus the signal number.
pub fn to_shell_exit_code(status: ExitStatus) -> i32 {
    use std::os::unix::process::ExitStatusExt;
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}
