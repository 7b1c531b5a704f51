//! Dispatch's main loop: creates jobs for ready cards, observes their agents, and has workers run their steps.

use std::collections::HashMap;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::agent::Agent;
use crate::agent::delivery::worker;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::board::CardId;
use crate::common::error::{Error, Result};
use crate::common::time::Time;
use crate::context::watchdog_process;
use crate::dispatch::cancellation::check_job_cancellation;
use crate::dispatch::dispatcher::Dispatcher;
use crate::dispatch::job::Job;
use crate::dispatch::progress::{DispatchEvent, HoldReason, JobTotals};
use crate::dispatch::pull_request::tracker::PullRequestTracker;
use crate::dispatch::reported_state::ReportedState;
use crate::dispatch::state_machine::{JobEvent, JobOutcome, JobStage};
use crate::dispatch::turn_observation::observe_turn;
use crate::dispatch::worker_supervisor::WorkerSupervisor;
use crate::dispatch::{decide, tokens};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(500);
const TOKEN_COUNT_INTERVAL: Duration = Duration::from_secs(10);
const MANUAL_MERGE_CHECK_INTERVAL: Duration = Duration::from_secs(15);
/// An agent that shows a trust dialog does so within this time of its start.
const TRUST_DIALOG_DETECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// A database or git error that persists for this long is not transient.
const ERROR_RETRY_TIMEOUT: Duration = Duration::from_secs(60);

/// The reason that the scheduler stopped without an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DispatchStopReason {
    /// With `until_empty`, no card is running or can become ready. Jobs that are in review can remain open.
    NoPendingWork,
    /// The token budget is spent, and no job is running.
    BudgetSpent,
    /// With `until_empty`, an agent's trust dialog was not answered within the dialog timeout.
    TrustDialogTimedOut,
    Interrupted,
}

struct Scheduler<'a> {
    dispatcher: &'a Dispatcher<'a>,
    on_event: &'a mut dyn FnMut(DispatchEvent),
    observer: Observer<'a>,
    workers: WorkerSupervisor<'a>,
    pull_requests: PullRequestTracker<'a>,
    /// The open jobs as they were last reported to `on_event`.
    reported_jobs: HashMap<CardId, Job>,
    ended_jobs: HashMap<CardId, Job>,
    /// The time since which every observation of a job has failed.
    failing_since: HashMap<CardId, Instant>,
    hold_reason: Option<HoldReason>,
    held_since: Instant,
    is_paused: bool,
    /// An agent has started without a trust dialog. Until then one job runs, so that the dialog needs only one answer.
    is_trust_confirmed: bool,
    tokens_counted_at: Instant,
    manual_merges_checked_at: Option<Instant>,
}

/// Runs the loop until a stop condition of the dispatcher's settings holds, or `is_interrupted` is set.
pub fn run_scheduler<'a>(
    dispatcher: &'a Dispatcher,
    is_interrupted: &AtomicBool,
    on_event: &'a mut dyn FnMut(DispatchEvent),
) -> Result<DispatchStopReason> {
    let mut scheduler = Scheduler {
        dispatcher,
        on_event,
        observer: Observer::new(dispatcher.app),
        workers: WorkerSupervisor::new(dispatcher.app, dispatcher.project),
        pull_requests: PullRequestTracker::start_tracking(dispatcher)?,
        reported_jobs: HashMap::new(),
        ended_jobs: HashMap::new(),
        failing_since: HashMap::new(),
        hold_reason: None,
        held_since: Instant::now(),
        is_paused: false,
        is_trust_confirmed: false,
        tokens_counted_at: Instant::now(),
        manual_merges_checked_at: None,
    };
    let mut last_success_at = Instant::now();
    while !is_interrupted.load(Ordering::SeqCst) {
        match scheduler.run_iteration() {
            Ok(Some(stop_reason)) => return Ok(stop_reason),
            Ok(None) => last_success_at = Instant::now(),
            Err(error) if last_success_at.elapsed() > ERROR_RETRY_TIMEOUT => return Err(error),
            Err(error) => log::warn!("dispatch: scheduler iteration failed: {error:#}"),
        }
        std::thread::sleep(if scheduler.reported_jobs.is_empty() { IDLE_POLL_INTERVAL } else { POLL_INTERVAL });
    }
    Ok(DispatchStopReason::Interrupted)
}

impl Scheduler<'_> {
    fn run_iteration(&mut self) -> Result<Option<DispatchStopReason>> {
        if self.dispatcher.is_superseded()? {
            return Ok(Some(DispatchStopReason::Interrupted));
        }
        self.adopt_orphaned_jobs()?;
        self.update_pause_state()?;
        self.close_manually_merged_jobs()?;
        let mut open_jobs = self.dispatcher.list_assigned_open_jobs()?;
        self.pull_requests.ensure_polling(&open_jobs, self.on_event)?;
        let mut are_jobs_settled = open_jobs.is_empty();
        if !self.is_paused {
            self.observe_jobs(&mut open_jobs)?;
            for job in open_jobs.iter().filter(|job| job.get_stage().is_waiting_for_forge()) {
                self.workers.clear_start_record(&job.card);
            }
            are_jobs_settled = self.pull_requests.advance_jobs(&mut open_jobs)?;
        }
        self.report_job_changes(&open_jobs)?;
        self.update_hold_reason(&open_jobs);

        let max_jobs = if self.is_trust_confirmed { self.dispatcher.settings.max_jobs } else { 1 };
        let used_slot_count = open_jobs.iter().filter(|job| job.holds_slot()).count();
        let free_slot_count = max_jobs.saturating_sub(used_slot_count);
        let systemic_failure = self.workers.detect_systemic_failure();
        let can_create_jobs =
            !self.is_paused && systemic_failure.is_none() && self.hold_reason.is_none() && free_slot_count > 0;
        if can_create_jobs && self.dispatcher.create_jobs(free_slot_count)? > 0 {
            open_jobs = self.dispatcher.list_assigned_open_jobs()?;
            are_jobs_settled = false;
            self.report_job_changes(&open_jobs)?;
        }

        let start_result = if self.is_paused { Ok(()) } else { self.start_workers(&open_jobs) };
        let ended_jobs = JobTotals::from_jobs(self.ended_jobs.values());
        (self.on_event)(DispatchEvent::Progress { open_jobs: &open_jobs, ended_jobs });
        start_result?;
        match systemic_failure {
            Some(failure) if used_slot_count == 0 => Err(failure.into()),
            _ => self.determine_stop_reason(&open_jobs, are_jobs_settled),
        }
    }

    fn adopt_orphaned_jobs(&mut self) -> Result<()> {
        if self.dispatcher.adopt_orphaned_jobs()? {
            let ended_jobs =
                self.dispatcher.list_assigned_jobs()?.into_iter().filter(|job| job.get_outcome().is_some());
            self.ended_jobs.extend(ended_jobs.map(|job| (job.card.clone(), job)));
        }
        Ok(())
    }

    fn update_pause_state(&mut self) -> Result<()> {
        let is_paused = watchdog_process::load_watchdog_flags(self.dispatcher.app)?.paused;
        if self.is_paused != is_paused {
            self.is_paused = is_paused;
            (self.on_event)(DispatchEvent::PauseChanged(is_paused));
        }
        Ok(())
    }

    fn close_manually_merged_jobs(&mut self) -> Result<()> {
        if self.manual_merges_checked_at.is_some_and(|time| time.elapsed() < MANUAL_MERGE_CHECK_INTERVAL) {
            return Ok(());
        }
        self.manual_merges_checked_at = Some(Instant::now());
        for job in self.dispatcher.close_merged_jobs()? {
            (self.on_event)(DispatchEvent::JobChanged(&job));
            if let Some(ended_job) = self.ended_jobs.get_mut(&job.card) {
                *ended_job = job;
            }
        }
        Ok(())
    }

    fn update_hold_reason(&mut self, open_jobs: &[Job]) {
        let spent_tokens = open_jobs
            .iter()
            .chain(self.ended_jobs.values())
            .map(|job| job.count_spent_tokens().saturating_sub(job.previously_spent_tokens))
            .fold(0, u64::saturating_add);
        let hold_reason = decide::determine_hold_reason(open_jobs, spent_tokens, &self.dispatcher.settings.limits);
        if self.hold_reason != hold_reason {
            self.hold_reason = hold_reason;
            self.held_since = Instant::now();
            (self.on_event)(DispatchEvent::HoldChanged(hold_reason));
        }
    }

    /// Ensures a worker for each job with a pending step. Tries every job, and returns the first error.
    fn start_workers(&mut self, open_jobs: &[Job]) -> Result<()> {
        let mut result = Ok(());
        for job in open_jobs {
            if job.is_step_due(Time::now()) {
                result = result.and(self.workers.ensure_worker_running(job));
            } else {
                self.workers.clear_start_record(&job.card);
            }
        }
        result
    }

    fn determine_stop_reason(&self, open_jobs: &[Job], are_jobs_settled: bool) -> Result<Option<DispatchStopReason>> {
        let settings = self.dispatcher.settings;
        Ok(match self.hold_reason {
            Some(HoldReason::BudgetSpent) if are_jobs_settled => Some(DispatchStopReason::BudgetSpent),
            _ if !settings.until_empty => None,
            Some(HoldReason::TrustDialog)
                if open_jobs.iter().all(|job| job.prompt_state.is_at_trust_dialog || !job.holds_slot())
                    && self.held_since.elapsed() >= settings.limits.dialog_timeout =>
            {
                Some(DispatchStopReason::TrustDialogTimedOut)
            }
            // The search for pending work can request the update of a job's branch.
            _ if are_jobs_settled
                && !self.dispatcher.has_pending_work()?
                && self.dispatcher.list_assigned_open_jobs()? == open_jobs =>
            {
                Some(DispatchStopReason::NoPendingWork)
            }
            _ => None,
        })
    }

    /// Observes the agents of all jobs that wait for one, in one tmux call, and stores the jobs that changed.
    fn observe_jobs(&mut self, open_jobs: &mut [Job]) -> Result<()> {
        let Dispatcher { app, project, .. } = self.dispatcher;
        let waiting_jobs: Vec<&mut Job> =
            open_jobs.iter_mut().filter(|job| job.get_stage().is_waiting_for_agent()).collect();
        if waiting_jobs.is_empty() {
            return Ok(());
        }
        let mut agents = Agent::list_all(app, Some(&project.id))?;
        agents.retain(|agent| waiting_jobs.iter().any(|job| *job.get_active_agent_name() == agent.name));
        let observations = self.observer.observe_agents(&agents)?;
        let now = Time::now();
        let should_count_tokens = self.tokens_counted_at.elapsed() >= TOKEN_COUNT_INTERVAL;
        if should_count_tokens {
            self.tokens_counted_at = Instant::now();
        }
        for stored_job in waiting_jobs {
            let mut job = stored_job.clone();
            self.workers.clear_start_record(&job.card);
            let observed_agent =
                agents.iter().zip(&observations).find(|(agent, _)| agent.name == *job.get_active_agent_name());
            if should_count_tokens && let Some((agent, _)) = observed_agent {
                tokens::record_token_usage(app, &mut job, agent);
            }
            // An error for one job must not delay the others.
            match self.advance_job(&mut job, observed_agent, now) {
                Ok(()) => {
                    self.failing_since.remove(&job.card);
                }
                Err(error) => self.handle_observation_error(&mut job, &error, now)?,
            }
            let has_started = job.prompt_state.prompt_delivered
                || now.get_duration_since(job.stage_entered_at) >= TRUST_DIALOG_DETECTION_TIMEOUT;
            self.is_trust_confirmed |= has_started && !job.prompt_state.is_at_trust_dialog;
            if job != *stored_job {
                job.save_job(app, &project.id)?;
                *stored_job = job;
            }
        }
        Ok(())
    }

    /// Applies the event, if any, that follows from the job's card and from `observed_agent`.
    fn advance_job(&mut self, job: &mut Job, observed_agent: Option<(&Agent, &Observation)>, now: Time) -> Result<()> {
        let Dispatcher { app, project, settings, .. } = self.dispatcher;
        if let Some(event) = check_job_cancellation(&*app.open_project_db(&project.id)?, job)? {
            return job.apply_event(event, now);
        }
        let mut turn = None;
        if let Some((agent, observation)) = observed_agent {
            worker::ensure_delivery_worker(app, agent, observation)?;
            let profile = self.observer.get_profile(agent)?;
            turn = Some(observe_turn(app, job, job.prompt_state.previous_turn_id, agent, &profile, observation)?);
        }
        if let Some(event) = decide::evaluate_observation(job, turn.as_ref(), &settings.limits, now) {
            job.apply_event(event, now)?;
        }
        Ok(())
    }

    /// Logs `error`, or escalates `job` if its observations have failed for [`ERROR_RETRY_TIMEOUT`].
    fn handle_observation_error(&mut self, job: &mut Job, error: &Error, now: Time) -> Result<()> {
        let failing_since = self.failing_since.entry(job.card.clone()).or_insert_with(Instant::now);
        if failing_since.elapsed() > ERROR_RETRY_TIMEOUT {
            return job.apply_event(JobEvent::Escalated(format!("{error:#}")), now);
        }
        log::warn!("dispatch: cannot observe the job of {}: {error:#}", job.card);
        Ok(())
    }

    /// Reports each job that has changed or ended since the last call.
    fn report_job_changes(&mut self, open_jobs: &[Job]) -> Result<()> {
        let mut previous_jobs = mem::take(&mut self.reported_jobs);
        for job in open_jobs {
            self.report_open_job(previous_jobs.remove(&job.card).as_ref(), job);
            self.is_trust_confirmed |= job.checked_commit.is_some();
            self.ended_jobs.remove(&job.card);
            self.reported_jobs.insert(job.card.clone(), job.clone());
        }
        for (card, previous_job) in previous_jobs {
            for launch in previous_job.launches.values() {
                self.observer.remove_cached_screen(launch);
            }
            self.workers.clear_start_record(&card);
            self.failing_since.remove(&card);
            if let Some(job) = Job::find_by_card(self.dispatcher.app, &self.dispatcher.project.id, &card)? {
                self.report_rework_requests(Some(&previous_job), &job);
                (self.on_event)(DispatchEvent::JobChanged(&job));
                if matches!(job.get_outcome(), Some(JobOutcome::Landed | JobOutcome::Review)) {
                    self.workers.record_job_success();
                }
                self.ended_jobs.insert(card, job);
            }
        }
        Ok(())
    }

    /// Reports how `job` differs from `previous_job`, its last reported version.
    fn report_open_job(&mut self, previous_job: Option<&Job>, job: &Job) {
        self.report_rework_requests(previous_job, job);
        let was_at_trust_dialog = previous_job.is_some_and(|previous| previous.prompt_state.is_at_trust_dialog);
        if job.prompt_state.is_at_trust_dialog && !was_at_trust_dialog {
            let project_root = &self.dispatcher.project.root;
            (self.on_event)(DispatchEvent::TrustDialogOpened { agent: job.get_active_agent_name(), project_root });
            return;
        }
        let has_changed = previous_job.is_none_or(|previous| {
            ReportedState::from_job(previous) != ReportedState::from_job(job) || previous.detail != job.detail
        });
        let was_reported_as_rework = job.rework_reasons.last() == Some(&job.detail);
        if has_changed && !was_reported_as_rework && !matches!(job.get_stage(), JobStage::Closing(_)) {
            (self.on_event)(DispatchEvent::JobChanged(job));
        }
    }

    fn report_rework_requests(&mut self, previous_job: Option<&Job>, job: &Job) {
        let reported_count = previous_job.map_or(0, |previous| previous.rework_reasons.len());
        for reason in job.rework_reasons.iter().skip(reported_count) {
            (self.on_event)(DispatchEvent::ReworkRequested { card: &job.card, reason });
        }
    }
}
