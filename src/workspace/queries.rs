//! Reads, inserts and deletes rows of the `workspaces` table.

use rusqlite::{Params, Row, params};

use crate::common::error::{Diagnostic, Error, Result};
use crate::common::id::WorkspaceId;
use crate::common::sql::{JsonColumn, StoredPath};
use crate::context::app::AppContext;
use crate::git::refs::{Branch, CommitId};
use crate::project::Project;
use crate::workspace::base::Base;
use crate::workspace::{BranchInfo, WORKSPACE_NOT_FOUND, Workspace};

const SELECT_WORKSPACES_SQL: &str = "SELECT id, name, path, phase, branch, base, target, owns_branch, created_at,
    rewritten_fork_point, observed_tips, forge_merge FROM workspaces";

impl Workspace {
    /// Lists the workspaces that are not removed: the primary checkout first, then the others by name.
    pub fn list_for_project(app: &AppContext, project: &Project) -> Result<Vec<Self>> {
        Self::select_where(app, project, "phase != 'removed' ORDER BY branch IS NOT NULL, name", [&project.id])
    }

    /// Lists the workspaces whose phase records an operation in progress.
    pub fn list_in_transition(app: &AppContext, project: &Project) -> Result<Vec<Self>> {
        let condition = "phase IN ('creating', 'shelving', 'removing', 'returning', 'refilling')";
        Self::select_where(app, project, condition, [&project.id])
    }

    /// Finds a workspace by id, even if it is removed.
    pub fn find_by_id(app: &AppContext, project: &Project, id: &WorkspaceId) -> Result<Option<Self>> {
        Ok(Self::select_where(app, project, "id = ?", (&project.id, id))?.pop())
    }

    /// Loads a workspace by id, and fails if `project` has none with that id.
    pub fn load_by_id(app: &AppContext, project: &Project, id: &WorkspaceId) -> Result<Self> {
        Self::find_by_id(app, project, id)?.ok_or_else(|| build_unknown_id_error(id))
    }

    /// Loads a workspace and its project, given only the workspace's id.
    pub fn load_from_any_project(app: &AppContext, id: &WorkspaceId) -> Result<Self> {
        let project_id = app
            .state_db
            .query_optional_row("SELECT project FROM workspaces WHERE id = ?", [id], |row| row.get(0))?
            .ok_or_else(|| build_unknown_id_error(id))?;
        Self::load_by_id(app, &Project::load_by_id(app, &project_id)?, id)
    }

    /// Finds a workspace that is not removed by its name, ignoring case.
    pub fn find_by_name(app: &AppContext, project: &Project, name: &str) -> Result<Option<Self>> {
        Ok(Self::select_where(app, project, "name = ? AND phase != 'removed'", params![project.id, name])?.pop())
    }

    /// Finds the primary checkout. A bare repository has none unless its default branch has a worktree.
    pub fn find_primary(app: &AppContext, project: &Project) -> Result<Option<Self>> {
        Ok(Self::select_where(app, project, "branch IS NULL AND phase != 'removed'", [&project.id])?.pop())
    }

    /// Selects the workspaces of `project` that match the SQL `condition`. The first of `params` is the project's id.
    pub(super) fn select_where(
        app: &AppContext,
        project: &Project,
        condition: &str,
        params: impl Params,
    ) -> Result<Vec<Self>> {
        let sql = format!("{SELECT_WORKSPACES_SQL} WHERE project = ? AND {condition}");
        app.state_db.query_rows(&sql, params, |row| read_workspace_row(project, row))
    }

    /// Inserts the record. `start_commit` is the branch's tip at creation, with which a rollback compares the branch.
    pub(super) fn insert_record(&self, app: &AppContext, start_commit: Option<&CommitId>) -> Result<()> {
        let BranchInfo { branch, base, is_owned } = self.require_branch_info()?;
        app.state_db.execute_statement(
            "INSERT INTO workspaces (id, project, name, path, phase, branch, base, target, owns_branch, created_at, start,
                                     observed_tips)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                self.id,
                self.project.id,
                self.name,
                StoredPath(&self.path),
                self.phase,
                branch,
                base.source,
                base.target,
                is_owned,
                self.created_at,
                start_commit,
                JsonColumn(&base.observed_tips)
            ],
        )?;
        Ok(())
    }

    /// Stores `new_base`, unless another process has changed the base since this record was read.
    pub fn update_base(&self, app: &AppContext, new_base: &Base) -> Result<()> {
        let old_base = &self.require_branch_info()?.base;
        app.state_db.execute_statement(
            "UPDATE workspaces SET base = ?, target = ?, rewritten_fork_point = ?, observed_tips = ?
             WHERE id = ? AND base = ? AND target = ? AND (rewritten_fork_point IS ? OR ?)",
            params![
                new_base.source,
                new_base.target,
                new_base.rewritten_fork_point,
                JsonColumn(&new_base.observed_tips),
                self.id,
                old_base.source,
                old_base.target,
                old_base.rewritten_fork_point,
                new_base.source != old_base.source
            ],
        )?;
        Ok(())
    }

    /// Returns the `start_commit` that was passed to [`Self::insert_record`].
    pub(super) fn find_start_commit(&self, app: &AppContext) -> Result<Option<CommitId>> {
        let sql = "SELECT start FROM workspaces WHERE id = ?";
        Ok(app.state_db.query_optional_row(sql, [&self.id], |row| row.get(0))?.flatten())
    }

    /// Deletes the record and its port reservation.
    pub(super) fn delete_record(&self, app: &AppContext) -> Result<()> {
        app.state_db.execute_statement("DELETE FROM ports WHERE workspace = ?", [&self.id])?;
        app.state_db.execute_statement("DELETE FROM workspaces WHERE id = ?", [&self.id])?;
        Ok(())
    }
}

fn read_workspace_row(project: &Project, row: &Row) -> rusqlite::Result<Workspace> {
    let branch_info = match row.get::<_, Option<Branch>>(4)? {
        Some(branch) => {
            let base = Base {
                source: row.get(5)?,
                target: row.get(6)?,
                rewritten_fork_point: row.get(9)?,
                observed_tips: row.get::<_, JsonColumn<_>>(10)?.0,
            };
            Some(BranchInfo { branch, base, is_owned: row.get(7)? })
        }
        None => None,
    };
    Ok(Workspace {
        id: row.get(0)?,
        project: project.clone(),
        name: row.get(1)?,
        path: row.get::<_, StoredPath>(2)?.0,
        phase: row.get(3)?,
        branch_info,
        forge_merge: row.get::<_, Option<JsonColumn<_>>>(11)?.map(|merge| merge.0),
        created_at: row.get(8)?,
    })
}

fn build_unknown_id_error(id: &WorkspaceId) -> Error {
    Diagnostic::new(WORKSPACE_NOT_FOUND, format!("the workspace with id `{id}` no longer exists")).into()
}
