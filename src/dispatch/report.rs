//! The use case of `board report`: the state, duration and token usage of each job.

use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::agent::adapter::transcript::summary::TokenUsage;
use crate::board::{Card, CardId, CardStatus, dispatched};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::dispatch::job::{Job, count_budgeted_tokens};
use crate::dispatch::manual_merge;
use crate::dispatch::pull_request::unattended::advance_jobs_without_dispatcher;
use crate::dispatch::reported_state::ReportedState;
use crate::dispatch::state_machine::JobOutcome;
use crate::git::refs::CommitId;
use crate::pull_request::summary::PullRequestSummary;
use crate::service::context::RequestContext;

define_error_codes! {
    /// The card has never been dispatched.
    DISPATCH_JOB_NOT_FOUND: Failed,
}

/// One row of a report.
#[derive(Clone, Debug, Serialize)]
pub struct JobReport {
    pub id: CardId,
    pub title: String,
    pub state: ReportedState,
    /// The reason for `state`, in one line. It can be empty.
    pub detail: String,
    pub workspace: Name,
    /// The last commit that passed the check.
    pub commit: Option<CommitId>,
    #[serde(rename = "returns")]
    pub rework_count: u32,
    /// The time from the claim to the end of the job, or to the present if the job is open.
    #[serde(rename = "seconds", serialize_with = "serialize_as_seconds")]
    pub duration: Duration,
    /// The usage of all attempts, or `None` if it is unknown.
    pub tokens: Option<TokenUsage>,
    /// The pull request as it was last stored.
    #[serde(rename = "pr")]
    pub pull_request: Option<PullRequestSummary>,
}

impl JobReport {
    /// Builds the row from `job` alone, without changes that were made to its card after it ended.
    pub(super) fn from_job(job: &Job, now: Time) -> Self {
        let end_time = if job.get_outcome().is_some() { job.stage_entered_at } else { now };
        Self {
            id: job.card.clone(),
            title: job.title.clone(),
            state: ReportedState::from_job(job),
            detail: job.detail.clone(),
            workspace: job.get_workspace_name().clone(),
            commit: job.checked_commit.clone(),
            rework_count: job.rework_count,
            duration: end_time.get_duration_since(job.claimed_at),
            tokens: job.get_total_tokens(),
            pull_request: None,
        }
    }

    /// Adds the stored pull request of `job`, if it has one.
    pub(super) fn with_pull_request(self, app: &AppContext, job: &Job) -> Result<Self> {
        let pull_request = job.find_pull_request(app)?.map(|record| record.to_summary(&self.workspace));
        Ok(Self { pull_request, ..self })
    }

    /// Counts the tokens that count towards a budget, or returns `None` if the usage is unknown.
    pub fn count_spent_tokens(&self) -> Option<u64> {
        self.tokens.map(count_budgeted_tokens)
    }
}

fn serialize_as_seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(duration.as_secs())
}

/// Reports the jobs of `cards`, or all jobs if `cards` is empty.
///
/// If the caller is the user, this first closes the jobs whose completed work was merged manually, and passes each to
/// `on_job_closed`.
pub fn report_jobs(
    context: &RequestContext,
    cards: &[CardId],
    on_job_closed: &mut dyn FnMut(&JobReport),
) -> Result<Vec<JobReport>> {
    let app = context.get_app()?;
    let project = context.load_store_project()?;
    if context.caller.is_human() {
        for job in manual_merge::close_manually_merged_jobs(app, &project)? {
            on_job_closed(&JobReport::from_job(&job, Time::now()));
        }
        // The watchdog does this after each poll, but it may be stopped.
        advance_jobs_without_dispatcher(app, &project)?;
    }
    let merged_jobs = manual_merge::list_manually_merged_jobs(app, &project)?;
    let jobs = if cards.is_empty() {
        Job::list_jobs(app, &project.id)?
    } else {
        cards.iter().map(|card| load_job(app, &project.id, card)).collect::<Result<_>>()?
    };
    let mut reports = Vec::with_capacity(jobs.len());
    for job in &jobs {
        let card = dispatched::find_card(context.get_project_db()?, &job.card)?;
        let card = card.filter(|card| card.archived_at.is_none());
        let is_merged = merged_jobs.iter().any(|merged| merged.job.card == job.card);
        reports.push(build_job_report(job, card.as_ref(), is_merged, Time::now()).with_pull_request(app, job)?);
    }
    context.ensure_watchdog_after_write()?;
    Ok(reports)
}

fn load_job(app: &AppContext, project: &ProjectId, card: &CardId) -> Result<Job> {
    Job::find_by_card(app, project, card)?.ok_or_else(|| {
        Diagnostic::new(DISPATCH_JOB_NOT_FOUND, format!("{card} has never been dispatched"))
            .with_hint("see the plan with `inspan board dispatch --dry-run`")
            .into()
    })
}

/// Builds the row of `job`, with the changes that were made to its card after it ended.
///
/// `card` is `None` if the card is archived or deleted. `is_merged` is whether the user has merged the job's work.
fn build_job_report(job: &Job, card: Option<&Card>, is_merged: bool, now: Time) -> JobReport {
    let mut report = JobReport::from_job(job, now);
    let is_waiting_for_user = match job.get_outcome() {
        Some(JobOutcome::NeedsYou) => card.is_some_and(|card| card.has_needs_you_tag() && !card.status.is_terminal()),
        Some(JobOutcome::Review) => card.is_some_and(|card| card.status == CardStatus::Review),
        _ => return report,
    };
    if is_waiting_for_user {
        if is_merged {
            report.detail = format!(
                "its work has since been merged; if the task is complete, run `inspan board done {}`. It had stopped: {}",
                job.card, job.detail
            );
        }
    } else if card.is_some_and(|card| card.status == CardStatus::Todo && card.get_agent_owner() == Some(&job.name)) {
        report.state = ReportedState::Retry;
        report.detail = "it is in todo, for dispatch to try again".into();
    } else {
        report.state = ReportedState::Withdrawn;
        report.detail = match card {
            Some(card) => format!("it was handled outside dispatch, and is in {}", card.status),
            None => "it was archived or deleted".into(),
        };
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::NEEDS_YOU_TAG;
    use crate::dispatch::job::create_test_job;
    use crate::dispatch::state_machine::JobEvent;

    #[test]
    fn build_job_report_for_escalated_job_derives_state_from_card() {
        let job = create_test_job([JobEvent::Escalated(String::new()), JobEvent::Closed(String::new())]);
        let untagged = Card { status: CardStatus::Todo, owner: Some(job.name.clone()), ..Card::default() };
        let tagged = Card { tags: vec![NEEDS_YOU_TAG.into()], ..untagged.clone() };
        let done = Card { status: CardStatus::Done, ..untagged.clone() };
        for (card, expected) in [
            (Some(&tagged), ReportedState::NeedsYou),
            (Some(&untagged), ReportedState::Retry),
            (Some(&done), ReportedState::Withdrawn),
            (None, ReportedState::Withdrawn),
        ] {
            assert_eq!(build_job_report(&job, card, false, Time(0)).state, expected);
        }
    }
}
