//! The step of `Closing`: records the outcome on the card, and stops the agents or removes the workspace.

use crate::agent::AgentState;
use crate::agent::state::observe::Observer;
use crate::board::{CardStatus, dispatched};
use crate::common::error::Result;
use crate::dispatch::state_machine::{JobEvent, JobOutcome};
use crate::dispatch::steps::runner::StepRunner;
use crate::service::agent::stop::stop_agent;
use crate::service::board::notify;
use crate::service::workspace::teardown::validate_teardown;
use crate::workspace::lifecycle::teardown_intent::TeardownMode;

impl StepRunner<'_> {
    /// Closes the job with `outcome`. A failed cleanup does not fail the step, and is appended to the job's detail.
    pub(super) fn close_job(&mut self, outcome: JobOutcome) -> Result<JobEvent> {
        self.update_token_counts()?;
        self.save_job()?;
        self.record_outcome_on_card(outcome)?;
        let cleanup_result = match outcome {
            JobOutcome::Landed => match self.remove_merged_workspace() {
                // Another process has completed the removal.
                Err(_) if self.find_workspace(self.job.get_workspace_name())?.is_none() => Ok(()),
                result => result,
            },
            JobOutcome::Review | JobOutcome::NeedsYou | JobOutcome::Withdrawn => self.stop_agents(),
        };
        Ok(JobEvent::Closed(match cleanup_result {
            Ok(()) => self.job.detail.clone(),
            Err(error) => format!("{}; {error:#}", self.job.detail),
        }))
    }

    fn record_outcome_on_card(&self, outcome: JobOutcome) -> Result<()> {
        let detail = &self.job.detail;
        let release_card = |status: Option<&CardStatus>, reason: &str| {
            dispatched::release_dispatched_card(self.db, &self.job.card, status, reason, &self.build_audit_context())
        };
        match outcome {
            JobOutcome::Landed => {
                let reason = [std::slice::from_ref(detail), &self.job.evidence].concat().join("; ");
                release_card(Some(&CardStatus::Done), &reason)?;
            }
            JobOutcome::Review => {
                let reason = if detail.is_empty() { "committed, with no check" } else { detail };
                self.db.run_transaction(|| {
                    if let Some(card) = release_card(Some(&CardStatus::Review), reason)? {
                        notify::notify_reviewer(self.db, &card, &self.build_audit_context())?;
                    }
                    Ok(())
                })?;
            }
            JobOutcome::NeedsYou => {
                dispatched::escalate_card(self.db, &self.job.card, detail, &self.build_audit_context())?;
            }
            JobOutcome::Withdrawn => {
                release_card(None, "dispatch has left it")?;
            }
        }
        Ok(())
    }

    /// Stops the job's agents, so that a long run does not accumulate idle processes.
    ///
    /// An agent at a dialog keeps running, so that the user can answer it.
    pub(super) fn stop_agents(&mut self) -> Result<()> {
        for name in [&self.job.name, self.job.get_active_agent_name()] {
            let Some(agent) = self.find_agent(name)? else { continue };
            let state = Observer::new(self.app).observe_agent(&agent)?.get_state();
            if !matches!(state, AgentState::Waiting | AgentState::Exited) {
                stop_agent(self.app, &agent)?.close_pane(self.app, None)?;
            }
        }
        if self.job.prompt_state.blocked_since.is_none() {
            self.end_review()?;
        }
        Ok(())
    }

    /// Moves the workspace to the trash, including untracked files such as those of a check.
    ///
    /// If it has any other change since the merge, this keeps it, stops the agents and fails.
    fn remove_merged_workspace(&mut self) -> Result<()> {
        let Some(workspace) = self.find_workspace(self.job.get_workspace_name())? else { return Ok(()) };
        let git = self.project.open_git(self.app)?;
        let status = workspace.open_checkout(&git)?.get_status()?;
        let has_only_untracked_changes =
            !status.changes.is_empty() && status.changes.iter().all(|change| change.status_code == *b"??");
        if has_only_untracked_changes && status.head == self.job.checked_commit {
            return self.remove_job_workspace(&workspace, true);
        }
        if let Err(refusal) = validate_teardown(self.app, &git, &workspace, TeardownMode::Remove) {
            self.stop_agents()?;
            return Err(refusal);
        }
        self.remove_job_workspace(&workspace, false)
    }
}
