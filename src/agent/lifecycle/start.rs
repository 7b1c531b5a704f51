//! Starts an agent, or relaunches one, and records the launch.

use std::time::Duration;

use rusqlite::params;

use crate::agent::lifecycle::launch::{LaunchRequest, LaunchedAgent, launch_assistant};
use crate::agent::lifecycle::roster::sync_roster;
use crate::agent::profile::Profile;
use crate::agent::prompt_queue::status::PromptEvent;
use crate::agent::session::check_in::delete_check_in;
use crate::agent::session::conversation::Conversation;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::AgentId;
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::time::{PollBackoff, Time};
use crate::context::app::AppContext;
use crate::context::caller::{HUMAN_NAME, WATCHDOG_NAME};
use crate::context::events::record_event;
use crate::context::lock_key::LockKey;
use crate::tab::close::{CloseScope, close_tabs};
use crate::workspace::Workspace;

define_error_codes! {
    /// The agent name is reserved for the user or the watchdog.
    AGENT_NAME_RESERVED: Usage,
    /// Another agent of the project has the name.
    AGENT_NAME_TAKEN: Failed,
}

/// The maximum interval between two observations of a starting agent.
pub const STARTUP_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a command waits for the result of a start.
const STARTUP_WATCH_TIMEOUT: Duration = Duration::from_secs(5);
/// A program that fails immediately has exited within this time.
const EARLY_EXIT_TIMEOUT: Duration = Duration::from_millis(300);

/// Starts a new agent in `workspace`. The caller holds the workspace's lock.
pub fn start_agent(app: &AppContext, workspace: &Workspace, request: &LaunchRequest) -> Result<Agent> {
    workspace.require_directory()?;
    let project = &workspace.project.id;
    let role = request.validate_role()?;
    let names_lock = LockKey::AgentNames(project).acquire_lock(app)?;
    let (name, predecessor) = choose_name(app, workspace, request.name.as_ref())?;
    delete_check_in(&*app.open_project_db(project)?, &name)?;
    let LaunchedAgent { pending_tab, launch, is_prompt_passed, is_role_pending } =
        launch_assistant(app, workspace, request, &name, None)?;

    // The predecessor's id is reused, so that its undelivered prompts are still listed under the name.
    let id = predecessor.as_ref().map_or_else(AgentId::generate_random, |agent| agent.id.clone());
    pending_tab.record_tab(app, || {
        let sql = "DELETE FROM agents WHERE project = ? AND name = ? AND id != ?";
        app.state_db.execute_statement(sql, params![project, name, id])?;
        let sql =
            "INSERT INTO agents (id, project, workspace, name, assistant, args, launch, started_at, role, role_due)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT (id) DO UPDATE SET workspace = ?3, name = ?4, assistant = ?5, args = ?6, launch = ?7,
                       started_at = ?8, role = ?9, role_due = ?10, stopped = 0, listed_dialog = NULL";
        let args = JsonColumn(&request.args);
        let values = params![
            id,
            project,
            workspace.id,
            name,
            request.assistant,
            args,
            launch,
            Time::now(),
            role,
            is_role_pending
        ];
        app.state_db.execute_statement(sql, values)?;
        prompt_queue::apply_event_to_queue(app, &id, PromptEvent::AgentReplaced)?;
        if let Some(prompt) = &request.prompt {
            if !is_prompt_passed {
                prompt_queue::enqueue_held_prompt(app, &id, prompt)?;
            } else if request.get_profile().hooks.is_some() {
                // Only a hook can confirm a prompt that was passed as an argument.
                prompt_queue::record_passed_prompt(app, &id, prompt)?;
            }
        }
        Ok(())
    })?;
    drop(names_lock);
    sync_roster(app, project)?;
    if request.prompt.is_some() && !is_prompt_passed {
        prompt_queue::spawn_delivery_worker(&id)?;
    }
    if let Some(tab) = predecessor.and_then(|agent| agent.tab) {
        close_tabs(app, &workspace.prepare_session_spec(app)?, CloseScope::Tab(&tab), None)?.close_pane(app, None)?;
    }
    record_event(app, project, "agent.started", name.as_str(), &format!("{} in {}", request.assistant, workspace.name));
    Agent::find_by_id(app, &id)?.with_context(|| format!("agent `{name}` was removed while it started"))
}

/// Gives an exited agent a new launch, in `conversation` or a new one. The caller holds the workspace's lock.
pub fn relaunch_agent(
    app: &AppContext,
    workspace: &Workspace,
    request: &LaunchRequest,
    agent: &Agent,
    conversation: Option<&Conversation>,
) -> Result<Agent> {
    let _names_lock = LockKey::AgentNames(&agent.project).acquire_lock(app)?;
    if agent.reload_record(app)?.launch != agent.launch {
        let message = format!("another agent has taken the name `{}`", agent.name);
        return Err(Diagnostic::new(AGENT_NAME_TAKEN, message).into());
    }
    let LaunchedAgent { pending_tab, launch, is_role_pending, .. } =
        launch_assistant(app, workspace, request, &agent.name, conversation)?;
    pending_tab.record_tab(app, || {
        prompt_queue::apply_event_to_queue(app, &agent.id, PromptEvent::ArgumentLost)?;
        let sql = "UPDATE agents SET launch = ?, started_at = ?, role_due = ?, stopped = 0, listed_dialog = NULL
                   WHERE id = ?";
        app.state_db.execute_statement(sql, params![launch, Time::now(), is_role_pending, agent.id])?;
        Ok(())
    })?;
    if prompt_queue::has_held_prompts(app, &agent.id)? {
        prompt_queue::spawn_delivery_worker(&agent.id)?;
    }
    let detail = match conversation {
        Some(conversation) => format!("in conversation {}", conversation.id),
        None => "in a new conversation".into(),
    };
    record_event(app, &agent.project, "agent.resumed", agent.name.as_str(), &detail);
    agent.reload_record(app)
}

/// Chooses the name of a new agent. Also returns its predecessor: an exited agent that has that name.
fn choose_name(
    app: &AppContext,
    workspace: &Workspace,
    requested_name: Option<&Name>,
) -> Result<(Name, Option<Agent>)> {
    if let Some(name) = requested_name
        && is_reserved_name(name)
    {
        let message = format!("`{name}` is a reserved name; an agent cannot have it");
        return Err(Diagnostic::new(AGENT_NAME_RESERVED, message).into());
    }
    let agents = Agent::list_all(app, Some(&workspace.project.id))?;
    let mut observer = Observer::new(app);
    let base_name = requested_name.unwrap_or(&workspace.name);
    for name in base_name.iter_numbered_variants().filter(|name| !is_reserved_name(name)) {
        let Some(owner) = agents.iter().find(|agent| agent.name.matches_ignore_case(name.as_str())) else {
            return Ok((name, None));
        };
        let observation = observer.observe_agent(owner)?;
        let has_exited = observation.get_state() == AgentState::Exited;
        if has_exited && (requested_name.is_some() || owner.workspace == workspace.id) {
            return Ok((name, Some(owner.clone())));
        }
        if requested_name.is_some() {
            let state = observation.describe_state();
            let message =
                format!("an agent named `{}` is already {state} in workspace `{}`", owner.name, owner.workspace_name);
            let hint = format!("choose another `--name`, or stop it with `inspan agent stop {name}`");
            return Err(Diagnostic::new(AGENT_NAME_TAKEN, message).with_hint(hint).into());
        }
    }
    Err(Diagnostic::new(AGENT_NAME_TAKEN, format!("every numbered variant of the name `{base_name}` is taken")).into())
}

fn is_reserved_name(name: &Name) -> bool {
    name.matches_ignore_case(HUMAN_NAME) || name.matches_ignore_case(WATCHDOG_NAME)
}

/// Observes a new agent briefly, to detect a failed start or a dialog. Returns the last observation.
pub fn wait_for_startup(app: &AppContext, agent: &Agent) -> Result<Observation> {
    let mut observer = Observer::new(app);
    let backoff = PollBackoff::with_max_interval(STARTUP_POLL_INTERVAL);
    let profile = observer.get_profile(agent)?;
    loop {
        backoff.sleep_until_next_poll();
        let observation = observer.observe_agent(agent)?;
        let uptime = backoff.get_elapsed();
        if is_startup_result_known(&profile, &observation, uptime) || uptime > STARTUP_WATCH_TIMEOUT {
            return Ok(observation);
        }
    }
}

/// Returns whether `observation`, made `uptime` after the launch, shows the result of the start.
pub fn is_startup_result_known(profile: &Profile, observation: &Observation, uptime: Duration) -> bool {
    match observation.get_state() {
        AgentState::Exited | AgentState::Waiting => true,
        // Activity detection needs several seconds to report anything but an exit.
        _ if profile.screen.uses_activity_detection => uptime > EARLY_EXIT_TIMEOUT,
        AgentState::Starting | AgentState::Unknown => false,
        AgentState::Working | AgentState::Idle => true,
    }
}
