//! The `script_runs` table, with one record for each run. A run whose process is dead is never reported as active.

use std::collections::HashMap;

use rusqlite::{Params, Row, params};
use serde::Serialize;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::{LaunchId, ProjectId, RunId, WorkspaceId};
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::time::Time;
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::process::table::ProcessIdentity;
use crate::script::log_paths::LogPaths;

define_error_codes! {
    /// A script exited with a nonzero status, timed out, or was stopped or killed.
    SCRIPT_FAILED: Failed,
}

/// The number of finished runs that are retained for each script of a workspace.
const MAX_RETAINED_RUNS: usize = 10;

const SELECT_RUNS_SQL: &str =
    "SELECT id, workspace, script, state, status, started_at, ended_at, released, pid, pid_at, birth FROM script_runs";

/// The state of a script run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ScriptRunState {
    /// A setup or a check is waiting for a slot.
    Queued,
    Running,
    Succeeded,
    Failed,
    TimedOut,
    Stopped,
    /// The process that executed the run was killed before it recorded an outcome.
    Died,
}
text_column!(ScriptRunState);

impl ScriptRunState {
    /// Returns whether the run is queued or running.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

/// The record of one run of a script.
#[derive(Clone, Debug, Serialize)]
pub struct ScriptRun {
    #[serde(skip)]
    pub id: RunId,
    #[serde(skip)]
    pub workspace: WorkspaceId,
    pub script: Script,
    pub state: ScriptRunState,
    /// The exit status, if the script exited by itself.
    pub status: Option<i32>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    /// Whether the user has skipped this setup, or has read the log of this failed run.
    #[serde(skip)]
    pub is_acknowledged: bool,
    /// The process that owns the run and records its outcome.
    #[serde(skip)]
    pub process: ProcessIdentity,
}

impl ScriptRun {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            workspace: row.get(1)?,
            script: row.get(2)?,
            state: row.get(3)?,
            status: row.get(4)?,
            started_at: row.get(5)?,
            ended_at: row.get(6)?,
            is_acknowledged: row.get(7)?,
            process: ProcessIdentity { pid: row.get(8)?, observed_at: row.get(9)?, start_identity: row.get(10)? },
        })
    }

    fn select_unverified(app: &AppContext, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        app.state_db.query_rows(&format!("{SELECT_RUNS_SQL} WHERE {condition}"), params, Self::from_row)
    }

    fn select_where(app: &AppContext, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        Self::select_unverified(app, condition, params)?.into_iter().map(|run| run.verify_liveness(app)).collect()
    }

    /// Returns the run with the state `Died` if it is recorded as active and its process is dead.
    fn verify_liveness(self, app: &AppContext) -> Result<Self> {
        if !self.state.is_active() || self.process.is_alive() {
            return Ok(self);
        }
        // The run may have ended, or been transferred to another process, after its row was read.
        match Self::select_unverified(app, "id = ?", [&self.id])?.pop() {
            Some(reloaded) if reloaded.process.pid != self.process.pid || !reloaded.state.is_active() => {
                reloaded.verify_liveness(app)
            }
            _ => Ok(Self { state: ScriptRunState::Died, ..self }),
        }
    }

    /// Loads the run with this `id`, and fails if its record has been deleted.
    pub fn load_by_id(app: &AppContext, id: &RunId) -> Result<Self> {
        Self::select_where(app, "id = ?", [id])?.pop().with_context(|| format!("script run {id} has no record"))
    }

    /// Returns the run that the tab with the id `launch` executes.
    pub fn find_by_launch(app: &AppContext, launch: &LaunchId) -> Result<Option<Self>> {
        Ok(Self::select_where(app, "id = ?", [launch])?.pop())
    }

    /// Returns the most recent run of `script` in `workspace`.
    pub fn find_latest(app: &AppContext, workspace: &WorkspaceId, script: Script) -> Result<Option<Self>> {
        let condition = "workspace = ? AND script = ? ORDER BY rowid DESC LIMIT 1";
        Ok(Self::select_where(app, condition, params![workspace, script])?.pop())
    }

    /// Lists the runs of `script` in `workspace`, oldest first.
    pub fn list_for_script(app: &AppContext, workspace: &WorkspaceId, script: Script) -> Result<Vec<Self>> {
        Self::select_where(app, "workspace = ? AND script = ? ORDER BY rowid", params![workspace, script])
    }

    /// Lists the queued and running runs of `script` in `workspace`, oldest first.
    pub fn list_active(app: &AppContext, workspace: &WorkspaceId, script: Script) -> Result<Vec<Self>> {
        let mut runs = Self::list_for_script(app, workspace, script)?;
        runs.retain(|run| run.state.is_active());
        Ok(runs)
    }

    /// Lists the runs in `workspace` that have no recorded end, including those that died.
    pub fn list_unfinished(app: &AppContext, workspace: &WorkspaceId) -> Result<Vec<Self>> {
        Self::select_where(app, "workspace = ? AND ended_at IS NULL", [workspace])
    }

    /// Returns the most recent run of `script` in each live workspace of `project` that has one.
    pub fn list_latest_by_workspace(
        app: &AppContext,
        project: &ProjectId,
        script: Script,
    ) -> Result<HashMap<WorkspaceId, Self>> {
        let condition = "rowid IN (SELECT max(rowid) FROM script_runs WHERE script = ? AND workspace IN
                            (SELECT id FROM workspaces WHERE project = ? AND phase = 'live') GROUP BY workspace)";
        let runs = Self::select_where(app, condition, params![script, project])?;
        Ok(runs.into_iter().map(|run| (run.workspace.clone(), run)).collect())
    }

    /// Inserts a running run that this process owns, and deletes the oldest finished runs with their logs.
    pub fn record_start(app: &AppContext, workspace: &WorkspaceId, script: Script) -> Result<Self> {
        let id = RunId::generate_random();
        let process = ProcessIdentity::from_pid(std::process::id());
        app.state_db.run_transaction(|| {
            let runs = Self::list_for_script(app, workspace, script)?;
            for expired_run in runs.iter().rev().filter(|run| !run.state.is_active()).skip(MAX_RETAINED_RUNS - 1) {
                app.state_db.execute_statement("DELETE FROM script_runs WHERE id = ?", [&expired_run.id])?;
                LogPaths::new(app, workspace, &expired_run.id).delete_files();
            }
            app.state_db.execute_statement(
                "INSERT INTO script_runs (id, workspace, script, state, pid, pid_at, started_at, birth)
                 VALUES (?, ?, ?, 'running', ?, ?5, ?5, ?6)",
                params![id, workspace, script, process.pid, process.observed_at, process.start_identity],
            )
        })?;
        Self::load_by_id(app, &id)
    }

    /// Makes the process `pid` the owner of the run.
    pub fn transfer_to_process(&self, app: &AppContext, pid: u32) -> Result<()> {
        let process = ProcessIdentity::from_pid(pid);
        app.state_db.execute_statement(
            "UPDATE script_runs SET pid = ?, pid_at = ?, birth = ? WHERE id = ?",
            params![process.pid, process.observed_at, process.start_identity, self.id],
        )?;
        Ok(())
    }

    /// Transfers the run to the process that was spawned for it, or marks it as failed and returns the spawn error.
    pub(super) fn record_spawn_result(&self, app: &AppContext, spawned_pid: Result<u32>) -> Result<()> {
        match spawned_pid {
            Ok(pid) => self.transfer_to_process(app, pid),
            Err(error) => {
                self.set_state(app, ScriptRunState::Failed, None)?;
                Err(error)
            }
        }
    }

    /// Sets the state and the exit status, unless the run has a recorded end. Returns whether the record changed.
    pub fn set_state(&self, app: &AppContext, state: ScriptRunState, exit_status: Option<i32>) -> Result<bool> {
        let ended_at = (!state.is_active()).then(Time::now);
        let row_count = app.state_db.execute_statement(
            "UPDATE script_runs SET state = ?, status = ?, ended_at = ? WHERE id = ? AND ended_at IS NULL",
            params![state, exit_status, ended_at, self.id],
        )?;
        Ok(row_count > 0)
    }

    /// Returns whether this is a failed run or on-done script whose log the user has not read.
    ///
    /// Those scripts fail in the background, so `status` reports the failure until then.
    pub fn is_unread_failure(&self) -> bool {
        matches!(self.script, Script::Run | Script::OnDone)
            && matches!(self.state, ScriptRunState::Failed | ScriptRunState::TimedOut)
            && !self.is_acknowledged
    }

    /// Records that the user has read the run's log.
    pub fn mark_read(&self, app: &AppContext) -> Result<()> {
        if self.is_unread_failure() {
            app.state_db.execute_statement("UPDATE script_runs SET released = 1 WHERE id = ?", [&self.id])?;
        }
        Ok(())
    }

    /// Fails with [`SCRIPT_FAILED`] unless the run succeeded. `workspace_name` is used in the error.
    pub fn require_success(&self, workspace_name: &Name) -> Result<()> {
        if self.state == ScriptRunState::Succeeded {
            return Ok(());
        }
        let message = format!("the {} script of `{workspace_name}` {}", self.script, self.describe_state());
        let mut error = Diagnostic::new(SCRIPT_FAILED, message);
        if self.script == Script::Setup {
            let command = format!("inspan workspace setup {workspace_name}");
            error = error.with_hint(format!(
                "run it again with `{command}`, or release pending prompts with `{command} --skip`"
            ));
        }
        Err(error.into())
    }

    /// Describes the state as a predicate whose subject is the script, such as "failed with status 1".
    pub fn describe_state(&self) -> String {
        match (self.state, self.status) {
            (ScriptRunState::Failed, Some(status)) => format!("failed with status {status}"),
            (ScriptRunState::Queued | ScriptRunState::Running, _) => format!("is {}", self.state),
            (ScriptRunState::TimedOut, _) => "ran out of time".into(),
            (ScriptRunState::Stopped, _) => "was stopped".into(),
            (ScriptRunState::Died, _) => "was killed".into(),
            (ScriptRunState::Succeeded | ScriptRunState::Failed, _) => self.state.to_string(),
        }
    }
}
