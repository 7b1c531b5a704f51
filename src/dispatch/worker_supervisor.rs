//! Keeps a worker process running for each job that has a pending step, and aborts a job whose workers keep exiting.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::board::{AuditContext, Card, CardId, dispatched};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::worker::WorkerCommand;
use crate::dispatch::job::Job;
use crate::dispatch::locks;
use crate::dispatch::state_machine::{JobEvent, JobOutcome, JobStage};
use crate::project::Project;

define_error_codes! {
    /// Dispatch stopped because the worker processes of several jobs kept exiting.
    DISPATCH_WORKERS_FAILING: Failed,
}

/// A new worker acquires its job's lock within this time.
const WORKER_START_TIMEOUT: Duration = Duration::from_secs(2);
/// How many workers are started for one stage of a job before the job is aborted.
const MAX_WORKER_START_COUNT: u32 = 10;
/// Dispatch stops claiming cards after this many jobs are abandoned with no success between them, which indicates a
/// systemic failure.
const MAX_ABANDONED_JOB_COUNT: u32 = 3;

/// The workers that were started for one stage of a job.
struct WorkerStartRecord {
    /// Identifies the stage.
    stage_entered_at: Time,
    last_started_at: Instant,
    start_count: u32,
}

/// Starts the workers of one dispatcher's jobs.
pub struct WorkerSupervisor<'a> {
    app: &'a AppContext,
    project: &'a Project,
    start_records: HashMap<CardId, WorkerStartRecord>,
    /// The number of jobs that could not be closed since the last successful job.
    abandoned_job_count: u32,
}

impl<'a> WorkerSupervisor<'a> {
    /// Creates a supervisor that has started no worker.
    pub fn new(app: &'a AppContext, project: &'a Project) -> Self {
        Self { app, project, start_records: HashMap::new(), abandoned_job_count: 0 }
    }

    /// Starts a worker for `job` unless one is running. Aborts the job if too many were started for its stage.
    pub fn ensure_worker_running(&mut self, job: &Job) -> Result<()> {
        let record = self.start_records.get(&job.card);
        let is_starting = record.is_some_and(|record| record.last_started_at.elapsed() < WORKER_START_TIMEOUT);
        if is_starting || locks::is_worker_running(self.app, &self.project.id, &job.card)? {
            return Ok(());
        }
        let start_count = match record {
            Some(record) if record.stage_entered_at == job.stage_entered_at => record.start_count + 1,
            _ => 1,
        };
        if start_count > MAX_WORKER_START_COUNT {
            return self.abort_job(job);
        }
        WorkerCommand::RunDispatchStep { project: &self.project.name, card: job.card.as_str() }.spawn_detached()?;
        let record =
            WorkerStartRecord { stage_entered_at: job.stage_entered_at, last_started_at: Instant::now(), start_count };
        self.start_records.insert(job.card.clone(), record);
        Ok(())
    }

    /// Discards the start record of `card`, whose job has no pending step.
    pub fn clear_start_record(&mut self, card: &CardId) {
        self.start_records.remove(card);
    }

    /// Records that a job succeeded, which shows that earlier failures were not systemic.
    pub fn record_job_success(&mut self) {
        self.abandoned_job_count = 0;
    }

    /// Returns the error that stops the run if too many jobs were abandoned.
    pub fn detect_systemic_failure(&self) -> Option<Diagnostic> {
        (self.abandoned_job_count >= MAX_ABANDONED_JOB_COUNT).then(|| {
            let message = format!(
                "dispatch stopped: {} jobs were abandoned after {MAX_WORKER_START_COUNT} worker starts each",
                self.abandoned_job_count
            );
            let hint = "see the cause with `inspan board report` and `inspan doctor`, then run the same command again";
            Diagnostic::new(DISPATCH_WORKERS_FAILING, message).with_hint(hint)
        })
    }

    /// Escalates a job whose workers keep exiting, or abandons it if the failing step is the one that closes it.
    ///
    /// Does nothing if a worker is running, or if the stored job differs from `observed_job`.
    fn abort_job(&mut self, observed_job: &Job) -> Result<()> {
        let project_id = &self.project.id;
        let Some(_job_lock) = locks::get_job_lock_key(project_id, &observed_job.card).try_acquire_lock(self.app)?
        else {
            return Ok(());
        };
        let stored_job = Job::find_by_card(self.app, project_id, &observed_job.card)?;
        let Some(mut job) = stored_job.filter(|job| job == observed_job) else { return Ok(()) };
        let cause = job.last_error.clone().unwrap_or_else(|| "the process that works on it keeps ending".into());
        let event = match job.get_stage() {
            JobStage::Closing(outcome) => self.handle_unclosable_job(&job, outcome, &cause)?,
            _ => JobEvent::Escalated(cause),
        };
        job.apply_event(event, Time::now())?;
        job.save_job(self.app, project_id)?;
        self.abandoned_job_count += u32::from(job.get_outcome().is_some());
        Ok(())
    }

    /// Tags the card of a job that cannot be closed, unless the card needs no further action.
    fn handle_unclosable_job(&self, job: &Job, outcome: JobOutcome, cause: &str) -> Result<JobEvent> {
        let separator = if job.detail.is_empty() { "" } else { "; " };
        let reason = format!("{}{separator}it could not be closed: {cause}", job.detail);
        let db = self.app.open_project_db(&self.project.id)?;
        if outcome == JobOutcome::Withdrawn
            || Card::load_by_id(&db, &job.card).is_ok_and(|card| card.status.is_terminal())
        {
            return Ok(JobEvent::Closed(reason));
        }
        let audit_context = AuditContext::from_watchdog(Time::now());
        if let Err(error) = dispatched::escalate_card(&db, &job.card, &reason, &audit_context) {
            log::warn!("cannot tag {}: {error:#}", job.card);
        }
        Ok(JobEvent::CloseFailed(reason))
    }
}
