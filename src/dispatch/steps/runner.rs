//! The state that every step works on, and the operations that several steps share.

use crate::agent::Agent;
use crate::agent::delivery::reply::get_last_reply;
use crate::agent::profile::prompt::Prompt;
use crate::board::log::read_card_log;
use crate::board::{AuditContext, Card};
use crate::common::error::{Context, Diagnostic, Result};
use crate::common::id::AgentId;
use crate::common::name::Name;
use crate::common::text::format_excerpt;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::db::ProjectDb;
use crate::dispatch::cancellation::check_job_cancellation;
use crate::dispatch::job::Job;
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::{decide, prompts, tokens};
use crate::project::Project;
use crate::pull_request::feedback::batch::FeedbackBatch;
use crate::service::context::RequestContext;
use crate::service::recovery;
use crate::service::workspace::fallback_session::find_fallback_session;
use crate::service::workspace::teardown::remove_workspace;
use crate::workspace::{Workspace, WorkspacePhase};

/// A job, and the handles that its current step needs. Each step is a method, in a file of its own.
pub struct StepRunner<'a> {
    pub app: &'a AppContext,
    pub project: &'a Project,
    /// The context for use cases, whose caller is the watchdog.
    pub context: &'a RequestContext<'a>,
    pub db: &'a ProjectDb,
    pub job: Job,
}

/// The result of a step.
pub struct StepOutcome {
    pub event: JobEvent,
    /// A prompt to queue in the transaction that stores the job's next stage.
    pub prompt_to_queue: Option<(AgentId, Prompt)>,
    /// The feedback that the job's prompt now has, to be marked as delivered in that transaction.
    pub delivered_feedback: Option<FeedbackBatch>,
}

impl From<JobEvent> for StepOutcome {
    fn from(event: JobEvent) -> Self {
        Self { event, prompt_to_queue: None, delivered_feedback: None }
    }
}

impl StepRunner<'_> {
    /// Stores the job.
    pub fn save_job(&self) -> Result<()> {
        self.job.save_job(self.app, &self.project.id)
    }

    /// Returns the actor and the current time, for the card log.
    pub fn build_audit_context(&self) -> AuditContext {
        AuditContext::from_watchdog(Time::now())
    }

    /// Returns the event that stops the job, if its card was withdrawn or tagged `needs:you`.
    pub fn detect_stop_request(&self) -> Result<Option<JobEvent>> {
        if let Some(event) = check_job_cancellation(self.db, &self.job)? {
            return Ok(Some(event));
        }
        if !Card::load_by_id(self.db, &self.job.card)?.has_needs_you_tag() {
            return Ok(None);
        }
        let agent_name = self.job.get_active_agent_name();
        let explanation = self.find_last_status_update(self.job.claimed_at)?.or_else(|| {
            let agent = self.find_agent(agent_name).ok().flatten()?;
            get_last_reply(self.app, &agent).ok()
        });
        let mut reason = String::from("the card was tagged needs:you while it was worked on");
        if let Some(explanation) = explanation {
            reason += &format!("; `{agent_name}` said: {}", format_excerpt(&explanation, 500));
        }
        Ok(Some(JobEvent::Escalated(reason)))
    }

    /// Returns the last status update that the active agent wrote on the card at or after `start_time`.
    pub fn find_last_status_update(&self, start_time: Time) -> Result<Option<String>> {
        let update = read_card_log(self.db, &self.job.card)?
            .iter()
            .rev()
            .filter(|entry| entry.at >= start_time && entry.by == *self.job.get_active_agent_name())
            .find_map(|entry| entry.as_status_update())
            .map(String::from);
        Ok(update)
    }

    /// Returns the workspace `name`. If its creation or removal is incomplete, recovers or awaits that first.
    pub fn find_workspace(&self, name: &Name) -> Result<Option<Workspace>> {
        let workspace = Workspace::find_by_name(self.app, self.project, name.as_str())?;
        if workspace.as_ref().is_none_or(|found| matches!(found.phase, WorkspacePhase::Live | WorkspacePhase::Shelved))
        {
            return Ok(workspace);
        }
        for warning in recovery::recover_project(self.app, self.project)? {
            self.context.report_warning(warning);
        }
        // Another process that is creating, removing or recovering the workspace holds this lock.
        let _workspace_lock = LockKey::Workspace(&self.project.id, name).acquire_lock(self.app)?;
        Workspace::find_by_name(self.app, self.project, name.as_str())
    }

    /// Returns the job's workspace, and fails if it does not exist.
    pub fn require_workspace(&self) -> Result<Workspace> {
        let name = self.job.get_workspace_name();
        self.find_workspace(name)?.with_context(|| format!("workspace `{name}` no longer exists"))
    }

    /// Returns the name of the job's base, which for a stacked job is its parent's branch.
    pub fn find_base_name(&self, settings: &DispatchSettings) -> Result<String> {
        if self.job.pull_request.is_some()
            && let Some(workspace) =
                Workspace::find_by_name(self.app, self.project, self.job.get_workspace_name().as_str())?
        {
            return Ok(workspace.require_branch_info()?.base.get_name().into());
        }
        Ok(settings.get_base_name().into())
    }

    /// Returns the work to the agent because a git hook or a submodule caused `rejection`.
    pub fn request_rework_for_rejection(&mut self, rejection: &Diagnostic) -> JobEvent {
        let prompt = prompts::format_commit_rejected_prompt(rejection);
        decide::request_rework(&mut self.job, prompts::format_rejection_summary(rejection), prompt)
    }

    /// Returns the agent `name` if it is in the workspace that the job assigned to it.
    pub fn find_agent(&self, name: &Name) -> Result<Option<Agent>> {
        let Some(workspace) = self.find_workspace(self.job.get_agent_workspace_name(name))? else { return Ok(None) };
        Ok(Agent::list_in_workspace(self.app, &workspace.id)?.into_iter().find(|agent| agent.name == *name))
    }

    /// Records the token usage of every agent that the job has prompted.
    pub fn update_token_counts(&mut self) -> Result<()> {
        let agent_names: Vec<Name> = self.job.launches.keys().cloned().collect();
        for name in agent_names {
            if let Some(agent) = self.find_agent(&name)? {
                tokens::record_token_usage(self.app, &mut self.job, &agent);
            }
        }
        Ok(())
    }

    /// Records that `agent` has the job's prompt, and that its last turn before the prompt was `previous_turn_id`.
    pub fn record_prompted_agent(&mut self, agent: &Agent, previous_turn_id: i64) {
        let job = &mut self.job;
        if job.review.is_none() {
            job.is_task_complete = false;
        }
        job.launches.insert(agent.name.clone(), agent.launch.clone());
        job.prompt_state.is_agent_starting = false;
        job.prompt_state.previous_turn_id = previous_turn_id;
        job.prompt_state.delivered_at = None;
        job.prompt_state.blocked_since = None;
    }

    /// Moves `workspace` to the trash. With `force`, it does so even if the workspace has unsaved work.
    pub fn remove_job_workspace(&self, workspace: &Workspace, force: bool) -> Result<()> {
        let fallback_session = find_fallback_session(self.app, self.project)?;
        let (_, caller_pane) = remove_workspace(self.app, workspace, force, fallback_session.as_ref())?;
        caller_pane.close_pane(self.app, fallback_session.as_ref())
    }
}
