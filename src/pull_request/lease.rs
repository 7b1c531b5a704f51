//! Decides whether a push may replace the commit that a remote branch has.
//!
//! A remote-tracking ref is no evidence, because any fetch moves it.

use std::collections::HashSet;
use std::slice;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_count;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::refs::{CommitId, RefSnapshot};
use crate::git::transport::{Direction, RemoteBranch};
use crate::pull_request::pushed_branch::PushedBranch;
use crate::pull_request::record::PullRequestRecord;
use crate::workspace::Workspace;

define_error_codes! {
    /// The remote branch of a workspace has commits of somebody else, which a push would overwrite.
    PUSH_REMOTE_DIVERGED: Refused,
    /// The remote has an unrelated branch with the name of the workspace's branch.
    PUSH_BRANCH_TAKEN: Refused,
}

/// A workspace and its remote branch.
pub(super) struct Lease<'a> {
    pub app: &'a AppContext,
    pub checkout: &'a Git,
    pub workspace: &'a Workspace,
    pub head: &'a CommitId,
    pub pushed_branch: &'a PushedBranch,
}

impl Lease<'_> {
    /// Asks the remote for the commit of the branch, and fetches it if it is new. Returns `None` if there is no branch.
    pub fn fetch_remote_tip(&self) -> Result<Option<CommitId>> {
        let destination = &self.pushed_branch.destination;
        let Some(tip) = self.checkout.query_remote_branch(destination, Direction::Push)? else { return Ok(None) };
        self.checkout.fetch_if_missing(
            &destination.remote,
            Direction::Push,
            &destination.branch.to_ref_name(),
            &tip,
        )?;
        // A force-push between the two requests leaves the commit missing.
        if self.checkout.resolve_commit(tip.as_str())?.is_none() {
            return Err(build_concurrent_change_error(self.workspace, destination).into());
        }
        Ok(Some(tip))
    }

    /// Counts the commits of `remote_tip` that the workspace has not made, pushed or integrated, and that no forge has
    /// merged.
    pub fn count_foreign_commits(&self, remote_tip: &CommitId) -> Result<usize> {
        let Self { app, checkout, workspace, head, pushed_branch } = *self;
        let mut known_tips = Vec::from_iter(pushed_branch.commit.iter().chain(&pushed_branch.pending_commit).cloned());
        known_tips.push(head.clone());
        if known_tips.contains(remote_tip) {
            return Ok(0);
        }
        known_tips.extend(PullRequestRecord::list_merged_commits(app, &workspace.project.id)?);
        let commits = checkout.list_commits(slice::from_ref(remote_tip), &known_tips)?;
        if commits.is_empty() {
            return Ok(0);
        }
        // The user or the agent may have pushed with git.
        let updates = checkout.read_reflog("HEAD")?.into_iter();
        let own_commits: HashSet<CommitId> =
            updates.filter(|update| update.is_new_work() || update.is_rebased_commit()).map(|it| it.commit).collect();
        Ok(commits.iter().filter(|commit| !own_commits.contains(commit)).count())
    }

    /// Returns the newest commit of `remote_tip` that the workspace has, or has pushed or integrated.
    pub fn find_known_commit(&self, remote_tip: &CommitId) -> Result<Option<CommitId>> {
        let mut known_tips = vec![self.head.clone()];
        for commit in self.pushed_branch.commit.iter().chain(&self.pushed_branch.pending_commit) {
            known_tips.extend(self.checkout.resolve_commit(commit.as_str())?);
        }
        self.checkout.find_merge_base(remote_tip, &known_tips)
    }

    /// Returns whether the remote branch is this workspace's: it was pushed before, or has one of its commits.
    pub fn is_own_branch(&self, refs: &RefSnapshot, remote_tip: &CommitId) -> Result<bool> {
        let Self { checkout, workspace, head, pushed_branch, .. } = *self;
        let branch_info = workspace.require_branch_info()?;
        let tracking_ref = pushed_branch.destination.to_tracking_ref();
        if pushed_branch.commit.is_some()
            || remote_tip == head
            || branch_info.base.source == tracking_ref
            || refs.get_upstream(&branch_info.branch) == Some(&tracking_ref)
        {
            return Ok(true);
        }
        let own_tips = Vec::from_iter([head].into_iter().chain(&pushed_branch.pending_commit).cloned());
        let mut excluded_tips = branch_info.list_base_tips(refs);
        let own_commit_count = checkout.list_commits(&own_tips, &excluded_tips)?.len();
        excluded_tips.push(remote_tip.clone());
        Ok(checkout.list_commits(&own_tips, &excluded_tips)?.len() < own_commit_count)
    }

    /// Fails unless the branch may move from `remote_tip` to the head.
    pub fn ensure_replaceable(&self, refs: &RefSnapshot, remote_tip: &CommitId) -> Result<()> {
        let Self { app, checkout, workspace, head, pushed_branch } = *self;
        let (name, destination) = (&workspace.name, &pushed_branch.destination);
        let foreign_count = self.count_foreign_commits(remote_tip)?;
        if self.is_own_branch(refs, remote_tip)? {
            if foreign_count == 0 {
                return Ok(());
            }
            let commits = format_count(foreign_count, "commit");
            let message = format!("`{destination}` has {commits} that workspace `{name}` lacks, so it was not pushed");
            let hint = format!("bring them in with `inspan workspace sync {name}`, then push again");
            return Err(Diagnostic::new(PUSH_REMOTE_DIVERGED, message).with_hint(hint).into());
        }
        // A branch that is only behind the base can be a long-lived one.
        if foreign_count == 0
            && (!checkout.is_ancestor(remote_tip, head)?
                || PullRequestRecord::list_merged_commits(app, &workspace.project.id)?.contains(remote_tip))
        {
            return Ok(());
        }
        let message = format!("`{destination}` already exists, and has none of the commits of workspace `{name}`");
        let hint = format!("choose another name with `inspan workspace rename {name} NEW-NAME --branch`");
        Err(Diagnostic::new(PUSH_BRANCH_TAKEN, message).with_hint(hint).into())
    }
}

/// Builds the error for a remote branch that has moved since it was examined.
pub(super) fn build_concurrent_change_error(workspace: &Workspace, destination: &RemoteBranch) -> Diagnostic {
    Diagnostic::new(PUSH_REMOTE_DIVERGED, format!("somebody else has just changed `{destination}`"))
        .with_hint(format!("bring their commits in with `inspan workspace sync {}`, then push again", workspace.name))
}
