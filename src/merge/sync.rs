//! Updates a workspace with the new commits of its base, by a merge or a rebase.

use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes, get_error_code};
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::branch_update::{BranchUpdate, BranchUpdateOutcome};
use crate::git::commit_draft::CommitDraft;
use crate::git::hooks::{GitOperation, HookEvent, Verification, report_warning};
use crate::git::refs::{Branch, CommitId};
use crate::git::squash_detection::MergedExtent;
use crate::git::status::CheckoutStatus;
use crate::git::temporary_objects::build_virtual_merge_inputs;
use crate::merge::branch_move::BranchMove;
use crate::merge::checkout_merge::CheckoutMerge;
use crate::merge::conflicts::persistence::clear_workspace_conflicts;
use crate::merge::rebase::{BranchRebase, REBASE_WITH_UNCOMMITTED_CHANGES, REBASE_WOULD_DROP_CHANGES};
use crate::merge::types::{ConflictPolicy, MergeOutcome};
use crate::merge::undo::contains_undone_merge;
use crate::workspace::Workspace;
use crate::workspace::base::Base;
use crate::workspace::base::follow::reload_with_current_base;
use crate::workspace::changes::commit::require_checked_out_branch;

define_error_codes! {
    /// The base of a workspace no longer exists, so the workspace cannot be synced.
    SYNC_BASE_MISSING: Failed,
    /// A workspace got a new commit, or switched to another branch, during its sync.
    SYNC_WORKSPACE_CHANGED: Refused,
}

/// How a workspace is synced.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SyncOptions {
    /// Syncs with the local target branch, even if the workspace started from another revision.
    pub use_target_branch: bool,
    /// Rebases instead of merging.
    pub use_rebase: bool,
    pub on_conflict: ConflictPolicy,
    pub verification: Verification,
    /// Replaces the message of a merge commit.
    #[serde(default)]
    pub merge_message: Option<String>,
}

/// Whether a sync takes the commits of the local target branch that a remote base lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocalCommits {
    Include,
    /// A push of the workspace would publish them.
    Exclude,
}

/// The result of syncing one workspace.
pub struct SyncResult {
    /// The short name of the branch or commit that the workspace was synced with.
    pub source_name: String,
    /// The remote branch whose new commits were brought in before that.
    pub earlier_source_name: Option<String>,
    pub outcome: MergeOutcome,
    /// The git command that is in progress in the workspace, after a conflict that was kept.
    pub paused_command: Option<&'static str>,
}

/// The revision that a workspace is synced with.
pub(super) struct SyncSource<'a> {
    pub name: &'a str,
    pub tip: CommitId,
}

/// Formats the command that syncs `workspace` with the branch that it merges into.
pub fn format_target_sync_command(workspace: &Workspace) -> String {
    let base = workspace.branch_info.as_ref().map(|branch_info| &branch_info.base);
    let needs_target_option = base.is_some_and(|base| base.source != base.target.to_ref_name());
    format!("inspan workspace sync {}{}", workspace.name, if needs_target_option { " --target" } else { "" })
}

/// Merges the base into `workspace`, or rebases `workspace` onto it. Does not fetch.
pub fn sync_workspace(app: &AppContext, workspace: &Workspace, options: &SyncOptions) -> Result<SyncResult> {
    sync_with_base(app, workspace, options, LocalCommits::Include)
}

/// Syncs like [`sync_workspace`]. `local_commits` applies to a remote base whose local branch is ahead of it.
pub fn sync_with_base(
    app: &AppContext,
    workspace: &Workspace,
    options: &SyncOptions,
    local_commits: LocalCommits,
) -> Result<SyncResult> {
    let _workspace_lock = workspace.lock_live(app)?;
    let workspace = &reload_with_current_base(app, workspace)?;
    let base = &workspace.require_branch_info()?.base;
    let sync = WorkspaceSync::open_workspace(app, workspace, options)?;
    let Some(source) = select_sync_source(&sync.checkout, base, options, local_commits)? else {
        let message = format!("the base `{}` of workspace `{}` no longer exists", base.get_name(), workspace.name);
        let hint = format!("choose another with `inspan workspace sync {} --onto BRANCH`", workspace.name);
        return Err(Diagnostic::new(SYNC_BASE_MISSING, message).with_hint(hint).into());
    };
    let outcome = sync.integrate_source(base, &source)?;
    if let MergeOutcome::Merged(new_head) = &outcome
        && let Some(fork_point) = &base.rewritten_fork_point
        && !sync.checkout.is_ancestor(fork_point, new_head)?
    {
        workspace.update_base(app, &Base { rewritten_fork_point: None, ..base.clone() })?;
    }
    sync.finish_sync(source.name, outcome)
}

/// Replays the own commits of `workspace` on `new_base`, and records that as its base. Does not fetch.
///
/// After a conflict, the base is changed only if the rebase is kept in progress.
pub fn change_workspace_base(
    app: &AppContext,
    workspace: &Workspace,
    mut new_base: Base,
    options: &SyncOptions,
) -> Result<SyncResult> {
    let _workspace_lock = workspace.lock_live(app)?;
    let workspace = &reload_with_current_base(app, workspace)?;
    let sync = WorkspaceSync::open_workspace(app, workspace, options)?;
    let refs = sync.checkout.read_refs()?;
    let new_tip = new_base.find_source_tip(&refs).context("the new base has no commit")?;
    let fork_point = workspace.find_fork_point(app, &sync.checkout, &refs, &sync.head, &new_tip)?;

    let outcome = if fork_point.is_none() && sync.checkout.is_ancestor(&new_tip, &sync.head)? {
        MergeOutcome::AlreadyMerged
    } else {
        let base = &workspace.require_branch_info()?.base;
        sync.rebase_onto(base, &new_tip, fork_point.as_slice(), options.on_conflict)?
    };
    let has_conflicts = matches!(outcome, MergeOutcome::Conflicts(_));
    if !has_conflicts || options.on_conflict == ConflictPolicy::Keep {
        // If the user aborts the rebase, the commits of the old base are still not the workspace's own.
        new_base.rewritten_fork_point = fork_point.filter(|_| has_conflicts);
        workspace.update_base(app, &new_base)?;
        workspace.record_base_change(app, &new_base)?;
    }
    sync.finish_sync(new_base.get_name(), outcome)
}

/// Selects the revision that the workspace started from, or its target branch. Returns `None` if neither exists.
fn select_sync_source<'a>(
    checkout: &Git,
    base: &'a Base,
    options: &SyncOptions,
    local_commits: LocalCommits,
) -> Result<Option<SyncSource<'a>>> {
    let refs = checkout.read_refs()?;
    let pinned_commit = base.get_pinned_commit();
    let source_tip = refs.get_commit(&base.source).or(pinned_commit.as_ref());
    let target_tip = refs.get_branch_tip(&base.target);
    let should_use_target = match (source_tip, target_tip) {
        (_, None) => false,
        (None, Some(_)) => true,
        _ if options.use_target_branch => true,
        // Merges update the local branch, so it can be ahead of the remote branch that the workspace started from.
        (Some(source_tip), Some(target_tip)) => {
            local_commits == LocalCommits::Include
                && pinned_commit.is_none()
                && source_tip != target_tip
                && checkout.compute_divergence(source_tip, target_tip)?.behind_count == 0
        }
    };
    let (name, tip) =
        if should_use_target { (base.target.as_str(), target_tip) } else { (base.get_name(), source_tip) };
    Ok(tip.map(|tip| SyncSource { name, tip: tip.clone() }))
}

/// A workspace whose lock the caller holds, with the state of its checkout.
pub(super) struct WorkspaceSync<'a> {
    app: &'a AppContext,
    workspace: &'a Workspace,
    options: &'a SyncOptions,
    pub checkout: Git,
    status: CheckoutStatus,
    branch: Branch,
    pub head: CommitId,
}

impl<'a> WorkspaceSync<'a> {
    /// Reads the state of the checkout, and fails unless it is on a branch, with no paused operation.
    pub fn open_workspace(app: &'a AppContext, workspace: &'a Workspace, options: &'a SyncOptions) -> Result<Self> {
        let checkout =
            workspace.open_checkout(&workspace.project.open_git(app)?.with_verification(options.verification))?;
        checkout.ensure_no_paused_operation(&format!("workspace `{}`", workspace.name))?;
        let status = checkout.get_status()?;
        let branch = require_checked_out_branch(workspace, &status)?;
        let head = status.head.clone().context("the branch has no commits")?;
        Ok(Self { app, workspace, options, checkout, status, branch, head })
    }

    /// Merges `source`, or rebases on it.
    pub fn integrate_source(&self, base: &Base, source: &SyncSource) -> Result<MergeOutcome> {
        let Self { checkout, head, options, .. } = self;
        let fork_point = base.find_rewritten_fork_point(checkout, &source.tip, head)?;
        let is_up_to_date = checkout.is_ancestor(&source.tip, head)?;
        if is_up_to_date && fork_point.is_none() {
            return Ok(MergeOutcome::AlreadyMerged);
        }
        // A merge would revert the undone commits on this branch, and so on the base once they are merged again.
        let needs_rebase = match fork_point {
            Some(fork_point) => contains_undone_merge(checkout, fork_point, &source.tip)?,
            None => false,
        };
        if options.use_rebase || needs_rebase {
            return self.rebase_onto(base, &source.tip, &[], options.on_conflict);
        }
        // A merge would keep the replaced commits in the branch's history, so it is only the fallback.
        if fork_point.is_some() {
            match self.rebase_onto(base, &source.tip, &[], ConflictPolicy::Abort) {
                Ok(MergeOutcome::Conflicts(_)) => {}
                Err(error)
                    if [REBASE_WITH_UNCOMMITTED_CHANGES, REBASE_WOULD_DROP_CHANGES]
                        .contains(&get_error_code(&error)) => {}
                result => return result,
            }
        }
        if is_up_to_date { Ok(MergeOutcome::AlreadyMerged) } else { self.merge_source(base, source) }
    }

    fn rebase_onto(
        &self,
        base: &Base,
        new_tip: &CommitId,
        other_fork_points: &[CommitId],
        on_conflict: ConflictPolicy,
    ) -> Result<MergeOutcome> {
        let Self { checkout, workspace, branch, .. } = self;
        BranchRebase { checkout, workspace, base, branch: Some(branch), other_fork_points }
            .rebase_onto(new_tip, on_conflict)
    }

    fn merge_source(&self, base: &Base, source: &SyncSource) -> Result<MergeOutcome> {
        let Self { checkout, workspace, status, branch, head, options, .. } = self;
        let retry_command = &format!("inspan workspace sync {}", workspace.name);
        if checkout.is_ancestor(head, &source.tip)? {
            checkout.ensure_operation_approved(GitOperation::FastForward)?;
            checkout.ensure_merge_signature_valid(&source.tip)?;
            return self.move_branch(&source.tip, retry_command);
        }
        checkout.ensure_operation_approved(GitOperation::Merge)?;
        checkout.ensure_merge_signature_valid(&source.tip)?;
        checkout.ensure_no_drivers_required(&source.tip)?;
        let primary_path = &workspace.project.root;
        checkout.fetch_submodule_commits(primary_path, &[head, &source.tip])?;
        let merged_tips = match base.detect_merged_extent(checkout, &source.tip, head)? {
            MergedExtent::All => vec![head.clone()],
            MergedExtent::UpTo(merged_tips) => merged_tips,
        };
        let preview = checkout.simulate_merge(head, &checkout.create_virtual_base(&source.tip, &merged_tips)?)?;
        if preview.has_conflicts && options.on_conflict == ConflictPolicy::Abort {
            return Ok(MergeOutcome::Conflicts(preview.conflicting_paths));
        }
        let draft = CommitDraft {
            tree: preview.tree,
            first_parent: head.clone(),
            second_parent: Some(source.tip.clone()),
            message: (options.merge_message.clone())
                .unwrap_or_else(|| format!("Merge branch '{}' into {branch}", source.name)),
        };
        if !preview.has_conflicts
            && !draft.has_hooks_in(checkout)?
            && checkout.list_relative_hooks_directories()?.is_empty()
        {
            return self.move_branch(&draft.create_commit(checkout)?, retry_command);
        }
        // Only `git merge` leaves a conflict to resolve, and runs hooks on the merged files of this checkout.
        let incoming_commit =
            if merged_tips.is_empty() { source.tip.clone() } else { self.create_joining_commit(source, &merged_tips)? };
        CheckoutMerge { checkout, primary_path, status, on_conflict: options.on_conflict, retry_command }
            .merge_commit(&incoming_commit, &draft.message)
    }

    /// Creates a commit that has the source's files, and `merged_tips` as further ancestors. Without it, git would
    /// restore changes that either side has reverted since the squash.
    fn create_joining_commit(&self, source: &SyncSource, merged_tips: &[CommitId]) -> Result<CommitId> {
        let (tree, parents) = build_virtual_merge_inputs(&source.tip, merged_tips);
        self.checkout.commit_tree(
            &tree,
            &parents,
            &format!("Join '{}' with what it has taken from {}", source.name, self.branch),
        )
    }

    /// Moves the workspace's branch and files to `commit`, which is a descendant of its head.
    pub fn move_branch(&self, commit: &CommitId, retry_command: &str) -> Result<MergeOutcome> {
        let Self { checkout, workspace, branch, head, .. } = self;
        let update = BranchUpdate { branch, old_tip: head, new_tip: commit, reflog_message: "inspan: synced" };
        match BranchMove::plan_move(checkout, &workspace.project, update, retry_command)? {
            Some(branch_move) if branch_move.execute_move()? == BranchUpdateOutcome::Updated => {
                checkout.run_hook(HookEvent::PostMerge, &["0"])?;
                Ok(MergeOutcome::Merged(commit.clone()))
            }
            _ => {
                let message = format!("workspace `{}` changed during the sync, which did nothing", workspace.name);
                Err(Diagnostic::new(SYNC_WORKSPACE_CHANGED, message)
                    .with_hint(format!("run `{retry_command}` again"))
                    .into())
            }
        }
    }

    /// Records the `outcome`, and converts it to the result.
    pub fn finish_sync(&self, source_name: &str, outcome: MergeOutcome) -> Result<SyncResult> {
        let Self { app, workspace, checkout, head, .. } = self;
        match &outcome {
            MergeOutcome::Merged(commit) => {
                workspace.record_event(app, "synced", &format!("from {head} to {commit}"));
                clear_workspace_conflicts(app, &workspace.project, &workspace.name)?;
            }
            // The agent's own `git merge` leaves the submodules where they were.
            MergeOutcome::AlreadyMerged => {
                checkout.update_submodules(&workspace.project.root)?.to_warning().iter().for_each(report_warning);
            }
            MergeOutcome::Conflicts(_) => {}
        }
        Ok(SyncResult {
            source_name: source_name.into(),
            earlier_source_name: None,
            outcome,
            paused_command: checkout.find_paused_operation()?,
        })
    }
}
