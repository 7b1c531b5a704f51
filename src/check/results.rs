//! Stores check results by commit.
//!
//! They are in the state database, which a sandboxed agent can read but not write.

use rusqlite::params;
use serde::Serialize;

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::git::refs::CommitId;

const MAX_OUTPUT_LINES: usize = 100;
const MAX_OUTPUT_BYTES: usize = 16 << 10;
/// The number of recent checks whose output is kept. Older checks keep only their exit status.
const MAX_RETAINED_OUTPUT_COUNT: i64 = 1000;

/// The stored result of a check.
#[derive(Clone, Debug, Serialize)]
pub struct CheckRecord {
    pub commit: CommitId,
    pub command: String,
    pub started_at: Time,
    pub exit_status: i32,
    /// The last lines of the output, without escape sequences.
    pub output: String,
}

/// A stored check without a result. It counts as neither passed nor failed.
pub struct StartedCheck {
    id: i64,
    commit: CommitId,
    command: String,
    started_at: Time,
}

/// Stores that `command` started on `commit`, and discards the oldest retained output.
pub fn record_check_start(
    app: &AppContext,
    project: &ProjectId,
    commit: &CommitId,
    command: &str,
    started_at: Time,
) -> Result<StartedCheck> {
    app.state_db.run_transaction(|| {
        let sql = "INSERT INTO checks (project, commit_id, command, started_at) VALUES (?, ?, ?, ?)";
        app.state_db.execute_statement(sql, params![project, commit, command, started_at])?;
        let id = app.state_db.last_insert_rowid();
        app.state_db
            .execute_statement("UPDATE checks SET output = '' WHERE id = ?", [id - MAX_RETAINED_OUTPUT_COUNT])?;
        Ok(StartedCheck { id, commit: commit.clone(), command: command.into(), started_at })
    })
}

impl StartedCheck {
    /// Stores `exit_status` and the last lines of `output`.
    pub fn record_result(self, app: &AppContext, exit_status: i32, output: &[u8]) -> Result<CheckRecord> {
        let last_bytes = String::from_utf8_lossy(&output[output.len().saturating_sub(MAX_OUTPUT_BYTES)..]);
        let lines: Vec<String> =
            last_bytes.lines().map(|line| anstream::adapter::strip_str(line).to_string()).collect();
        let tail = lines[lines.len().saturating_sub(MAX_OUTPUT_LINES)..].join("\n");
        app.state_db.execute_statement(
            "UPDATE checks SET exit_status = ?, output = ? WHERE id = ?",
            params![exit_status, tail, self.id],
        )?;
        Ok(CheckRecord {
            commit: self.commit,
            command: self.command,
            started_at: self.started_at,
            exit_status,
            output: tail,
        })
    }
}

/// Returns the most recent check of `commit` that has a result.
pub fn find_latest_check(app: &AppContext, project: &ProjectId, commit: &CommitId) -> Result<Option<CheckRecord>> {
    let sql = "SELECT command, started_at, exit_status, output FROM checks
               WHERE project = ? AND commit_id = ? AND exit_status IS NOT NULL ORDER BY id DESC LIMIT 1";
    app.state_db.query_optional_row(sql, params![project, commit], |row| {
        let (command, started_at, exit_status, output) = row.try_into()?;
        Ok(CheckRecord { commit: commit.clone(), command, started_at, exit_status, output })
    })
}

/// Returns whether any check of `commit` was started, with or without a result.
pub fn was_check_started(app: &AppContext, project: &ProjectId, commit: &CommitId) -> Result<bool> {
    let sql = "SELECT 1 FROM checks WHERE project = ? AND commit_id = ?";
    Ok(app.state_db.query_optional_row(sql, params![project, commit], |_| Ok(()))?.is_some())
}
