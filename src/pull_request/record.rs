//! Reads and writes the rows of the `pull_requests` table.

use std::time::Duration;

use rusqlite::{Params, Row, params};
use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::{ProjectId, WorkspaceId};
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::forge::detect::{ForgeLocation, open_forge};
use crate::forge::interface::Forge;
use crate::forge::types::{ChecksState, ForgeMergeMethod, PullRequestState, PullRequestStatus};
use crate::git::refs::{Branch, CommitId};
use crate::git::transport::RemoteBranch;
use crate::workspace::Workspace;
use crate::workspace::base::ForgeMerge;
use crate::workspace::base::forge_merge::record_forge_merge;

define_error_codes! {
    /// inspan knows no pull request of the workspace.
    PULL_REQUEST_NOT_FOUND: Failed,
}

/// How long after a push a forge may still report the previous head.
const MAX_HEAD_DELAY: Duration = Duration::from_mins(2);

/// Selects the current pull request of each workspace: its open one, or else its newest.
pub(super) const SELECT_CURRENT_SQL: &str =
    "id = (SELECT id FROM pull_requests AS other WHERE other.workspace = record.workspace
                                        ORDER BY is_open DESC, id DESC LIMIT 1)";

/// A pull request of a workspace, as the forge last reported it.
#[derive(Clone, Debug)]
pub struct PullRequestRecord {
    pub id: i64,
    pub workspace: WorkspaceId,
    pub location: ForgeLocation,
    /// The remote that has its base.
    pub remote: String,
    /// The base that inspan last chose. A person can have chosen another since.
    pub requested_base: Branch,
    /// The answer to the last successful query. After a push, it has the new head and pending checks.
    pub status: PullRequestStatus,
    /// The last query failed.
    pub is_unknown: bool,
    pub refreshed_at: Time,
    pub requested_merge: Option<RequestedMerge>,
    head_change: Option<HeadChange>,
    /// A check of one of its commits has ended, so a commit without checks is waiting for them.
    had_checks: bool,
}

/// The user's request to merge one commit once its checks have passed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestedMerge {
    pub commit: CommitId,
    pub method: Option<ForgeMergeMethod>,
    pub last_attempt: Option<MergeAttempt>,
}

/// An attempt at a requested merge that did not merge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MergeAttempt {
    pub status: PullRequestStatus,
    pub attempted_at: Time,
    /// The number of earlier attempts with the same status.
    pub repeat_count: u32,
}

/// A push to the branch of an open pull request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct HeadChange {
    old_head: CommitId,
    new_head: CommitId,
    pushed_at: Time,
}

impl HeadChange {
    /// Replaces what `status` says about the old head, which does not apply to the new one.
    fn apply_to_status(&self, status: &mut PullRequestStatus) {
        if is_open_state(status.state)
            && status.head_commit == self.old_head
            && Time::now().get_duration_since(self.pushed_at) < MAX_HEAD_DELAY
        {
            status.head_commit = self.new_head.clone();
            status.checks = ChecksState::Pending;
            status.failed_checks.clear();
            status.has_conflicts = false;
        }
    }
}

/// Returns whether `state` is `Open` or `Draft`.
pub(super) fn is_open_state(state: PullRequestState) -> bool {
    matches!(state, PullRequestState::Open | PullRequestState::Draft)
}

impl PullRequestRecord {
    /// Finds the current pull request of a workspace, which can be a removed one.
    pub fn find_for_workspace(app: &AppContext, workspace: &WorkspaceId) -> Result<Option<Self>> {
        Ok(Self::select_where(app, &format!("workspace = ? AND {SELECT_CURRENT_SQL}"), [workspace])?.pop())
    }

    /// Loads the current pull request of `workspace`, and fails if it has none.
    pub fn load_for_workspace(app: &AppContext, workspace: &Workspace) -> Result<Self> {
        Self::find_for_workspace(app, &workspace.id)?.ok_or_else(|| {
            let name = &workspace.name;
            Diagnostic::new(PULL_REQUEST_NOT_FOUND, format!("workspace `{name}` has no pull request"))
                .with_hint(format!(
                    "open one, or adopt the one of its branch, with `inspan workspace push {name} --pr`"
                ))
                .into()
        })
    }

    /// Lists the current pull request of each workspace of `project` that is not removed.
    pub fn list_for_project(app: &AppContext, project: &ProjectId) -> Result<Vec<Self>> {
        Self::select_where(app, &format!("project = ? AND phase != 'removed' AND {SELECT_CURRENT_SQL}"), [project])
    }

    /// Lists the current pull request of each workspace that is not removed.
    pub fn list_for_all_projects(app: &AppContext) -> Result<Vec<Self>> {
        Self::select_where(app, &format!("phase != 'removed' AND {SELECT_CURRENT_SQL}"), [])
    }

    /// Lists all pull requests of the workspaces of `project` that have `name`, or had it last, oldest first.
    pub fn list_for_workspace_name(app: &AppContext, project: &ProjectId, name: &Name) -> Result<Vec<Self>> {
        Self::select_where(app, "project = ? AND name = ? COLLATE NOCASE", params![project, name])
    }

    /// Lists the projects in which a workspace that is not removed has an open pull request.
    pub fn list_projects_with_open(app: &AppContext) -> Result<Vec<ProjectId>> {
        let sql = "SELECT DISTINCT project FROM pull_requests JOIN workspaces ON workspaces.id = workspace
                   WHERE is_open AND phase != 'removed'";
        app.state_db.query_rows(sql, [], |row| row.get(0))
    }

    /// Lists the last commit of each merged pull request of `project`, also of removed workspaces.
    pub(super) fn list_merged_commits(app: &AppContext, project: &ProjectId) -> Result<Vec<CommitId>> {
        let records = Self::select_where(app, "project = ? AND status ->> 'state' = 'merged'", [project])?;
        Ok(records.into_iter().map(|record| record.status.head_commit).collect())
    }

    /// Returns whether it was open or a draft when the forge last answered.
    pub fn is_open(&self) -> bool {
        is_open_state(self.status.state)
    }

    /// Returns the status, unless the last query failed.
    pub fn get_known_status(&self) -> Option<&PullRequestStatus> {
        (!self.is_unknown).then_some(&self.status)
    }

    /// Returns the branch that it is to be merged into.
    pub fn get_remote_base(&self) -> RemoteBranch {
        RemoteBranch { remote: self.remote.clone(), branch: self.status.base.clone() }
    }

    /// Opens the client of its repository. It makes no request.
    pub fn open_forge(&self) -> Result<Box<dyn Forge>> {
        open_forge(self.location.kind, &self.location.repository)
    }

    /// Stores a pull request that was created or found, as the current one of `workspace`.
    pub(super) fn insert_record(
        app: &AppContext,
        workspace: &WorkspaceId,
        location: &ForgeLocation,
        requested_base: &RemoteBranch,
        status: PullRequestStatus,
        queried_at: Time,
    ) -> Result<Self> {
        // The row starts as open, so that `store_status` sees a merge as a change.
        let open_status = PullRequestStatus { state: PullRequestState::Open, ..status.clone() };
        let key = params![workspace, JsonColumn((location.kind, &location.repository)), status.number as i64];
        app.state_db.run_transaction(|| {
            app.state_db.execute_statement(
                "INSERT INTO pull_requests (workspace, location, number, remote, requested_base, status, is_open,
                                            refreshed_at)
                 VALUES (?, ?, ?, ?, ?, ?, 1, 0) ON CONFLICT DO NOTHING",
                &*[key, params![requested_base.remote, requested_base.branch, JsonColumn(&open_status)]].concat(),
            )?;
            let record = Self::select_where(app, "workspace = ? AND location = ? AND number = ?", key)?.pop();
            record.context("the pull request was not stored")?.store_status(app, status.clone(), queried_at)
        })
    }

    /// Stores the answer to a query that started at `queried_at`, unless a later query has answered. A merge is final.
    pub(super) fn store_status(&self, app: &AppContext, status: PullRequestStatus, queried_at: Time) -> Result<Self> {
        self.update_record(app, |record| {
            let is_merged = status.state == PullRequestState::Merged;
            if record.status.state == PullRequestState::Merged || record.has_later_answer(queried_at) && !is_merged {
                return Ok(());
            }
            (record.status, record.is_unknown, record.refreshed_at) = (status, false, queried_at);
            if !is_merged {
                return Ok(());
            }
            let merge = ForgeMerge {
                commit: record.status.head_commit.clone(),
                base_ref: record.get_remote_base().to_tracking_ref(),
                observed_at: Time::now(),
                is_fetched: false,
            };
            record_forge_merge(app, &record.workspace, &merge)
        })
    }

    /// Records that the query which started at `queried_at` has failed.
    pub(super) fn store_failure(&self, app: &AppContext, queried_at: Time) -> Result<Self> {
        self.update_record(app, |record| {
            record.is_unknown |= record.is_open() && !record.has_later_answer(queried_at);
            Ok(())
        })
    }

    /// Records that a push has moved its branch from `old_head` to `new_head`.
    pub(super) fn store_head_change(&self, app: &AppContext, old_head: &CommitId, new_head: &CommitId) -> Result<Self> {
        self.update_record(app, |record| {
            let change = HeadChange { old_head: old_head.clone(), new_head: new_head.clone(), pushed_at: Time::now() };
            if record.is_open() && record.status.head_commit != *new_head {
                record.status.head_commit = old_head.clone();
            }
            record.head_change = Some(change);
            Ok(())
        })
    }

    /// Records that inspan has chosen `base`, and that the pull request has it.
    pub(super) fn store_base(&self, app: &AppContext, base: &Branch) -> Result<Self> {
        self.update_record(app, |record| {
            (record.requested_base, record.status.base) = (base.clone(), base.clone());
            Ok(())
        })
    }

    /// Stores or cancels a request to merge it later.
    pub(super) fn store_requested_merge(&self, app: &AppContext, request: Option<RequestedMerge>) -> Result<Self> {
        self.update_record(app, |record| {
            record.requested_merge = request;
            Ok(())
        })
    }

    /// Records `attempt` in the request to merge it later, if that still exists.
    pub(super) fn store_merge_attempt(&self, app: &AppContext, attempt: MergeAttempt) -> Result<Self> {
        self.update_record(app, |record| {
            if let Some(request) = &mut record.requested_merge {
                request.last_attempt = Some(attempt);
            }
            Ok(())
        })
    }

    /// A time in the future does not count, because the clock can be set back.
    fn has_later_answer(&self, queried_at: Time) -> bool {
        queried_at < self.refreshed_at && self.refreshed_at <= Time::now()
    }

    /// Applies `modify` to the current row in one transaction, and returns the result.
    fn update_record(&self, app: &AppContext, modify: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        app.state_db.run_transaction(|| {
            // The row is deleted with its workspace.
            let Some(mut record) = Self::select_where(app, "id = ?", [self.id])?.pop() else { return Ok(self.clone()) };
            modify(&mut record)?;
            if let Some(change) = &record.head_change {
                change.apply_to_status(&mut record.status);
            }
            let is_open = record.is_open();
            record.had_checks |= matches!(record.status.checks, ChecksState::Passed | ChecksState::Failed);
            if is_open && record.had_checks && record.status.checks == ChecksState::None {
                record.status.checks = ChecksState::Pending;
            }
            record.requested_merge.take_if(|request| !is_open || request.commit != record.status.head_commit);
            app.state_db.execute_statement(
                "UPDATE pull_requests SET requested_base = ?, status = ?, is_open = ?, is_unknown = ?, refreshed_at = ?,
                                          head_change = ?, requested_merge = ?, had_checks = ? WHERE id = ?",
                params![
                    record.requested_base,
                    JsonColumn(&record.status),
                    is_open,
                    record.is_unknown,
                    record.refreshed_at,
                    record.head_change.as_ref().map(JsonColumn),
                    record.requested_merge.as_ref().map(JsonColumn),
                    record.had_checks,
                    record.id
                ],
            )?;
            Ok(record)
        })
    }

    fn select_where(app: &AppContext, condition: &str, params: impl Params) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT id, workspace, location, remote, requested_base, status, is_unknown, refreshed_at,
                    requested_merge, head_change, had_checks
             FROM pull_requests AS record JOIN (SELECT id AS workspace, project, name, phase FROM workspaces)
             USING (workspace)
             WHERE {condition} ORDER BY id"
        );
        app.state_db.query_rows(&sql, params, Self::from_row)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            workspace: row.get(1)?,
            location: row
                .get::<_, JsonColumn<_>>(2)
                .map(|JsonColumn((kind, repository))| ForgeLocation { kind, repository })?,
            remote: row.get(3)?,
            requested_base: row.get(4)?,
            status: row.get::<_, JsonColumn<_>>(5)?.0,
            is_unknown: row.get(6)?,
            refreshed_at: row.get(7)?,
            requested_merge: row.get::<_, Option<JsonColumn<_>>>(8)?.map(|request| request.0),
            head_change: row.get::<_, Option<JsonColumn<_>>>(9)?.map(|change| change.0),
            had_checks: row.get(10)?,
        })
    }
}
