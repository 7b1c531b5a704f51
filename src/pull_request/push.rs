//! Pushes a workspace, and opens or updates its pull request. Each step can be repeated after a kill.

use std::slice;

use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Diagnostic, INTERRUPTED, Result, define_error_codes, get_error_code};
use crate::common::name::Name;
use crate::common::text::{format_count, quote_shell_path};
use crate::context::app::AppContext;
use crate::forge::types::PullRequestState;
use crate::git::Git;
use crate::git::hooks::{GitOperation, Verification, report_warning};
use crate::git::push::PushOutcome;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::git::transport::RemoteBranch;
use crate::pull_request::description::CardDescription;
use crate::pull_request::lease::{Lease, build_concurrent_change_error};
use crate::pull_request::proposal::{Proposal, ProposalText};
use crate::pull_request::pushed_branch::PushedBranch;
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::refresh::{refresh_pull_request, refresh_workspaces};
use crate::pull_request::stack::{fetch_forge_merges, list_stack};
use crate::pull_request::summary::PullRequestSummary;
use crate::pull_request::target::PullRequestTarget;
use crate::workspace::Workspace;
use crate::workspace::base::follow::reload_with_current_base;
use crate::workspace::changes::commit::require_checked_out_branch;

define_error_codes! {
    /// The workspace is no longer at the commit that was approved for the push.
    PUSH_WORKSPACE_CHANGED: Refused,
    /// The workspace has its base or the default branch checked out in place of its own branch.
    PUSH_BRANCH_IS_BASE: Refused,
    /// A warning: a pushed workspace has uncommitted changes, which stay local.
    PUSH_OMITS_UNCOMMITTED_CHANGES: Failed,
}

/// How a workspace is pushed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PushOptions {
    /// Opens a pull request unless one is open. An open one is retargeted in any case.
    pub should_open_pull_request: bool,
    /// Applies to a new pull request.
    pub is_draft: bool,
    pub title: Option<String>,
    pub body: Option<String>,
    /// Markdown for the body, in place of the stored check of the commit.
    pub evidence: Option<String>,
    /// The only commit that may be pushed.
    pub expected_commit: Option<CommitId>,
    pub verification: Verification,
}

/// The result of pushing one workspace.
#[derive(Debug, Serialize, Deserialize)]
pub struct PushReport {
    pub name: Name,
    pub remote: String,
    pub branch: Branch,
    pub commit: CommitId,
    pub pr: Option<PullRequestSummary>,
    /// The remote branch has moved.
    #[serde(skip)]
    pub was_pushed: bool,
    #[serde(skip)]
    pub was_pull_request_created: bool,
}

/// Pushes the commit that `workspace` has checked out. `card` is described in a new pull request.
pub fn push_workspace(
    app: &AppContext,
    workspace: &Workspace,
    card: Option<&CardDescription>,
    options: &PushOptions,
) -> Result<PushReport> {
    workspace.require_branch_info()?;
    let _workspace_lock = workspace.lock_live(app)?;
    let checkout =
        &workspace.open_checkout(&workspace.project.open_git(app)?.with_verification(options.verification))?;
    let (branch, head) = &inspect_checkout(checkout, workspace, options)?;
    checkout.ensure_transport_approved()?;
    checkout.ensure_operation_approved(GitOperation::Push)?;
    // A plain push works without the forge.
    let check_forge_result = |result: Result<()>| match result {
        Err(error) if !options.should_open_pull_request && get_error_code(&error) != INTERRUPTED => {
            report_warning(&Diagnostic::from_error(&error.context("cannot update the pull request")));
            Ok(false)
        }
        result => result.map(|()| true),
    };
    let stack = list_stack(app, &reload_with_current_base(app, workspace)?)?;
    let is_forge_available = check_forge_result(refresh_workspaces(app, &stack))?;
    fetch_forge_merges(app, checkout, &stack)?;

    let mut workspace = reload_with_current_base(app, workspace)?;
    let mut refs = checkout.read_refs()?;
    let find_open_record = |workspace: &Workspace| {
        anyhow::Ok(PullRequestRecord::find_for_workspace(app, &workspace.id)?.filter(PullRequestRecord::is_open))
    };
    let pushed_branch = &select_pushed_branch(app, checkout, &refs, &workspace, branch)?;
    let destination = &pushed_branch.destination;
    let lease = Lease { app, checkout, workspace: &workspace, head, pushed_branch };
    let remote_tip = lease.fetch_remote_tip()?;
    // This precedes the adoption, because the pull request of an unrelated branch is somebody else's.
    remote_tip.iter().try_for_each(|tip| lease.ensure_replaceable(&refs, tip))?;

    if options.should_open_pull_request && find_open_record(&workspace)?.is_none() {
        let target = PullRequestTarget::resolve_for_workspace(app, checkout, &refs, &workspace)?;
        Proposal { app, checkout, refs: &refs, workspace: &workspace, head, destination, target }
            .adopt_pull_request()?;
        fetch_forge_merges(app, checkout, slice::from_ref(&workspace))?;
        (workspace, refs) = (reload_with_current_base(app, &workspace)?, checkout.read_refs()?);
    }
    let (workspace, refs) = (&workspace, &refs);
    let target = PullRequestTarget::resolve_for_workspace(app, checkout, refs, workspace);
    let mut published_tips = Vec::from_iter(remote_tip.clone());
    published_tips.extend(target.iter().filter_map(|it| refs.get_commit(&it.base.to_tracking_ref())).cloned());
    let push = BranchPush { app, checkout, workspace, head, pushed_branch, remote_tip, published_tips };
    let text = ProposalText {
        title: options.title.as_deref(),
        body: options.body.as_deref(),
        evidence: options.evidence.as_deref(),
        card,
    };
    let open_record = find_open_record(workspace)?;
    if open_record.is_none() && !options.should_open_pull_request {
        return push.build_report(push.execute_push()?, false);
    }
    let proposal = Proposal { app, checkout, refs, workspace, head, destination, target: target? };
    if let Some(record) = open_record {
        let was_pushed = push.execute_push()?;
        if let Some(old_head) = push.remote_tip.as_ref().filter(|_| was_pushed) {
            record.store_head_change(app, old_head, head)?;
        }
        if is_forge_available && check_forge_result(proposal.update_pull_request(&record, text))? && was_pushed {
            // A failure is stored as an unknown status, which the report shows.
            let _ = refresh_pull_request(app, workspace);
        }
        proposal.report_inherited_commits()?;
        return push.build_report(was_pushed, false);
    }
    let base_tip = proposal.fetch_base_tip()?;
    if !proposal.has_new_work(&base_tip)? {
        return match PullRequestRecord::find_for_workspace(app, &workspace.id)? {
            Some(record) if record.status.state == PullRequestState::Merged => push.build_report(false, false),
            _ => Err(proposal.build_empty_error().into()),
        };
    }
    let was_pushed = push.execute_push()?;
    proposal.create_pull_request(&base_tip, text, options.is_draft)?;
    proposal.report_inherited_commits()?;
    push.build_report(was_pushed, true)
}

/// Returns the branch and the commit to push, and warns of uncommitted changes.
fn inspect_checkout(checkout: &Git, workspace: &Workspace, options: &PushOptions) -> Result<(Branch, CommitId)> {
    let name = &workspace.name;
    checkout.ensure_no_paused_operation(&format!("workspace `{name}`"))?;
    let status = checkout.get_status()?;
    let branch = require_checked_out_branch(workspace, &status)?;
    let head = status.head.context("the branch has no commits")?;
    let branch_info = workspace.require_branch_info()?;
    if branch != branch_info.branch && (branch == branch_info.base.target || branch.has_default_name()) {
        let message = format!("workspace `{name}` has `{branch}` checked out, and not its own branch");
        let hint = format!("run `git -C {} switch {}`", quote_shell_path(&workspace.path), branch_info.branch);
        return Err(Diagnostic::new(PUSH_BRANCH_IS_BASE, message).with_hint(hint).into());
    }
    if let Some(expected) = options.expected_commit.as_ref().filter(|expected| **expected != head) {
        let (head, expected) = (head.as_abbreviated(), expected.as_abbreviated());
        let message = format!("workspace `{name}` is at {head}, and not at the approved commit {expected}");
        return Err(Diagnostic::new(PUSH_WORKSPACE_CHANGED, message).into());
    }
    if !status.changes.is_empty() {
        let files = format_count(status.changes.len(), "uncommitted file");
        let message = format!("workspace `{name}` has {files}, which a push does not include");
        let hint = format!("commit first with `inspan workspace commit {name} -m MESSAGE`");
        report_warning(&Diagnostic::new(PUSH_OMITS_UNCOMMITTED_CHANGES, message).with_hint(hint));
    }
    Ok((branch, head))
}

/// Selects the remote branch. That of an open pull request stays, even if the local `branch` has been renamed.
fn select_pushed_branch(
    app: &AppContext,
    git: &Git,
    refs: &RefSnapshot,
    workspace: &Workspace,
    branch: &Branch,
) -> Result<PushedBranch> {
    let stored_branch = PushedBranch::find_for_workspace(app, &workspace.id)?;
    if let Some(stored_branch) = &stored_branch
        && PullRequestRecord::find_for_workspace(app, &workspace.id)?.is_some_and(|record| record.is_open())
    {
        return Ok(stored_branch.clone());
    }
    let base_remote = PullRequestTarget::resolve_for_workspace(app, git, refs, workspace).ok().map(|it| it.base.remote);
    let remote = git.select_push_remote(branch, base_remote.as_deref())?;
    let destination = RemoteBranch { remote, branch: branch.clone() };
    Ok(match stored_branch {
        Some(stored_branch) if stored_branch.destination == destination => stored_branch,
        _ => PushedBranch { destination, commit: None, pending_commit: None },
    })
}

/// A push whose lease on `remote_tip` has been verified.
struct BranchPush<'a> {
    app: &'a AppContext,
    checkout: &'a Git,
    workspace: &'a Workspace,
    head: &'a CommitId,
    pushed_branch: &'a PushedBranch,
    remote_tip: Option<CommitId>,
    /// Commits that the remotes have, with their submodule commits.
    published_tips: Vec<CommitId>,
}

impl BranchPush<'_> {
    /// Returns whether the remote branch has moved.
    fn execute_push(&self) -> Result<bool> {
        let Self { app, checkout, workspace, head, pushed_branch, .. } = *self;
        let destination = &pushed_branch.destination;
        let save_commits = |commit: Option<&CommitId>, pending_commit: Option<&CommitId>| {
            let (commit, pending_commit) = (commit.cloned(), pending_commit.cloned());
            PushedBranch { destination: destination.clone(), commit, pending_commit }.save_record(app, &workspace.id)
        };
        let remote_tip = self.remote_tip.as_ref();
        let needs_push = remote_tip != Some(head);
        if needs_push {
            checkout.push_submodule_commits(
                &workspace.project.root,
                &self.published_tips,
                head,
                &destination.branch,
            )?;
            save_commits(remote_tip, Some(head))?;
            if checkout.push_commit(head, destination, remote_tip)? == PushOutcome::LeaseBroken {
                return Err(build_concurrent_change_error(workspace, destination).into());
            }
            workspace.record_event(app, "pushed", &format!("{head} to {destination}"));
        }
        save_commits(Some(head), None)?;
        Ok(needs_push)
    }

    fn build_report(&self, was_pushed: bool, was_pull_request_created: bool) -> Result<PushReport> {
        let Workspace { id, name, .. } = self.workspace;
        let RemoteBranch { remote, branch } = self.pushed_branch.destination.clone();
        let pr = PullRequestRecord::find_for_workspace(self.app, id)?.map(|record| record.to_summary(name));
        let commit = self.head.clone();
        Ok(PushReport { name: name.clone(), remote, branch, commit, pr, was_pushed, was_pull_request_created })
    }
}
