//! The record of an agent: a named assistant that runs in a tab.

pub mod adapter;
pub mod delivery;
pub mod launch_attribute;
pub mod lifecycle;
pub mod profile;
pub mod prompt_queue;
pub mod screen;
pub mod session;
pub mod state;

#[cfg(test)]
mod fuzz_tests;
#[cfg(test)]
mod stored_format_tests;

use rusqlite::{Params, Row, params};
use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::{AgentId, LaunchId, ProjectId, WorkspaceId};
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::suggest::build_not_found_error;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::Caller;
use crate::tab::Tab;

define_error_codes! {
    /// No agent has the given name.
    AGENT_NOT_FOUND: Failed,
    /// Several projects have an agent with the given name, and no project was selected.
    AGENT_NAME_AMBIGUOUS: Failed,
}

/// The state of an agent, as inferred from its process, its screen and its hooks.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum AgentState {
    Starting,
    Working,
    /// It needs the user, usually because a dialog is open.
    Waiting,
    Idle,
    Exited,
    Unknown,
}

/// A row of the `agents` table, with its tab and the names of its project and workspace.
#[derive(Clone, Debug)]
pub struct Agent {
    pub id: AgentId,
    pub project: ProjectId,
    pub project_name: Name,
    pub workspace: WorkspaceId,
    pub workspace_name: Name,
    pub name: Name,
    pub assistant: Name,
    /// The user's own arguments for the assistant.
    pub args: Vec<String>,
    /// The latest launch. It changes at each resume and restart.
    pub launch: LaunchId,
    /// It was stopped deliberately, so its exit is not a crash.
    pub is_stopped: bool,
    /// The start time of `launch`.
    pub started_at: Time,
    /// `None` after inspan has closed the tab.
    pub tab: Option<Tab>,
}

impl Agent {
    fn query_agents(app: &AppContext, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT agents.id, agents.project, projects.name, agents.workspace, workspaces.name, agents.name, assistant,
                    args, launch, stopped, agents.started_at, {}
             FROM agents JOIN projects ON projects.id = agents.project JOIN workspaces ON workspaces.id = agents.workspace
             LEFT JOIN tabs ON tabs.token = launch
             WHERE {condition} ORDER BY projects.name, agents.name",
            Tab::COLUMNS
        );
        app.state_db.query_rows(&sql, params, |row: &Row| {
            Ok(Self {
                id: row.get(0)?,
                project: row.get(1)?,
                project_name: row.get(2)?,
                workspace: row.get(3)?,
                workspace_name: row.get(4)?,
                name: row.get(5)?,
                assistant: row.get(6)?,
                args: row.get::<_, JsonColumn<_>>(7)?.0,
                launch: row.get(8)?,
                is_stopped: row.get(9)?,
                started_at: row.get(10)?,
                tab: row.get::<_, Option<LaunchId>>(11)?.map(|_| Tab::from_row(row, 11)).transpose()?,
            })
        })
    }

    /// Lists the agents of `project`, or of all projects if it is `None`, except those of removed workspaces.
    pub fn list_all(app: &AppContext, project: Option<&ProjectId>) -> Result<Vec<Self>> {
        Self::query_agents(app, "(?1 IS NULL OR agents.project = ?1) AND phase != 'removed'", [project])
    }

    /// Lists the agents of `workspace`.
    pub fn list_in_workspace(app: &AppContext, workspace: &WorkspaceId) -> Result<Vec<Self>> {
        Self::query_agents(app, "agents.workspace = ?", [workspace])
    }

    /// Finds an agent by `id`, even if its workspace has been removed.
    pub fn find_by_id(app: &AppContext, id: &AgentId) -> Result<Option<Self>> {
        Ok(Self::query_agents(app, "agents.id = ?", [id])?.pop())
    }

    /// Finds the agent named `name` if its workspace has been removed.
    fn find_removed_by_name(app: &AppContext, project: &ProjectId, name: &Name) -> Result<Option<Self>> {
        let condition = "agents.project = ? AND agents.name = ? AND phase = 'removed'";
        Ok(Self::query_agents(app, condition, params![project, name])?.pop())
    }

    /// Resolves `name`, ignoring case. If `project` is `None`, the name must be unique across all projects.
    pub fn resolve_name(app: &AppContext, project: Option<&ProjectId>, name: &str) -> Result<Self> {
        let agents = Self::list_all(app, project)?;
        let matches: Vec<&Self> = agents.iter().filter(|agent| agent.name.matches_ignore_case(name)).collect();
        let error = match matches[..] {
            [agent] => return Ok(agent.clone()),
            [] => build_not_found_error(AGENT_NOT_FOUND, "agent", name, agents.iter().map(|agent| agent.name.as_str()))
                .with_hint("see them with `inspan agent list --all`"),
            [first, ..] => {
                Diagnostic::new(AGENT_NAME_AMBIGUOUS, format!("several projects have an agent named `{name}`"))
                    .with_hint(format!("choose one, as with `--project {}`", first.project_name))
            }
        };
        Err(error.into())
    }

    /// Loads this agent's current record, which may have a later launch.
    pub fn reload_record(&self, app: &AppContext) -> Result<Self> {
        Self::find_by_id(app, &self.id)?
            .ok_or_else(|| Diagnostic::new(AGENT_NOT_FOUND, format!("agent `{}` has been removed", self.name)).into())
    }

    /// Returns the agent's tab, or fails if inspan has closed it.
    pub fn require_tab(&self) -> Result<&Tab> {
        self.tab.as_ref().with_context(|| format!("agent `{}` has no tab", self.name))
    }

    /// Returns whether `caller` runs inside this agent's current launch.
    pub fn matches_caller(&self, caller: &Caller) -> bool {
        caller.launch.as_ref() == Some(&self.launch)
    }
}
