//! The remote branch of a workspace, and the commits that it lacks.

use std::collections::HashMap;

use rayon::prelude::*;
use rusqlite::{Row, params};

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::context::app::AppContext;
use crate::git::refs::CommitId;
use crate::git::transport::RemoteBranch;
use crate::project::Project;
use crate::workspace::Workspace;

/// The remote branch that a workspace is pushed to.
#[derive(Clone, Debug)]
pub struct PushedBranch {
    pub destination: RemoteBranch,
    /// The commit that was last pushed or integrated. It is `None` until the first push has ended.
    pub commit: Option<CommitId>,
    /// The commit of a push that has started and not ended. The remote may have it.
    pub pending_commit: Option<CommitId>,
}

impl PushedBranch {
    /// Finds the record of `workspace`.
    pub fn find_for_workspace(app: &AppContext, workspace: &WorkspaceId) -> Result<Option<Self>> {
        let sql = "SELECT remote, branch, commit_id, pending_commit FROM pushed_branches WHERE workspace = ?";
        app.state_db.query_optional_row(sql, [workspace], Self::from_row)
    }

    /// Stores it as the record of `workspace`, whose lock the caller holds.
    pub(super) fn save_record(&self, app: &AppContext, workspace: &WorkspaceId) -> Result<()> {
        let Self { destination: RemoteBranch { remote, branch }, commit, pending_commit } = self;
        let sql = "REPLACE INTO pushed_branches (workspace, remote, branch, commit_id, pending_commit)
                   VALUES (?, ?, ?, ?, ?)";
        app.state_db.execute_statement(sql, params![workspace, remote, branch, commit, pending_commit]).map(drop)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let destination = RemoteBranch { remote: row.get(0)?, branch: row.get(1)? };
        Ok(Self { destination, commit: row.get(2)?, pending_commit: row.get(3)? })
    }
}

/// Counts the commits of each head that neither its workspace's remote branch nor the remote base has.
///
/// A workspace that was never pushed has no entry. It starts git only for a head that is not the pushed commit.
pub fn count_unpushed_commits(
    app: &AppContext,
    project: &Project,
    heads: &[(&Workspace, &CommitId)],
) -> Result<HashMap<WorkspaceId, usize>> {
    let sql = "SELECT remote, pushed_branches.branch, commit_id, pending_commit, workspace
               FROM pushed_branches JOIN workspaces ON id = workspace WHERE project = ? AND commit_id IS NOT NULL";
    let records = app.state_db.query_rows(sql, [&project.id], |row| Ok((row.get(4)?, PushedBranch::from_row(row)?)))?;
    let records: HashMap<WorkspaceId, PushedBranch> = records.into_iter().collect();
    let (current_heads, moved_heads): (Vec<_>, Vec<_>) = heads
        .iter()
        .filter_map(|&(workspace, head)| Some((workspace, head, records.get(&workspace.id)?)))
        .partition(|(_, head, record)| record.commit.as_ref() == Some(head));
    let mut counts: HashMap<_, _> = current_heads.iter().map(|(workspace, ..)| (workspace.id.clone(), 0)).collect();
    if moved_heads.is_empty() {
        return Ok(counts);
    }
    let git = project.open_git(app)?;
    counts.par_extend(moved_heads.into_par_iter().filter_map(|(workspace, head, record)| {
        let base = &workspace.branch_info.as_ref()?.base;
        // The remote-tracking ref also knows of the user's own `git push`.
        let mut pushed_revisions =
            vec![record.destination.to_tracking_ref(), format!("--glob=refs/remotes/*/{}", base.target)];
        pushed_revisions.extend(record.commit.as_ref().map(CommitId::to_string));
        pushed_revisions.extend(RemoteBranch::from_tracking_ref(&base.source).map(|_| base.source.clone()));
        Some((workspace.id.clone(), git.count_commits_excluding(head, &pushed_revisions).ok()?))
    }));
    Ok(counts)
}
