//! Stores the last forecast, so that displaying it runs no git command.
//!
//! The columns `a` and `b` hold workspace ids in ascending order. They are equal for a conflict with the target.

use std::collections::HashSet;

use rusqlite::params;
use serde::Serialize;

use crate::common::error::Result;
use crate::common::id::{ProjectId, WorkspaceId};
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::text::{format_list, strip_control_characters};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::merge::conflicts::detector::{DetectedConflict, DetectionResults};
use crate::merge::conflicts::worker;
use crate::project::Project;

const MAX_DESCRIBED_FILE_COUNT: usize = 10;

/// A forecast conflict between a workspace and another workspace or its target.
#[derive(Clone, Debug, Serialize)]
pub struct StoredConflict {
    #[serde(rename = "a")]
    pub workspace_name: Name,
    /// The name of the other workspace, or of the target branch.
    #[serde(rename = "b")]
    pub other_name: String,
    /// The conflict is with the target branch.
    #[serde(rename = "base")]
    pub is_with_target: bool,
    pub files: Vec<String>,
    /// When the conflict was first detected.
    pub first_seen: Time,
    /// The ids of the one or two workspaces.
    #[serde(skip)]
    pub workspace_ids: Vec<WorkspaceId>,
    /// The conflict's event was recorded.
    #[serde(skip)]
    pub is_announced: bool,
}

impl StoredConflict {
    /// Formats the conflict as in "`api` will conflict with `web` in a.rs, b.rs".
    pub fn format_description(&self) -> String {
        let qualifier = if self.is_with_target { "its base " } else { "" };
        let files = format_list(&self.files, MAX_DESCRIBED_FILE_COUNT);
        format!(
            "`{}` will conflict with {qualifier}`{}` in {}",
            self.workspace_name,
            self.other_name,
            strip_control_characters(&files)
        )
    }

    /// Stores that the conflict was announced, so that later refreshes do not announce it again.
    pub fn mark_announced(&self, app: &AppContext) -> Result<()> {
        let sql = "UPDATE conflicts SET announced = 1 WHERE a = min(?1, ?2) AND b = max(?1, ?2)";
        app.state_db.execute_statement(sql, [self.workspace_ids.first(), self.workspace_ids.last()])?;
        Ok(())
    }
}

/// Loads the stored conflicts of the live workspaces in `project`, or in all projects, with one query.
pub fn load_conflicts(app: &AppContext, project: Option<&ProjectId>) -> Result<Vec<StoredConflict>> {
    let sql = "SELECT x.name, iif(a = b, x.target, y.name), x.id, y.id, files, first_seen, announced
               FROM conflicts JOIN workspaces x ON x.id IN (a, b) JOIN workspaces y ON y.id = iif(x.id = a, b, a)
               WHERE (?1 IS NULL OR x.project = ?1) AND x.phase = 'live' AND y.phase = 'live' AND x.name <= y.name
               ORDER BY x.project, x.name, a != b, y.name";
    app.state_db.query_rows(sql, [project], |row| {
        let (workspace_name, other_name, first_id, second_id, JsonColumn(files), first_seen, is_announced) =
            row.try_into()?;
        let mut workspace_ids: Vec<WorkspaceId> = vec![first_id, second_id];
        workspace_ids.dedup();
        Ok(StoredConflict {
            workspace_name,
            other_name,
            is_with_target: workspace_ids.len() == 1,
            files,
            first_seen,
            workspace_ids,
            is_announced,
        })
    })
}

/// Returns the id of the last confirmed merge in any project, or 0 if there is none.
pub(super) fn get_last_merge_id(app: &AppContext) -> Result<i64> {
    let sql = "SELECT coalesce(max(id), 0) FROM merges WHERE NOT pending";
    Ok(app.state_db.query_optional_row(sql, [], |row| row.get(0))?.unwrap_or(0))
}

/// Replaces the project's stored conflicts by `results`.
///
/// The results for a workspace that was merged after `last_merge_id` are outdated, and are discarded.
pub(super) fn replace_conflicts(
    app: &AppContext,
    project: &Project,
    results: &DetectionResults,
    last_merge_id: i64,
) -> Result<()> {
    let write_conflicts = || {
        delete_resolved_conflicts(app, project, results)?;
        for conflict in &results.conflicts {
            upsert_conflict(app, conflict)?;
        }
        let sql = "SELECT workspace FROM merges WHERE project = ? AND id > ? AND NOT pending";
        for name in app.state_db.query_rows(sql, params![project.id, last_merge_id], |row| row.get::<_, Name>(0))? {
            clear_workspace_conflicts(app, project, &name)?;
        }
        Ok(())
    };
    app.state_db.run_without_sync(|| app.state_db.run_transaction(write_conflicts))
}

/// Deletes the stored conflicts that are not in `results`.
///
/// Those of a workspace that could not be inspected are kept, so that they are not announced again later.
fn delete_resolved_conflicts(app: &AppContext, project: &Project, results: &DetectionResults) -> Result<()> {
    let detected_pairs: HashSet<_> = results.conflicts.iter().map(DetectedConflict::get_sorted_ids).collect();
    let has_error = |id: &WorkspaceId| results.workspace_errors.iter().any(|(workspace, _)| workspace.id == *id);
    let sql = "SELECT a, b FROM conflicts JOIN workspaces ON id = a WHERE project = ?";
    let stored_pairs: Vec<(WorkspaceId, WorkspaceId)> =
        app.state_db.query_rows(sql, [&project.id], |row| row.try_into())?;
    for (first_id, second_id) in &stored_pairs {
        if !detected_pairs.contains(&(first_id, second_id)) && !has_error(first_id) && !has_error(second_id) {
            app.state_db.execute_statement("DELETE FROM conflicts WHERE a = ? AND b = ?", [first_id, second_id])?;
        }
    }
    Ok(())
}

/// Inserts `conflict`, or updates its files. Does nothing if one of its workspaces was deleted during the detection.
fn upsert_conflict(app: &AppContext, conflict: &DetectedConflict) -> Result<()> {
    let (first_id, second_id) = conflict.get_sorted_ids();
    let files: Vec<_> = conflict.paths.iter().map(|path| path.to_string_lossy()).collect();
    let sql =
        "INSERT INTO conflicts (a, b, files, first_seen) SELECT x.id, y.id, ?3, ?4 FROM workspaces x, workspaces y
               WHERE x.id = ?1 AND y.id = ?2 ON CONFLICT DO UPDATE SET files = ?3";
    app.state_db.execute_statement(sql, params![first_id, second_id, JsonColumn(files), Time::now()])?;
    Ok(())
}

/// Deletes the conflicts of a workspace that was merged or synced, and starts a refresh to detect those that remain.
pub fn clear_workspace_conflicts(app: &AppContext, project: &Project, workspace_name: &Name) -> Result<()> {
    let sql = "DELETE FROM conflicts
               WHERE (SELECT id FROM workspaces WHERE project = ? AND name = ? AND phase = 'live') IN (a, b)";
    let deleted_row_count = app.state_db.execute_statement(sql, params![project.id, workspace_name])?;
    if deleted_row_count > 0
        && let Err(error) = worker::spawn_forecast_worker(app, &project.id)
    {
        log::warn!("cannot start the conflict forecast: {error:#}");
    }
    Ok(())
}
