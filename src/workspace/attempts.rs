//! Attempt groups: workspaces that work on the same task in parallel.

use std::collections::HashMap;

use rusqlite::params;

use crate::common::error::{Result, define_error_codes};
use crate::common::id::{AttemptGroupId, WorkspaceId};
use crate::common::name::Name;
use crate::common::suggest::build_not_found_error;
use crate::context::app::AppContext;
use crate::project::Project;
use crate::workspace::Workspace;

define_error_codes! {
    /// No group of attempts has the given name.
    GROUP_OF_ATTEMPTS_NOT_FOUND: Failed,
}

/// Selects the attempts of project `?1` that are not removed. The column `contest` holds the group's id.
const ATTEMPTS_FROM_CLAUSE: &str =
    "FROM attempts JOIN workspaces ON id = workspace WHERE project = ?1 AND phase != 'removed'";

/// The attempts that one `workspace new` command created.
pub struct AttemptGroup {
    pub name: Name,
    /// Ordered by creation time. Includes shelved attempts.
    pub attempts: Vec<Attempt>,
}

/// One workspace of a group, and the assistant that was started in it.
pub struct Attempt {
    pub workspace: Workspace,
    pub assistant: Name,
}

/// Adds `workspace` to a group.
pub fn register_attempt(
    app: &AppContext,
    group_id: &AttemptGroupId,
    group_name: &Name,
    workspace: &Workspace,
    assistant: &Name,
) -> Result<()> {
    let sql = "INSERT INTO attempts VALUES (?, ?, ?, ?)";
    app.state_db.execute_statement(sql, params![workspace.id, group_id, group_name, assistant])?;
    Ok(())
}

/// Loads the group id of each live attempt, by workspace id.
pub fn load_attempt_group_ids(app: &AppContext, project: &Project) -> Result<HashMap<WorkspaceId, AttemptGroupId>> {
    let sql = format!("SELECT workspace, contest {ATTEMPTS_FROM_CLAUSE} AND phase = 'live'");
    Ok(app.state_db.query_rows(&sql, [&project.id], |row| row.try_into())?.into_iter().collect())
}

impl AttemptGroup {
    /// Loads the newest group named `requested_name`, or else the group that has an attempt with that name.
    pub fn find_by_name(app: &AppContext, project: &Project, requested_name: &str) -> Result<Self> {
        let sql = format!(
            "SELECT contest, attempts.name {ATTEMPTS_FROM_CLAUSE} AND (attempts.name = ?2 OR workspaces.name = ?2)
             ORDER BY attempts.name = ?2 DESC, created_at DESC"
        );
        let Some((id, name)) =
            app.state_db.query_optional_row(&sql, params![project.id, requested_name], |row| row.try_into())?
        else {
            let group_names: Vec<String> = app.state_db.query_rows(
                &format!("SELECT DISTINCT attempts.name {ATTEMPTS_FROM_CLAUSE}"),
                [&project.id],
                |row| row.get(0),
            )?;
            return Err(build_not_found_error(
                GROUP_OF_ATTEMPTS_NOT_FOUND,
                "group of attempts",
                requested_name,
                group_names.iter().map(String::as_str),
            )
            .with_hint("start one with `inspan workspace new NAME --count 2 --prompt TEXT`")
            .into());
        };
        Self::load_by_id(app, project, &id, name)
    }

    /// Returns the group that contains `workspace`, if any.
    pub fn find_for_workspace(app: &AppContext, workspace: &Workspace) -> Result<Option<Self>> {
        let sql = "SELECT contest, name FROM attempts WHERE workspace = ?";
        let group = app.state_db.query_optional_row(sql, [&workspace.id], |row| row.try_into())?;
        group.map(|(id, name)| Self::load_by_id(app, &workspace.project, &id, name)).transpose()
    }

    fn load_by_id(app: &AppContext, project: &Project, id: &AttemptGroupId, name: Name) -> Result<Self> {
        let sql = format!("SELECT workspace, assistant {ATTEMPTS_FROM_CLAUSE} AND contest = ?2 ORDER BY created_at");
        let mut attempts = Vec::new();
        for (workspace_id, assistant) in app.state_db.query_rows(&sql, (&project.id, id), |row| row.try_into())? {
            if let Some(workspace) = Workspace::find_by_id(app, project, &workspace_id)? {
                attempts.push(Attempt { workspace, assistant });
            }
        }
        Ok(Self { name, attempts })
    }
}
