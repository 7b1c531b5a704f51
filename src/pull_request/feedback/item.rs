//! Stores feedback from its discovery to its delivery. An id is delivered once.

use rusqlite::params;

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::sql::JsonColumn;
use crate::context::app::AppContext;
use crate::git::refs::CommitId;

/// One failed check, comment or conflict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeedbackItem {
    /// Unique within the workspace.
    pub id: String,
    /// The commit that failed a check or has a conflict. It is `None` for a comment.
    pub failed_commit: Option<CommitId>,
    /// One line, such as "the check `lint` failed".
    pub summary: String,
    /// The paragraphs for the agent's prompt.
    pub text: String,
}

/// The items that one query of the forge lists completely.
#[derive(Clone, Copy)]
pub enum FeedbackCategory {
    Comments,
    /// Failed checks and conflicts.
    Failures,
}

impl FeedbackItem {
    /// Stores the item, unless `workspace` has or had one with its id.
    pub fn insert_if_new(&self, app: &AppContext, workspace: &WorkspaceId) -> Result<()> {
        let sql = "INSERT INTO pull_request_feedback VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        app.state_db
            .execute_statement(sql, params![workspace, self.id, self.failed_commit, self.summary, self.text])?;
        Ok(())
    }

    /// Records the delivery. Call it in the transaction that passes the text on.
    pub(super) fn mark_delivered(&self, app: &AppContext, workspace: &WorkspaceId) -> Result<()> {
        let sql = "UPDATE pull_request_feedback SET text = NULL WHERE workspace = ? AND id = ?";
        app.state_db.execute_statement(sql, params![workspace, self.id])?;
        Ok(())
    }

    /// Returns whether an earlier run of the same check has failed on the same commit, and was delivered.
    pub(super) fn is_repeated_failure(&self, app: &AppContext, workspace: &WorkspaceId) -> Result<bool> {
        let condition = "failed_commit = ? AND summary = ? AND text IS NULL AND workspace = ?";
        has_row(app, condition, params![self.failed_commit, self.summary, workspace])
    }
}

fn has_row(app: &AppContext, condition: &str, params: impl rusqlite::Params) -> Result<bool> {
    let sql = format!("SELECT 1 FROM pull_request_feedback WHERE {condition} LIMIT 1");
    Ok(app.state_db.query_optional_row(&sql, params, |_| Ok(()))?.is_some())
}

/// Returns whether `workspace` has or had an item with `id`.
pub fn is_feedback_known(app: &AppContext, workspace: &WorkspaceId, id: &str) -> Result<bool> {
    has_row(app, "workspace = ? AND id = ?", params![workspace, id])
}

/// Returns whether `workspace` has or had an item whose id starts with `prefix`.
pub(super) fn has_feedback_with_prefix(app: &AppContext, workspace: &WorkspaceId, prefix: &str) -> Result<bool> {
    has_row(app, "workspace = ? AND instr(id, ?) = 1", params![workspace, prefix])
}

/// Returns whether `workspace` has an item that is not delivered.
pub fn has_pending_feedback(app: &AppContext, workspace: &WorkspaceId) -> Result<bool> {
    has_row(app, "workspace = ? AND text IS NOT NULL", [workspace])
}

/// Lists the items of `workspace` that are not delivered, oldest first.
pub(super) fn list_pending_feedback(app: &AppContext, workspace: &WorkspaceId) -> Result<Vec<FeedbackItem>> {
    let sql = "SELECT id, failed_commit, summary, text FROM pull_request_feedback
               WHERE workspace = ? AND text IS NOT NULL ORDER BY rowid";
    app.state_db.query_rows(sql, [workspace], |row| {
        Ok(FeedbackItem { id: row.get(0)?, failed_commit: row.get(1)?, summary: row.get(2)?, text: row.get(3)? })
    })
}

/// Deletes the undelivered items of `category` that are not in `current_ids`, such as the failures of an earlier head.
pub fn delete_obsolete_feedback(
    app: &AppContext,
    workspace: &WorkspaceId,
    category: FeedbackCategory,
    current_ids: &[String],
) -> Result<()> {
    let sql = "DELETE FROM pull_request_feedback
               WHERE workspace = ? AND text IS NOT NULL AND (failed_commit IS NULL) = ?
               AND id NOT IN (SELECT value FROM json_each(?))";
    let is_comment = matches!(category, FeedbackCategory::Comments);
    app.state_db.execute_statement(sql, params![workspace, is_comment, JsonColumn(current_ids)])?;
    Ok(())
}
