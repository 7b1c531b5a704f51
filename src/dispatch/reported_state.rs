//! The state of a job as users and scripts see it.

use serde::Serialize;

use crate::dispatch::job::Job;
use crate::dispatch::state_machine::{JobOutcome, JobStage};

/// The state of a job in reports and progress lines. It is derived from the job and its card, and never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReportedState {
    Starting,
    Working,
    /// The active agent waits for the user, for example at a dialog.
    Waiting,
    /// The job continues later, after an API error, a usage limit or an outage of the forge.
    Resting,
    Checking,
    /// A reviewer agent is reviewing the commit.
    Reviewing,
    Merging,
    /// The branch is being updated or pushed.
    Pushing,
    /// The pull request is open, and a check is pending or feedback waits for a slot.
    AwaitingChecks,
    Closing,
    Landed,
    /// The card is in review. A job with a pull request stays open until that is merged.
    Review,
    NeedsYou,
    /// The card was reassigned, moved, archived or deleted, during the job or after it.
    Withdrawn,
    /// The job has ended, and the card is in todo for another attempt.
    Retry,
}

impl ReportedState {
    /// Derives the state from `job` alone, without changes that were made to its card after it ended.
    pub fn from_job(job: &Job) -> Self {
        let is_blocked = job.prompt_state.blocked_since.is_some() || job.prompt_state.is_at_trust_dialog;
        match job.get_stage() {
            _ if job.step_backoff.is_some() && !job.get_stage().is_in_review() => Self::Resting,
            JobStage::Working if is_blocked => Self::Waiting,
            JobStage::Prompting | JobStage::Working | JobStage::EvaluatingReview if job.review.is_some() => {
                Self::Reviewing
            }
            JobStage::Claiming => Self::Starting,
            JobStage::Prompting if job.launches.is_empty() => Self::Starting,
            JobStage::Prompting | JobStage::Working | JobStage::EvaluatingReview | JobStage::ApplyingFeedback => {
                Self::Working
            }
            JobStage::WaitingToRetry(_) => Self::Resting,
            JobStage::Checking => Self::Checking,
            JobStage::Merging | JobStage::SyncingBase => Self::Merging,
            JobStage::Pushing | JobStage::UpdatingBranch => Self::Pushing,
            JobStage::AwaitingChecks | JobStage::EnteringReview => Self::AwaitingChecks,
            JobStage::AwaitingReview | JobStage::MergingPullRequest => Self::Review,
            JobStage::Closing(_) => Self::Closing,
            JobStage::Ended(JobOutcome::Landed) => Self::Landed,
            JobStage::Ended(JobOutcome::Review) => Self::Review,
            JobStage::Ended(JobOutcome::NeedsYou) => Self::NeedsYou,
            JobStage::Ended(JobOutcome::Withdrawn) => Self::Withdrawn,
        }
    }
}
