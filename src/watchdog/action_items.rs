//! Finds the items that need the user, in one agent or in one project.

use serde::Serialize;

use crate::agent::state::cause::StateCause;
use crate::agent::{Agent, AgentState};
use crate::board::list::list_cards_needing_user;
use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::common::text::{format_byte_size, format_count, format_list};
use crate::common::time::Time;
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::context::caller::HUMAN_NAME;
use crate::mail::{Address, inbox};
use crate::merge::conflicts::persistence::load_conflicts;
use crate::merge::conflicts::worker::spawn_forecast_worker;
use crate::project::Project;
use crate::pull_request::feedback::batch::format_escalation_reason;
use crate::pull_request::feedback::watch::{MissingRecipient, PullRequestWatch};
use crate::pull_request::record::PullRequestRecord;
use crate::script::record::ScriptRun;
use crate::script::setup;
use crate::watchdog::observed_state::{LastObservedState, TurnEnd};
use crate::workspace::Workspace;
use crate::workspace::changes::status::detect_paused_operation;
use crate::workspace::lifecycle::eviction::get_max_trash_bytes;
use crate::workspace::lifecycle::trash::summarize_trash;

/// The number of files that the detail of a conflict names.
const MAX_LISTED_FILE_COUNT: usize = 3;

/// The reason why an item needs the user, ordered from most to least urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ActionItemKind {
    /// An agent has an open dialog.
    Waiting,
    Bell,
    Crashed,
    Stuck,
    /// An agent has checked in as blocked, has ignored a reminder, or has reached the wake limit.
    Blocked,
    /// A setup script failed.
    Setup,
    /// A prompt was not delivered.
    Undelivered,
    /// A turn ended in an error.
    Error,
    /// A `run` or `on-done` script failed.
    Script,
    Mail,
    Card,
    /// A pull request still fails after its repairs, or nothing is running that could answer its feedback.
    PullRequest,
    /// A git operation, such as a rebase, is paused in a workspace.
    Unfinished,
    Conflict,
    /// The trash is above `trash.max-mib`.
    Trash,
    Done,
}

/// One item that needs the user.
#[derive(Clone, Debug, Serialize)]
pub struct ActionItem {
    pub kind: ActionItemKind,
    pub project: Name,
    /// The name of the agent, workspace, card or inbox.
    pub name: String,
    pub detail: String,
    pub since: Time,
    /// The subcommand that resolves the item. `get_fleet_status` prepends `inspan` and the project option.
    pub command: String,
    /// The agent's index in the attention report, if the item concerns an agent.
    #[serde(skip)]
    pub agent_index: Option<usize>,
}

/// The reason why a running agent cannot proceed: an attention flag or a check-in.
pub(super) struct AgentBlocker {
    pub kind: ActionItemKind,
    pub detail: String,
    pub since: Time,
}

/// Lists the most urgent item of `agent`, and one for its undelivered prompts.
///
/// Unlike `observed.state`, `current_state` can be unknown.
pub(super) fn list_agent_action_items(
    agent: &Agent,
    observed: &LastObservedState,
    current_state: AgentState,
    viewed_at: Time,
    blocker: Option<AgentBlocker>,
) -> Vec<ActionItem> {
    let entered_at = observed.state_entered_at;
    let build_item = |kind, detail: &str, since| build_agent_item(agent, kind, detail, since);
    let state_item = match (current_state, blocker, observed.get_unviewed_turn_end(viewed_at)) {
        (AgentState::Unknown, ..) => None,
        // A failed setup is listed for its workspace.
        (AgentState::Waiting, ..) if observed.cause == StateCause::SetupFailed => None,
        (AgentState::Waiting, ..) => Some(build_item(ActionItemKind::Waiting, &observed.reason, entered_at)),
        (_, Some(blocker), _) => Some(build_item(blocker.kind, &blocker.detail, blocker.since)),
        (AgentState::Exited, ..) => {
            observed.has_crashed.then(|| build_item(ActionItemKind::Crashed, &observed.reason, entered_at))
        }
        (.., Some(TurnEnd { ended_at, is_error: true })) => {
            Some(build_item(ActionItemKind::Error, "its turn failed", ended_at))
        }
        (.., Some(TurnEnd { ended_at, .. })) => Some(build_item(ActionItemKind::Done, "", ended_at)),
        (.., None) => observed.has_bell.then(|| build_item(ActionItemKind::Bell, "", entered_at)),
    };
    let mut items = Vec::from_iter(state_item);
    if observed.failed_prompt_count > 0 && !agent.is_stopped {
        let detail = format_count(observed.failed_prompt_count, "prompt");
        items.push(build_item(ActionItemKind::Undelivered, &detail, entered_at));
    }
    items
}

fn build_agent_item(agent: &Agent, kind: ActionItemKind, detail: &str, since: Time) -> ActionItem {
    let name = &agent.name;
    let command = match kind {
        ActionItemKind::Crashed => format!("agent resume {name}"),
        ActionItemKind::Undelivered => format!("agent queue {name}"),
        _ => format!("agent attach {name}"),
    };
    let project = agent.project_name.clone();
    ActionItem { kind, project, name: name.to_string(), detail: detail.into(), since, command, agent_index: None }
}

/// Lists the items of `project` that concern no single agent.
pub(super) fn list_project_action_items(
    app: &AppContext,
    project: &Project,
    has_working_agent: impl Fn(&WorkspaceId) -> bool,
) -> Result<Vec<ActionItem>> {
    let mut collector = ProjectItemCollector { app, project, items: Vec::new() };
    collector.add_script_failures()?;
    let paused_workspaces = collector.add_paused_operations(has_working_agent)?;
    collector.add_conflicts(&paused_workspaces)?;
    collector.add_mail_and_cards()?;
    collector.add_pull_requests()?;
    collector.add_oversized_trash()?;
    Ok(collector.items)
}

struct ProjectItemCollector<'a> {
    app: &'a AppContext,
    project: &'a Project,
    items: Vec<ActionItem>,
}

impl ProjectItemCollector<'_> {
    fn add_item(&mut self, kind: ActionItemKind, name: &str, detail: String, since: Time, command: String) {
        let project = self.project.name.clone();
        self.items.push(ActionItem { kind, project, name: name.into(), detail, since, command, agent_index: None });
    }

    fn add_script_failures(&mut self) -> Result<()> {
        for failure in setup::list_setup_failures(self.app, self.project)? {
            let name = &failure.workspace.name;
            let detail = format!("its setup {}", failure.run.describe_state());
            let command = format!("workspace logs {name} setup");
            self.add_item(ActionItemKind::Setup, name.as_str(), detail, failure.failed_at, command);
        }
        for script in [Script::Run, Script::OnDone] {
            let latest_runs = ScriptRun::list_latest_by_workspace(self.app, &self.project.id, script)?;
            for run in latest_runs.into_values().filter(ScriptRun::is_unread_failure) {
                let Some(workspace) = Workspace::find_by_id(self.app, self.project, &run.workspace)? else { continue };
                let detail = format!("its {script} script {}", run.describe_state());
                let since = run.ended_at.unwrap_or(run.started_at);
                let command = format!("workspace logs {} {script}", workspace.name);
                self.add_item(ActionItemKind::Script, workspace.name.as_str(), detail, since, command);
            }
        }
        Ok(())
    }

    /// Returns all workspaces that have a paused git operation, including those for which it adds no item.
    fn add_paused_operations(&mut self, has_working_agent: impl Fn(&WorkspaceId) -> bool) -> Result<Vec<Workspace>> {
        let mut paused_workspaces = Vec::new();
        for workspace in Workspace::list_for_project(self.app, self.project)? {
            let Some(operation) = detect_paused_operation(&workspace) else { continue };
            // A working agent is likely to finish the operation itself.
            if !has_working_agent(&workspace.id) {
                let name = &workspace.name;
                let since = Time::now().get_earlier_by(operation.paused_at.elapsed().unwrap_or_default());
                let command = format!("workspace show {name}");
                self.add_item(ActionItemKind::Unfinished, name.as_str(), operation.format_activity(), since, command);
            }
            paused_workspaces.push(workspace);
        }
        Ok(paused_workspaces)
    }

    fn add_conflicts(&mut self, paused_workspaces: &[Workspace]) -> Result<()> {
        let conflicts = load_conflicts(self.app, Some(&self.project.id))?;
        if !conflicts.is_empty() {
            // A conflict may have been resolved manually since the last forecast.
            spawn_forecast_worker(self.app, &self.project.id)?;
        }
        // An operation that is paused in the primary checkout may be the merge of the same workspace.
        let is_primary_paused = paused_workspaces.iter().any(Workspace::is_primary);
        for conflict in conflicts {
            if conflict.is_with_target
                && paused_workspaces.iter().any(|workspace| workspace.name == conflict.workspace_name)
            {
                continue;
            }
            let command = if conflict.is_with_target && !is_primary_paused {
                format!("workspace sync {} --keep-conflicts", conflict.workspace_name)
            } else {
                "workspace conflicts".into()
            };
            let detail =
                format!("with {} in {}", conflict.other_name, format_list(&conflict.files, MAX_LISTED_FILE_COUNT));
            self.add_item(
                ActionItemKind::Conflict,
                conflict.workspace_name.as_str(),
                detail,
                conflict.first_seen,
                command,
            );
        }
        Ok(())
    }

    fn add_pull_requests(&mut self) -> Result<()> {
        for record in PullRequestRecord::list_for_project(self.app, &self.project.id)? {
            let watch = PullRequestWatch::find_by_workspace(self.app, &record.workspace)?;
            let Some(watch) = watch.filter(|_| record.is_open()) else { continue };
            let name = Workspace::load_by_id(self.app, self.project, &record.workspace)?.name;
            let (problem, command) = match watch.missing_recipient {
                _ if watch.is_escalated => (format_escalation_reason("still fails"), format!("workspace open {name}")),
                Some(MissingRecipient::Dispatcher) => ("waits for dispatch".into(), "board dispatch --pr".into()),
                Some(MissingRecipient::Agent) => {
                    let agents = Agent::list_in_workspace(self.app, &record.workspace)?;
                    let command = match agents.iter().max_by_key(|agent| agent.started_at) {
                        Some(agent) => format!("agent resume {}", agent.name),
                        None => format!("agent start {name}"),
                    };
                    ("has feedback, and no agent is running".into(), command)
                }
                None => continue,
            };
            let detail = format!("#{} {problem}", record.status.number);
            self.add_item(ActionItemKind::PullRequest, name.as_str(), detail, watch.changed_at, command);
        }
        Ok(())
    }

    fn add_oversized_trash(&mut self) -> Result<()> {
        let (total_bytes, last_removed_at) = summarize_trash(self.app, self.project)?;
        let max_bytes = get_max_trash_bytes(self.app);
        if total_bytes > max_bytes {
            let detail =
                format!("{}, above the limit of {}", format_byte_size(total_bytes), format_byte_size(max_bytes));
            self.add_item(ActionItemKind::Trash, "trash", detail, last_removed_at, "workspace trash".into());
        }
        Ok(())
    }

    fn add_mail_and_cards(&mut self) -> Result<()> {
        let db = self.app.open_project_db(&self.project.id)?;
        if let Some((unread_count, oldest_sent_at)) = inbox::summarize_unread_messages(&db, &Address::from_user())? {
            let detail = format_count(unread_count, "unread message");
            self.add_item(ActionItemKind::Mail, HUMAN_NAME, detail, oldest_sent_at, "mail inbox --archive".into());
        }
        for card in list_cards_needing_user(&db, Time::now())? {
            let command = format!("board show {}", card.id);
            self.add_item(ActionItemKind::Card, card.id.as_str(), card.title, card.updated_at, command);
        }
        Ok(())
    }
}
