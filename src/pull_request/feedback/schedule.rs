//! Decides when a project's pull requests are polled. The watchdog and every dispatcher share this schedule.

use std::time::Duration;

use rusqlite::params;

use crate::common::error::Result;
use crate::common::id::{ProjectId, WorkspaceId};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::worker::WorkerCommand;
use crate::pull_request::record::SELECT_CURRENT_SQL;

/// How many times the interval doubles after consecutive failures.
const MAX_BACKOFF_EXPONENT: u32 = 5;
/// Back-off does not lengthen an interval beyond this.
const MAX_BACKOFF_INTERVAL: Duration = Duration::from_mins(15);

/// Returns `interval`, doubled for each of `failure_count` consecutive failures, up to a limit.
pub fn compute_backoff_interval(interval: Duration, failure_count: u32) -> Duration {
    interval.saturating_mul(1 << failure_count.min(MAX_BACKOFF_EXPONENT)).min(MAX_BACKOFF_INTERVAL.max(interval))
}

/// The tables of [`SELECT_CURRENT_SQL`], with the poller's record of each pull request.
const JOINED_TABLES_SQL: &str = "pull_requests AS record
    JOIN (SELECT id AS workspace, project, phase FROM workspaces) USING (workspace)
    LEFT JOIN pull_request_watches AS watch USING (workspace)";

/// Selects a pull request whose merge or closure no poll has processed.
const UNPROCESSED_CONDITION: &str = "NOT is_open AND (record.status ->> '$.state', record.status ->> '$.number')
    IS NOT (watch.status ->> '$.state', watch.status ->> '$.number')";

/// Lists the projects that have an open pull request, or one whose merge or closure no poll has processed.
pub fn list_projects_to_poll(app: &AppContext) -> Result<Vec<ProjectId>> {
    let sql = format!(
        "SELECT DISTINCT project FROM {JOINED_TABLES_SQL} WHERE {SELECT_CURRENT_SQL}
         AND (is_open AND phase != 'removed' OR {UNPROCESSED_CONDITION})"
    );
    app.state_db.query_rows(&sql, [], |row| row.get(0))
}

/// Lists the workspaces of `project` with a pull request whose merge or closure no poll has processed.
pub fn list_unprocessed_workspaces(app: &AppContext, project: &ProjectId) -> Result<Vec<WorkspaceId>> {
    let sql = format!(
        "SELECT workspace FROM {JOINED_TABLES_SQL} WHERE {SELECT_CURRENT_SQL}
         AND project = ? AND {UNPROCESSED_CONDITION}"
    );
    app.state_db.query_rows(&sql, [project], |row| row.get(0))
}

/// Starts the poll worker of `project` if its interval has passed.
pub fn spawn_poll_if_due(app: &AppContext, project: &ProjectId) -> Result<()> {
    // The second test is in the transaction, so that only one of several processes starts a worker.
    let is_claimed = is_poll_due(app, project)?
        && app.state_db.run_without_sync(|| {
            app.state_db.run_transaction(|| {
                let is_due = is_poll_due(app, project)?;
                if is_due {
                    let sql = "INSERT INTO pull_request_polls (project, started_at) VALUES (?, ?)
                               ON CONFLICT DO UPDATE SET started_at = ?2";
                    app.state_db.execute_statement(sql, params![project, Time::now()])?;
                }
                Ok(is_due)
            })
        })?;
    if is_claimed { WorkerCommand::PollPullRequests { project }.spawn_detached() } else { Ok(()) }
}

fn is_poll_due(app: &AppContext, project: &ProjectId) -> Result<bool> {
    let sql = "SELECT started_at, failure_count FROM pull_request_polls WHERE project = ?";
    let row = app.state_db.query_optional_row(sql, [project], |row| Ok((row.get::<_, Time>(0)?, row.get(1)?)))?;
    let Some((started_at, failure_count)) = row else { return Ok(true) };
    let interval = compute_backoff_interval(app.config.forge.get_poll_interval(), failure_count);
    let now = Time::now();
    // The system clock can move backwards.
    Ok(now.get_duration_since(started_at) >= interval || now < started_at)
}

/// Makes the next poll of `project` due now.
pub fn reset_poll_schedule(app: &AppContext, project: &ProjectId) -> Result<()> {
    app.state_db.execute_statement("DELETE FROM pull_request_polls WHERE project = ?", [project])?;
    Ok(())
}

/// Stores the `error` of the latest poll of `project`, if any. With `should_back_off`, the next interval doubles.
pub fn record_poll_result(
    app: &AppContext,
    project: &ProjectId,
    error: Option<&str>,
    should_back_off: bool,
) -> Result<()> {
    let sql = "UPDATE pull_request_polls SET error = ?, failure_count = iif(?, failure_count + 1, 0) WHERE project = ?";
    app.state_db.run_without_sync(|| app.state_db.execute_statement(sql, params![error, should_back_off, project]))?;
    Ok(())
}

/// Returns the error of the latest poll of `project`, or `None` if it succeeded.
pub fn find_poll_error(app: &AppContext, project: &ProjectId) -> Result<Option<String>> {
    let sql = "SELECT error FROM pull_request_polls WHERE project = ?";
    Ok(app.state_db.query_optional_row(sql, [project], |row| row.get(0))?.flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compute_backoff_interval_with_consecutive_failures_doubles_up_to_limit() {
        let compute_seconds = |seconds, count| compute_backoff_interval(Duration::from_secs(seconds), count).as_secs();
        assert_eq!([0, 1, 2, 4, 5, 99].map(|count| compute_seconds(30, count)), [30, 60, 120, 480, 900, 900]);
        assert_eq!(compute_seconds(3600, 3), 3600);
    }
}
