//! Finds the branch that replaces a base which was renamed, was merged by a forge, or was merged and then retired.

use std::slice;

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::workspace::base::types::Base;
use crate::workspace::{BranchInfo, Workspace, WorkspacePhase};

/// The base that replaces another.
pub(super) enum Successor {
    /// The same line of work under another name.
    Renamed(Base),
    /// The branch into which the old base was merged. `old_tip` is the last known commit of the old base.
    MergedInto { base: Base, old_tip: CommitId },
    /// The branch into which a forge has merged `merged_tips`, which the workspace has made or inherited.
    MergedByForge { base: Base, merged_tips: Vec<CommitId> },
}

/// The inputs of [`SuccessorSearch::find_successor`].
pub(super) struct SuccessorSearch<'a> {
    pub app: &'a AppContext,
    pub git: &'a Git,
    pub refs: &'a RefSnapshot,
    pub workspace: &'a Workspace,
    /// The shelved or removed workspace whose branch is the base.
    pub retired_parent: Option<&'a Workspace>,
    /// The workspace whose branch is the base, if a forge has merged it.
    pub merged_parent: Option<&'a Workspace>,
}

impl SuccessorSearch<'_> {
    /// Returns `None` if the base is still in use, or if its work has been merged nowhere.
    pub fn find_successor(&self) -> Result<Option<Successor>> {
        if let Some(successor) = self.follow_own_merge()? {
            return Ok(Some(successor));
        }
        if let Some(successor) = self.follow_parent_merge()? {
            return Ok(Some(successor));
        }
        let BranchInfo { branch, base, .. } = self.workspace.require_branch_info()?;
        let source_tip = base.find_source_tip(self.refs);
        let target_tip = self.refs.get_branch_tip(&base.target);
        if target_tip.is_none()
            && let Some(new_target) = self.git.find_renamed_branch(&base.target, self.workspace.created_at)?
        {
            // The remote may have renamed its branch too, and the old remote-tracking ref may not be pruned yet.
            let source = match self.refs.get_upstream(&new_target).filter(|_| base.source.starts_with("refs/remotes/"))
            {
                Some(upstream) => upstream.into(),
                None if source_tip.is_some() => base.source.clone(),
                None => new_target.to_ref_name(),
            };
            return Ok(Some(Successor::Renamed(Base::new(source, new_target, self.refs))));
        }
        let Some(source_tip) = source_tip else {
            return self.find_successor_of_deleted_source(branch, base);
        };
        match self.retired_parent {
            Some(parent) if base.source == base.target.to_ref_name() && self.has_finished(parent, &source_tip)? => {
                self.select_if_merged(parent.require_branch_info()?.base.clone(), source_tip)
            }
            _ => Ok(None),
        }
    }

    /// Selects the base of the workspace's merged pull request, while the branch has commits that the merge replaced.
    fn follow_own_merge(&self) -> Result<Option<Successor>> {
        let Self { git, refs, workspace, .. } = *self;
        if let Some(merge) = &workspace.forge_merge
            && let Some(head) = refs.get_branch_tip(&workspace.require_branch_info()?.branch)
            && let Some(merged_tip) = git.resolve_commit(merge.commit.as_str())?
            && let Some((base, base_tip)) = merge.resolve_base(git, refs)?
            && let Some(merged_commit) = git.find_merge_base(head, &[merged_tip])?
            && !git.is_ancestor(&merged_commit, &base_tip)?
        {
            return Ok(Some(Successor::MergedByForge { base, merged_tips: vec![merged_commit] }));
        }
        Ok(None)
    }

    /// Selects the base of the parent's merged pull request, unless the workspace builds on the parent's later work.
    fn follow_parent_merge(&self) -> Result<Option<Successor>> {
        let Self { git, refs, workspace, .. } = *self;
        let BranchInfo { branch, base: old_base, .. } = workspace.require_branch_info()?;
        let Some(merge) = self.merged_parent.and_then(|parent| parent.forge_merge.as_ref()) else { return Ok(None) };
        let (Some(head), Some((base, base_tip))) = (refs.get_branch_tip(branch), merge.resolve_base(git, refs)?) else {
            return Ok(None);
        };
        let is_merged = |commit: &CommitId| {
            anyhow::Ok(
                merge.count_later_commits(git, commit, slice::from_ref(&base_tip))? == 0
                    || git.count_unmerged_commits(&base_tip, commit)? == 0,
            )
        };
        let parent_tip = match refs.get_branch_tip(&old_base.target) {
            Some(tip) => Some(tip.clone()),
            None => workspace.find_last_base_tip(self.app, git)?,
        };
        let mut merged_tips = Vec::from_iter(git.resolve_commit(merge.commit.as_str())?);
        if let Some(parent_tip) = parent_tip {
            let inherited_commit = git.find_merge_base(head, slice::from_ref(&parent_tip))?;
            // A workspace that started after the merge builds on the later work, even after the parent has amended it.
            let required_commit =
                if workspace.created_at > merge.observed_at { Some(&parent_tip) } else { inherited_commit.as_ref() };
            if !required_commit.map_or(Ok(true), is_merged)? {
                return Ok(None);
            }
            merged_tips.extend(inherited_commit);
        }
        Ok((base.target != *branch).then_some(Successor::MergedByForge { base, merged_tips }))
    }

    /// Returns whether `parent` can count as merged. A shelved workspace without commits has not started yet.
    fn has_finished(&self, parent: &Workspace, tip: &CommitId) -> Result<bool> {
        let branch_info = parent.require_branch_info()?;
        Ok(parent.phase != WorkspacePhase::Shelved
            || self.git.has_own_commits(&branch_info.branch, tip, &branch_info.list_base_tips(self.refs))?)
    }

    fn find_successor_of_deleted_source(&self, branch: &Branch, base: &Base) -> Result<Option<Successor>> {
        if let Some(last_tip) = self.workspace.find_last_base_tip(self.app, self.git)? {
            let parent_base = self.retired_parent.and_then(|parent| parent.branch_info.clone()).map(|info| info.base);
            let default_base = Base::resolve_default_base(self.app, &self.workspace.project, self.git, self.refs).ok();
            for candidate in parent_base.into_iter().chain(default_base) {
                if let Some(successor) = self.select_if_merged(candidate, last_tip.clone())? {
                    return Ok(Some(successor));
                }
            }
        }
        let has_local_target = base.target != *branch && self.refs.get_branch_tip(&base.target).is_some();
        let other_source = (self.refs.find_remote_counterpart(&base.target).map(String::from))
            .or_else(|| has_local_target.then(|| base.target.to_ref_name()));
        Ok(other_source.map(|source| Successor::Renamed(Base::new(source, base.target.clone(), self.refs))))
    }

    /// Selects `candidate`, or its upstream, if that has the changes of `old_tip`.
    fn select_if_merged(&self, candidate: Base, old_tip: CommitId) -> Result<Option<Successor>> {
        let own_branch = &self.workspace.require_branch_info()?.branch;
        if candidate.target == *own_branch {
            return Ok(None);
        }
        let remote_source = self.refs.find_remote_counterpart(&candidate.target).map(String::from);
        for source in candidate.list_ref_names().into_iter().chain(remote_source) {
            if let Some(tip) = self.refs.get_commit(&source)
                && self.git.count_unmerged_commits(tip, &old_tip)? == 0
            {
                let base = Base::new(source, candidate.target, self.refs);
                return Ok(Some(Successor::MergedInto { base, old_tip }));
            }
        }
        Ok(None)
    }
}
