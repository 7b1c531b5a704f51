//! Pushes the submodule commits that a pushed commit names, so that a clone of it can be checked out.

use std::collections::BTreeSet;
use std::path::Path;
use std::slice;

use crate::common::error::{Diagnostic, INTERRUPTED, Result, define_error_codes, get_error_code, get_error_hint};
use crate::git::Git;
use crate::git::push::PushOutcome;
use crate::git::refs::{Branch, CommitId};
use crate::git::submodule::publish::CommitRange;
use crate::git::submodule::sources::SubmoduleSources;
use crate::git::transport::{Direction, REMOTE_UNAVAILABLE, RemoteBranch};

define_error_codes! {
    /// A commit names a submodule commit that the submodule's remote lacks, and that could not be pushed there.
    SUBMODULE_NOT_PUSHED: Refused,
}

impl Git {
    /// Pushes each submodule commit that `new_tip` or its history since `published_tips` names, innermost first.
    ///
    /// A commit that its remote lacks goes to `branch` there. No commit of that branch is overwritten.
    pub fn push_submodule_commits(
        &self,
        primary_root: &Path,
        published_tips: &[CommitId],
        new_tip: &CommitId,
        branch: &Branch,
    ) -> Result<()> {
        if !self.may_have_submodules() {
            return Ok(());
        }
        let range = CommitRange {
            old_commits: published_tips.iter().cloned().collect(),
            new_commits: [new_tip.clone()].into(),
        };
        self.push_gitlinks(&SubmoduleSources::new(self, primary_root)?, &range, branch)
    }

    fn push_gitlinks(&self, sources: &SubmoduleSources, range: &CommitRange, branch: &Branch) -> Result<()> {
        let old_trees = range.old_commits.iter().map(|commit| self.list_tree_gitlinks(commit.as_str()));
        let old_trees = old_trees.collect::<Result<Vec<_>>>()?;
        for (name, (path, CommitRange { new_commits, .. })) in self.collect_gitlink_ranges(range)? {
            let sources = sources.select_submodule(&name, &path);
            let published_commits: BTreeSet<_> = old_trees.iter().filter_map(|tree| tree.get(&path).cloned()).collect();
            let new_commits = &new_commits - &published_commits;
            let repository = match (self.open_submodule(&path)?, sources.iter_repositories().next()) {
                _ if new_commits.is_empty() => continue,
                (Some(checkout), _) => checkout,
                (None, Some(git_dir)) => self.open_submodule_at(&path, &git_dir, &git_dir, &git_dir)?,
                // No checkout has initialized the submodule, so its commits were not made in this project.
                (None, None) => continue,
            };
            repository.push_missing_commits(&sources, published_commits, new_commits, branch).map_err(|error| {
                if [INTERRUPTED, REMOTE_UNAVAILABLE, SUBMODULE_NOT_PUSHED].contains(&get_error_code(&error)) {
                    return error;
                }
                let message = format!("cannot push the submodule {}: {error:#}", sources.get_full_path().display());
                let default_hint = "push its commits to a remote that others can fetch, then run the command again";
                let hint = get_error_hint(&error).unwrap_or(default_hint);
                Diagnostic::new(SUBMODULE_NOT_PUSHED, message).with_hint(hint).into()
            })?;
        }
        Ok(())
    }

    /// Pushes those of `commits` of this submodule that no branch or tag of its remote contains.
    fn push_missing_commits(
        &self,
        sources: &SubmoduleSources,
        published_commits: BTreeSet<CommitId>,
        commits: BTreeSet<CommitId>,
        branch: &Branch,
    ) -> Result<()> {
        let remote = self.select_default_remote()?;
        let remote_refs = self.query_remote_refs(&remote, Direction::Fetch, &["refs/heads/*", "refs/tags/*"])?;
        let remote_tips: Vec<CommitId> = remote_refs.values().cloned().collect();
        let mut missing_commits = BTreeSet::new();
        for commit in commits {
            if !sources.import_commit(self, &commit)? {
                // It was not made in this project. The fetch fails unless the remote has it.
                self.fetch_if_missing(&remote, Direction::Fetch, commit.as_str(), &commit).map_err(|error| {
                    anyhow::anyhow!("no checkout has its commit {}, and {error:#}", commit.as_abbreviated())
                })?;
            } else if !self.list_commits(slice::from_ref(&commit), &remote_tips)?.is_empty() {
                missing_commits.insert(commit);
            }
        }
        if missing_commits.is_empty() {
            return Ok(());
        }
        // A branch that has moved since the last fetch can contain the commits.
        self.build_command(["fetch", "--quiet", "--no-write-fetch-head", "--recurse-submodules=no", "--", &remote])
            .run_checked()?;
        let unpublished_commits = self.list_commits(&Vec::from_iter(missing_commits.clone()), &remote_tips)?;
        missing_commits.retain(|commit| unpublished_commits.contains(commit));

        let mut old_commits = BTreeSet::new();
        for commit in published_commits {
            old_commits.extend(self.has_complete_commit(&commit)?.then_some(commit));
        }
        if !missing_commits.is_empty() {
            self.push_gitlinks(sources, &CommitRange { old_commits, new_commits: missing_commits.clone() }, branch)?;
        }
        for commit in &missing_commits {
            let other_commits = Vec::from_iter(missing_commits.iter().filter(|other| *other != commit).cloned());
            if !self.list_commits(slice::from_ref(commit), &other_commits)?.is_empty() {
                self.push_without_overwriting(commit, RemoteBranch { remote: remote.clone(), branch: branch.clone() })?;
            }
        }
        Ok(())
    }

    /// Fast-forwards `destination` to `commit`, or else creates a branch whose name also has the commit's id.
    fn push_without_overwriting(&self, commit: &CommitId, mut destination: RemoteBranch) -> Result<()> {
        let tip = self.query_remote_branch(&destination, Direction::Push)?;
        let is_fast_forward = tip.as_ref().map_or(Ok(true), |tip| self.contains_commit(commit, tip))?;
        if !is_fast_forward || self.push_commit(commit, &destination, tip.as_ref())? == PushOutcome::LeaseBroken {
            destination.branch = format!("{}-{}", destination.branch, commit.as_abbreviated()).parse()?;
            let outcome = self.push_commit(commit, &destination, None)?;
            anyhow::ensure!(outcome == PushOutcome::Pushed, "the branch `{destination}` has other commits");
        }
        Ok(())
    }
}
