//! The progress events that a dispatch run passes to its front end.

use std::path::Path;

use serde::Serialize;

use crate::board::CardId;
use crate::common::name::Name;
use crate::dispatch::job::Job;
use crate::dispatch::state_machine::JobOutcome;

/// A notification about a running dispatch.
pub enum DispatchEvent<'a> {
    /// The reported state or the detail of the job has changed.
    JobChanged(&'a Job),
    /// The work on `card` was returned to its agent.
    ReworkRequested { card: &'a CardId, reason: &'a str },
    /// `agent` asks whether to trust its working directory.
    TrustDialogOpened { agent: &'a Name, project_root: &'a Path },
    /// Dispatch has stopped starting new jobs, or with `None`, starts them again.
    HoldChanged(Option<HoldReason>),
    /// Dispatch was paused (`true`) or resumed (`false`).
    PauseChanged(bool),
    /// The poll of the pull requests fails with this error, or with `None`, succeeds again.
    PollErrorChanged(Option<&'a str>),
    /// The scheduler has completed an iteration.
    Progress { open_jobs: &'a [Job], ended_jobs: JobTotals },
}

/// The reason that dispatch starts no new job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldReason {
    /// An agent is at a trust dialog.
    TrustDialog,
    /// An agent is at its usage limit.
    UsageLimit,
    /// The token budget is spent.
    BudgetSpent,
}

/// The number of jobs with each outcome, and their token usage.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct JobTotals {
    pub landed_count: u64,
    pub review_count: u64,
    pub needs_you_count: u64,
    pub withdrawn_count: u64,
    pub open_count: u64,
    pub spent_tokens: u64,
}

impl JobTotals {
    /// Computes the totals of `jobs`.
    pub(super) fn from_jobs<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Self {
        let mut totals = Self::default();
        for job in jobs {
            match job.get_outcome() {
                Some(JobOutcome::Landed) => totals.landed_count += 1,
                Some(JobOutcome::Review) => totals.review_count += 1,
                Some(JobOutcome::NeedsYou) => totals.needs_you_count += 1,
                Some(JobOutcome::Withdrawn) => totals.withdrawn_count += 1,
                None if job.get_stage().is_in_review() => totals.review_count += 1,
                None => totals.open_count += 1,
            }
            totals.spent_tokens = totals.spent_tokens.saturating_add(job.count_spent_tokens());
        }
        totals
    }
}
