//! Brings the commits that others have added to a workspace's remote branch into the workspace.

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::git::hooks::GitOperation;
use crate::git::refs::CommitId;
use crate::git::replay::ReplayOutcome;
use crate::merge::sync::{SyncOptions, SyncResult, SyncSource, WorkspaceSync};
use crate::merge::types::{ConflictPolicy, MergeOutcome};
use crate::workspace::Workspace;
use crate::workspace::base::Base;

/// The state of a workspace's remote branch.
pub struct PushedCommits<'a> {
    /// Its name for messages, such as `origin/login`.
    pub name: &'a str,
    /// The newest commit of `current_tip` that the workspace has, or had before a rewrite.
    pub known_tip: &'a CommitId,
    pub current_tip: &'a CommitId,
}

/// Adds the commits after `known_tip` to `workspace`, whose lock the caller holds.
pub fn integrate_pushed_commits(
    app: &AppContext,
    workspace: &Workspace,
    commits: &PushedCommits,
    options: &SyncOptions,
) -> Result<SyncResult> {
    let PushedCommits { name, known_tip, current_tip } = *commits;
    let mut sync = WorkspaceSync::open_workspace(app, workspace, options)?;
    let (checkout, head) = (sync.checkout.clone(), sync.head.clone());
    // After a rewrite of the workspace's branch, a merge would bring back the commits that it has replaced.
    if !checkout.is_ancestor(known_tip, &head)? {
        let retry_command = &format!("inspan workspace sync {}", workspace.name);
        checkout.ensure_operation_approved(GitOperation::Merge)?;
        checkout.ensure_merge_signature_valid(current_tip)?;
        checkout.ensure_no_drivers_required(current_tip)?;
        match checkout.replay_commits(known_tip, current_tip, &head)? {
            ReplayOutcome::Replayed(new_head) if new_head == head => {
                return sync.finish_sync(name, MergeOutcome::AlreadyMerged);
            }
            ReplayOutcome::Replayed(new_head) => {
                return sync.finish_sync(name, sync.move_branch(&new_head, retry_command)?);
            }
            ReplayOutcome::Conflicts(paths) if options.on_conflict == ConflictPolicy::Abort => {
                return sync.finish_sync(name, MergeOutcome::Conflicts(paths));
            }
            // This commit makes `known_tip` the merge base, so that only the later commits are merged.
            ReplayOutcome::Conflicts(_) => {
                let message = format!("Join the rewritten branch with '{name}'");
                let joined_head = checkout.commit_tree(&format!("{head}^{{tree}}"), &[&head, known_tip], &message)?;
                sync.move_branch(&joined_head, retry_command)?;
                sync = WorkspaceSync::open_workspace(app, workspace, options)?;
            }
        }
    }
    let base = Base { rewritten_fork_point: None, ..workspace.require_branch_info()?.base.clone() };
    let outcome = sync.integrate_source(&base, &SyncSource { name, tip: current_tip.clone() })?;
    sync.finish_sync(name, outcome)
}
