//! The loop of a job's worker process: runs a step, applies its event and stores the job.

use std::time::Duration;

use crate::agent::prompt_queue;
use crate::board::{Card, CardId};
use crate::common::error::{Context, Error, Result, get_error_code, get_error_hint};
use crate::common::text::format_excerpt;
use crate::common::time::{Deadline, Time, format_age};
use crate::context::app::AppContext;
use crate::context::caller::{Caller, get_watchdog_name};
use crate::context::lock_key::LockKey;
use crate::context::watchdog_process;
use crate::dispatch::job::{Job, StepBackoff};
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::{JobEvent, JobStage};
use crate::dispatch::steps::runner::{StepOutcome, StepRunner};
use crate::dispatch::{dispatcher, locks};
use crate::forge::interface::{FORGE_LOGIN_REQUIRED, FORGE_RATE_LIMITED, FORGE_UNAVAILABLE};
use crate::git::transport::REMOTE_UNAVAILABLE;
use crate::project::Project;
use crate::pull_request::feedback::schedule::compute_backoff_interval;
use crate::service::context::RequestContext;

const MAX_STEP_FAILURE_COUNT: u32 = 3;
/// The delay before a failed step is repeated is this value times the failure count.
const STEP_RETRY_DELAY: Duration = Duration::from_millis(500);
/// The first delay after a server error or a network failure.
const OUTAGE_RETRY_DELAY: Duration = Duration::from_secs(5);
/// A process that holds a job's lock for longer is another worker, not a liveness probe.
const JOB_LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs the steps of the job of `card` until it waits for an agent or ends. Does nothing if another worker is running.
///
/// If the job's dispatcher has ended or is paused, only the steps that update the card start.
pub fn run_job_steps(app: &AppContext, project: &Project, card: &CardId) -> Result<()> {
    let deadline = Deadline::from_timeout(JOB_LOCK_TIMEOUT);
    let Some(_job_lock) = locks::get_job_lock_key(&project.id, card).acquire_lock_with_deadline(app, deadline)? else {
        return Ok(());
    };
    let context = RequestContext::from_project(app, project, Caller::from_name(get_watchdog_name()))?;
    while let Some(job) = Job::find_by_card(app, &project.id, card)?
        && job.is_step_due(Time::now())
    {
        let stage = job.get_stage();
        // The worker waits here, not in the merge queue, so that it tests for a pause or a cancellation after the wait.
        let _merge_lock = match stage {
            JobStage::Merging => Some(LockKey::DispatchMerge(&project.id).acquire_lock(app)?),
            _ => None,
        };
        let mut runner = StepRunner { app, project, context: &context, db: context.get_project_db()?, job };
        let step_result = match (stage, dispatcher::find_dispatcher_settings(app, &project.id, card)?) {
            (JobStage::Closing(outcome), _) => runner.close_job(outcome).map(StepOutcome::from),
            (JobStage::EnteringReview, _) => runner.enter_review().map(StepOutcome::from),
            (_, Some(settings)) if !watchdog_process::load_watchdog_flags(app)?.paused => {
                run_next_step(&mut runner, &settings)
            }
            _ => break,
        };
        if let Err(error) = step_result.and_then(|outcome| store_step_outcome(&mut runner, outcome)) {
            handle_step_error(app, project, card, error)?;
        }
    }
    Ok(())
}

/// Runs the step of a job whose outcome is undecided.
fn run_next_step(runner: &mut StepRunner, settings: &DispatchSettings) -> Result<StepOutcome> {
    let stage = runner.job.get_stage();
    if stage == JobStage::Claiming {
        return Ok(runner.claim_card(settings)?.into());
    }
    if let Some(event) = runner.detect_stop_request()? {
        return Ok(event.into());
    }
    runner.app.limit_hook_timeout(settings.limits.time_limit);
    runner.update_token_counts()?;
    let card = Card::load_by_id(runner.db, &runner.job.card)?;
    let event = match stage {
        JobStage::Prompting => return runner.prompt_agent(settings, &card),
        JobStage::Checking => runner.commit_and_check(settings, &card)?,
        JobStage::EvaluatingReview => runner.evaluate_review(settings, &card)?,
        JobStage::Merging => runner.merge_work(settings, &card)?,
        JobStage::SyncingBase => runner.sync_with_base(settings, &card)?,
        JobStage::Pushing => runner.push_work(settings, &card)?,
        JobStage::UpdatingBranch => runner.update_branch(settings, &card)?,
        JobStage::ApplyingFeedback => return runner.apply_feedback(),
        JobStage::MergingPullRequest => runner.merge_through_forge(settings, &card)?,
        JobStage::Claiming
        | JobStage::AwaitingChecks
        | JobStage::EnteringReview
        | JobStage::AwaitingReview
        | JobStage::Working
        | JobStage::WaitingToRetry(_)
        | JobStage::Closing(_)
        | JobStage::Ended(_) => unreachable!("stage {stage:?} is excluded above or by the caller"),
    };
    Ok(event.into())
}

/// Applies the event of `outcome`, stores the job, and queues the prompt of `outcome`.
fn store_step_outcome(runner: &mut StepRunner, outcome: StepOutcome) -> Result<()> {
    let app = runner.app;
    runner.job.apply_event(outcome.event, Time::now())?;
    // One transaction, so that a killed worker neither loses a prompt nor passes it on twice.
    app.state_db.run_transaction(|| {
        if let Some((agent_id, prompt)) = &outcome.prompt_to_queue {
            prompt_queue::enqueue_held_prompt(app, agent_id, prompt)?;
        }
        if let Some(batch) = &outcome.delivered_feedback {
            batch.mark_delivered(app)?;
        }
        runner.save_job()
    })?;
    outcome.prompt_to_queue.map_or(Ok(()), |(agent_id, _)| prompt_queue::spawn_delivery_worker(&agent_id))
}

/// Returns the first delay after `error` if that would stop every card, and may end without a change to this one.
fn find_outage_retry_delay(app: &AppContext, error: &Error) -> Option<Duration> {
    let poll_interval = app.config.forge.get_poll_interval();
    let code = get_error_code(error);
    if [FORGE_RATE_LIMITED, FORGE_LOGIN_REQUIRED].contains(&code) {
        Some(poll_interval)
    } else {
        [FORGE_UNAVAILABLE, REMOTE_UNAVAILABLE].contains(&code).then(|| poll_interval.min(OUTAGE_RETRY_DELAY))
    }
}

/// Records `error` in the stored job, which discards the failed step's unsaved changes, and waits before the next try.
///
/// After [`MAX_STEP_FAILURE_COUNT`] failures, it escalates the job, or returns `error` if the job is already closing.
/// An outage of the forge or the remote does not count as a failure.
fn handle_step_error(app: &AppContext, project: &Project, card: &CardId, error: Error) -> Result<()> {
    let mut job =
        Job::find_by_card(app, &project.id, card)?.with_context(|| format!("the job of {card} no longer exists"))?;
    let stage = job.get_stage();
    if !stage.has_pending_step() {
        return Err(error); // the step has passed the job to the scheduler, so the worker must not write it
    }
    log::warn!("dispatch: the step of {card} at stage {stage:?} failed: {error:#}");
    if let Some(initial_delay) = find_outage_retry_delay(app, &error) {
        let failure_count = job.step_backoff.map_or(0, |backoff| backoff.failure_count);
        let delay = compute_backoff_interval(initial_delay, failure_count);
        job.step_backoff =
            Some(StepBackoff { failure_count: failure_count + 1, retry_at: Time::now().get_later_by(delay) });
        job.detail = format!("{}; it is retried in {}", format_excerpt(&format!("{error:#}"), 300), format_age(delay));
        return job.save_job(app, &project.id);
    }
    job.failure_count += 1;
    job.last_error = Some(format!("{error:#}"));
    if job.failure_count < MAX_STEP_FAILURE_COUNT {
        std::thread::sleep(STEP_RETRY_DELAY * job.failure_count);
    } else if let JobStage::Closing(_) = stage {
        job.save_job(app, &project.id)?;
        return Err(error);
    } else {
        let reason = match get_error_hint(&error) {
            Some(hint) => format!("{error:#}; {hint}"),
            None => format!("{error:#}"),
        };
        job.apply_event(JobEvent::Escalated(reason), Time::now())?;
    }
    job.save_job(app, &project.id)
}
