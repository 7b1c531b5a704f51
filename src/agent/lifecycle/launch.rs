//! Builds an assistant's command line, and runs it in a new pane.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::agent::Agent;
use crate::agent::adapter::access::read_codex_setting;
use crate::agent::adapter::command_line::{CommandLine, substitute_placeholders, write_support_file};
use crate::agent::profile::integration::AccessMethod;
use crate::agent::profile::prompt::Prompt;
use crate::agent::profile::{Profile, system_prompt};
use crate::agent::session::conversation::{Conversation, ConversationId};
use crate::agent::session::run::AgentRun;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::{LaunchId, ProjectId};
use crate::common::name::Name;
use crate::common::text::quote_shell_path;
use crate::context::app::AppContext;
use crate::context::caller::{AGENT_VARIABLE, PROJECT_STORE_VARIABLE};
use crate::script::setup::find_setup_blocker;
use crate::tab::open::{PendingTab, TabSpec};
use crate::tab::{Tab, TabKind};
use crate::workspace::Workspace;

define_error_codes! {
    /// The assistant's program is in neither `PATH` nor `agent.path`.
    ASSISTANT_PROGRAM_NOT_FOUND: Failed,
}

/// Linux limits one argument to 128 KiB. A longer first prompt is typed instead.
const MAX_ARGUMENT_BYTES: usize = 100_000;

/// An installed assistant, and the options to launch it with.
pub struct LaunchRequest {
    pub(super) assistant: Name,
    profile: Profile,
    program: OsString,
    /// The agent's name. The default is derived from the workspace's name.
    pub name: Option<Name>,
    /// The first prompt.
    pub prompt: Option<Prompt>,
    /// Instructions that are added to the system prompt of every launch.
    pub role: Option<String>,
    /// The user's arguments for the assistant's program.
    pub args: Vec<String>,
}

impl LaunchRequest {
    /// Loads the profile of `assistant` and locates its program, so that a start fails before it creates anything.
    ///
    /// `None` selects the default assistant.
    pub fn new(app: &AppContext, assistant: Option<&str>) -> Result<Self> {
        let assistant: Name = assistant.unwrap_or(&app.config.agent.default).to_lowercase().parse()?;
        let profile = Profile::load_by_name(&app.config, &assistant)?;
        let Some(program) = profile.find_program(app) else {
            let message = format!("cannot start `{assistant}`: the program `{}` was not found", profile.command[0]);
            let hint = format!(
                "install it, add its directory to `agent.path`, or set `command` under `[assistants.{assistant}]` in {}",
                quote_shell_path(&app.directories.config_file)
            );
            return Err(Diagnostic::new(ASSISTANT_PROGRAM_NOT_FOUND, message).with_hint(hint).into());
        };
        Ok(Self { assistant, profile, program: program.into(), name: None, prompt: None, role: None, args: Vec::new() })
    }

    /// Rebuilds the request that `agent` was started with, without its first prompt.
    pub fn from_agent(app: &AppContext, agent: &Agent) -> Result<Self> {
        let request = Self::new(app, Some(agent.assistant.as_str()))?;
        let sql = "SELECT role FROM agents WHERE id = ?";
        let role = app.state_db.query_optional_row(sql, [&agent.id], |row| row.get(0))?.flatten();
        let args = request.profile.strip_conversation_args(&agent.args).into_iter().cloned().collect();
        Ok(Self { role, args, ..request })
    }

    /// Returns the assistant's profile.
    pub fn get_profile(&self) -> &Profile {
        &self.profile
    }

    /// Validates and normalizes `role`.
    pub(super) fn validate_role(&self) -> Result<Option<String>> {
        self.role.as_deref().map(system_prompt::validate_role).transpose()
    }

    /// Returns the first prompt as an argument, or `None` if there is none or it has to be typed.
    ///
    /// `preface` is the system prompt, for an assistant that has no option for one.
    fn build_prompt_argument(&self, preface: Option<&str>) -> Option<String> {
        let prompt = self.prompt.as_ref()?;
        if self.profile.prompt.is_empty() || prompt.is_command() {
            return None;
        }
        let argument = match preface {
            Some(preface) => prompt.with_preface(preface).format_as_argument(&self.profile),
            None => prompt.format_as_argument(&self.profile),
        };
        (argument.len() <= MAX_ARGUMENT_BYTES).then_some(argument)
    }

    /// Builds the command line, except for the arguments that give the conversation and the first prompt.
    fn build_command_line(
        &self,
        app: &AppContext,
        workspace: &Workspace,
        name: &Name,
        system_prompt: &str,
    ) -> Result<CommandLine> {
        let profile = &self.profile;
        let project = &workspace.project.id;
        let mut command_line = CommandLine::default();
        command_line.add_args([&self.program]);
        command_line.add_args(&profile.command[1..]);
        command_line
            .add_args(profile.args.iter().filter(|arg| !profile.command.contains(arg) && !self.args.contains(arg)));

        let role = self.prepend_user_instructions(app, system_prompt);
        let role_path = if profile.has_role_placeholder("{role-file}") {
            write_support_file(app, &format_role_file_name(project, name), &role)?
        } else {
            PathBuf::new()
        };
        let role_file = role_path.display().to_string();
        let role_toml = toml::Value::from(role.as_str()).to_string();
        let values = [("role", role.as_str()), ("role-toml", &role_toml), ("role-file", &role_file)];
        command_line.add_args(profile.role.iter().map(|template| substitute_placeholders(template, &values)));
        for (variable, template) in &profile.env {
            command_line.set_env(variable, substitute_placeholders(template, &values));
        }

        let store_directory = app.get_project_directory(project);
        if let Some(protocol) = profile.hooks {
            protocol.attach_hooks(app, &mut command_line)?;
        }
        if let Some(access) = profile.access {
            access.grant_access(app, &mut command_line, &store_directory, &workspace.path)?;
        }
        command_line.set_env(AGENT_VARIABLE, name.as_str());
        command_line.set_env(PROJECT_STORE_VARIABLE, store_directory);
        command_line.add_args(&self.args);
        Ok(command_line)
    }

    /// Prepends the user's `developer_instructions` for Codex, because the role argument overrides that setting.
    fn prepend_user_instructions(&self, app: &AppContext, system_prompt: &str) -> String {
        if self.profile.access == Some(AccessMethod::Codex)
            && let Some(setting) = read_codex_setting(app, "developer_instructions")
            && let Some(instructions) = setting.as_str()
        {
            return format!("{instructions}\n\n{system_prompt}");
        }
        system_prompt.to_owned()
    }

    /// Generates a conversation id, if the assistant accepts one and `args` does not select a conversation.
    fn create_conversation(&self) -> Option<Conversation> {
        let is_selected_by_args = self.profile.strip_conversation_args(&self.args).len() < self.args.len();
        (!self.profile.new_conversation.is_empty() && !is_selected_by_args)
            .then(|| Conversation { id: ConversationId::generate_random(), transcript_path: None })
    }
}

/// A running program whose tab is not yet recorded.
pub(super) struct LaunchedAgent {
    pub pending_tab: PendingTab,
    pub launch: LaunchId,
    /// The first prompt was passed as an argument.
    pub is_prompt_passed: bool,
    /// The system prompt has to be prepended to the first prompt that is typed.
    pub is_role_pending: bool,
}

/// Runs the assistant in a new pane of `workspace`, in `previous_conversation` or a new one.
pub(super) fn launch_assistant(
    app: &AppContext,
    workspace: &Workspace,
    request: &LaunchRequest,
    name: &Name,
    previous_conversation: Option<&Conversation>,
) -> Result<LaunchedAgent> {
    let profile = &request.profile;
    let launch = LaunchId::generate_random();
    let db = app.open_project_db(&workspace.project.id)?;
    let system_prompt = system_prompt::build_system_prompt(name, request.validate_role()?.as_deref());
    let needs_preface = (request.role.is_some() || profile.briefing) && !profile.supports_role();
    let is_blocked_by_setup = find_setup_blocker(app, &workspace.id)?.is_some();
    let prompt_argument = if is_blocked_by_setup {
        None
    } else {
        request.build_prompt_argument(needs_preface.then_some(system_prompt.as_str()))
    };
    let new_conversation = request.create_conversation();
    let conversation = previous_conversation.or(new_conversation.as_ref());

    let mut command_line = request.build_command_line(app, workspace, name, &system_prompt)?;
    if let Some(conversation) = conversation {
        let templates = if previous_conversation.is_some() { &profile.resume } else { &profile.new_conversation };
        let values = [("conversation", conversation.id.as_str())];
        command_line.add_args(templates.iter().map(|template| substitute_placeholders(template, &values)));
    }
    if let Some(prompt) = &prompt_argument {
        let values = [("prompt", prompt.as_str())];
        command_line.add_args(profile.prompt.iter().map(|template| substitute_placeholders(template, &values)));
    }
    db.run_transaction(|| {
        let is_reset_reported_as_startup = profile.hooks.is_some_and(|hooks| hooks.is_reset_reported_as_startup());
        AgentRun::record_launch(&db, name, &launch, is_reset_reported_as_startup)?;
        if let Some(conversation) = conversation {
            // Without hooks, nothing would report the first prompt, so the conversation is assumed to have one.
            let has_history = previous_conversation.is_some() || profile.hooks.is_none();
            AgentRun::set_conversation(&db, name, conversation, has_history)?;
        }
        Ok(())
    })?;
    let spec = TabSpec {
        token: launch.clone(),
        kind: TabKind::Agent,
        name,
        argv: command_line.argv,
        env: command_line.env,
        unset_variables: &profile.unset,
    };
    Ok(LaunchedAgent {
        pending_tab: Tab::open_pane(app, &workspace.prepare_session_spec(app)?, spec)?,
        launch,
        is_prompt_passed: prompt_argument.is_some(),
        is_role_pending: needs_preface && prompt_argument.is_none(),
    })
}

/// Formats the name of the support file that holds the system prompt of agent `name`.
pub(super) fn format_role_file_name(project: &ProjectId, name: &Name) -> String {
    format!("role-{project}-{name}.md")
}
