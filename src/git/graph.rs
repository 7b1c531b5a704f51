//! Computes the divergence of many pairs of commits with two git processes, instead of one for each pair.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

use crate::common::error::Result;
use crate::git::Git;
use crate::git::history::Divergence;
use crate::git::refs::CommitId;

/// A base commit and a head commit.
pub type CommitPair = (CommitId, CommitId);

impl Git {
    /// Returns the divergence of each pair. A pair that git cannot compare is omitted.
    pub fn compute_divergences(&self, pairs: BTreeSet<CommitPair>) -> HashMap<CommitPair, Divergence> {
        let differing_pairs: Vec<&CommitPair> = pairs.iter().filter(|(base, head)| base != head).collect();
        let tips: BTreeSet<&str> =
            differing_pairs.iter().flat_map(|(base, head)| [base.as_str(), head.as_str()]).collect();
        // The listing fails for unrelated histories and for a missing commit.
        let listing = (differing_pairs.len() > 2).then(|| self.list_commits_since_fork(&tips).ok()).flatten();
        let graph = listing.as_deref().map(CommitGraph::parse_rev_list);
        let compute_pair = |(base, head): &CommitPair| match &graph {
            Some(graph) => Some(graph.compute_divergence(base, head)),
            None => self.compute_divergence(base, head).ok(),
        };
        let compute_entry = |pair: &CommitPair| Some((pair.clone(), compute_pair(pair)?));
        // Graph traversal is fast, and rayon's pool may be busy for a long time.
        if graph.is_some() {
            pairs.iter().filter_map(compute_entry).collect()
        } else {
            pairs.par_iter().filter_map(compute_entry).collect()
        }
    }

    /// Lists the commits, with their parents, that are reachable from `tips` but not from their common ancestor.
    fn list_commits_since_fork(&self, tips: &BTreeSet<&str>) -> Result<String> {
        let fork = self.build_command(["merge-base", "--octopus"]).with_args(tips).capture_text()?;
        self.build_command(["rev-list", "--parents"]).with_args(tips).with_args(["--not", &fork, "--"]).capture_text()
    }
}

struct CommitGraph<'a> {
    commit_indexes: HashMap<&'a str, usize>,
    parent_indexes: Vec<Vec<usize>>,
}

impl<'a> CommitGraph<'a> {
    /// Parses the output of `git rev-list --parents`.
    fn parse_rev_list(listing: &'a str) -> Self {
        let commit_indexes: HashMap<_, _> =
            listing.lines().filter_map(|line| line.split(' ').next()).zip(0..).collect();
        let list_parent_indexes =
            |line: &str| line.split(' ').skip(1).filter_map(|id| commit_indexes.get(id).copied()).collect();
        Self { parent_indexes: listing.lines().map(list_parent_indexes).collect(), commit_indexes }
    }

    fn compute_divergence(&self, base: &CommitId, head: &CommitId) -> Divergence {
        let (base, head) = (self.mark_reachable_commits(base), self.mark_reachable_commits(head));
        let count_exclusive =
            |one: &[bool], other: &[bool]| one.iter().zip(other).filter(|&(&one, &other)| one && !other).count();
        Divergence { ahead_count: count_exclusive(&head, &base), behind_count: count_exclusive(&base, &head) }
    }

    fn mark_reachable_commits(&self, tip: &CommitId) -> Vec<bool> {
        let mut is_reachable = vec![false; self.parent_indexes.len()];
        let mut pending = Vec::from_iter(self.commit_indexes.get(tip.as_str()).copied());
        while let Some(commit) = pending.pop() {
            if !std::mem::replace(&mut is_reachable[commit], true) {
                pending.extend(&self.parent_indexes[commit]);
            }
        }
        is_reachable
    }
}
