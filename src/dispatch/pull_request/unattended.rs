//! The background workers that serve pull requests while no `board dispatch` runs: the poll and the follow-up run.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use crate::board::CardId;
use crate::common::error::Result;
use crate::common::id::{ProjectId, WorkspaceId};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::watchdog_process;
use crate::context::worker::WorkerCommand;
use crate::dispatch::dispatcher::{Dispatcher, find_dispatcher_settings};
use crate::dispatch::job::Job;
use crate::dispatch::pull_request::decide::{ForgeDecision, ForgePolicy};
use crate::dispatch::pull_request::observe::advance_waiting_job;
use crate::dispatch::scheduler::run_scheduler;
use crate::dispatch::state_machine::{JobEvent, JobStage};
use crate::dispatch::steps::worker::run_job_steps;
use crate::dispatch::{locks, manual_merge};
use crate::project::Project;
use crate::pull_request::feedback::watch::MissingRecipient;
use crate::service::pull_request::feedback::poll::PullRequestPoll;
use crate::workspace::Workspace;

/// Polls the pull requests of a project once, and acts on the result. Does nothing if another poll is running.
pub fn run_poll_worker(project_id: &ProjectId) -> Result<()> {
    let app = &AppContext::from_environment()?;
    let project = &Project::load_by_id(app, project_id)?;
    let Some(mut poll) = PullRequestPoll::try_begin(app, project)? else { return Ok(()) };
    poll.query_forge();
    let result = serve_jobs(app, project).and_then(|job_workspaces| poll.deliver_feedback(&job_workspaces));
    poll.finish_poll(result)
}

/// Answers the feedback on the jobs that a finished run left in review, with that run's settings.
///
/// It starts no card and merges nothing. It ends when its jobs are in review again, or when a `--pr` run starts.
pub fn run_follow_up_worker(project_id: &ProjectId) -> Result<()> {
    let app = &AppContext::from_environment()?;
    let project = &Project::load_by_id(app, project_id)?;
    for settings in Job::list_follow_up_settings(app, project_id)? {
        let dispatcher = Dispatcher::register_dispatcher(app, project, &settings)?;
        let result = run_scheduler(&dispatcher, &AtomicBool::new(false), &mut |_| {});
        dispatcher.finish_run()?;
        result.inspect_err(|error| log::warn!("the follow-up run of {} failed: {error:#}", project.name))?;
    }
    Ok(())
}

/// Acts on the stored pull requests of all jobs, and starts a follow-up run if one is needed.
///
/// Returns the workspaces of all open jobs, each with what its feedback lacks in order to be answered.
fn serve_jobs(app: &AppContext, project: &Project) -> Result<HashMap<WorkspaceId, Option<MissingRecipient>>> {
    manual_merge::close_manually_merged_jobs(app, project)?;
    let stalled_cards = advance_jobs_without_dispatcher(app, project)?;
    let flags = watchdog_process::load_watchdog_flags(app)?;
    let mut job_workspaces = HashMap::new();
    let mut needs_follow_up = false;
    for job in Job::list_open_jobs(app, &project.id)? {
        let is_stalled = stalled_cards.contains(&job.card);
        let has_follow_up = is_stalled && !flags.stopped && job.has_follow_up_settings(app, &project.id)?;
        needs_follow_up |= has_follow_up;
        if let Some(workspace) = Workspace::find_by_name(app, project, job.get_workspace_name().as_str())? {
            job_workspaces.insert(workspace.id, (is_stalled && !has_follow_up).then_some(MissingRecipient::Dispatcher));
        }
    }
    if needs_follow_up && !flags.paused {
        WorkerCommand::FollowUpPullRequests { project: &project.id }.spawn_detached()?;
    }
    Ok(job_workspaces)
}

/// Advances the pull request jobs that no dispatcher runs, as far as that needs no agent, check or network.
///
/// Returns the cards whose jobs need a dispatcher.
pub(in crate::dispatch) fn advance_jobs_without_dispatcher(app: &AppContext, project: &Project) -> Result<Vec<CardId>> {
    let mut stalled_cards = Vec::new();
    for job in Job::list_open_jobs(app, &project.id)?.into_iter().filter(|job| job.pull_request.is_some()) {
        match advance_if_unattended(app, project, &job) {
            Ok(needs_dispatcher) => stalled_cards.extend(needs_dispatcher.then_some(job.card)),
            Err(error) => log::warn!("dispatch: cannot advance the job of {}: {error:#}", job.card),
        }
    }
    Ok(stalled_cards)
}

/// Advances `observed_job` unless a dispatcher runs it, and returns whether it needs one.
fn advance_if_unattended(app: &AppContext, project: &Project, observed_job: &Job) -> Result<bool> {
    let card = &observed_job.card;
    let policy = ForgePolicy {
        should_merge: false,
        has_free_slot: false,
        poll_interval: app.config.forge.get_poll_interval(),
        run_started_at: Time::default(),
    };
    if find_dispatcher_settings(app, &project.id, card)?.is_some() {
        return Ok(false);
    }
    // A dispatcher adopts a job in a transaction too, so none takes this one before it is stored.
    let result = app.state_db.run_transaction(|| {
        let is_unattended = find_dispatcher_settings(app, &project.id, card)?.is_none()
            && !locks::is_worker_running(app, &project.id, card)?;
        let stored_job = Job::find_by_card(app, &project.id, card)?;
        let Some(mut job) = stored_job.filter(|job| is_unattended && job == observed_job) else { return Ok(None) };
        if job.get_stage() == JobStage::MergingPullRequest {
            job.apply_event(JobEvent::MergeDeferred(job.detail.clone()), Time::now())?;
        }
        let needs_dispatcher = match job.get_stage() {
            JobStage::EnteringReview | JobStage::Closing(_) => false,
            stage if stage.is_waiting_for_forge() => {
                let mut decision = advance_waiting_job(app, project, &mut job, &policy, Time::now())?;
                if matches!(decision, ForgeDecision::Apply(JobEvent::ReviewInterrupted(_))) {
                    decision = advance_waiting_job(app, project, &mut job, &policy, Time::now())?;
                }
                decision == ForgeDecision::WaitForSlot
            }
            _ => true,
        };
        if job != *observed_job {
            job.save_job(app, &project.id)?;
        }
        Ok(Some((job.get_stage(), needs_dispatcher)))
    })?;
    let Some((stage, needs_dispatcher)) = result else { return Ok(false) };
    if stage.has_pending_step() && !needs_dispatcher {
        run_job_steps(app, project, card)?;
    }
    Ok(needs_dispatcher)
}
