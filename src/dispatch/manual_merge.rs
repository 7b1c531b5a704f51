//! Detects and closes escalated jobs whose work the user has merged.

use crate::board::gate::GateSource;
use crate::board::{AuditContext, CardStatus, dispatched};
use crate::common::error::Result;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::{Caller, get_watchdog_name};
use crate::dispatch::job::Job;
use crate::dispatch::state_machine::{JobEvent, MANUAL_MERGE_DETAIL};
use crate::forge::types::PullRequestState;
use crate::project::Project;
use crate::service::board::evidence;
use crate::service::context::RequestContext;

/// An escalated job whose work is on the base.
pub struct ManuallyMergedJob {
    pub job: Job,
    /// Only the user can close the card: the agent had not completed the current task, or the card has a reviewer or a
    /// configured gate.
    pub needs_confirmation: bool,
}

/// Lists the escalated jobs whose work is merged, and whose cards are still in todo and assigned to their agents.
pub fn list_manually_merged_jobs(app: &AppContext, project: &Project) -> Result<Vec<ManuallyMergedJob>> {
    let context = RequestContext::from_project(app, project, Caller::from_name(get_watchdog_name()))?;
    let mut merged_jobs = Vec::new();
    for job in Job::list_escalated_jobs(app, &project.id)? {
        if let Some(card) = dispatched::find_card(context.get_project_db()?, &job.card)?
            && card.status == CardStatus::Todo
            && card.archived_at.is_none()
            && card.get_agent_owner() == Some(&job.name)
            && let Some(work) = &card.work
        {
            if has_merged_pull_request(app, &job)? {
                merged_jobs.push(ManuallyMergedJob { job, needs_confirmation: false });
                continue;
            }
            // An error means that git no longer has the commit, so it is not on the base.
            if !evidence::verify_work_merged(app, project, work).is_ok_and(|verification| verification.is_ok()) {
                continue;
            }
            let has_configured_gate = match evidence::resolve_card_gate(&context, &card, &CardStatus::Done) {
                Ok(gate) => gate.source != GateSource::BuiltIn && !gate.items.is_empty(),
                Err(_) => true,
            };
            let is_task_complete = job.is_task_complete && job.has_same_task(&card);
            let needs_confirmation = !is_task_complete || card.reviewer.is_some() || has_configured_gate;
            merged_jobs.push(ManuallyMergedJob { job, needs_confirmation });
        }
    }
    Ok(merged_jobs)
}

/// Returns whether the forge has merged the pull request of this attempt at the card.
fn has_merged_pull_request(app: &AppContext, job: &Job) -> Result<bool> {
    let superseded_number = job.pull_request.as_ref().and_then(|progress| progress.superseded_number);
    Ok(job.find_pull_request(app)?.is_some_and(|record| {
        record.status.state == PullRequestState::Merged && Some(record.status.number) != superseded_number
    }))
}

/// Closes the manually merged jobs that need no confirmation, and returns them.
///
/// Their workspaces are kept, because the user has worked in them.
pub fn close_manually_merged_jobs(app: &AppContext, project: &Project) -> Result<Vec<Job>> {
    let db = app.open_project_db(&project.id)?;
    let mut closed_jobs = Vec::new();
    for merged in list_manually_merged_jobs(app, project)? {
        if merged.needs_confirmation {
            continue;
        }
        app.state_db.run_transaction(|| {
            let stored_job = Job::find_by_card(app, &project.id, &merged.job.card)?;
            if let Some(mut job) = stored_job.filter(|job| *job == merged.job) {
                let now = Time::now();
                job.apply_event(JobEvent::MergedManually, now)?;
                let audit_context = AuditContext::from_watchdog(now);
                dispatched::complete_escalated_card(&db, &job.card, MANUAL_MERGE_DETAIL, &audit_context)?;
                job.save_job(app, &project.id)?;
                closed_jobs.push(job);
            }
            Ok(())
        })?;
    }
    Ok(closed_jobs)
}
