//! The poller's record of one workspace's pull request.

use rusqlite::{Params, params};

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::sql::{JsonColumn, text_column};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::forge::types::{ChecksState, PullRequestStatus};
use crate::git::refs::CommitId;
use crate::pull_request::feedback::item::has_feedback_with_prefix;
use crate::pull_request::feedback::text::CHECK_ID_PREFIX;

/// What has to run before pending feedback can be delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum MissingRecipient {
    Agent,
    /// The workspace belongs to a job whose dispatch run was interrupted.
    Dispatcher,
}
text_column!(MissingRecipient);

/// A row of `pull_request_watches`. The poller and dispatch both write it, so each update sets only its own columns.
#[derive(Clone, Debug)]
pub struct PullRequestWatch {
    pub workspace: WorkspaceId,
    /// The latest status for which all feedback is stored.
    pub status: PullRequestStatus,
    /// When the poll that confirmed `status` started.
    pub polled_at: Time,
    /// When the first poll with `status` started.
    pub changed_at: Time,
    /// The number of commits that were not pushed at `polled_at`, if it is known.
    pub unpushed_count: Option<u32>,
    /// How many repairs were requested since the pull request last passed.
    pub repair_count: u32,
    /// The commit whose failure started the latest repair.
    pub repaired_commit: Option<CommitId>,
    /// The last repair has failed, and the user was told.
    pub is_escalated: bool,
    pub missing_recipient: Option<MissingRecipient>,
}

impl PullRequestWatch {
    /// Returns the record of `workspace`, or `None` if its pull request was never polled.
    pub fn find_by_workspace(app: &AppContext, workspace: &WorkspaceId) -> Result<Option<Self>> {
        let sql = "SELECT status, polled_at, unpushed_count, repair_count, repaired_commit, is_escalated,
                          missing_recipient, changed_at
                   FROM pull_request_watches WHERE workspace = ?";
        app.state_db.query_optional_row(sql, [workspace], |row| {
            Ok(Self {
                workspace: workspace.clone(),
                status: row.get::<_, JsonColumn<_>>(0)?.0,
                polled_at: row.get(1)?,
                unpushed_count: row.get(2)?,
                repair_count: row.get(3)?,
                repaired_commit: row.get(4)?,
                is_escalated: row.get(5)?,
                missing_recipient: row.get(6)?,
                changed_at: row.get(7)?,
            })
        })
    }

    /// Stores `status`, whose feedback is stored. A pull request that passes starts a new count of repairs.
    pub fn record_poll(
        app: &AppContext,
        workspace: &WorkspaceId,
        status: &PullRequestStatus,
        polled_at: Time,
        unpushed_count: Option<u32>,
    ) -> Result<()> {
        let sql = "INSERT INTO pull_request_watches (workspace, status, polled_at, changed_at, unpushed_count)
                   VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE
                   SET status = ?2, polled_at = ?3, changed_at = iif(status = ?2, changed_at, ?3), unpushed_count = ?4";
        app.state_db.execute_statement(sql, params![workspace, JsonColumn(status), polled_at, unpushed_count])?;
        let have_checks_passed = match status.checks {
            ChecksState::Passed => true,
            ChecksState::None => !has_feedback_with_prefix(app, workspace, CHECK_ID_PREFIX)?,
            ChecksState::Pending | ChecksState::Failed => false,
        };
        if have_checks_passed && !status.has_conflicts { Self::reset_repairs(app, workspace) } else { Ok(()) }
    }

    /// Counts a repair of `failed_commit`.
    pub fn record_repair(app: &AppContext, workspace: &WorkspaceId, failed_commit: &CommitId) -> Result<()> {
        update_columns(app, "repair_count = repair_count + 1, repaired_commit = ?2", params![workspace, failed_commit])
    }

    /// Starts a new count of repairs.
    pub fn reset_repairs(app: &AppContext, workspace: &WorkspaceId) -> Result<()> {
        update_columns(app, "repair_count = 0, repaired_commit = NULL, is_escalated = 0", [workspace])
    }

    /// Sets [`Self::is_escalated`].
    pub fn mark_escalated(app: &AppContext, workspace: &WorkspaceId) -> Result<()> {
        update_columns(app, "is_escalated = 1", [workspace])
    }

    /// Stores [`Self::missing_recipient`] if it has changed.
    pub fn update_missing_recipient(&self, app: &AppContext, recipient: Option<MissingRecipient>) -> Result<()> {
        if self.missing_recipient == recipient {
            return Ok(());
        }
        update_columns(app, "missing_recipient = ?2", params![self.workspace, recipient])
    }
}

/// Applies `assignments` to the row whose workspace is the first of `params`.
fn update_columns(app: &AppContext, assignments: &str, params: impl Params) -> Result<()> {
    let sql = format!("UPDATE pull_request_watches SET {assignments} WHERE workspace = ?1");
    app.state_db.execute_statement(&sql, params)?;
    Ok(())
}
