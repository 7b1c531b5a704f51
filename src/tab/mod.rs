//! The record of a tab: a tmux window that inspan launched in a workspace's session.

pub mod clean;
pub mod close;
pub mod detach;
pub mod launch;
pub mod listing;
pub mod open;
mod pane_options;
pub mod resolve;
pub mod transcript;
pub mod viewer;

#[cfg(test)]
mod stored_format_tests;

use std::ffi::OsString;
use std::path::PathBuf;

use rusqlite::{Row, params};

use crate::common::error::Result;
use crate::common::id::{LaunchId, WorkspaceId, abbreviate_id};
use crate::common::name::Name;
use crate::common::sql::{JsonColumn, StoredPath, text_column};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::process::Environment;
use crate::process::table::ProcessIdentity;
use crate::tmux::panes::PaneTarget;
use crate::tmux::{PaneId, Tmux};

/// The kind of program that runs in a tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TabKind {
    /// The user's shell, or a command that the user gave.
    Shell,
    Agent,
    /// A setup or run script.
    Script,
    /// An editor, a pager or a log viewer.
    Viewer,
}
text_column!(TabKind);

impl TabKind {
    /// Returns whether inspan supervises the program: the pane remains after the program exits, to show its exit
    /// status, and closing the tab also terminates the program's orphaned descendants.
    pub fn is_supervised(self) -> bool {
        matches!(self, Self::Agent | Self::Script)
    }
}

/// The record of one launch. Its pane may no longer exist.
#[derive(Clone, Debug)]
pub struct Tab {
    /// Identifies the launch. The pane has the same value in an option.
    pub token: LaunchId,
    pub workspace: WorkspaceId,
    pub kind: TabKind,
    /// The name at launch. The window may have been renamed since.
    pub name: Name,
    /// The socket of the tmux server that has the pane.
    pub socket: PathBuf,
    pub pane: PaneId,
    pub pid: u32,
    pub started_at: Time,
    /// Distinguishes the process from a later one with the same `pid`.
    start_identity: Option<String>,
}

/// The properties of a workspace that its tmux session and its tabs need.
pub struct SessionSpec {
    pub workspace: WorkspaceId,
    pub workspace_name: Name,
    pub project_name: Name,
    pub directory: PathBuf,
    /// The variables that tmux sets in every pane of the session, so none may be secret.
    pub variables: Vec<(String, OsString)>,
    /// The user's own variables for this workspace. They reach a tab's program through the private launch file.
    pub secrets: Environment,
}

impl SessionSpec {
    /// Formats the session's display name. Lookups use a session option instead, so the user may rename the session.
    pub fn format_session_name(&self) -> String {
        let id_suffix = abbreviate_id(self.workspace.as_str());
        format!("{}-{}-{id_suffix}", self.project_name, self.workspace_name).replace('.', "_")
    }
}

impl Tab {
    /// The SQL column list that [`Self::from_row`] reads.
    pub const COLUMNS: &str = "tabs.token, tabs.workspace, tabs.kind, tabs.name, tabs.socket, tabs.pane, tabs.pid, \
                               tabs.started_at, tabs.birth";

    /// Reads [`Self::COLUMNS`] from `row`, starting at column `first_index`.
    pub fn from_row(row: &Row, first_index: usize) -> rusqlite::Result<Self> {
        Ok(Self {
            token: row.get(first_index)?,
            workspace: row.get(first_index + 1)?,
            kind: row.get(first_index + 2)?,
            name: row.get(first_index + 3)?,
            socket: row.get::<_, StoredPath>(first_index + 4)?.0,
            pane: row.get(first_index + 5)?,
            pid: row.get(first_index + 6)?,
            started_at: row.get(first_index + 7)?,
            start_identity: row.get(first_index + 8)?,
        })
    }

    /// Returns the record of the launch `token`, if there is one.
    pub fn find_by_token(app: &AppContext, token: &LaunchId) -> Result<Option<Self>> {
        let sql = format!("SELECT {} FROM tabs WHERE token = ?", Self::COLUMNS);
        app.state_db.query_optional_row(&sql, [token], |row| Self::from_row(row, 0))
    }

    /// Lists the records of `workspace`, oldest first.
    pub fn list_in_workspace(app: &AppContext, workspace: &WorkspaceId) -> Result<Vec<Self>> {
        let sql = format!("SELECT {} FROM tabs WHERE workspace = ? ORDER BY started_at", Self::COLUMNS);
        app.state_db.query_rows(&sql, [workspace], |row| Self::from_row(row, 0))
    }

    /// Loads the argv with which a shell or viewer tab was opened. It is empty for the user's shell.
    pub fn load_command(&self, app: &AppContext) -> Result<Vec<OsString>> {
        let sql = "SELECT argv FROM tab_commands WHERE tab = ?";
        let column = app.state_db.query_optional_row(sql, [&self.token], |row| row.get::<_, JsonColumn<_>>(0))?;
        Ok(column.map(|argv| argv.0).unwrap_or_default())
    }

    /// Returns a target that matches the pane only while it belongs to this launch.
    pub fn to_pane_target(&self) -> PaneTarget {
        PaneTarget { pane: self.pane.clone(), token: self.token.clone() }
    }

    /// Returns the tmux server on which the tab was opened.
    pub fn get_tmux(&self, app: &AppContext) -> Result<Tmux> {
        app.get_tmux_at_socket(&self.socket)
    }

    /// Returns whether the tab's process is alive, regardless of the state of its pane.
    pub fn is_running(&self) -> bool {
        ProcessIdentity { pid: self.pid, observed_at: self.started_at, start_identity: self.start_identity.clone() }
            .is_alive()
    }

    /// Inserts the record. `argv` is stored only for an unsupervised tab, which has no other record to restart from.
    fn insert_record(&self, app: &AppContext, argv: &[OsString]) -> Result<()> {
        let Self { token, workspace, kind, name, socket, pane, pid, started_at, start_identity } = self;
        app.state_db.execute_statement(
            "INSERT INTO tabs (token, workspace, kind, name, socket, pane, pid, started_at, birth)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![token, workspace, kind, name, StoredPath(socket), pane, pid, started_at, start_identity],
        )?;
        if !kind.is_supervised() && !argv.is_empty() {
            app.state_db
                .execute_statement("INSERT INTO tab_commands VALUES (?, ?)", params![token, JsonColumn(argv)])?;
        }
        Ok(())
    }

    fn delete_record(&self, app: &AppContext) -> Result<()> {
        app.state_db.execute_statement("DELETE FROM tabs WHERE token = ?", [&self.token])?;
        Ok(())
    }
}

/// Returns the directory in which the tabs of `workspace` start, or `None` if the workspace has no record.
pub fn find_workspace_directory(app: &AppContext, workspace: &WorkspaceId) -> Result<Option<PathBuf>> {
    let sql = "SELECT path FROM workspaces WHERE id = ?";
    app.state_db.query_optional_row(sql, [workspace], |row| Ok(row.get::<_, StoredPath>(0)?.0))
}
