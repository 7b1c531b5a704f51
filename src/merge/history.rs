//! The record of the merges that inspan has made.
//!
//! A merge is stored as pending before the target moves, and confirmed once it is found on the target. So the record
//! stays correct if the process is killed at any step.

use rusqlite::params;
use serde::Serialize;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId};
use crate::merge::conflicts::persistence::clear_workspace_conflicts;
use crate::project::Project;
use crate::workspace::Workspace;

/// Evaluates to the workspace's current name, or to its name at the time of the merge if its record is deleted.
const WORKSPACE_NAME_SQL: &str =
    "coalesce((SELECT name FROM workspaces WHERE workspaces.id = workspace_id), workspace)";

/// One merge of a workspace into its target.
#[derive(Debug, Serialize)]
pub struct MergeRecord {
    #[serde(skip)]
    id: i64,
    #[serde(rename = "name")]
    pub workspace_name: Name,
    #[serde(rename = "into")]
    pub target: Branch,
    /// The tip of `target` before the merge.
    #[serde(rename = "before")]
    pub old_tip: CommitId,
    /// The commit that the merge was built on: `old_tip`, or a later commit of the target's upstream.
    #[serde(skip)]
    pub parent_tip: CommitId,
    /// The tip of `target` after the merge.
    #[serde(rename = "commit")]
    pub new_tip: CommitId,
}

impl MergeRecord {
    /// Selects the merges of project `?1` that satisfy the SQL `condition`.
    fn select_where(app: &AppContext, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT id, {WORKSPACE_NAME_SQL}, target, old_tip, coalesce(parent_tip, old_tip), new_tip
             FROM merges WHERE project = ?1 AND {condition}"
        );
        app.state_db.query_rows(&sql, params, |row| {
            let (id, workspace_name, target, old_tip, parent_tip, new_tip) = row.try_into()?;
            Ok(Self { id, workspace_name, target, old_tip, parent_tip, new_tip })
        })
    }

    /// Deletes the record of a merge that was undone.
    pub(super) fn delete_record(&self, app: &AppContext) -> Result<()> {
        app.state_db.execute_statement("DELETE FROM merges WHERE id = ?", [self.id])?;
        Ok(())
    }
}

/// Stores a pending merge, which [`reconcile_pending_merges`] confirms.
///
/// If `git merge` has yet to create the merge commit, `new_tip` is that commit's second parent.
pub(super) fn record_merge_intent(
    app: &AppContext,
    workspace: &Workspace,
    target: &Branch,
    old_tip: &CommitId,
    parent_tip: &CommitId,
    new_tip: &CommitId,
) -> Result<()> {
    let Workspace { id, project, name, .. } = workspace;
    app.state_db.run_transaction(|| {
        let sql = "DELETE FROM merges WHERE project = ? AND (new_tip = ? OR workspace_id = ?) AND pending";
        app.state_db.execute_statement(sql, params![project.id, new_tip, id])?;
        let sql = "INSERT INTO merges (project, workspace, workspace_id, target, old_tip, parent_tip, new_tip, pending)
                   VALUES (?, ?, ?, ?, ?, ?, ?, 1)";
        app.state_db.execute_statement(sql, params![project.id, name, id, target, old_tip, parent_tip, new_tip])?;
        Ok(())
    })
}

/// Confirms the pending merges that are on their target, and deletes those that can no longer complete.
pub(super) fn reconcile_pending_merges(app: &AppContext, git: &Git, project: &Project) -> Result<()> {
    for record in MergeRecord::select_where(app, "pending ORDER BY id", [&project.id])? {
        let MergeRecord { id, workspace_name, target, old_tip, new_tip, .. } = record;
        let merge_commit = match git.resolve_commit(&target.to_ref_name())? {
            // The git process of a killed command may still be running.
            Some(current_tip) if current_tip == old_tip => continue,
            Some(current_tip) if current_tip == new_tip => Some(new_tip),
            Some(current_tip) => find_merge_commit(git, &old_tip, &new_tip, &current_tip)?,
            None => None,
        };
        let Some(merge_commit) = merge_commit else {
            app.state_db.execute_statement("DELETE FROM merges WHERE id = ? AND pending", [id])?;
            continue;
        };
        let sql = "UPDATE merges SET pending = 0, new_tip = ? WHERE id = ? AND pending";
        let updated_row_count = app.state_db.execute_statement(sql, params![merge_commit, id])?;
        if updated_row_count > 0 {
            clear_workspace_conflicts(app, project, &workspace_name)?;
            let detail = format!("into {target} as {merge_commit}");
            record_event(app, &project.id, "workspace.merged", workspace_name.as_str(), &detail);
        }
    }
    Ok(())
}

/// Searches the first-parent history of `current_tip` for `new_tip`, or for a merge of `new_tip` into `old_tip`.
fn find_merge_commit(
    git: &Git,
    old_tip: &CommitId,
    new_tip: &CommitId,
    current_tip: &CommitId,
) -> Result<Option<CommitId>> {
    let history = git
        .build_command(["rev-list", "--ignore-missing", "--first-parent", "--parents"])
        .with_args([current_tip.as_str(), "--not", old_tip.as_str()])
        .capture_text()?;
    let expected_parents = format!("{old_tip} {new_tip}");
    let entry = history
        .lines()
        .filter_map(|line| line.split_once(' '))
        .find(|&(commit, parents)| commit == new_tip.as_str() || parents == expected_parents);
    Ok(entry.map(|(commit, _)| commit.parse()).transpose()?)
}

/// Returns the project's last merge, or the last merge of the workspace named `workspace_name`, which may be removed.
pub fn find_last_merge(
    app: &AppContext,
    project: &Project,
    workspace_name: Option<&str>,
) -> Result<Option<MergeRecord>> {
    reconcile_pending_merges(app, &project.open_git(app)?, project)?;
    let condition =
        format!("NOT pending AND (?2 IS NULL OR {WORKSPACE_NAME_SQL} = ?2 COLLATE NOCASE) ORDER BY id DESC LIMIT 1");
    Ok(MergeRecord::select_where(app, &condition, params![project.id, workspace_name])?.pop())
}

/// Deletes the records of merges that no workspace needs. The project's last merge stays, so that it can be undone.
pub fn prune_merge_records(app: &AppContext, project: &Project) -> Result<()> {
    app.state_db.execute_statement(
        "DELETE FROM merges WHERE project = ?1 AND NOT pending
         AND id < (SELECT max(id) FROM merges WHERE project = ?1 AND NOT pending)
         AND NOT EXISTS (SELECT 1 FROM workspaces WHERE id = workspace_id OR workspace_id IS NULL AND name = workspace)",
        [&project.id],
    )?;
    project.open_git(app)?.prune_squash_records()
}

/// Returns whether `workspace` has a merge that was not undone. An earlier workspace with the same name does not count.
pub fn was_workspace_merged(app: &AppContext, workspace: &Workspace) -> Result<bool> {
    let project = &workspace.project;
    reconcile_pending_merges(app, &project.open_git(app)?, project)?;
    let records = MergeRecord::select_where(app, "NOT pending AND workspace_id = ?2", (&project.id, &workspace.id))?;
    Ok(!records.is_empty())
}
