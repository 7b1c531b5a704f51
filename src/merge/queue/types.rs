//! The request, the progress events and the outcome of the merge queue.

use std::path::PathBuf;
use std::time::Duration;

use crate::check::{CheckCommand, CheckReport};
use crate::common::error::{Diagnostic, Result};
use crate::git::hooks::Verification;
use crate::git::refs::{Branch, CommitId};
use crate::merge::types::MergeMethod;
use crate::workspace::Workspace;

/// The check that a merge commit must pass.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum QueueCheck {
    /// Merges without a check.
    Skip,
    /// The workspace's `check` script, which must exist and be trusted.
    #[default]
    Script,
    /// A shell command that the user supplied.
    Command(String),
}

impl QueueCheck {
    /// Returns what to run, or `None` for [`Self::Skip`].
    pub fn to_check_command(&self) -> Option<CheckCommand<'_>> {
        match self {
            Self::Skip => None,
            Self::Script => Some(CheckCommand::Script),
            Self::Command(command) => Some(CheckCommand::Shell(command)),
        }
    }
}

/// How the queue processes a candidate.
#[derive(Clone, Debug, Default)]
pub struct QueueOptions {
    pub check: QueueCheck,
    /// Limits each run of the check, including its setup. Waiting for the queue or for a slot does not count.
    pub check_timeout: Option<Duration>,
    /// Mails a conflict or a failed check to the workspace's agents.
    pub should_notify_agents: bool,
    /// Blocks the merge unless the branch is at this commit. `None` accepts the current tip.
    pub approved_head: Option<CommitId>,
    /// Blocks the merge unless the workspace still merges into this branch. `None` accepts the current base.
    pub approved_target: Option<Branch>,
    pub verification: Verification,
    /// Replaces the message of a merge commit.
    pub merge_message: Option<String>,
}

/// The answer of a [`PreMergeCallback`].
pub enum PreMergeDecision {
    Proceed,
    /// Leaves the target unchanged, with the outcome [`QueueOutcome::Blocked`].
    Cancel {
        reason: String,
    },
}

/// Called after the check passes, immediately before the target is updated. That can be long after the request.
pub type PreMergeCallback<'a> = &'a dyn Fn() -> Result<PreMergeDecision>;

/// One candidate for the queue.
#[derive(Clone, Copy)]
pub struct QueueRequest<'a> {
    pub workspace: &'a Workspace,
    pub method: &'a MergeMethod,
    pub options: &'a QueueOptions,
    pub pre_merge_callback: Option<PreMergeCallback<'a>>,
}

/// The progress of a candidate.
#[derive(Clone, Copy)]
pub enum QueueEvent<'a> {
    /// Another process holds the project's queue.
    WaitingForQueue,
    /// A chunk of the output of the setup or the check.
    CheckOutput(&'a [u8]),
    /// The target moved, so the candidate is merged and checked again.
    TargetMoved,
}

/// The result of processing a candidate.
#[derive(Debug)]
pub enum QueueOutcome {
    /// The target is at this commit.
    Merged(CommitId),
    /// The target already has the branch's changes, whether or not the queue merged them.
    AlreadyMerged,
    /// The branch conflicts with the target in these paths.
    Conflict(Vec<PathBuf>),
    /// The merge commit failed its check.
    CheckFailed(Box<CheckReport>),
    /// A git hook rejected the merge commit. The message has the end of the hook's output.
    HookRejected(Diagnostic),
    /// A precondition is not met, and only the user can correct it.
    Blocked(Diagnostic),
}
