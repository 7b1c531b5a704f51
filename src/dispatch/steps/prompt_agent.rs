//! The step of `Prompting`: gives the active agent its prompt exactly once.
//!
//! It creates the workspace, and starts or resumes the agent, if necessary.

use crate::agent::adapter::conversation::load_conversation;
use crate::agent::lifecycle::launch::LaunchRequest;
use crate::agent::lifecycle::start;
use crate::agent::profile::prompt::Prompt;
use crate::agent::prompt_queue::status::{PromptEvent, PromptStatus};
use crate::agent::session::turn::Turn;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::board::Card;
use crate::board::log::record_card_event;
use crate::common::error::{Context, Result};
use crate::config::scripts::Script;
use crate::dispatch::prompts;
use crate::dispatch::pull_request::stack::list_unmerged_ancestors;
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::steps::runner::{StepOutcome, StepRunner};
use crate::script::record::ScriptRun;
use crate::script::setup::SetupBlocker;
use crate::script::{layers, setup, tabs};
use crate::service::agent::resume::resume_agent;
use crate::service::workspace::create::create_workspace;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::create::CreateWorkspaceRequest;
use crate::workspace::lifecycle::include;

/// The previous turn id of an agent that has had no turn.
const NO_TURN_ID: i64 = 0;

impl StepRunner<'_> {
    /// Starts the active agent with its prompt, or returns the prompt to queue for an existing agent.
    pub(super) fn prompt_agent(&mut self, settings: &DispatchSettings, card: &Card) -> Result<StepOutcome> {
        let app = self.app;
        let agent_name = self.job.get_active_agent_name().clone();
        let workspace_name = self.job.get_agent_workspace_name(&agent_name);
        let Some(workspace) = self.find_workspace(workspace_name)? else {
            anyhow::ensure!(!self.was_active_agent_prompted(), "workspace `{workspace_name}` no longer exists");
            return self.start_agent(settings, card, None);
        };
        let Some(agent) = self.find_agent(&agent_name)? else {
            return self.start_agent(settings, card, Some(&workspace));
        };
        if self.job.prompt_state.is_agent_starting && agent.started_at >= self.job.stage_entered_at {
            // A previous worker started the agent with the prompt, and was killed before it stored the job.
            self.record_prompted_agent(&agent, NO_TURN_ID);
            return Ok(JobEvent::AgentPrompted.into());
        }

        let mut observer = Observer::new(app);
        let profile = observer.get_profile(&agent)?;
        let is_running = observer.observe_agent(&agent)?.get_state() != AgentState::Exited;
        let is_resumable =
            !profile.resume.is_empty() && matches!(load_conversation(app, &agent, &profile), Ok(Some(_)));
        // A new attempt does not resume an exited agent, so that it uses the current run's assistant and arguments.
        let should_resume = is_resumable && self.was_active_agent_prompted();
        if !is_running && !should_resume {
            return self.start_agent(settings, card, Some(&workspace));
        }

        let has_conversation = is_resumable || self.job.launches.get(&agent_name) == Some(&agent.launch);
        let prompt = self.build_prompt(settings, card, has_conversation)?;
        self.cancel_queued_prompts(&agent)?;
        self.complete_setup(&workspace)?;
        let agent = if is_running { agent } else { resume_agent(app, &agent)?.agent };
        let last_turn = Turn::find_latest(self.db, &agent.name, &agent.launch)?;
        if !self.job.detail.is_empty() {
            record_card_event(self.db, &card.id, &self.build_audit_context(), "prompted", &self.job.detail)?;
        }
        self.record_prompted_agent(&agent, last_turn.map_or(NO_TURN_ID, |turn| turn.id));
        Ok(StepOutcome { prompt_to_queue: Some((agent.id, prompt)), ..JobEvent::AgentPrompted.into() })
    }

    /// Returns whether this attempt has prompted the active agent before.
    fn was_active_agent_prompted(&self) -> bool {
        self.job.launches.contains_key(self.job.get_active_agent_name())
    }

    /// Builds the next prompt. `has_conversation` is whether the agent still has the conversation of its last prompt.
    fn build_prompt(&self, settings: &DispatchSettings, card: &Card, has_conversation: bool) -> Result<Prompt> {
        let was_delivered = self.job.prompt_state.prompt_delivered;
        let task = self.format_task(&self.find_base_name(settings)?, card);
        let text = match &self.job.prompt_state.follow_up_text {
            _ if has_conversation && was_delivered => prompts::CONTINUE_PROMPT.into(),
            // The first prompt of a new attempt always includes the task, which may have changed.
            Some(follow_up) if has_conversation && self.was_active_agent_prompted() => follow_up.clone(),
            Some(follow_up) => format!("{task}\n\n{follow_up}"),
            None if was_delivered => format!("{task}\n\n{}", prompts::CONTINUE_PROMPT),
            None => task,
        };
        Prompt::new(&format!("{} {text}", prompts::NO_BOARD_PREFIX), false)
    }

    /// Formats the active agent's task: the review, or the card.
    fn format_task(&self, base: &str, card: &Card) -> String {
        if self.job.review.is_some()
            && let Some(commit) = &self.job.checked_commit
        {
            return prompts::format_review_prompt(card, commit, base);
        }
        let task = prompts::format_task_prompt(card);
        match &self.job.previous_attempt {
            Some(attempt) => format!("{task}\n\n{}", prompts::format_previous_attempt_notice(base, &attempt.reason)),
            None => task,
        }
    }

    /// Deletes dispatch's undelivered prompts for `agent`, which the next prompt replaces.
    ///
    /// A failed prompt that remained would be counted as a failure of the next one.
    fn cancel_queued_prompts(&self, agent: &Agent) -> Result<()> {
        for prompt in prompt_queue::list_queued_prompts(self.app, agent)? {
            if prompt.text.starts_with(prompts::NO_BOARD_PREFIX) && prompt.status != PromptStatus::Typing {
                prompt_queue::apply_event_to_prompt(self.app, prompt.id, PromptEvent::Superseded)?;
            }
        }
        Ok(())
    }

    /// Starts the active agent with its prompt in `workspace`, or with `None`, in a new workspace.
    fn start_agent(
        &mut self,
        settings: &DispatchSettings,
        card: &Card,
        workspace: Option<&Workspace>,
    ) -> Result<StepOutcome> {
        let assistant = match &settings.reviewer {
            Some(reviewer) if self.job.review.is_some() => reviewer,
            _ => &settings.assistant,
        };
        let mut request = LaunchRequest::new(self.app, Some(assistant.as_str()))?;
        request.name = Some(self.job.get_active_agent_name().clone());
        request.prompt = Some(self.build_prompt(settings, card, false)?);
        if *assistant == settings.assistant {
            request.args.clone_from(&settings.agent_args);
        }
        self.job.prompt_state.is_agent_starting = true;
        self.save_job()?;
        let agent = match workspace {
            Some(workspace) => self.start_agent_in_workspace(workspace, &request)?,
            None => self.start_agent_in_new_workspace(settings, &request)?,
        };
        self.record_prompted_agent(&agent, NO_TURN_ID);
        Ok(JobEvent::AgentPrompted.into())
    }

    fn start_agent_in_workspace(&self, workspace: &Workspace, request: &LaunchRequest) -> Result<Agent> {
        if let Some(previous_agent) = self.find_agent(self.job.get_active_agent_name())? {
            self.cancel_queued_prompts(&previous_agent)?;
        }
        self.complete_setup(workspace)?;
        let _workspace_lock = workspace.lock_live(self.app)?;
        start::start_agent(self.app, workspace, request)
    }

    fn start_agent_in_new_workspace(&self, settings: &DispatchSettings, request: &LaunchRequest) -> Result<Agent> {
        let name = self.job.get_agent_workspace_name(self.job.get_active_agent_name());
        let base = self.select_base(settings)?;
        let workspace_request = CreateWorkspaceRequest {
            name,
            base: Some(&base),
            branch: None,
            start_commit: self.job.checked_commit.as_ref().filter(|_| self.job.review.is_some()),
            skip_setup: false,
            is_unattended: true,
            working_directory: &self.project.root,
        };
        let created = create_workspace(self.app, self.project, &workspace_request, Some(request))?;
        for warning in &created.warnings {
            record_card_event(self.db, &self.job.card, &self.build_audit_context(), "warned", &format!("{warning:#}"))?;
        }
        created.agent.with_context(|| format!("no agent was started in workspace `{name}`"))
    }

    /// Returns the revision that a new workspace is based on: the branch of the job's parent, or the run's base.
    fn select_base(&self, settings: &DispatchSettings) -> Result<String> {
        if let Some(parent) = list_unmerged_ancestors(self.app, &self.job)?.first() {
            let parent_workspace = Workspace::load_by_id(self.app, self.project, &parent.workspace)?;
            return Ok(parent_workspace.require_branch_info()?.branch.to_ref_name());
        }
        // The parent may have been merged since the claim fetched the base.
        if self.job.is_stacked() {
            settings.fetch_remote_base(self.app, self.project)?;
        }
        Ok(settings.resolve_current_base(self.app, self.project)?.0.source)
    }

    /// Completes the setup of a workspace whose creation was interrupted, or whose setup failed in a previous attempt.
    fn complete_setup(&self, workspace: &Workspace) -> Result<()> {
        let app = self.app;
        if self.was_active_agent_prompted() {
            return Ok(());
        }
        if Agent::list_in_workspace(app, &workspace.id)?.is_empty() {
            include::copy_included_files(app, workspace)?;
        }
        let needs_setup = ScriptRun::find_latest(app, &workspace.id, Script::Setup)?.is_none()
            || setup::find_setup_blocker(app, &workspace.id)? == Some(SetupBlocker::Failed);
        if needs_setup && layers::load_trusted_commands(app, workspace, Script::Setup)?.is_some() {
            tabs::start_script(app, workspace, Script::Setup)?;
        }
        Ok(())
    }
}
