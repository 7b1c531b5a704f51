//! The steps of merging one workspace into its target, which direct and queued merges share.

use std::path::PathBuf;
use std::slice;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::quote_shell_word;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::branch_update::{BranchUpdate, BranchUpdateOutcome};
use crate::git::commit_draft::CommitDraft;
use crate::git::hooks::{GitOperation, HookEvent};
use crate::git::refs::{Branch, CommitId, get_short_ref_name};
use crate::git::squash_detection::MergedExtent;
use crate::merge::branch_move::{BranchMove, open_branch_checkout};
use crate::merge::plan::format_merge_command;
use crate::merge::types::MergeMethod;
use crate::merge::{guard, history};
use crate::workspace::Workspace;
use crate::workspace::base::Base;

define_error_codes! {
    /// A squash or a rebase would duplicate commits of the target's upstream, from which the target has diverged.
    MERGE_TARGET_DIVERGED: Refused,
    /// The target branch moved during every attempt at a merge.
    MERGE_RETRY_LIMIT_REACHED: Refused,
}

/// The maximum number of times that a workspace is merged while its target keeps moving.
pub const MAX_MERGE_ATTEMPTS: usize = 10;

/// The merge of one commit of a workspace.
#[derive(Clone, Copy)]
pub struct MergeOperation<'a> {
    pub app: &'a AppContext,
    /// The project's repository.
    pub git: &'a Git,
    pub workspace: &'a Workspace,
    /// The workspace's checkout. git reads the attributes and the submodules that a merge needs from a checkout.
    pub checkout: &'a Git,
    pub base: &'a Base,
    pub branch: &'a Branch,
    pub head: &'a CommitId,
    pub method: &'a MergeMethod,
    /// Replaces the message of a merge commit.
    pub merge_message: Option<&'a str>,
}

/// The state of the target on which one attempt at a merge is based.
pub struct TargetTips {
    pub current_tip: CommitId,
    /// The commit to build on. If the target is behind its upstream, that is the upstream's newest commit that the
    /// workspace contains, so that the upstream's commits are neither squashed nor rebased.
    pub parent_tip: CommitId,
}

/// What the target is to be moved to.
pub enum MergeResult {
    /// A commit that exists.
    Commit(CommitId),
    /// A merge or squash commit, which still has to be created.
    Draft(CommitDraft),
    AlreadyMerged,
    Conflicts(Vec<PathBuf>),
}

impl MergeOperation<'_> {
    /// Reads the current state of the target.
    pub fn read_target_tips(&self) -> Result<TargetTips> {
        let Self { git, base, head, .. } = *self;
        let refs = git.read_refs()?;
        let current_tip = guard::require_target_tip(&refs, self.workspace)?;
        let upstream = Some(&*base.source)
            .filter(|source| source.starts_with("refs/remotes/"))
            .or_else(|| refs.get_upstream(&base.target));
        if let Some(upstream) = upstream
            && let Some(upstream_tip) = refs.get_commit(upstream).filter(|tip| **tip != current_tip)
            && let Some(upstream_commit) = git.find_merge_base(head, slice::from_ref(upstream_tip))?
            && !git.is_ancestor(&upstream_commit, &current_tip)?
        {
            if git.is_ancestor(&current_tip, &upstream_commit)? {
                return Ok(TargetTips { current_tip, parent_tip: upstream_commit });
            }
            let is_replaced = match base.find_rewritten_fork_point(git, &current_tip, head)? {
                Some(fork_point) => git.is_ancestor(&upstream_commit, fork_point)?,
                None => false,
            };
            if *self.method != MergeMethod::Merge && !is_replaced {
                return Err(self.build_divergence_error(get_short_ref_name(upstream)).into());
            }
        }
        Ok(TargetTips { parent_tip: current_tip.clone(), current_tip })
    }

    fn build_divergence_error(&self, upstream: &str) -> Diagnostic {
        let Self { workspace, base: Base { target, .. }, .. } = *self;
        let message = format!(
            "`{}` has commits of `{upstream}` that `{target}` lacks, and a squash or a rebase would duplicate them",
            workspace.name
        );
        let hint = format!("update `{target}` first, with `git merge {}` on it", quote_shell_word(upstream));
        Diagnostic::new(MERGE_TARGET_DIVERGED, message).with_hint(hint)
    }

    /// Fails if the merge needs a hook, a driver or a signature that is not approved or not valid.
    pub fn ensure_merge_allowed(&self, tips: &TargetTips) -> Result<()> {
        let operation = match self.method {
            MergeMethod::Merge => GitOperation::Merge,
            MergeMethod::Squash { .. } => GitOperation::Commit,
            MergeMethod::Rebase => GitOperation::Rebase,
        };
        self.checkout.ensure_operation_approved(operation)?;
        self.checkout.ensure_merge_signature_valid(self.head)?;
        self.checkout.ensure_no_merge_drivers(&tips.parent_tip)?;
        self.checkout.fetch_submodule_commits(&self.workspace.project.root, &[self.head, &tips.parent_tip])
    }

    /// Returns whether the workspace has commits before its own that the target has replaced or dropped.
    pub fn has_replaced_commits(&self, tips: &TargetTips) -> Result<bool> {
        Ok(self.base.find_rewritten_fork_point(self.git, &tips.parent_tip, self.head)?.is_some())
    }

    /// Determines how much of the workspace's history needs no merge.
    pub fn detect_merged_extent(&self, tips: &TargetTips) -> Result<MergedExtent> {
        self.base.detect_merged_extent(self.checkout, &tips.parent_tip, self.head)
    }

    /// Computes a merge commit, or a squash commit for any other method. It changes no ref and no file.
    ///
    /// If the workspace has replaced commits, the result is a squash too, because a merge would restore them to the
    /// target's history.
    pub fn draft_commit(&self, tips: &TargetTips, extent: &MergedExtent) -> Result<MergeResult> {
        let Self { checkout, head, method, .. } = *self;
        let parent = &tips.parent_tip;
        if parent == head && *parent != tips.current_tip {
            return Ok(MergeResult::Commit(head.clone()));
        }
        let is_merge_commit = *method == MergeMethod::Merge && !self.has_replaced_commits(tips)?;
        if matches!(extent, MergedExtent::All) && (!is_merge_commit || checkout.is_ancestor(head, parent)?) {
            return Ok(MergeResult::AlreadyMerged);
        }
        // If the target has all the changes, a merge commit records only the ancestry.
        let merged_tips =
            if let MergedExtent::UpTo(merged_tips) = extent { merged_tips } else { slice::from_ref(head) };
        let virtual_base = checkout.create_virtual_base(parent, merged_tips)?;
        let preview = checkout.simulate_merge(&virtual_base, head)?;
        if preview.has_conflicts {
            return Ok(MergeResult::Conflicts(preview.conflicting_paths));
        }
        let message = match method {
            _ if is_merge_commit => self.format_merge_message(),
            MergeMethod::Squash { message: Some(message) } => message.clone(),
            _ => self.derive_squash_message(&virtual_base)?,
        };
        let second_parent = is_merge_commit.then(|| head.clone());
        Ok(MergeResult::Draft(CommitDraft { tree: preview.tree, first_parent: parent.clone(), second_parent, message }))
    }

    /// Formats the message of a merge commit.
    pub fn format_merge_message(&self) -> String {
        self.merge_message
            .map_or_else(|| format!("Merge branch '{}' into {}", self.branch, self.base.target), Into::into)
    }

    /// Returns the message of the only commit after `base`, or a list of the subjects of several.
    fn derive_squash_message(&self, base: &CommitId) -> Result<String> {
        let messages = self.checkout.list_commit_messages(base, self.head)?;
        if let [message] = &messages[..] {
            return Ok(message.clone());
        }
        let subjects: Vec<&str> = messages.iter().filter_map(|message| message.lines().next()).collect();
        Ok(format!("Squash branch '{}'\n\n- {}", self.branch, subjects.join("\n- ")))
    }

    /// Returns whether `draft` has to be created in a scratch worktree, because a hook may have to verify it.
    pub fn needs_hooks(&self, draft: &CommitDraft) -> Result<bool> {
        // Tracked hooks differ between branches.
        let has_target_hooks = match open_branch_checkout(self.git, &self.workspace.project, &self.base.target)? {
            Some(target_checkout) => draft.has_hooks_in(&target_checkout)?,
            None => !self.checkout.list_relative_hooks_directories()?.is_empty(),
        };
        Ok(has_target_hooks || draft.has_hooks_in(self.checkout)?)
    }

    /// Verifies that the target can be moved to `commit`. Returns `None` if it has moved from `tips`.
    pub fn plan_target_move<'a>(
        &'a self,
        tips: &'a TargetTips,
        commit: &'a CommitId,
    ) -> Result<Option<BranchMove<'a>>> {
        let update = BranchUpdate {
            branch: &self.base.target,
            old_tip: &tips.current_tip,
            new_tip: commit,
            reflog_message: "inspan: merged",
        };
        BranchMove::plan_move(self.git, &self.workspace.project, update, &format_merge_command(self.workspace))
    }

    /// Records the merge, and performs `target_move` to `commit`. The caller holds the workspace and merge locks.
    pub fn advance_target(
        &self,
        tips: &TargetTips,
        commit: &CommitId,
        target_move: &BranchMove,
    ) -> Result<BranchUpdateOutcome> {
        let Self { app, git, workspace, checkout, base, head, .. } = *self;
        checkout.publish_submodule_commits(&workspace.project.root, &tips.parent_tip, commit)?;
        if !git.is_ancestor(head, commit)? {
            git.record_squash_merge(head, &tips.parent_tip, commit)?;
        }
        history::record_merge_intent(app, workspace, &base.target, &tips.current_tip, &tips.parent_tip, commit)?;
        let result = target_move.execute_move();
        history::reconcile_pending_merges(app, git, &workspace.project)?;
        if let (Ok(BranchUpdateOutcome::Updated), Some(target_checkout)) = (&result, &target_move.checkout) {
            let is_squash = matches!(self.method, MergeMethod::Squash { .. });
            target_checkout.run_hook(HookEvent::PostMerge, &[if is_squash { "1" } else { "0" }])?;
            if is_squash {
                target_checkout.run_hook(HookEvent::PostCommit, &[])?;
            }
        }
        result
    }

    /// Builds the error for a target that moved during each of [`MAX_MERGE_ATTEMPTS`] attempts.
    pub fn build_retry_limit_error(&self) -> Diagnostic {
        let message = format!(
            "`{}` moved during each of {MAX_MERGE_ATTEMPTS} attempts to merge `{}`; nothing was merged",
            self.base.target, self.workspace.name
        );
        Diagnostic::new(MERGE_RETRY_LIMIT_REACHED, message)
    }
}
