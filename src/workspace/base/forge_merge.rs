//! The fact that a forge has merged a workspace's pull request, and what follows from it for bases.

use std::slice;

use rusqlite::params;

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::sql::JsonColumn;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::workspace::base::resolve::get_configured_base;
use crate::workspace::base::types::{Base, ForgeMerge};
use crate::workspace::{Workspace, WorkspacePhase};

impl ForgeMerge {
    /// Returns the base that contains the merge, with its tip, or `None` until the repository has fetched the merge.
    pub(super) fn resolve_base(&self, git: &Git, refs: &RefSnapshot) -> Result<Option<(Base, CommitId)>> {
        let Some(tip) = refs.get_commit(&self.base_ref) else { return Ok(None) };
        let contains_merge = self.is_fetched
            || match git.resolve_commit(self.commit.as_str())? {
                Some(commit) => git.count_unmerged_commits(tip, &commit)? == 0,
                None => false,
            };
        contains_merge.then(|| Base::resolve_base(git, refs, Some(&self.base_ref))).transpose()
    }

    /// Counts the commits of `head` that were not merged, and that none of `base_tips` contains.
    pub fn count_later_commits(&self, git: &Git, head: &CommitId, base_tips: &[CommitId]) -> Result<usize> {
        Ok(git.list_commits(slice::from_ref(head), &[base_tips, slice::from_ref(&self.commit)].concat())?.len())
    }
}

impl Workspace {
    /// Finds the workspace whose branch is this one's base. It can be a removed one.
    pub fn find_parent(&self, app: &AppContext) -> Result<Option<Self>> {
        let Some(branch_info) = &self.branch_info else { return Ok(None) };
        let parent = self.find_branch_workspace(app, &branch_info.base.target)?;
        Ok(parent.filter(|parent| parent.id != self.id && parent.can_be_parent(app)))
    }

    /// Finds the workspace of the same project that has `branch`, or that had it last.
    pub fn find_branch_workspace(&self, app: &AppContext, branch: &Branch) -> Result<Option<Self>> {
        let condition = "branch = ? ORDER BY phase = 'removed', created_at DESC LIMIT 1";
        Ok(Self::select_where(app, &self.project, condition, params![self.project.id, branch])?.pop())
    }

    /// Returns whether its branch is a unit of work, and not a long-lived branch that has a worktree.
    pub(super) fn can_be_parent(&self, app: &AppContext) -> bool {
        self.branch_info.as_ref().is_some_and(|branch_info| {
            !branch_info.is_own_target()
                && (branch_info.is_owned || self.phase != WorkspacePhase::Removed)
                && !branch_info.branch.has_default_name()
                && get_configured_base(app, &self.project) != Some(branch_info.branch.as_str())
        })
    }
}

/// Stores `merge` as the last merge of the workspace `id`.
pub fn record_forge_merge(app: &AppContext, id: &WorkspaceId, merge: &ForgeMerge) -> Result<()> {
    let sql = "UPDATE workspaces SET forge_merge = ? WHERE id = ?";
    app.state_db.execute_statement(sql, params![JsonColumn(merge), id]).map(drop)
}

/// Records that the base of `merge` was fetched, unless the workspace `id` has a later merge.
pub fn record_forge_merge_fetched(app: &AppContext, id: &WorkspaceId, merge: &ForgeMerge) -> Result<()> {
    let sql = "UPDATE workspaces SET forge_merge = ? WHERE id = ? AND forge_merge = ?";
    let fetched_merge = ForgeMerge { is_fetched: true, ..merge.clone() };
    app.state_db.execute_statement(sql, params![JsonColumn(fetched_merge), id, JsonColumn(merge)]).map(drop)
}
