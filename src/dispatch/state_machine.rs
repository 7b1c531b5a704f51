//! The stages of a job, the events that end them, and the table of transitions.

use serde::{Deserialize, Serialize};

use crate::common::time::Time;

/// What happens to a job next. The serialized names are stored in `state.db`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobStage {
    /// The card is to be assigned to the job's agent.
    Claiming,
    /// The active agent is to be started if necessary, and prompted.
    #[serde(rename = "briefing")]
    Prompting,
    /// The active agent has its prompt, and the scheduler waits for the end of its turn.
    Working,
    /// The turn ended with an API error or at a usage limit. The agent is prompted again at this time.
    #[serde(rename = "resting")]
    WaitingToRetry(Time),
    /// The agent's changes are to be committed and checked.
    Checking,
    /// The reviewer's turn has ended, and its verdict is to be read.
    #[serde(rename = "judging")]
    EvaluatingReview,
    /// The checked commit is to go through the merge queue.
    #[serde(rename = "landing")]
    Merging,
    /// The base is to be merged into the workspace.
    #[serde(rename = "catching-up")]
    SyncingBase,
    /// The checked commit is to be pushed, and its pull request opened or retargeted.
    Pushing,
    /// The scheduler waits for the checks of the pull request.
    AwaitingChecks,
    /// No check is failing or pending, so the card is to be moved to review.
    EnteringReview,
    /// The card is in review, and the scheduler waits for feedback or the merge.
    AwaitingReview,
    /// The forge is to be asked to merge the pull request.
    MergingPullRequest,
    /// The feedback on the pull request is to become the agent's prompt.
    ApplyingFeedback,
    /// The remote branch and the current base of the pull request are to be brought into the workspace.
    UpdatingBranch,
    /// The outcome is decided. The card is to be updated, and the agents stopped.
    Closing(JobOutcome),
    /// Nothing remains to be done.
    Ended(JobOutcome),
}

/// How a job ends. The serialized names are stored in `state.db`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobOutcome {
    /// The work is merged into the base.
    Landed,
    /// The work is committed but not merged, and the card is in review.
    Review,
    /// The job cannot continue without the user.
    NeedsYou,
    /// The card was reassigned, moved, archived or deleted.
    Withdrawn,
}

impl JobStage {
    /// Returns whether the job waits for its agent.
    ///
    /// Only the scheduler writes an open job at such a stage, and only the holder of the job's lock at any other.
    pub fn is_waiting_for_agent(self) -> bool {
        matches!(self, Self::Working | Self::WaitingToRetry(_))
    }

    /// Returns whether the job waits for a change of its pull request.
    ///
    /// Only the scheduler writes a job at such a stage, or the poll worker if no dispatcher runs the job.
    pub fn is_waiting_for_forge(self) -> bool {
        matches!(self, Self::AwaitingChecks | Self::AwaitingReview)
    }

    /// Returns whether a worker has a step to run.
    pub fn has_pending_step(self) -> bool {
        !self.is_waiting_for_agent() && !self.is_waiting_for_forge() && self.get_outcome().is_none()
    }

    /// Returns whether the job is open, and its card is in review.
    pub fn is_in_review(self) -> bool {
        matches!(self, Self::AwaitingReview | Self::MergingPullRequest)
    }

    /// Returns whether an open job counts towards the maximum number of concurrent jobs.
    pub fn holds_slot(self) -> bool {
        !self.is_in_review() && !matches!(self, Self::AwaitingChecks | Self::EnteringReview)
    }

    /// Returns the outcome, or `None` if the job has not ended.
    pub fn get_outcome(self) -> Option<JobOutcome> {
        if let Self::Ended(outcome) = self { Some(outcome) } else { None }
    }
}

/// Something that ends a job's current stage. A `String` payload becomes the job's detail.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum JobEvent {
    /// The card is assigned, and its agent needs a prompt.
    CardClaimed,
    /// The card stopped being ready before it could be assigned.
    ClaimLost,
    /// The previous attempt completed the task.
    CompletedWorkFound,
    /// The agent is processing, or has finished, the prompt of the previous attempt.
    PreviousTurnAdopted,
    /// The active agent was started with its prompt, or the prompt was queued.
    AgentPrompted,
    /// The turn of the job's own agent ended normally.
    TurnFinished,
    /// The reviewer's turn ended normally.
    ReviewerTurnFinished,
    /// The turn ended with an API error or at a usage limit.
    TurnFailed { retry_at: Time, detail: String },
    /// The retry time of a failed turn has passed.
    RetryDelayElapsed,
    /// The active agent crashed, or was restarted.
    AgentCrashed(String),
    /// The commit passed its check, and a reviewer is configured.
    ReviewRequested,
    /// The reviewer ended its first turn without a verdict.
    VerdictMissing,
    /// The agent has to change its work.
    ReworkRequested(String),
    /// The commit meets every condition for a merge.
    WorkAccepted,
    /// The work is complete, but dispatch may not merge it.
    MergeSkipped(String),
    /// The base contains the work.
    WorkMerged(String),
    /// The work conflicts with the base, or fails the check together with it.
    MergeFailed(String),
    /// The base was merged into the workspace without the conflict that the merge queue reported.
    ConflictCleared,
    /// The commit meets every condition for a push.
    PushRequested,
    /// The pull request is open, and has the checked commit.
    WorkPushed(String),
    /// No check of the pull request is failing or pending.
    ChecksPassed(String),
    /// The card is in review.
    ReviewEntered,
    /// The pull request no longer meets the conditions for review.
    ReviewInterrupted(String),
    /// The pull request has a failed check or a new comment.
    FeedbackReceived,
    /// The feedback became obsolete before it was applied.
    FeedbackWithdrawn(String),
    /// The branch lacks commits of its base, its parent or its remote branch.
    BranchOutdated(String),
    /// The update has changed the branch without a conflict.
    BranchUpdated,
    /// The forge may allow the merge now.
    MergeRequested,
    /// The pull request is not merged yet.
    MergeDeferred(String),
    /// The job cannot continue without the user.
    Escalated(String),
    /// The card was reassigned, moved, archived or deleted.
    CardWithdrawn(String),
    /// The card shows the job's outcome.
    Closed(String),
    /// Closing failed repeatedly, and the card does not show the job's outcome.
    CloseFailed(String),
    /// The user merged the work of an escalated job.
    MergedManually,
}

/// The detail of a job after [`JobEvent::MergedManually`]. The card log has the same text.
pub const MANUAL_MERGE_DETAIL: &str = "its work was merged by hand";

impl JobEvent {
    /// Returns the job's new detail, or `None` if the job keeps its current one.
    pub fn get_detail(&self) -> Option<&str> {
        let detail = match self {
            Self::AgentPrompted | Self::ReviewEntered | Self::MergeRequested => return None,
            Self::CardClaimed
            | Self::TurnFinished
            | Self::ReviewerTurnFinished
            | Self::ReviewRequested
            | Self::WorkAccepted
            | Self::PushRequested => "",
            Self::FeedbackReceived => "its pull request has feedback",
            Self::BranchUpdated => "its branch was updated",
            Self::ClaimLost => "the card changed while it was being claimed",
            Self::CompletedWorkFound => "the work of the earlier attempt",
            Self::PreviousTurnAdopted => "it continues from its earlier prompt",
            Self::RetryDelayElapsed => "prompted to continue",
            Self::VerdictMissing => "its reviewer is reminded to give a verdict",
            Self::ConflictCleared => "the conflict no longer occurs",
            Self::MergedManually => MANUAL_MERGE_DETAIL,
            Self::TurnFailed { detail, .. }
            | Self::AgentCrashed(detail)
            | Self::ReworkRequested(detail)
            | Self::MergeSkipped(detail)
            | Self::WorkMerged(detail)
            | Self::MergeFailed(detail)
            | Self::WorkPushed(detail)
            | Self::ChecksPassed(detail)
            | Self::ReviewInterrupted(detail)
            | Self::FeedbackWithdrawn(detail)
            | Self::BranchOutdated(detail)
            | Self::MergeDeferred(detail)
            | Self::Escalated(detail)
            | Self::CardWithdrawn(detail)
            | Self::Closed(detail)
            | Self::CloseFailed(detail) => detail,
        };
        Some(detail)
    }
}

/// The transition table. Returns the stage that follows `stage` after `event`, or `None` if that pair is invalid.
pub fn find_next_stage(stage: JobStage, event: &JobEvent) -> Option<JobStage> {
    use JobEvent::*;
    use JobOutcome::*;
    use JobStage::*;

    let next_stage = match (stage, event) {
        (Claiming, CardClaimed) => Prompting,
        (Claiming, ClaimLost) => Ended(Withdrawn),
        (Claiming, CompletedWorkFound) => Checking,
        (Claiming, PreviousTurnAdopted) => Working,

        (Prompting, AgentPrompted) => Working,

        (Working, TurnFinished) => Checking,
        (Working, ReviewerTurnFinished) => EvaluatingReview,
        (Working, TurnFailed { retry_at, .. }) => WaitingToRetry(*retry_at),
        (Working, AgentCrashed(_)) => Prompting,
        (WaitingToRetry(_), RetryDelayElapsed) => Prompting,

        (Checking, ReviewRequested) => Prompting,
        (EvaluatingReview, VerdictMissing) => Prompting,
        (Checking | EvaluatingReview | SyncingBase, ReworkRequested(_)) => Prompting,
        (Checking | EvaluatingReview, WorkAccepted) => Merging,
        (Checking | EvaluatingReview | Merging, MergeSkipped(_)) => Closing(Review),

        (Merging, WorkMerged(_)) => Closing(Landed),
        (Merging, MergeFailed(_)) => SyncingBase,
        (SyncingBase, ConflictCleared) => Checking,

        (Checking | EvaluatingReview | Merging | UpdatingBranch, PushRequested) => Pushing,
        (Pushing, WorkPushed(_)) => AwaitingChecks,
        (AwaitingChecks, ChecksPassed(_)) => EnteringReview,
        (EnteringReview, ReviewEntered) => AwaitingReview,
        (AwaitingReview, ReviewInterrupted(_)) => AwaitingChecks,
        (AwaitingReview, MergeRequested) => MergingPullRequest,
        (MergingPullRequest, MergeDeferred(_)) => AwaitingReview,
        (AwaitingChecks | AwaitingReview, FeedbackReceived) => ApplyingFeedback,
        (ApplyingFeedback, FeedbackWithdrawn(_)) => AwaitingChecks,
        (Pushing | AwaitingChecks | AwaitingReview | MergingPullRequest, BranchOutdated(_)) => UpdatingBranch,
        (UpdatingBranch, BranchUpdated) => Checking,
        (Pushing | ApplyingFeedback | UpdatingBranch, ReworkRequested(_)) => Prompting,
        (Pushing | AwaitingChecks | AwaitingReview | MergingPullRequest, WorkMerged(_)) => Closing(Landed),

        (Closing(outcome), Closed(_)) => Ended(outcome),
        (Closing(_), CloseFailed(_)) => Ended(NeedsYou),
        (Ended(NeedsYou), MergedManually) => Ended(Landed),
        (Closing(_) | Ended(_), _) => return None,

        // These two are valid at every stage at which the outcome is undecided.
        (_, Escalated(_)) => Closing(NeedsYou),
        (_, CardWithdrawn(_)) => Closing(Withdrawn),
        _ => return None,
    };
    Some(next_stage)
}

#[cfg(test)]
mod tests {
    use super::JobEvent::*;
    use super::JobOutcome::*;
    use super::JobStage::*;
    use super::*;

    const OPEN_STAGES: [JobStage; 15] = [
        Claiming,
        Prompting,
        Working,
        WaitingToRetry(Time(0)),
        Checking,
        EvaluatingReview,
        Merging,
        SyncingBase,
        Pushing,
        AwaitingChecks,
        EnteringReview,
        AwaitingReview,
        MergingPullRequest,
        ApplyingFeedback,
        UpdatingBranch,
    ];
    const OUTCOMES: [JobOutcome; 4] = [Landed, Review, NeedsYou, Withdrawn];

    fn list_events() -> Vec<JobEvent> {
        let mut events = vec![
            CardClaimed,
            ClaimLost,
            CompletedWorkFound,
            PreviousTurnAdopted,
            AgentPrompted,
            TurnFinished,
            ReviewerTurnFinished,
            TurnFailed { retry_at: Time(0), detail: String::new() },
            RetryDelayElapsed,
            ReviewRequested,
            VerdictMissing,
            WorkAccepted,
            ConflictCleared,
            MergedManually,
            PushRequested,
            ReviewEntered,
            FeedbackReceived,
            BranchUpdated,
            MergeRequested,
        ];
        let constructors: [fn(String) -> JobEvent; _] = [
            AgentCrashed,
            ReworkRequested,
            MergeSkipped,
            WorkMerged,
            MergeFailed,
            WorkPushed,
            ChecksPassed,
            ReviewInterrupted,
            FeedbackWithdrawn,
            BranchOutdated,
            MergeDeferred,
            Escalated,
            CardWithdrawn,
            Closed,
            CloseFailed,
        ];
        events.extend(constructors.map(|constructor| constructor(String::new())));
        events
    }

    /// Returns the valid transitions from `stage`, as pairs of the event's name and the next stage.
    fn list_transitions(stage: JobStage) -> Vec<(&'static str, JobStage)> {
        list_events().iter().filter_map(|event| Some((event.into(), find_next_stage(stage, event)?))).collect()
    }

    #[test]
    fn find_next_stage_at_open_stage_accepts_only_listed_events() {
        let expected_transitions: [&[(&str, JobStage)]; _] = [
            &[
                ("CardClaimed", Prompting),
                ("ClaimLost", Ended(Withdrawn)),
                ("CompletedWorkFound", Checking),
                ("PreviousTurnAdopted", Working),
            ],
            &[("AgentPrompted", Working)],
            &[
                ("TurnFinished", Checking),
                ("ReviewerTurnFinished", EvaluatingReview),
                ("TurnFailed", WaitingToRetry(Time(0))),
                ("AgentCrashed", Prompting),
            ],
            &[("RetryDelayElapsed", Prompting)],
            &[
                ("ReviewRequested", Prompting),
                ("WorkAccepted", Merging),
                ("PushRequested", Pushing),
                ("ReworkRequested", Prompting),
                ("MergeSkipped", Closing(Review)),
            ],
            &[
                ("VerdictMissing", Prompting),
                ("WorkAccepted", Merging),
                ("PushRequested", Pushing),
                ("ReworkRequested", Prompting),
                ("MergeSkipped", Closing(Review)),
            ],
            &[
                ("PushRequested", Pushing),
                ("MergeSkipped", Closing(Review)),
                ("WorkMerged", Closing(Landed)),
                ("MergeFailed", SyncingBase),
            ],
            &[("ConflictCleared", Checking), ("ReworkRequested", Prompting)],
            &[
                ("ReworkRequested", Prompting),
                ("WorkMerged", Closing(Landed)),
                ("WorkPushed", AwaitingChecks),
                ("BranchOutdated", UpdatingBranch),
            ],
            &[
                ("FeedbackReceived", ApplyingFeedback),
                ("WorkMerged", Closing(Landed)),
                ("ChecksPassed", EnteringReview),
                ("BranchOutdated", UpdatingBranch),
            ],
            &[("ReviewEntered", AwaitingReview)],
            &[
                ("FeedbackReceived", ApplyingFeedback),
                ("MergeRequested", MergingPullRequest),
                ("WorkMerged", Closing(Landed)),
                ("ReviewInterrupted", AwaitingChecks),
                ("BranchOutdated", UpdatingBranch),
            ],
            &[("WorkMerged", Closing(Landed)), ("BranchOutdated", UpdatingBranch), ("MergeDeferred", AwaitingReview)],
            &[("ReworkRequested", Prompting), ("FeedbackWithdrawn", AwaitingChecks)],
            &[("PushRequested", Pushing), ("BranchUpdated", Checking), ("ReworkRequested", Prompting)],
        ];
        let common_transitions = [("Escalated", Closing(NeedsYou)), ("CardWithdrawn", Closing(Withdrawn))];
        let expected = expected_transitions.map(|transitions| [transitions, &common_transitions].concat());
        assert_eq!(OPEN_STAGES.map(list_transitions), expected);
    }

    #[test]
    fn find_next_stage_at_closing_only_ends_job() {
        for outcome in OUTCOMES {
            let expected = [("Closed", Ended(outcome)), ("CloseFailed", Ended(NeedsYou))];
            assert_eq!(list_transitions(Closing(outcome)), expected);
        }
    }

    #[test]
    fn find_next_stage_at_ended_accepts_only_manual_merge_of_escalated_job() {
        assert_eq!(list_transitions(Ended(NeedsYou)), [("MergedManually", Ended(Landed))]);
        for outcome in [Landed, Review, Withdrawn] {
            assert_eq!(list_transitions(Ended(outcome)), [], "{outcome:?}");
        }
    }
}
