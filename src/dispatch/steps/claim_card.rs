//! The step of `Claiming`: assigns the card, and determines where the attempt starts so that no work is repeated.

use crate::agent::AgentState;
use crate::agent::state::cause::StateCause;
use crate::agent::state::observe::Observer;
use crate::board::dispatched::DispatchClaim;
use crate::board::{Card, CardId, dispatched};
use crate::common::error::Result;
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::steps::runner::StepRunner;
use crate::dispatch::turn_observation::{PromptDelivery, TurnObservation, TurnResult, observe_turn};
use crate::forge::types::PullRequestState;
use crate::pull_request::feedback::watch::PullRequestWatch;
use crate::pull_request::record::PullRequestRecord;

impl StepRunner<'_> {
    /// Assigns the card to the job's agent and workspace.
    pub(super) fn claim_card(&mut self, settings: &DispatchSettings) -> Result<JobEvent> {
        settings.fetch_remote_base(self.app, self.project)?;
        let job = &self.job;
        let ancestors = job.pull_request.iter().flat_map(|progress| &progress.ancestors);
        let stacked_on: Vec<CardId> = ancestors.map(|ancestor| ancestor.card.clone()).collect();
        let claim = DispatchClaim { agent: &job.name, workspace: job.get_workspace_name(), stacked_on: &stacked_on };
        let claimed_card = dispatched::claim_for_dispatch(self.db, &job.card, &claim, &self.build_audit_context())?;
        let Some(card) = claimed_card else { return Ok(JobEvent::ClaimLost) };
        if let Some(event) = self.detect_unmerged_dependency(settings, &card)? {
            return Ok(event);
        }
        let event = self.begin_attempt(&card)?;
        self.resume_pull_request()?;
        Ok(event)
    }

    /// Gives an open pull request of the previous attempt new repairs, or marks an ended one as superseded.
    fn resume_pull_request(&mut self) -> Result<()> {
        let Some(record) = self.job.find_pull_request(self.app)? else { return Ok(()) };
        let is_superseded = match record.status.state {
            PullRequestState::Closed => true,
            PullRequestState::Merged => !self.job.is_task_complete,
            PullRequestState::Open | PullRequestState::Draft => false,
        };
        self.job.pull_request.get_or_insert_default().superseded_number = is_superseded.then_some(record.status.number);
        PullRequestWatch::reset_repairs(self.app, &record.workspace)
    }

    /// Returns an escalation if `card` depends on a finished card whose work is not on the base.
    fn detect_unmerged_dependency(&self, settings: &DispatchSettings, card: &Card) -> Result<Option<JobEvent>> {
        for id in &card.depends_on {
            if let Some(dependency) = dispatched::find_card(self.db, id)?
                && dependency.status.is_finished()
                && let Some(work) = dependency.work.filter(|work| work.own)
                // Without its workspace, a branch that was rewritten during its merge would appear unmerged.
                && let Some(workspace) = self.find_workspace(&work.workspace)?
                && PullRequestRecord::find_for_workspace(self.app, &workspace.id)?
                    .is_none_or(|record| !settings.uses_pull_requests || record.status.state != PullRequestState::Merged)
                && let git = self.project.open_git(self.app)?
                && let (_, base_commit) = settings.resolve_current_base(self.app, self.project)?
                && git.count_unmerged_commits(&base_commit, &work.commit)? > 0
            {
                return Ok(Some(JobEvent::Escalated(format!(
                    "it depends on {id}, whose work in workspace `{}` is not on `{}`",
                    work.workspace,
                    settings.get_base_name()
                ))));
            }
        }
        Ok(None)
    }

    /// Determines how much of the previous attempt at `card` can be reused.
    fn begin_attempt(&mut self, card: &Card) -> Result<JobEvent> {
        let is_same_task = self.job.has_same_task(card);
        self.job.record_task(card);
        if self.job.previous_attempt.is_some() && self.find_workspace(self.job.get_workspace_name())?.is_none() {
            self.job.previous_attempt = None;
        }
        self.job.is_task_complete &= is_same_task && self.job.previous_attempt.is_some();
        let Some(previous_attempt) = self.job.previous_attempt.clone() else { return Ok(JobEvent::CardClaimed) };

        if let Some(agent) = self.find_agent(&self.job.name)? {
            let mut observer = Observer::new(self.app);
            let observation = observer.observe_agent(&agent)?;
            self.job.is_task_complete &= matches!(observation.get_state(), AgentState::Idle | AgentState::Exited);
            if let Some((launch, previous_turn_id)) = previous_attempt.blocked_launch
                && is_same_task
                && launch == agent.launch
                // A later status update may say that the agent cannot complete the task.
                && self.find_last_status_update(previous_attempt.ended_at)?.is_none()
            {
                let profile = observer.get_profile(&agent)?;
                let turn = observe_turn(self.app, &self.job, previous_turn_id, &agent, &profile, &observation)?;
                if can_adopt_turn(&turn) {
                    self.record_prompted_agent(&agent, previous_turn_id);
                    return Ok(JobEvent::PreviousTurnAdopted);
                }
            }
        }
        if self.job.is_task_complete {
            return Ok(JobEvent::CompletedWorkFound);
        }
        self.job.prompt_state.follow_up_text = previous_attempt.unsent_prompt;
        Ok(JobEvent::CardClaimed)
    }
}

/// Returns whether the agent received the previous attempt's prompt, and has finished it or can still do so.
fn can_adopt_turn(turn: &TurnObservation) -> bool {
    turn.delivery == PromptDelivery::Delivered
        && match turn.turn_result {
            Some(result) => result == TurnResult::Finished,
            None => turn.state != AgentState::Exited && turn.cause != StateCause::SetupFailed,
        }
}
