//! The captured result of a child process.

use std::process::ExitStatus;

use crate::common::error::{Diagnostic, Result, define_error_codes};

define_error_codes! {
    /// git, tmux or another child process exited with a non-zero status.
    PROCESS_FAILED: Failed,
}

/// The exit status and the output of a child process.
pub struct CommandOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub(super) label: String,
}

impl CommandOutput {
    /// Returns stdout as text, without the final newline.
    pub fn get_stdout_text(&self) -> String {
        String::from_utf8_lossy(self.stdout.strip_suffix(b"\n").unwrap_or(&self.stdout)).into_owned()
    }

    /// Converts a non-zero exit status to an error that includes the child's message.
    pub fn require_success(self) -> Result<Self> {
        if self.status.success() {
            return Ok(self);
        }
        let output = if self.stderr.trim().is_empty() { self.get_stdout_text() } else { self.stderr };
        let output = output.trim().trim_start_matches("fatal: ").trim_start_matches("error: ");
        let cause = if output.is_empty() { self.status.to_string() } else { output.to_owned() };
        Err(Diagnostic::new(PROCESS_FAILED, format!("{} failed: {cause}", self.label)).into())
    }
}
