//! The state that a job has if its work goes through a pull request. It is stored as JSON within the job.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::board::CardId;
use crate::common::id::WorkspaceId;
use crate::common::time::Time;
use crate::forge::types::PullRequestStatus;
use crate::git::refs::CommitId;
use crate::pull_request::feedback::schedule::compute_backoff_interval;

/// A card below another in a stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackAncestor {
    pub card: CardId,
    pub workspace: WorkspaceId,
}

/// The latest attempt to merge or update a pull request. While its status stays the same, attempts back off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForgeAttempt {
    pub status: PullRequestStatus,
    pub started_at: Time,
    /// The number of earlier attempts with the same `status`.
    pub repeat_count: u32,
}

/// The progress of a job's pull request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequestProgress {
    /// The job's workspace, from the first attempt to push it.
    pub workspace: Option<WorkspaceId>,
    pub pushed_at: Time,
    /// The cards that the work was stacked on, the parent first. Those that are merged stay in the list.
    pub ancestors: Vec<StackAncestor>,
    /// The pushed commit of the nearest unmerged ancestor, when the branch last incorporated it.
    pub parent_commit: Option<CommitId>,
    /// A pull request that ended before this attempt, and that a new one replaces.
    pub superseded_number: Option<u64>,
    /// The job's rework count at its latest push or feedback. The limit on reworks applies to those since.
    pub rework_count_offset: u32,
    /// The number of branch updates since the latest push.
    pub update_count: u32,
    /// The branch is to incorporate its base, so that a card can be stacked on it.
    pub needs_base_update: bool,
    /// The merged cards for whose work `needs_base_update` was set.
    pub requested_dependencies: Vec<CardId>,
    pub last_attempt: Option<ForgeAttempt>,
    /// The card has a reviewer or a gate that only a person can satisfy.
    pub is_merge_blocked: bool,
}

impl PullRequestProgress {
    /// Returns the state for the next attempt at the card, in the same workspace.
    pub fn into_next_attempt(self) -> Self {
        Self {
            workspace: self.workspace,
            ancestors: self.ancestors,
            parent_commit: self.parent_commit,
            ..Self::default()
        }
    }

    /// Returns whether an attempt may start at `now`. One that preceded `run_started_at` delays none.
    pub fn is_attempt_due(
        &self,
        status: &PullRequestStatus,
        poll_interval: Duration,
        run_started_at: Time,
        now: Time,
    ) -> bool {
        self.last_attempt.as_ref().is_none_or(|attempt| {
            let delay = compute_backoff_interval(poll_interval, attempt.repeat_count);
            attempt.status != *status
                || attempt.started_at < run_started_at
                || now.get_duration_since(attempt.started_at) >= delay
        })
    }

    /// Records an attempt for `status`, and returns its [`ForgeAttempt::repeat_count`].
    pub fn record_attempt(&mut self, status: &PullRequestStatus, now: Time) -> u32 {
        let previous_attempt = self.last_attempt.take().filter(|attempt| attempt.status == *status);
        let repeat_count = previous_attempt.map_or(0, |attempt| attempt.repeat_count + 1);
        self.last_attempt = Some(ForgeAttempt { status: status.clone(), started_at: now, repeat_count });
        repeat_count
    }
}
