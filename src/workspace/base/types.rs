//! The [`Base`] record, and the comparisons of a branch with it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::time::Time;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot, get_short_ref_name};
use crate::git::squash_detection::MergedExtent;

/// The commit of each of some refs by its full name, or `None` for a ref that does not exist.
pub type RefTips = BTreeMap<String, Option<CommitId>>;

/// The last merge of a workspace's commits by a forge, with any strategy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForgeMerge {
    /// The head of the pull request. The repository may lack this commit.
    pub commit: CommitId,
    /// The remote-tracking ref of the branch that it was merged into.
    pub base_ref: String,
    pub observed_at: Time,
    /// `base_ref` was fetched after `observed_at`, so it contains the merge.
    pub is_fetched: bool,
}

/// The revision that a workspace starts from, and the local branch that it merges into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base {
    /// A full ref name, or a commit id for a tag or any other revision.
    pub source: String,
    /// The local branch to merge into: `main` for `origin/main`, the default branch for a commit. It need not exist.
    pub target: Branch,
    /// The commit after which the workspace's own commits start, if the base no longer contains that commit.
    ///
    /// An amend, a rebase or a squash of the base causes this. Otherwise the fork point is git's merge base.
    pub rewritten_fork_point: Option<CommitId>,
    /// The refs that this base depends on, as they were when it was last examined.
    pub observed_tips: RefTips,
}

impl Base {
    /// Creates a base that has not been rewritten, and records its current tips.
    pub fn new(source: String, target: Branch, refs: &RefSnapshot) -> Self {
        let mut base = Self { source, target, rewritten_fork_point: None, observed_tips: RefTips::new() };
        base.observed_tips = collect_ref_tips(base.list_ref_names(), refs);
        base
    }

    /// Returns the source without its `refs/heads/` or `refs/remotes/` prefix.
    pub fn get_name(&self) -> &str {
        get_short_ref_name(&self.source)
    }

    /// Returns the source's commit if the source is a commit id and not a ref.
    pub fn get_pinned_commit(&self) -> Option<CommitId> {
        self.source.parse().ok()
    }

    /// Returns the current commit of the source.
    pub fn find_source_tip(&self, refs: &RefSnapshot) -> Option<CommitId> {
        refs.get_commit(&self.source).cloned().or_else(|| self.get_pinned_commit())
    }

    /// Lists the full names of the source, unless it is a commit id, and of the target.
    pub(super) fn list_ref_names(&self) -> Vec<String> {
        let mut ref_names = Vec::from_iter(self.get_pinned_commit().is_none().then(|| self.source.clone()));
        ref_names.push(self.target.to_ref_name());
        ref_names.dedup();
        ref_names
    }

    /// Lists the current tips of the source, the target and the target's upstream, without duplicates.
    ///
    /// Diffs use the first. A commit that is reachable from any of them counts as merged.
    pub fn list_tips(&self, refs: &RefSnapshot) -> Vec<CommitId> {
        self.list_tips_excluding(refs, None)
    }

    /// Returns the commits of [`Self::list_tips`] that belong to a ref other than `excluded_branch`.
    pub(in crate::workspace) fn list_tips_excluding(
        &self,
        refs: &RefSnapshot,
        excluded_branch: Option<&Branch>,
    ) -> Vec<CommitId> {
        let find_tip = |ref_name: &str| {
            refs.get_commit(ref_name).filter(|_| excluded_branch.is_none_or(|branch| branch.to_ref_name() != ref_name))
        };
        let source_tip = find_tip(&self.source).cloned().or_else(|| self.get_pinned_commit());
        let target_tip = find_tip(&self.target.to_ref_name());
        let remote_tip = refs.find_remote_counterpart(&self.target).and_then(|ref_name| refs.get_commit(ref_name));
        let mut tips = Vec::new();
        for tip in [source_tip.as_ref(), target_tip, remote_tip].into_iter().flatten() {
            if !tips.contains(tip) {
                tips.push(tip.clone());
            }
        }
        tips
    }

    /// Returns the rewritten fork point if `head` contains it and `base_tip` does not.
    pub fn find_rewritten_fork_point(
        &self,
        git: &Git,
        base_tip: &CommitId,
        head: &CommitId,
    ) -> Result<Option<&CommitId>> {
        let Some(fork_point) = &self.rewritten_fork_point else { return Ok(None) };
        let is_current = git.resolve_commit(fork_point.as_str())?.is_some()
            && git.is_ancestor(fork_point, head)?
            && !git.is_ancestor(fork_point, base_tip)?;
        Ok(is_current.then_some(fork_point))
    }

    /// Returns the rewritten fork point, unless `head` has also merged the commits of `base_tip` that replace it.
    pub fn find_unsynced_fork_point(
        &self,
        git: &Git,
        base_tip: &CommitId,
        head: &CommitId,
    ) -> Result<Option<&CommitId>> {
        let Some(fork_point) = self.find_rewritten_fork_point(git, base_tip, head)? else { return Ok(None) };
        match git.find_merge_base(head, std::slice::from_ref(base_tip))? {
            Some(merge_base) if !git.is_ancestor(&merge_base, fork_point)? => Ok(None),
            _ => Ok(Some(fork_point)),
        }
    }

    /// Determines how much of `head` needs no merge into `base_tip`: the work that `base_tip` contains, and the
    /// commits up to a rewritten fork point.
    pub fn detect_merged_extent(&self, git: &Git, base_tip: &CommitId, head: &CommitId) -> Result<MergedExtent> {
        // Once the branch has merged the rewritten base, git's own merge base is the correct one.
        let Some(fork_point) = self.find_unsynced_fork_point(git, base_tip, head)? else {
            return git.detect_merged_extent(base_tip, head);
        };
        let virtual_base = git.create_virtual_base(base_tip, std::slice::from_ref(fork_point))?;
        let mut extent = git.detect_merged_extent(&virtual_base, head)?;
        if let MergedExtent::UpTo(merged_tips) = &mut extent {
            merged_tips.push(fork_point.clone());
        }
        Ok(extent)
    }
}

/// Looks up each of `ref_names` in `refs`.
pub(super) fn collect_ref_tips(ref_names: Vec<String>, refs: &RefSnapshot) -> RefTips {
    ref_names.into_iter().map(|name| (name.clone(), refs.get_commit(&name).cloned())).collect()
}
