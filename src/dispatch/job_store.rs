//! Loads and saves jobs in the table `dispatch_jobs`, which has the latest attempt at each card.

use rusqlite::{Params, params};

use crate::board::CardId;
use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::sql::JsonColumn;
use crate::context::app::AppContext;
use crate::dispatch::job::Job;
use crate::dispatch::settings::DispatchSettings;

impl Job {
    /// Lists the jobs that match the SQL `condition`, in the order in which their cards were first dispatched.
    pub(super) fn query_jobs(app: &AppContext, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        let sql = format!("SELECT job FROM dispatch_jobs WHERE {condition} ORDER BY id");
        app.state_db.query_rows(&sql, params, |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }

    /// Lists all jobs of `project`, in the order in which their cards were first dispatched.
    pub fn list_jobs(app: &AppContext, project: &ProjectId) -> Result<Vec<Self>> {
        Self::query_jobs(app, "project = ?", [project])
    }

    /// Lists the jobs of `project` that have not ended, for all dispatchers.
    pub(super) fn list_open_jobs(app: &AppContext, project: &ProjectId) -> Result<Vec<Self>> {
        Self::query_jobs(app, "project = ? AND NOT ended", [project])
    }

    /// Lists the jobs of `project` that ended with the outcome `NeedsYou`.
    pub(super) fn list_escalated_jobs(app: &AppContext, project: &ProjectId) -> Result<Vec<Self>> {
        Self::query_jobs(app, "project = ? AND job ->> '$.stage.ended' = 'needs-you'", [project])
    }

    /// Returns the job of `card`, or `None` if the card was never dispatched.
    pub(super) fn find_by_card(app: &AppContext, project: &ProjectId, card: &CardId) -> Result<Option<Self>> {
        Ok(Self::query_jobs(app, "project = ? AND card = ?", params![project, card])?.pop())
    }

    /// Lists the distinct settings with which the open jobs of `project` are followed up.
    pub(super) fn list_follow_up_settings(app: &AppContext, project: &ProjectId) -> Result<Vec<DispatchSettings>> {
        let sql = "SELECT DISTINCT follow_up_settings FROM dispatch_jobs
                   WHERE project = ? AND NOT ended AND follow_up_settings IS NOT NULL";
        app.state_db.query_rows(sql, [project], |row| Ok(row.get::<_, JsonColumn<_>>(0)?.0))
    }

    /// Returns whether the job's run has finished, and has left it to a follow-up run.
    pub(super) fn has_follow_up_settings(&self, app: &AppContext, project: &ProjectId) -> Result<bool> {
        let sql = "SELECT 1 FROM dispatch_jobs WHERE project = ? AND card = ? AND follow_up_settings IS NOT NULL";
        Ok(app.state_db.query_optional_row(sql, params![project, self.card], |_| Ok(()))?.is_some())
    }

    /// Inserts the job, or replaces the stored job of its card.
    pub(super) fn save_job(&self, app: &AppContext, project: &ProjectId) -> Result<()> {
        let sql = "INSERT INTO dispatch_jobs (project, card, ended, job) VALUES (?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET ended = ?3, job = ?4";
        let has_ended = self.get_outcome().is_some();
        app.state_db.execute_statement(sql, params![project, self.card, has_ended, JsonColumn(self)])?;
        Ok(())
    }
}
