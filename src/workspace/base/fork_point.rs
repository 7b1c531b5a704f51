//! Finds the fork point of a workspace whose base was amended, rebased or force-pushed.
//!
//! git's merge base is then an older commit, so the replaced commits would look like the workspace's own.

use std::collections::HashMap;
use std::slice;

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::reflog::ReflogEntry;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::workspace::{BranchInfo, Workspace};

/// The start of the reflog subject of `merge --undo`. The workspace's name follows it.
pub const UNDO_REFLOG_PREFIX: &str = "inspan: undid the merge of ";

/// The commits that a ref has lost.
#[derive(Clone)]
pub(super) struct Rewrite {
    /// Earlier tips of the ref, which `current_tip` does not contain.
    pub replaced_tips: Vec<CommitId>,
    pub current_tip: CommitId,
    /// Those of `replaced_tips` that `merge --undo` removed, each with the name of the workspace that it had merged.
    pub undone_merges: Vec<(CommitId, String)>,
}

/// What a rewrite of its base means for a workspace.
pub(super) enum RewriteEffect {
    /// The workspace has none of the lost commits.
    Unaffected,
    /// The workspace inherited the lost commits up to this one.
    ForkPointRewritten(CommitId),
    /// The lost commits include the workspace's own work, so they all have to count as its own.
    OwnWorkDropped,
}

/// Examines how refs have moved, and caches the results for all workspaces of a project.
pub(super) struct RewriteDetector<'a> {
    git: &'a Git,
    refs: &'a RefSnapshot,
    /// The rewrite for each ref and earlier tip.
    cache: HashMap<(String, CommitId), Rewrite>,
}

impl<'a> RewriteDetector<'a> {
    /// Creates a detector with an empty cache.
    pub fn new(git: &'a Git, refs: &'a RefSnapshot) -> Self {
        Self { git, refs, cache: HashMap::new() }
    }

    /// Finds the tips that `ref_name` has had since `earlier_tip`, and that a rewrite has removed from its history.
    pub fn detect_rewrite(&mut self, ref_name: &str, earlier_tip: &CommitId) -> Result<Option<Rewrite>> {
        let Some(current_tip) = self.refs.get_commit(ref_name).filter(|tip| *tip != earlier_tip) else {
            return Ok(None);
        };
        let key = (ref_name.to_owned(), earlier_tip.clone());
        if !self.cache.contains_key(&key) {
            let rewrite = self.compute_rewrite(ref_name, earlier_tip, current_tip)?;
            self.cache.insert(key.clone(), rewrite);
        }
        Ok(Some(self.cache[&key].clone()))
    }

    fn compute_rewrite(&self, ref_name: &str, earlier_tip: &CommitId, current_tip: &CommitId) -> Result<Rewrite> {
        let mut updates = self.git.read_reflog(ref_name)?;
        updates.truncate(updates.iter().position(|update| update.commit == *earlier_tip).unwrap_or(0));
        // The update at each index moved the ref away from the tip at the same index.
        let mut previous_tips: Vec<CommitId> = updates.iter().skip(1).map(|update| update.commit.clone()).collect();
        previous_tips.push(earlier_tip.clone());
        let dropped_commits = self.git.list_commits(&previous_tips, std::slice::from_ref(current_tip))?;

        let mut rewrite = Rewrite::new(Vec::new(), current_tip.clone());
        let mut moved_commits = Vec::new();
        for (index, tip) in previous_tips.into_iter().enumerate().filter(|(_, tip)| dropped_commits.contains(tip)) {
            let update = updates.get(index);
            // A reset is also how commits are moved from the base to a workspace, which must then keep them.
            if let Some(reset) = update.filter(|update| update.is_reset())
                && !self.was_replaced_after_reset(&tip, reset, &updates[..index], current_tip)?
            {
                moved_commits.extend(self.git.list_commits(slice::from_ref(&tip), slice::from_ref(current_tip))?);
                rewrite.replaced_tips.extend(self.find_force_pushed_commit(ref_name, &tip, current_tip)?);
            } else if !moved_commits.contains(&tip) {
                let workspace_name = update.and_then(|update| update.subject.strip_prefix(UNDO_REFLOG_PREFIX));
                rewrite.undone_merges.extend(workspace_name.map(|name| (tip.clone(), name.into())));
                rewrite.replaced_tips.push(tip);
            }
        }
        Ok(rewrite)
    }

    /// Returns whether the ref has the changes of `tip` although `reset` dropped it, or whether the first of
    /// `later_updates` (newest first) committed the same files again, as after `git reset --soft`.
    fn was_replaced_after_reset(
        &self,
        tip: &CommitId,
        reset: &ReflogEntry,
        later_updates: &[ReflogEntry],
        current_tip: &CommitId,
    ) -> Result<bool> {
        if self.git.count_unmerged_commits(current_tip, tip)? == 0 {
            return Ok(true);
        }
        let Some(next_update) = later_updates.last().filter(|update| update.is_new_work()) else { return Ok(false) };
        let dropped_paths = self.git.list_differing_paths(reset.commit.as_str(), tip.as_str())?;
        let committed_paths = self.git.list_differing_paths(reset.commit.as_str(), next_update.commit.as_str())?;
        Ok(!committed_paths.is_empty()
            && (dropped_paths.is_subset(&committed_paths) || committed_paths.is_subset(&dropped_paths)))
    }

    /// Returns the newest commit of `tip` that a force push has removed from the upstream of the branch `ref_name`.
    fn find_force_pushed_commit(
        &self,
        ref_name: &str,
        tip: &CommitId,
        current_tip: &CommitId,
    ) -> Result<Option<CommitId>> {
        let Some(upstream) = Branch::from_ref(ref_name).and_then(|branch| self.refs.get_upstream(&branch)) else {
            return Ok(None);
        };
        let updates = self.git.read_reflog(upstream)?;
        // A clone logs no entry for the first tip, which is known only as the old value of the oldest update.
        let first_tip = self.git.resolve_commit(&format!("{upstream}@{{{}}}", updates.len())).ok().flatten();
        let upstream_tips = Vec::from_iter(updates.into_iter().map(|update| update.commit).chain(first_tip));
        let commit = if upstream_tips.is_empty() { None } else { self.git.find_merge_base(tip, &upstream_tips)? };
        let current_tips = Vec::from_iter([current_tip].into_iter().chain(self.refs.get_commit(upstream)).cloned());
        let is_removed = !self.git.list_commits(commit.as_slice(), &current_tips)?.is_empty();
        Ok(commit.filter(|_| is_removed))
    }
}

impl Workspace {
    /// Returns the newest commit that `head` has inherited from the base, unless `new_base_tip` contains that commit.
    ///
    /// If the base no longer exists, it uses the tips that were last observed.
    pub fn find_fork_point(
        &self,
        app: &AppContext,
        git: &Git,
        refs: &RefSnapshot,
        head: &CommitId,
        new_base_tip: &CommitId,
    ) -> Result<Option<CommitId>> {
        let branch_info = self.require_branch_info()?;
        let mut base_tips = branch_info.list_base_tips(refs);
        if base_tips.is_empty() {
            base_tips.extend(branch_info.base.rewritten_fork_point.clone());
            base_tips.extend(self.find_last_base_tip(app, git)?);
        }
        let fork_point = if base_tips.is_empty() { None } else { git.find_merge_base(head, &base_tips)? };
        match fork_point {
            Some(fork_point) if !git.is_ancestor(&fork_point, new_base_tip)? => Ok(Some(fork_point)),
            _ => Ok(None),
        }
    }

    /// Returns the last known commit of the base's source, if the repository still has that commit.
    pub(super) fn find_last_base_tip(&self, app: &AppContext, git: &Git) -> Result<Option<CommitId>> {
        let BranchInfo { base, is_owned, .. } = self.require_branch_info()?;
        let last_tip = match base.observed_tips.get(&base.source) {
            Some(tip) => tip.clone(),
            // A record of version 0.2.0 has no observed tips. A branch that inspan created started at its base.
            None if *is_owned => self.find_start_commit(app)?,
            None => None,
        };
        last_tip.map_or(Ok(None), |tip| git.resolve_commit(tip.as_str()))
    }
}

impl Rewrite {
    /// Creates a rewrite that undid no merge.
    pub fn new(replaced_tips: Vec<CommitId>, current_tip: CommitId) -> Self {
        Self { replaced_tips, current_tip, undone_merges: Vec::new() }
    }

    /// Determines which of the lost commits `workspace` has, and whose work they are.
    pub fn determine_effect(&self, git: &Git, workspace: &Workspace, refs: &RefSnapshot) -> Result<RewriteEffect> {
        let branch = &workspace.require_branch_info()?.branch;
        let Some(head) = refs.get_branch_tip(branch) else { return Ok(RewriteEffect::Unaffected) };
        let fork_point = git.find_merge_base(head, &self.replaced_tips)?;
        let dropped_commits = git.list_commits(fork_point.as_slice(), slice::from_ref(&self.current_tip))?;
        let Some(fork_point) = fork_point.filter(|_| !dropped_commits.is_empty()) else {
            return Ok(RewriteEffect::Unaffected);
        };
        // A commit that the base only merged was not inherited from the base.
        let is_on_base = git.list_first_parent_commits(&self.replaced_tips, &self.current_tip)?.contains(&fork_point);
        let is_own_merge = |(commit, name): &(CommitId, String)| {
            workspace.name.matches_ignore_case(name) && dropped_commits.contains(commit)
        };
        let mut updates = git.read_reflog(&branch.to_ref_name())?;
        if let Ok(checkout) = workspace.open_checkout(git) {
            updates.extend(checkout.read_reflog("HEAD")?);
        }
        let is_own_commit = |update: &ReflogEntry| {
            (update.is_new_work() || update.is_rebased_commit()) && dropped_commits.contains(&update.commit)
        };
        // Without a reflog, no commit is known to be inherited.
        let has_own_work = !is_on_base
            || self.undone_merges.iter().any(is_own_merge)
            || updates.is_empty()
            || updates.iter().any(is_own_commit)
            || git.list_squash_records(head)?.iter().any(|record| dropped_commits.contains(&record.after));
        Ok(if has_own_work { RewriteEffect::OwnWorkDropped } else { RewriteEffect::ForkPointRewritten(fork_point) })
    }
}
