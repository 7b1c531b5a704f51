//! The scheduler's share of the work on pull requests: it keeps them polled, and advances the jobs that wait for them.

use crate::common::error::Result;
use crate::common::time::Time;
use crate::dispatch::dispatcher::Dispatcher;
use crate::dispatch::job::Job;
use crate::dispatch::progress::DispatchEvent;
use crate::dispatch::pull_request::decide::{ForgeDecision, ForgePolicy};
use crate::dispatch::pull_request::observe::advance_waiting_job;
use crate::dispatch::state_machine::JobEvent;
use crate::pull_request::feedback::schedule::{find_poll_error, reset_poll_schedule, spawn_poll_if_due};

/// At the scheduler's interval, this many failures take about a minute.
const MAX_OBSERVATION_FAILURE_COUNT: u32 = 300;

/// Follows the pull requests of one dispatcher's jobs.
pub struct PullRequestTracker<'a> {
    dispatcher: &'a Dispatcher<'a>,
    run_started_at: Time,
    reported_poll_error: Option<String>,
}

impl<'a> PullRequestTracker<'a> {
    /// Creates a tracker. A run of the user's starts with a poll, so that it does not end on an outdated status.
    pub fn start_tracking(dispatcher: &'a Dispatcher<'a>) -> Result<Self> {
        let mut run_started_at = Time::default();
        if dispatcher.settings.uses_pull_requests && !dispatcher.settings.is_follow_up {
            run_started_at = Time::now();
            reset_poll_schedule(dispatcher.app, &dispatcher.project.id)?;
        }
        Ok(Self { dispatcher, run_started_at, reported_poll_error: None })
    }

    /// Starts a poll if one is due and a job waits for it, and reports a change of the poll's error.
    pub fn ensure_polling(&mut self, open_jobs: &[Job], on_event: &mut dyn FnMut(DispatchEvent)) -> Result<()> {
        let Dispatcher { app, project, .. } = self.dispatcher;
        if open_jobs.iter().all(Job::holds_slot) {
            return Ok(());
        }
        spawn_poll_if_due(app, &project.id)?;
        let poll_error = find_poll_error(app, &project.id)?;
        if self.reported_poll_error.is_some() != poll_error.is_some() {
            on_event(DispatchEvent::PollErrorChanged(poll_error.as_deref()));
        }
        self.reported_poll_error = poll_error;
        Ok(())
    }

    /// Advances and stores the jobs that wait for the forge. Returns whether every one of `open_jobs` is settled.
    pub fn advance_jobs(&self, open_jobs: &mut [Job]) -> Result<bool> {
        let Dispatcher { app, project, settings, .. } = self.dispatcher;
        let mut used_slot_count = open_jobs.iter().filter(|job| job.holds_slot()).count();
        let mut settled_count = 0;
        for stored_job in open_jobs.iter_mut().filter(|job| job.get_stage().is_waiting_for_forge()) {
            let policy = ForgePolicy {
                should_merge: settings.merge,
                has_free_slot: used_slot_count < settings.max_jobs,
                poll_interval: app.config.forge.get_poll_interval(),
                run_started_at: self.run_started_at,
            };
            let mut job = stored_job.clone();
            match advance_waiting_job(app, project, &mut job, &policy, Time::now()) {
                Ok(decision) => {
                    job.failure_count = 0;
                    settled_count += usize::from(decision == ForgeDecision::Settled);
                }
                // An error for one job must not delay the others.
                Err(error) if job.failure_count < MAX_OBSERVATION_FAILURE_COUNT => {
                    log::warn!("dispatch: cannot observe the pull request of {}: {error:#}", job.card);
                    job.failure_count += 1;
                }
                Err(error) => job.apply_event(JobEvent::Escalated(format!("{error:#}")), Time::now())?,
            }
            if job != *stored_job {
                job.save_job(app, &project.id)?;
                used_slot_count += usize::from(job.holds_slot());
                *stored_job = job;
            }
        }
        Ok(settled_count == open_jobs.len())
    }
}
