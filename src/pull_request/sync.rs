//! Syncs workspaces with what has happened on their remotes: merges by the forge, new bases, and others' commits.

use std::collections::BTreeSet;
use std::slice;

use crate::common::error::{Context, Diagnostic, INTERRUPTED, Result, get_error_code};
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::hooks::report_warning;
use crate::git::transport::RemoteBranch;
use crate::merge::pushed_commits::{PushedCommits, integrate_pushed_commits};
use crate::merge::sync::{LocalCommits, SyncOptions, SyncResult, sync_with_base};
use crate::merge::types::MergeOutcome;
use crate::project::Project;
use crate::pull_request::lease::Lease;
use crate::pull_request::pushed_branch::PushedBranch;
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::refresh::refresh_workspaces;
use crate::pull_request::stack::{fetch_forge_merges, list_stack};
use crate::pull_request::target::PullRequestTarget;
use crate::workspace::Workspace;
use crate::workspace::base::Base;
use crate::workspace::base::follow::{follow_bases, reload_with_current_base};

/// Fetches, brings in the commits of others, and syncs `workspace` with its base, or with that of its merged parent.
pub fn sync_with_remote(app: &AppContext, workspace: &Workspace, options: &SyncOptions) -> Result<SyncResult> {
    fetch_bases(app, slice::from_ref(workspace), &mut |_| {})?;
    sync_after_integration(app, workspace, options, || {
        sync_with_fetched_base(app, workspace, options, LocalCommits::Exclude)
    })
}

/// Asks the forge whether `workspaces` or their parents were merged, and fetches their remote bases.
///
/// The workspaces belong to one project. `on_fetch` receives the name of each base before it is fetched.
pub fn fetch_bases(app: &AppContext, workspaces: &[Workspace], on_fetch: &mut dyn FnMut(&str)) -> Result<()> {
    let Some(Workspace { project, .. }) = workspaces.first() else { return Ok(()) };
    let git = &project.open_git(app)?;
    let stacks = workspaces.iter().map(|workspace| list_stack(app, workspace)).collect::<Result<Vec<_>>>()?.concat();
    match refresh_workspaces(app, &stacks) {
        Err(error) if get_error_code(&error) != INTERRUPTED => {
            report_warning(&Diagnostic::from_error(&error.context("cannot tell whether a pull request was merged")));
        }
        result => result?,
    }
    fetch_forge_merges(app, git, &stacks)?;

    let mut fetched_branches = BTreeSet::new();
    // A base that follows a deleted one is fetched in the next round.
    loop {
        let remote_bases = list_remote_bases(app, project, git, workspaces)?;
        let new_branches = &remote_bases - &fetched_branches;
        if new_branches.is_empty() {
            return Ok(());
        }
        for branch in new_branches {
            on_fetch(&branch.to_string());
            if git.fetch_branch_if_present(&branch)?.is_none() {
                prune_deleted_base(app, project, git, &branch)?;
            }
            fetched_branches.insert(branch);
        }
    }
}

/// Lists the remote bases of `workspaces`, and the remote branches that their pull requests go to.
fn list_remote_bases(
    app: &AppContext,
    project: &Project,
    git: &Git,
    workspaces: &[Workspace],
) -> Result<BTreeSet<RemoteBranch>> {
    let mut branches = BTreeSet::new();
    follow_bases(app, project)?;
    for workspace in workspaces {
        let workspace = Workspace::load_by_id(app, project, &workspace.id)?;
        branches.extend(workspace.branch_info.iter().filter_map(|it| RemoteBranch::from_tracking_ref(&it.base.source)));
        branches.extend(find_root_target(app, git, &workspace)?);
    }
    Ok(branches)
}

/// Returns the remote branch that the pull request of `workspace` goes to, if its base is the local counterpart.
fn find_root_target(app: &AppContext, git: &Git, workspace: &Workspace) -> Result<Option<RemoteBranch>> {
    let has_local_base =
        workspace.branch_info.as_ref().is_some_and(|it| it.base.source == it.base.target.to_ref_name());
    if !has_local_base || PullRequestRecord::find_for_workspace(app, &workspace.id)?.is_none() {
        return Ok(None);
    }
    let target = PullRequestTarget::resolve_for_workspace(app, git, &git.read_refs()?, workspace)?;
    Ok(target.parent.is_none().then_some(target.base))
}

/// Deletes the remote-tracking ref of a branch that the remote has deleted, as `git fetch --prune` would. The default
/// base is fetched first, so that the workspaces follow it if it has the branch's work.
fn prune_deleted_base(app: &AppContext, project: &Project, git: &Git, branch: &RemoteBranch) -> Result<()> {
    let refs = git.read_refs()?;
    if let Ok(Base { source, target, .. }) = Base::resolve_default_base(app, project, git, &refs) {
        let mut candidates = [source.as_str()].into_iter().chain(refs.find_remote_counterpart(&target));
        if let Some(default_base) = candidates.find_map(RemoteBranch::from_tracking_ref) {
            git.fetch_branch_if_present(&default_base)?;
        }
    }
    let ref_name = branch.to_tracking_ref();
    refs.get_commit(&ref_name).map_or(Ok(()), |tip| git.delete_refs(&[(ref_name.clone(), tip.clone())]))
}

/// Syncs `workspace` with its base, and uses no network.
///
/// A workspace with a pull request takes the remote branch that this goes to, because a protected base moves only there.
/// `local_commits` applies to any other.
pub fn sync_with_fetched_base(
    app: &AppContext,
    workspace: &Workspace,
    options: &SyncOptions,
    local_commits: LocalCommits,
) -> Result<SyncResult> {
    if PullRequestRecord::find_for_workspace(app, &workspace.id)?.is_none() {
        return sync_with_base(app, workspace, options, local_commits);
    }
    let git = workspace.project.open_git(app)?;
    let workspace = &reload_with_current_base(app, workspace)?;
    if let Some(target) = find_root_target(app, &git, workspace)?.filter(|_| !options.use_target_branch) {
        let refs = git.read_refs()?;
        if refs.get_commit(&target.to_tracking_ref()).is_some() {
            let old_base = &workspace.require_branch_info()?.base;
            let mut base = Base::new(target.to_tracking_ref(), old_base.target.clone(), &refs);
            base.rewritten_fork_point.clone_from(&old_base.rewritten_fork_point);
            workspace.update_base(app, &base)?;
            workspace.record_base_change(app, &base)?;
        }
    }
    sync_with_base(app, workspace, options, LocalCommits::Exclude)
}

/// Brings in the commits that others have added to the remote branch of `workspace`, and then calls `sync_base` unless
/// they conflict.
pub fn sync_after_integration(
    app: &AppContext,
    workspace: &Workspace,
    options: &SyncOptions,
    sync_base: impl FnOnce() -> Result<SyncResult>,
) -> Result<SyncResult> {
    match integrate_remote_branch(app, workspace, options)? {
        Some(result @ SyncResult { outcome: MergeOutcome::Conflicts(_), .. }) => Ok(result),
        Some(integration @ SyncResult { outcome: MergeOutcome::Merged(_), .. }) => {
            let mut result = sync_base()?;
            if matches!(result.outcome, MergeOutcome::AlreadyMerged) {
                return Ok(integration);
            }
            result.earlier_source_name = Some(integration.source_name);
            Ok(result)
        }
        _ => sync_base(),
    }
}

/// Returns `None` if the workspace is not pushed, or if its remote branch has nothing new.
fn integrate_remote_branch(
    app: &AppContext,
    workspace: &Workspace,
    options: &SyncOptions,
) -> Result<Option<SyncResult>> {
    if PushedBranch::find_for_workspace(app, &workspace.id)?.is_none() {
        return Ok(None);
    }
    let _workspace_lock = workspace.lock_live(app)?;
    let workspace = &reload_with_current_base(app, workspace)?;
    let pushed_branch =
        &PushedBranch::find_for_workspace(app, &workspace.id)?.context("the workspace is not pushed")?;
    let checkout = &workspace.open_checkout(&workspace.project.open_git(app)?)?;
    checkout.ensure_no_paused_operation(&format!("workspace `{}`", workspace.name))?;
    let head = &checkout.resolve_commit("HEAD")?.context("the branch has no commits")?;
    let lease = Lease { app, checkout, workspace, head, pushed_branch };
    let Some(current_tip) = &lease.fetch_remote_tip()? else { return Ok(None) };
    if !lease.is_own_branch(&checkout.read_refs()?, current_tip)? {
        return Ok(None);
    }
    let mut result = None;
    if lease.count_foreign_commits(current_tip)? > 0 {
        let known_tip = &lease.find_known_commit(current_tip)?.context("the remote branch has an unrelated history")?;
        let commits = PushedCommits { name: &pushed_branch.destination.to_string(), known_tip, current_tip };
        result = Some(integrate_pushed_commits(app, workspace, &commits, options)?);
    }
    if !matches!(result, Some(SyncResult { outcome: MergeOutcome::Conflicts(_), .. })) {
        let integrated_branch =
            PushedBranch { commit: Some(current_tip.clone()), pending_commit: None, ..pushed_branch.clone() };
        integrated_branch.save_record(app, &workspace.id)?;
    }
    Ok(result)
}
