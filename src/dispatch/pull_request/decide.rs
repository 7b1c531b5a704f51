//! Decides what follows for a job that waits for the forge. It performs no I/O.

use std::time::Duration;

use crate::common::time::Time;
use crate::dispatch::job::Job;
use crate::dispatch::state_machine::{JobEvent, JobStage};
use crate::forge::types::{ChecksState, PullRequestState, PullRequestStatus, ReviewState};
use crate::git::refs::CommitId;

/// A job is escalated after this many branch updates that do not change the status of its pull request.
const MAX_INEFFECTIVE_UPDATE_COUNT: u32 = 8;

/// What the store says about a job's pull request.
#[derive(Clone, Debug)]
pub struct PullRequestObservation {
    /// The status of the latest successful query.
    pub stored_status: PullRequestStatus,
    /// The status of the latest poll and its start time, or `None` if the latest query failed.
    pub poll: Option<(PullRequestStatus, Time)>,
    pub has_pending_feedback: bool,
    pub is_workspace_live: bool,
    /// The pushed commit of the nearest unmerged ancestor, or `None` if the job is not stacked.
    pub parent_commit: Option<CommitId>,
    /// An ancestor will not be merged without the user.
    pub is_stack_blocked: bool,
}

/// What the process that serves the job may do.
#[derive(Clone, Copy, Debug)]
pub struct ForgePolicy {
    pub should_merge: bool,
    pub has_free_slot: bool,
    pub poll_interval: Duration,
    /// An earlier poll is too old to act on.
    pub run_started_at: Time,
}

/// The result of [`evaluate_pull_request`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ForgeDecision {
    Apply(JobEvent),
    /// The job has work to do, and no slot for it.
    WaitForSlot,
    /// The job waits for a poll, a check or the merge.
    WaitForForge,
    /// The job is in review, and the run has nothing more to do for it.
    Settled,
}

/// Returns the event for a pull request that is merged or closed.
pub fn detect_pull_request_end(job: &mut Job, status: &PullRequestStatus) -> Option<JobEvent> {
    match status.state {
        PullRequestState::Merged => {
            if job.checked_commit.as_ref() != Some(&status.head_commit) {
                job.evidence.clear();
                job.checked_commit = None;
            }
            Some(JobEvent::WorkMerged(format!("merged into {} by {}", status.base, status.url)))
        }
        PullRequestState::Closed => {
            Some(JobEvent::Escalated(format!("its pull request {} was closed without a merge", status.url)))
        }
        PullRequestState::Open | PullRequestState::Draft => None,
    }
}

/// Decides for `job`, and records in it any attempt that the decision starts.
pub fn evaluate_pull_request(
    job: &mut Job,
    observation: &PullRequestObservation,
    policy: &ForgePolicy,
    now: Time,
) -> ForgeDecision {
    use ForgeDecision::{Apply, Settled, WaitForForge, WaitForSlot};

    if let Some(event) = detect_pull_request_end(job, &observation.stored_status) {
        return Apply(event);
    }
    if !observation.is_workspace_live {
        return Apply(JobEvent::Escalated("its workspace was shelved or removed before the merge".into()));
    }
    let is_in_review = job.get_stage() == JobStage::AwaitingReview;
    let leave_review = |reason: &str, otherwise| match is_in_review {
        true => Apply(JobEvent::ReviewInterrupted(reason.into())),
        false => otherwise,
    };
    let start_update = |reason: &str| match policy.has_free_slot {
        true => Apply(JobEvent::BranchOutdated(reason.into())),
        false => leave_review(reason, WaitForSlot),
    };
    let progress = job.pull_request.get_or_insert_default();
    if progress.parent_commit != observation.parent_commit {
        return start_update("the card that it is stacked on has changed or was merged");
    }
    if progress.needs_base_update {
        return start_update("a card that is to be stacked on it needs newer work of the base");
    }
    let earliest_poll_time = progress.pushed_at.max(policy.run_started_at);
    let Some((status, _)) = observation.poll.as_ref().filter(|(_, polled_at)| *polled_at >= earliest_poll_time) else {
        return WaitForForge;
    };
    let is_attempt_due = progress.is_attempt_due(status, policy.poll_interval, policy.run_started_at, now);

    let has_other_head = job.checked_commit.as_ref() != Some(&status.head_commit);
    if has_other_head || status.has_conflicts {
        let reason = match has_other_head {
            true => format!("its pull request has another commit, {}", status.head_commit.as_abbreviated()),
            false => format!("it conflicts with `{}`", status.base),
        };
        if !is_attempt_due {
            return leave_review(&reason, WaitForForge);
        }
        if policy.has_free_slot && progress.record_attempt(status, now) >= MAX_INEFFECTIVE_UPDATE_COUNT {
            return Apply(JobEvent::Escalated(format!("{reason}, and updating its branch does not change that")));
        }
        return start_update(&reason);
    }
    if observation.has_pending_feedback || status.checks == ChecksState::Failed {
        return match policy.has_free_slot {
            true => Apply(JobEvent::FeedbackReceived),
            false => leave_review("its pull request has feedback", WaitForSlot),
        };
    }
    if status.checks == ChecksState::Pending {
        return leave_review("its checks are running again", WaitForForge);
    }
    if !is_in_review {
        return Apply(JobEvent::ChecksPassed(status.url.clone()));
    }
    if !policy.should_merge || observation.is_stack_blocked {
        return Settled;
    }
    let is_mergeable = observation.parent_commit.is_none()
        && status.state == PullRequestState::Open
        && status.review != ReviewState::ChangesRequested
        && !status.is_merge_scheduled;
    if is_mergeable && is_attempt_due {
        progress.record_attempt(status, now);
        return Apply(JobEvent::MergeRequested);
    }
    if progress.is_merge_blocked { Settled } else { WaitForForge }
}

#[cfg(test)]
mod tests {
    use super::ForgeDecision::*;
    use super::*;
    use crate::dispatch::job::create_test_job;

    const POLICY: ForgePolicy = ForgePolicy {
        should_merge: true,
        has_free_slot: true,
        poll_interval: Duration::from_secs(30),
        run_started_at: Time(0),
    };

    fn build_commit(digit: &str) -> CommitId {
        digit.repeat(40).parse().unwrap()
    }

    fn create_job_in_review() -> Job {
        let mut job = create_test_job([
            JobEvent::CompletedWorkFound,
            JobEvent::PushRequested,
            JobEvent::WorkPushed(String::new()),
            JobEvent::ChecksPassed(String::new()),
            JobEvent::ReviewEntered,
        ]);
        job.checked_commit = Some(build_commit("a"));
        job
    }

    /// Builds the observation of a pull request that has passed, after `modify` has changed its status.
    fn build_observation(modify: impl FnOnce(&mut PullRequestStatus)) -> PullRequestObservation {
        let mut status = PullRequestStatus {
            number: 1,
            url: "URL".into(),
            base: "main".parse().unwrap(),
            head_commit: build_commit("a"),
            state: PullRequestState::Open,
            checks: ChecksState::Passed,
            review: ReviewState::None,
            has_conflicts: false,
            is_merge_scheduled: false,
            failed_checks: Vec::new(),
            comments_version: String::new(),
        };
        modify(&mut status);
        PullRequestObservation {
            stored_status: status.clone(),
            poll: Some((status, Time(0))),
            has_pending_feedback: false,
            is_workspace_live: true,
            parent_commit: None,
            is_stack_blocked: false,
        }
    }

    fn evaluate_job_in_review(observation: &PullRequestObservation, policy: &ForgePolicy) -> ForgeDecision {
        evaluate_pull_request(&mut create_job_in_review(), observation, policy, Time(0))
    }

    #[test]
    fn evaluate_pull_request_with_unknown_or_old_status_waits() {
        let unknown = PullRequestObservation { poll: None, ..build_observation(|_| ()) };
        assert_eq!(evaluate_job_in_review(&unknown, &POLICY), WaitForForge);
        let later_run = ForgePolicy { run_started_at: Time(1), should_merge: false, ..POLICY };
        assert_eq!(evaluate_job_in_review(&build_observation(|_| ()), &later_run), WaitForForge);
    }

    #[test]
    fn evaluate_pull_request_with_unmet_condition_does_not_merge() {
        for observation in [
            build_observation(|status| status.state = PullRequestState::Draft),
            build_observation(|status| status.review = ReviewState::ChangesRequested),
            build_observation(|status| status.is_merge_scheduled = true),
        ] {
            assert_eq!(evaluate_job_in_review(&observation, &POLICY), WaitForForge, "{observation:?}");
        }
    }

    #[test]
    fn evaluate_pull_request_with_unchanged_status_backs_off_between_merges() {
        let mut job = create_job_in_review();
        let observation = build_observation(|_| ());
        let merge_seconds: Vec<i64> = (0..300)
            .filter(|second| {
                evaluate_pull_request(&mut job, &observation, &POLICY, Time(second * 1000))
                    == Apply(JobEvent::MergeRequested)
            })
            .collect();
        assert_eq!(merge_seconds, [0, 30, 90, 210]);
        let approved = build_observation(|status| status.review = ReviewState::Approved);
        assert_eq!(evaluate_pull_request(&mut job, &approved, &POLICY, Time(300_000)), Apply(JobEvent::MergeRequested));
    }

    #[test]
    fn evaluate_pull_request_with_feedback_and_no_slot_leaves_review() {
        let observation = PullRequestObservation { has_pending_feedback: true, ..build_observation(|_| ()) };
        assert_eq!(evaluate_job_in_review(&observation, &POLICY), Apply(JobEvent::FeedbackReceived));
        let decision = evaluate_job_in_review(&observation, &ForgePolicy { has_free_slot: false, ..POLICY });
        assert_eq!(decision, Apply(JobEvent::ReviewInterrupted("its pull request has feedback".into())));
    }

    #[test]
    fn evaluate_pull_request_with_blocked_stack_is_settled() {
        let mut job = create_job_in_review();
        job.pull_request.get_or_insert_default().parent_commit = Some(build_commit("b"));
        let mut observation =
            PullRequestObservation { parent_commit: Some(build_commit("b")), ..build_observation(|_| ()) };
        assert_eq!(evaluate_pull_request(&mut job, &observation, &POLICY, Time(0)), WaitForForge);
        observation.is_stack_blocked = true;
        assert_eq!(evaluate_pull_request(&mut job, &observation, &POLICY, Time(0)), Settled);
    }
}
