//! Reads the stored state of a job's pull request, and advances the job by it.

use crate::board::{AuditContext, dispatched};
use crate::common::error::{Context, Result};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::dispatch::cancellation::check_job_cancellation;
use crate::dispatch::job::Job;
use crate::dispatch::pull_request::decide::{
    ForgeDecision, ForgePolicy, PullRequestObservation, evaluate_pull_request,
};
use crate::dispatch::pull_request::stack::{find_parent_commit, list_unmerged_ancestors};
use crate::dispatch::state_machine::JobEvent;
use crate::project::Project;
use crate::pull_request::feedback::item::has_pending_feedback;
use crate::pull_request::feedback::watch::PullRequestWatch;
use crate::pull_request::record::PullRequestRecord;
use crate::workspace::{Workspace, WorkspacePhase};

impl Job {
    /// Returns the stored pull request of the job, if it has one.
    pub(in crate::dispatch) fn find_pull_request(&self, app: &AppContext) -> Result<Option<PullRequestRecord>> {
        let workspace = self.pull_request.as_ref().and_then(|progress| progress.workspace.as_ref());
        workspace.map_or(Ok(None), |workspace| PullRequestRecord::find_for_workspace(app, workspace))
    }
}

/// Decides for `job`, which waits for the forge, and applies the event of that decision. The caller stores the job.
pub fn advance_waiting_job(
    app: &AppContext,
    project: &Project,
    job: &mut Job,
    policy: &ForgePolicy,
    now: Time,
) -> Result<ForgeDecision> {
    let db = app.open_project_db(&project.id)?;
    let decision = match check_job_cancellation(&db, job)? {
        Some(event) => ForgeDecision::Apply(event),
        None => evaluate_pull_request(job, &observe_pull_request(app, project, job)?, policy, now),
    };
    if let ForgeDecision::Apply(event) = &decision {
        if let JobEvent::ReviewInterrupted(reason) = event {
            dispatched::return_card_from_review(&db, &job.card, reason, &AuditContext::from_watchdog(now))?;
        }
        job.apply_event(event.clone(), now)?;
    }
    Ok(decision)
}

fn observe_pull_request(app: &AppContext, project: &Project, job: &Job) -> Result<PullRequestObservation> {
    let record = job.find_pull_request(app)?.context("the record of its pull request no longer exists")?;
    // The watch is read before the feedback, which the poller stores first.
    let watch = PullRequestWatch::find_by_workspace(app, &record.workspace)?;
    let poll = watch
        .filter(|watch| record.get_known_status().is_some_and(|status| status.number == watch.status.number))
        .map(|watch| (watch.status, watch.polled_at));
    let workspace = Workspace::find_by_id(app, project, &record.workspace)?;
    let mut is_stack_blocked = false;
    for ancestor in list_unmerged_ancestors(app, job)? {
        is_stack_blocked |= Job::find_by_card(app, &project.id, &ancestor.card)?.is_none_or(|ancestor_job| {
            ancestor_job.get_outcome().is_some()
                || ancestor_job.pull_request.is_none_or(|progress| progress.is_merge_blocked)
        });
    }
    Ok(PullRequestObservation {
        poll,
        has_pending_feedback: has_pending_feedback(app, &record.workspace)?,
        is_workspace_live: workspace
            .is_some_and(|workspace| !matches!(workspace.phase, WorkspacePhase::Shelved | WorkspacePhase::Removed)),
        parent_commit: find_parent_commit(app, job)?,
        is_stack_blocked,
        stored_status: record.status,
    })
}
