//! Plans how each member of a team starts, without changing anything.

use std::path::Path;

use crate::agent::lifecycle::launch::LaunchRequest;
use crate::agent::profile::integration::HookProtocol;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::project::Project;
use crate::service::team::lead_selection::{ExternalConversation, LeadSelection};
use crate::team::config::{MemberConfig, TeamConfig};
use crate::team::prompt::compose_role_prompt;
use crate::team::worktree::require_clean_head;
use crate::team::{Role, TeamMember};
use crate::workspace::Workspace;

define_error_codes! {
    /// Another agent is already running as the team's lead.
    TEAM_LEAD_ALREADY_RUNNING: Refused,
    /// The agent that is to become the lead has the name or the workspace of a worker.
    TEAM_LEAD_CONFLICTS_WITH_WORKER: Refused,
    /// A running agent that is not in the team has the name of a member.
    TEAM_MEMBER_NAME_IN_USE: Refused,
    /// inspan cannot resume or fork a conversation of the lead's assistant.
    TEAM_LEAD_RESUME_UNSUPPORTED: Failed,
    /// A warning: a worker is running although the team's config no longer lists it.
    TEAM_WORKER_NOT_IN_CONFIG: Failed,
}

/// The plans of all members. It is complete before any member starts, so that a refusal changes nothing.
pub(super) struct TeamStartPlan {
    /// The name of the lead's agent.
    pub lead_name: Name,
    pub lead: MemberStartPlan,
    pub workers: Vec<MemberStartPlan>,
    pub warnings: Vec<Diagnostic>,
}

/// The plan of one member.
pub(super) struct MemberStartPlan {
    pub role: Role,
    pub role_prompt: String,
    pub step: MemberStartStep,
}

/// The operation that gives a member a running agent.
pub(super) enum MemberStartStep {
    /// The member is running already.
    KeepAgent(Agent),
    /// An agent from outside the team becomes the lead.
    AdoptAgent(Agent),
    ResumeAgent(Agent),
    /// Starts an agent in an existing workspace.
    StartAgent(Workspace, Box<LaunchRequest>),
    /// Creates a workspace of this name, and starts an agent in it.
    CreateWorkspace(Name, Box<LaunchRequest>),
}

/// Plans the start of the team `team_config`. A new lead is to run in the workspace that contains `working_directory`.
///
/// The caller must hold the team's lock.
pub(super) fn plan_team_start(
    app: &AppContext,
    project: &Project,
    team_config: &TeamConfig,
    lead_selection: &LeadSelection,
    working_directory: &Path,
) -> Result<TeamStartPlan> {
    let planner = TeamStartPlanner { app, project, team_config, members: TeamMember::list_members(app, &project.id)? };
    let (lead_name, lead) = planner.plan_lead(lead_selection, working_directory)?;
    let workers = (team_config.workers.iter())
        .map(|(name, config)| planner.plan_worker(name, config, &lead_name))
        .collect::<Result<_>>()?;
    Ok(TeamStartPlan { lead_name, lead, workers, warnings: planner.collect_unlisted_worker_warnings()? })
}

struct TeamStartPlanner<'a> {
    app: &'a AppContext,
    project: &'a Project,
    team_config: &'a TeamConfig,
    /// The registered members, which can differ from those in `team_config`.
    members: Vec<TeamMember>,
}

impl TeamStartPlanner<'_> {
    /// Returns the name of the lead's agent, and its plan.
    fn plan_lead(&self, selection: &LeadSelection, working_directory: &Path) -> Result<(Name, MemberStartPlan)> {
        let current_lead = self.members.iter().find(|member| member.role == Role::Lead).map(|member| &member.agent);
        if let Some(lead) = current_lead
            && self.is_running(lead)?
        {
            ensure_selection_keeps_lead(selection, lead)?;
            return self.plan_existing_lead(lead, MemberStartStep::KeepAgent);
        }
        match selection {
            LeadSelection::Adopted(agent) => {
                if self.is_reserved_for_worker(&agent.name, &agent.workspace_name) {
                    let message =
                        format!("`{}` has a worker's name or workspace, so it cannot be the lead", agent.name);
                    let hint = "run `inspan team start` from a shell";
                    return Err(Diagnostic::new(TEAM_LEAD_CONFLICTS_WITH_WORKER, message).with_hint(hint).into());
                }
                self.plan_existing_lead(agent, MemberStartStep::AdoptAgent)
            }
            LeadSelection::Configured { assistant } => {
                let config = self.build_lead_config(assistant.as_deref());
                let accepts_any_assistant = assistant.is_none() && config.assistant.is_none();
                match current_lead {
                    Some(lead) if accepts_any_assistant || self.matches_member_config(lead, &config) => {
                        self.plan_existing_lead(lead, MemberStartStep::ResumeAgent)
                    }
                    _ => self.plan_new_lead(&config, None, working_directory),
                }
            }
            LeadSelection::Resumed { assistant, conversation } => {
                self.plan_new_lead(&self.build_lead_config(assistant.as_deref()), Some(conversation), working_directory)
            }
        }
    }

    fn plan_existing_lead(
        &self,
        agent: &Agent,
        build_step: fn(Agent) -> MemberStartStep,
    ) -> Result<(Name, MemberStartPlan)> {
        let (member_name, config) = &self.team_config.lead;
        let role_prompt = self.build_role_prompt(member_name, config, &agent.name)?;
        Ok((agent.name.clone(), MemberStartPlan { role: Role::Lead, role_prompt, step: build_step(agent.clone()) }))
    }

    fn plan_new_lead(
        &self,
        config: &MemberConfig,
        conversation: Option<&ExternalConversation>,
        working_directory: &Path,
    ) -> Result<(Name, MemberStartPlan)> {
        let (name, _) = &self.team_config.lead;
        let workspace = match Workspace::resolve_selector(self.app, self.project, ".", working_directory) {
            Ok(workspace) if !self.is_reserved_for_worker(name, &workspace.name) => workspace,
            _ => Workspace::find_primary(self.app, self.project)?.context("there is no primary checkout")?,
        };
        let role_prompt = self.build_role_prompt(name, config, name)?;
        let mut request = self.build_launch_request(name, config, &role_prompt)?;
        if let Some(conversation) = conversation {
            request.args.extend(build_resume_arguments(&request, conversation)?);
        }
        let step = MemberStartStep::StartAgent(workspace, request);
        Ok((name.clone(), MemberStartPlan { role: Role::Lead, role_prompt, step }))
    }

    /// Returns the lead's config for `assistant`. The configured arguments apply only to the configured assistant.
    fn build_lead_config(&self, assistant: Option<&str>) -> MemberConfig {
        let (_, config) = &self.team_config.lead;
        match assistant {
            Some(assistant) if !assistant.eq_ignore_ascii_case(self.get_assistant_name(config)) => {
                MemberConfig { assistant: Some(assistant.into()), args: Vec::new(), ..config.clone() }
            }
            _ => config.clone(),
        }
    }

    fn plan_worker(&self, name: &Name, config: &MemberConfig, lead_name: &Name) -> Result<MemberStartPlan> {
        let role_prompt = self.build_role_prompt(name, config, lead_name)?;
        let member = self
            .members
            .iter()
            .find(|member| member.is_worker() && member.agent.name.matches_ignore_case(name.as_str()));
        if let Some(TeamMember { agent, role }) = member
            && self.is_running(agent)?
        {
            // A running worker keeps its role, even if the config has changed.
            let role_prompt = self.build_role_prompt(name, &config.with_role(*role), lead_name)?;
            return Ok(MemberStartPlan { role: *role, role_prompt, step: MemberStartStep::KeepAgent(agent.clone()) });
        }
        let role = config.get_effective_role();
        let request = self.build_launch_request(name, config, &role_prompt)?;
        let workspace_name = derive_worker_workspace_name(name)?;
        let existing_workspace = match member {
            Some(member) => Some(member.load_workspace(self.app, self.project)?),
            None => Workspace::find_by_name(self.app, self.project, workspace_name.as_str())?,
        };
        if let Some(workspace) = &existing_workspace {
            require_clean_head(&workspace.open_checkout(&self.project.open_git(self.app)?)?, workspace)?;
        }
        let step = match (member, existing_workspace) {
            (Some(member), _) if member.role == role && self.matches_member_config(&member.agent, config) => {
                MemberStartStep::ResumeAgent(member.agent.clone())
            }
            (_, Some(workspace)) => MemberStartStep::StartAgent(workspace, request),
            (_, None) => MemberStartStep::CreateWorkspace(workspace_name, request),
        };
        Ok(MemberStartPlan { role, role_prompt, step })
    }

    /// Returns a warning for each running worker that the config no longer lists.
    fn collect_unlisted_worker_warnings(&self) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        for TeamMember { agent, .. } in self.members.iter().filter(|member| member.is_worker()) {
            let Agent { name, workspace_name, .. } = agent;
            let is_listed =
                self.team_config.workers.iter().any(|(listed_name, _)| listed_name.matches_ignore_case(name.as_str()));
            if !is_listed && self.is_running(agent)? {
                let message = format!("`{name}` is no longer in the team's config, but is still running");
                let hint = format!(
                    "stop it with `inspan agent stop {name}`; it leaves the team with \
                     `inspan workspace remove {workspace_name}`"
                );
                warnings.push(Diagnostic::new(TEAM_WORKER_NOT_IN_CONFIG, message).with_hint(hint));
            }
        }
        Ok(warnings)
    }

    fn build_role_prompt(&self, member_name: &Name, config: &MemberConfig, lead_name: &Name) -> Result<String> {
        compose_role_prompt(self.project, member_name, config, lead_name, &self.team_config.workers)
    }

    /// Builds the request that launches the member `name`, and fails if a running agent has that name.
    fn build_launch_request(
        &self,
        name: &Name,
        config: &MemberConfig,
        role_prompt: &str,
    ) -> Result<Box<LaunchRequest>> {
        for agent in Agent::list_all(self.app, Some(&self.project.id))? {
            if agent.name.matches_ignore_case(name.as_str()) && self.is_running(&agent)? {
                let message = format!("an agent named `{name}` is running, and is not in the team");
                let hint =
                    format!("stop it with `inspan agent stop {name}`, or rename the member in the team's config");
                return Err(Diagnostic::new(TEAM_MEMBER_NAME_IN_USE, message).with_hint(hint).into());
            }
        }
        let mut request = LaunchRequest::new(self.app, config.assistant.as_deref())?;
        request.name = Some(name.clone());
        request.role = Some(role_prompt.into());
        request.args = config.args.clone();
        Ok(Box::new(request))
    }

    fn is_running(&self, agent: &Agent) -> Result<bool> {
        Ok(Observer::new(self.app).observe_agent(agent)?.get_state() != AgentState::Exited)
    }

    fn get_assistant_name<'a>(&'a self, config: &'a MemberConfig) -> &'a str {
        config.assistant.as_ref().unwrap_or(&self.app.config.agent.default)
    }

    /// Returns whether `agent` has the assistant and the arguments that `config` specifies.
    fn matches_member_config(&self, agent: &Agent, config: &MemberConfig) -> bool {
        agent.assistant.matches_ignore_case(self.get_assistant_name(config))
            && LaunchRequest::from_agent(self.app, agent).is_ok_and(|request| request.args == config.args)
    }

    /// Returns whether a configured worker needs `agent_name` or `workspace_name`.
    fn is_reserved_for_worker(&self, agent_name: &Name, workspace_name: &Name) -> bool {
        self.team_config.workers.iter().any(|(worker_name, _)| {
            worker_name.matches_ignore_case(agent_name.as_str())
                || derive_worker_workspace_name(worker_name)
                    .is_ok_and(|reserved_name| reserved_name.matches_ignore_case(workspace_name.as_str()))
        })
    }
}

/// Fails if `selection` would replace `running_lead`.
fn ensure_selection_keeps_lead(selection: &LeadSelection, running_lead: &Agent) -> Result<()> {
    match selection {
        LeadSelection::Configured { .. } => Ok(()),
        LeadSelection::Adopted(agent) if agent.id == running_lead.id => Ok(()),
        LeadSelection::Adopted(_) | LeadSelection::Resumed { .. } => {
            let name = &running_lead.name;
            let hint =
                format!("go to it with `inspan agent attach {name}`, or stop it with `inspan agent stop {name}`");
            Err(Diagnostic::new(TEAM_LEAD_ALREADY_RUNNING, format!("the team already has a lead, `{name}`"))
                .with_hint(hint)
                .into())
        }
    }
}

fn derive_worker_workspace_name(worker_name: &Name) -> Result<Name> {
    Ok(format!("team-{worker_name}").parse()?)
}

/// Builds the assistant's arguments that resume `conversation` or, if it is open, fork it.
fn build_resume_arguments(request: &LaunchRequest, conversation: &ExternalConversation) -> Result<Vec<String>> {
    let profile = request.get_profile();
    let id = conversation.id.as_str();
    let resume_arguments = profile.resume.iter().map(|argument| argument.replace("{conversation}", id));
    match (conversation.is_open, &profile.hooks) {
        (true, Some(HookProtocol::Claude)) => Ok(resume_arguments.chain(["--fork-session".into()]).collect()),
        (true, Some(HookProtocol::Codex)) => Ok(vec!["fork".into(), id.into()]),
        (false, _) if !profile.resume.is_empty() => Ok(resume_arguments.collect()),
        _ => {
            Err(Diagnostic::new(TEAM_LEAD_RESUME_UNSUPPORTED, "inspan cannot resume a conversation of this assistant")
                .with_hint("run `inspan team start` from a shell")
                .into())
        }
    }
}
