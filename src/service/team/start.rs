//! Starts a team's lead, its workers and its journal tab. Members that are running are not restarted.

use std::path::Path;

use serde::Serialize;

use crate::agent::lifecycle::start::{start_agent, wait_for_startup};
use crate::agent::{Agent, AgentState};
use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::caller::Caller;
use crate::context::lock_key::LockKey;
use crate::context::{events, watchdog_process};
use crate::project::Project;
use crate::service::agent::resume::{ResumeOutcome, resume_agent};
use crate::service::agent::start::{StartedAgent, confirm_agent_start};
use crate::service::context::RequestContext;
use crate::service::team::journal_tab::ensure_journal_tab;
use crate::service::team::lead_selection::{LeadOptions, LeadSelection, resolve_lead_selection};
use crate::service::team::start_plan::{MemberStartPlan, MemberStartStep, plan_team_start};
use crate::service::workspace::create::create_workspace;
use crate::team::config::TeamConfig;
use crate::team::files::require_team_directory;
use crate::team::prompt::{RolePromptDelivery, has_role_prompt_changed, send_role_prompt};
use crate::team::worktree::detach_head;
use crate::team::{Role, TeamMember};
use crate::workspace::lifecycle::create::CreateWorkspaceRequest;

define_error_codes! {
    /// The lead's assistant exited instead of resuming the conversation.
    TEAM_LEAD_RESUME_FAILED: Failed,
}

/// What [`start_team`] did for one member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemberStartAction {
    /// The member was running already.
    Running,
    /// An existing agent became the lead.
    Adopted,
    Started,
    Resumed,
}

/// One member of a team that has started.
#[derive(Serialize)]
pub struct StartedMember {
    pub name: Name,
    pub role: Role,
    pub workspace: Name,
    pub action: MemberStartAction,
    /// The role prompt, if this member is the lead and the caller. The caller receives it in the response, not by mail.
    pub instructions: Option<String>,
    #[serde(skip)]
    pub agent: Agent,
}

impl StartedMember {
    fn new(TeamMember { agent, role }: TeamMember, action: MemberStartAction, instructions: Option<String>) -> Self {
        Self { name: agent.name.clone(), role, workspace: agent.workspace_name.clone(), action, instructions, agent }
    }
}

/// The result of [`start_team`].
#[derive(Serialize)]
pub struct StartTeamResponse {
    /// The members, the lead first.
    pub members: Vec<StartedMember>,
    /// The caller is the lead's agent.
    pub is_caller_lead: bool,
    /// The lead continues a fork of the conversation in which the caller runs.
    pub is_caller_forked: bool,
    /// One error for each member that was launched and failed to start.
    pub errors: Vec<Diagnostic>,
}

/// The progress of [`start_team`] after all members are launched. The events are in the order of the members.
pub enum TeamStartEvent<'a> {
    /// This member was running already.
    AlreadyRunning(&'a Name),
    /// This running agent became the lead.
    Adopted(&'a Name),
    /// The confirmation of this agent's start begins.
    Starting(&'a Agent),
    Started(&'a StartedAgent),
}

/// Starts or resumes every member of the team, and opens the journal tab.
///
/// A new lead runs in the workspace that contains the working directory. New workers branch from the lead's commit.
pub fn start_team(
    context: &RequestContext,
    lead_options: LeadOptions,
    on_event: &mut dyn FnMut(TeamStartEvent),
) -> Result<StartTeamResponse> {
    let mut response = launch_team(context, lead_options)?;
    for member in &response.members {
        match member.action {
            MemberStartAction::Running => on_event(TeamStartEvent::AlreadyRunning(&member.name)),
            MemberStartAction::Adopted => on_event(TeamStartEvent::Adopted(&member.name)),
            MemberStartAction::Started | MemberStartAction::Resumed => {
                on_event(TeamStartEvent::Starting(&member.agent));
                match confirm_agent_start(context, &member.agent, true) {
                    Ok(started_agent) => on_event(TeamStartEvent::Started(&started_agent)),
                    Err(error) => response.errors.push(Diagnostic::from_error(&error)),
                }
            }
        }
    }
    Ok(response)
}

/// Launches the members under the team's lock, without confirming their starts.
fn launch_team(context: &RequestContext, lead_options: LeadOptions) -> Result<StartTeamResponse> {
    let (project, lead_selection) = resolve_lead_selection(context, lead_options)?;
    let app = context.get_app()?;
    let working_directory = context.get_working_directory()?;
    require_team_directory(&project)?;
    let team_config = TeamConfig::load_approved(app, &project)?;
    team_config.ensure_no_misspelled_roles(&project.root)?;
    let _team_lock = LockKey::Team(&project.id).acquire_lock(app)?;
    let plan = plan_team_start(app, &project, &team_config, &lead_selection, working_directory)?;

    let mut starter = MemberStarter { app, project: &project, caller: &context.caller, warnings: plan.warnings };
    let lead_prompt = plan.lead.role_prompt.clone();
    let (lead, lead_action) = starter.start_member(plan.lead, working_directory)?;
    if matches!(lead_selection, LeadSelection::Resumed { .. }) {
        ensure_conversation_resumed(app, &lead.agent)?;
        send_role_prompt(app, &lead, &lead_prompt, RolePromptDelivery::Immediate)?;
    }
    let lead_workspace = lead.load_workspace(app, &project)?;
    let is_caller_lead = starter.is_caller(&lead.agent);
    let mut members = vec![StartedMember::new(lead, lead_action, is_caller_lead.then_some(lead_prompt))];
    for worker_plan in plan.workers {
        let (worker, action) = starter.start_member(worker_plan, &lead_workspace.path)?;
        members.push(StartedMember::new(worker, action, None));
    }
    ensure_journal_tab(app, &lead_workspace)?;
    watchdog_process::ensure_watchdog_running(app);
    events::record_event(app, &project.id, "team.started", project.name.as_str(), plan.lead_name.as_str());
    for warning in starter.warnings {
        context.report_warning(warning);
    }
    let is_caller_forked =
        matches!(lead_selection, LeadSelection::Resumed { conversation, .. } if conversation.is_open);
    Ok(StartTeamResponse { members, is_caller_lead, is_caller_forked, errors: Vec::new() })
}

fn ensure_conversation_resumed(app: &AppContext, lead: &Agent) -> Result<()> {
    if wait_for_startup(app, lead)?.get_state() != AgentState::Exited {
        return Ok(());
    }
    let message = format!("{} could not resume the conversation", lead.assistant);
    let hint =
        format!("read its output with `inspan agent capture {}`, or run `inspan team start` from a shell", lead.name);
    Err(Diagnostic::new(TEAM_LEAD_RESUME_FAILED, message).with_hint(hint).into())
}

/// Executes the plans of members, and collects their warnings.
struct MemberStarter<'a> {
    app: &'a AppContext,
    project: &'a Project,
    caller: &'a Caller,
    warnings: Vec<Diagnostic>,
}

impl MemberStarter<'_> {
    /// Executes `plan` and registers the member. A new workspace branches from the `HEAD` of `base_directory`.
    fn start_member(
        &mut self,
        plan: MemberStartPlan,
        base_directory: &Path,
    ) -> Result<(TeamMember, MemberStartAction)> {
        let Self { app, project, .. } = *self;
        let MemberStartPlan { role, role_prompt, step } = plan;
        // A new conversation receives the role prompt at launch. An existing one is mailed a changed prompt.
        let mut prompt_delivery = None;
        let (agent, action) = match step {
            MemberStartStep::KeepAgent(agent) => {
                if self.needs_prompt_by_mail(&agent, &role_prompt)? {
                    prompt_delivery = Some(RolePromptDelivery::WithNextMessage);
                }
                (agent, MemberStartAction::Running)
            }
            MemberStartStep::AdoptAgent(agent) => {
                if self.needs_prompt_by_mail(&agent, &role_prompt)? {
                    prompt_delivery = Some(RolePromptDelivery::Immediate);
                }
                (agent, MemberStartAction::Adopted)
            }
            MemberStartStep::ResumeAgent(agent) => {
                let has_prompt_changed = has_role_prompt_changed(app, &agent, &role_prompt)?;
                // The launch reads the stored role prompt, so the member is registered before it resumes.
                let member = TeamMember { agent, role };
                member.register_member(app, &role_prompt)?;
                let resumed = resume_agent(app, &member.agent)?;
                if has_prompt_changed && !matches!(resumed.outcome, ResumeOutcome::NewConversation(_)) {
                    prompt_delivery = Some(RolePromptDelivery::WithNextMessage);
                }
                (resumed.agent, MemberStartAction::Resumed)
            }
            MemberStartStep::StartAgent(workspace, launch_request) => {
                let _workspace_lock = workspace.lock_live(app)?;
                (start_agent(app, &workspace, &launch_request)?, MemberStartAction::Started)
            }
            MemberStartStep::CreateWorkspace(name, launch_request) => {
                let workspace_request = CreateWorkspaceRequest {
                    name: &name,
                    base: Some("HEAD"),
                    branch: None,
                    start_commit: None,
                    skip_setup: false,
                    is_unattended: false,
                    working_directory: base_directory,
                };
                let created = create_workspace(app, project, &workspace_request, Some(&launch_request))?;
                self.warnings.extend(created.warnings.iter().map(Diagnostic::from_error));
                (created.agent.context("no agent was started")?, MemberStartAction::Started)
            }
        };
        let member = TeamMember { agent, role };
        member.register_member(app, &role_prompt)?;
        if let Some(delivery) = prompt_delivery {
            send_role_prompt(app, &member, &role_prompt, delivery)?;
        }
        if role == Role::Reviewer && action == MemberStartAction::Started {
            detach_head(&member.load_workspace(app, project)?.open_checkout(&project.open_git(app)?)?)?;
        }
        Ok((member, action))
    }

    /// Returns whether the running `agent` must be mailed `role_prompt`. The caller reads it from the response instead.
    fn needs_prompt_by_mail(&self, agent: &Agent, role_prompt: &str) -> Result<bool> {
        Ok(has_role_prompt_changed(self.app, agent, role_prompt)? && !self.is_caller(agent))
    }

    fn is_caller(&self, agent: &Agent) -> bool {
        self.caller.launch.as_ref() == Some(&agent.launch)
    }
}
