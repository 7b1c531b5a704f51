//! A copy of a project's agent list in `project.db`, the only database that a sandboxed agent can open.
//!
//! It is used to validate names. Only `state.db` determines what is executed.

use std::collections::HashSet;

use rusqlite::params;

use crate::agent::Agent;
use crate::agent::lifecycle::cleanup;
use crate::common::error::Result;
use crate::common::id::{ProjectId, WorkspaceId};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::db::ProjectDb;
use crate::project::Project;
use crate::workspace::Workspace;

/// An agent's name and workspace.
pub struct RosterEntry {
    pub name: Name,
    pub workspace: WorkspaceId,
    pub workspace_name: Name,
}

/// Rewrites the roster of `project` from `state.db`, and cleans up after the agents that are no longer in it.
///
/// Call it after an agent, or a workspace that has agents, is added, removed or renamed.
pub fn sync_roster(app: &AppContext, project: &ProjectId) -> Result<()> {
    let db = app.open_project_db(project)?;
    let removed_names = db.run_transaction(|| {
        // Agents can write these rows, and a malformed row must not prevent the rewrite.
        let previous_entries = load_roster(&db).unwrap_or_default();
        let agents = Agent::list_all(app, Some(project))?;
        let primary = Workspace::find_primary(app, &Project::load_by_id(app, project)?)?;
        db.execute_statement("DELETE FROM roster", [])?;
        for agent in &agents {
            let is_in_primary_checkout = primary.as_ref().is_some_and(|primary| primary.id == agent.workspace);
            let values = params![agent.name, agent.workspace, agent.workspace_name, is_in_primary_checkout];
            db.execute_statement("INSERT INTO roster VALUES (?, ?, ?, ?)", values)?;
        }
        let current_names: HashSet<&Name> = agents.iter().map(|agent| &agent.name).collect();
        let previous_names = previous_entries.into_iter().map(|entry| entry.name);
        Ok(previous_names.filter(|name| !current_names.contains(name)).collect::<Vec<_>>())
    })?;
    for name in removed_names {
        if let Err(error) = cleanup::clean_up_removed_agent(app, project, &name) {
            log::warn!("cannot clean up after agent `{name}`: {error:#}");
        }
    }
    Ok(())
}

/// Loads the roster of the project that owns `db`.
pub fn load_roster(db: &ProjectDb) -> Result<Vec<RosterEntry>> {
    db.query_rows("SELECT agent, workspace, workspace_name FROM roster", [], |row| {
        Ok(RosterEntry { name: row.get(0)?, workspace: row.get(1)?, workspace_name: row.get(2)? })
    })
}
