//! The request and the outcome of a check.

use std::path::PathBuf;
use std::time::Duration;

use crate::check::results::CheckRecord;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result};
use crate::common::time::Time;
use crate::config::scripts::Script;
use crate::git::refs::CommitId;
use crate::script::layers::build_undefined_script_error;
use crate::script::record::{ScriptRun, ScriptRunState};
use crate::workspace::Workspace;
use crate::workspace::scratch::ScratchCheckout;

/// The exit status that is stored for a check that failed without one, such as after a timeout.
const MISSING_EXIT_STATUS: i32 = -1;

/// What a check runs.
#[derive(Clone, Copy, Debug)]
pub enum CheckCommand<'a> {
    /// The workspace's `check` script, which must be trusted.
    Script,
    /// A shell command that the user supplied.
    Shell(&'a str),
}

impl<'a> CheckCommand<'a> {
    /// Selects `shell_command` if there is one, and the script otherwise.
    pub fn from_shell_command(shell_command: Option<&'a str>) -> Self {
        shell_command.map_or(Self::Script, Self::Shell)
    }

    /// Fails for a blank shell command, which would always pass.
    pub fn ensure_not_blank(self) -> Result<()> {
        if let Self::Shell(command) = self
            && command.trim().is_empty()
        {
            return Err(Diagnostic::new(INVALID_ARGUMENT, "the check command is empty").into());
        }
        Ok(())
    }
}

/// Where a check runs.
///
/// In a scratch checkout the setup script runs first, as part of the check's run, so the record of the workspace's own
/// setup is unaffected.
#[derive(Clone, Copy)]
pub enum CheckLocation<'a> {
    /// The workspace's directory, including its uncommitted changes and ignored files.
    Workspace,
    /// A scratch checkout of the workspace's `HEAD`, with a copy of its uncommitted changes.
    WorkspaceCopy,
    /// A scratch checkout of this commit.
    Commit(&'a CommitId),
    /// A scratch checkout that the caller has prepared.
    Scratch(&'a ScratchCheckout),
}

/// Requests that the result of a check is stored for a commit.
pub struct ResultRecording<'a> {
    /// The commit of the request's [`CheckLocation::Commit`].
    pub commit: &'a CommitId,
    /// The text that is stored as the check's command.
    pub command_text: &'a str,
    pub started_at: Time,
    /// Called after the start is stored and before the check runs. Returning `Err` cancels the check.
    pub on_start: Box<dyn FnOnce() -> Result<()> + 'a>,
}

/// The parameters of one check.
pub struct CheckRequest<'a> {
    /// The workspace that supplies the scripts and variables, and owns the log.
    pub workspace: &'a Workspace,
    pub command: CheckCommand<'a>,
    pub location: CheckLocation<'a>,
    /// Limits the setup and the check together. The wait for a slot does not count.
    pub timeout: Option<Duration>,
    /// `None` stores no result by commit.
    pub recording: Option<ResultRecording<'a>>,
}

impl<'a> CheckRequest<'a> {
    /// Creates a request to run `command` in the workspace's directory, without a timeout or a stored result.
    pub fn new(workspace: &'a Workspace, command: CheckCommand<'a>) -> Self {
        Self { workspace, command, location: CheckLocation::Workspace, timeout: None, recording: None }
    }
}

/// The result of a check request. A failed check is an outcome, not an error.
#[derive(Debug)]
pub enum CheckOutcome {
    /// [`CheckCommand::Script`] was requested, and the workspace has no check script.
    ScriptUndefined,
    /// The check passed, failed, timed out or was stopped.
    Finished(Box<CheckReport>),
}

impl CheckOutcome {
    /// Returns the report, or fails if `workspace` has no check script.
    pub fn require_report(self, workspace: &Workspace) -> Result<CheckReport> {
        match self {
            Self::ScriptUndefined => Err(build_undefined_script_error(workspace, Script::Check)),
            Self::Finished(report) => Ok(*report),
        }
    }
}

/// Whether the result of a check was stored for a commit.
#[derive(Debug)]
pub enum RecordingOutcome {
    NotRequested,
    Recorded(CheckRecord),
    /// The check changed tracked files, so the result does not apply to the commit.
    CheckoutChanged,
}

/// The details of a finished check.
#[derive(Debug)]
pub struct CheckReport {
    /// The final state and the exit status.
    pub run: ScriptRun,
    /// The last lines of the output.
    pub output_tail: String,
    /// The tracked files that the check changed. They are listed only for [`CheckLocation::Commit`].
    pub changed_files: Vec<PathBuf>,
    pub recording: RecordingOutcome,
}

impl CheckReport {
    /// Returns whether every command exited with status 0.
    pub fn has_passed(&self) -> bool {
        self.run.state == ScriptRunState::Succeeded
    }

    /// Returns the exit status, which is 0 only if the check passed.
    pub fn get_exit_status(&self) -> i32 {
        if self.has_passed() {
            return 0;
        }
        self.run.status.filter(|&status| status != 0).unwrap_or(MISSING_EXIT_STATUS)
    }

    /// Formats the final state as one sentence.
    pub fn format_summary(&self) -> String {
        format!("The check {}.", self.run.describe_state())
    }

    /// Formats the last lines of the output, followed by the summary.
    pub fn format_output_with_summary(&self) -> String {
        format!("{}\n{}", self.output_tail, self.format_summary()).trim_start_matches('\n').into()
    }
}
