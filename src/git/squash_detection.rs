//! Detects how much of a branch its base contains after a squash or a rebase, which record no ancestry.
//!
//! A merge from the fork point cannot see a commit that reverts merged work, because the two cancel out on the branch.
//! So the rest of a branch is merged with a virtual base, which has the merged commits as ancestors.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use crate::common::error::{Context, Result, get_error_code};
use crate::git::history::{CommitChanges, MergePreview};
use crate::git::refs::CommitId;
use crate::git::remote::GIT_TRANSPORT_NOT_ALLOWED;
use crate::git::temporary_objects::{TemporaryObjectStore, build_virtual_merge_inputs};
use crate::git::{Git, decode_path, split_nul_fields};
use crate::process::Command;

/// The prefix of refs named `BEFORE-AFTER` for an update of the base. Each points to the branch commit that the update
/// merged.
const MERGE_RECORD_REF_PREFIX: &str = "refs/inspan/landed";
/// The number of base commits that are tested for a squash that has no record.
const MAX_SQUASH_CANDIDATE_COUNT: usize = 20;
/// The number of branch commits that are tested for a partial revert.
const MAX_BRANCH_COMMIT_COUNT: usize = 50;

/// An update of a base from `before` to `after`, which merged `merged_tip` without becoming its descendant.
pub struct SquashRecord {
    merged_tip: CommitId,
    before: CommitId,
    pub after: CommitId,
}

/// How much of a branch's work its base contains.
pub enum MergedExtent {
    All,
    /// The base contains the work up to these commits of the branch, and not the rest. The list is usually empty.
    UpTo(Vec<CommitId>),
}

impl Git {
    /// Records that moving the base from `before` to `after` merges `head`.
    ///
    /// Call it before the base moves. The record has an effect only while the base contains `after`.
    pub fn record_squash_merge(&self, head: &CommitId, before: &CommitId, after: &CommitId) -> Result<()> {
        self.set_ref(&format!("{MERGE_RECORD_REF_PREFIX}/{before}-{after}"), head)
    }

    /// Lists the recorded squashes and rebases of commits that `head` contains.
    pub fn list_squash_records(&self, head: &CommitId) -> Result<Vec<SquashRecord>> {
        let output = self
            .build_command(["for-each-ref", "--format=%(objectname)-%(refname:lstrip=3)", "--merged", head.as_str()])
            .with_arg(MERGE_RECORD_REF_PREFIX)
            .capture_text()?;
        let parse_record = |line: &str| {
            let mut ids = line.split('-').map(|id| id.parse().ok());
            Some(SquashRecord { merged_tip: ids.next()??, before: ids.next()??, after: ids.next()?? })
        };
        Ok(output.lines().filter_map(parse_record).collect())
    }

    /// Deletes the records of commits that no branch and no restorable workspace contains.
    ///
    /// The rescue refs of removed workspaces keep such a commit until they are archived.
    pub fn prune_squash_records(&self) -> Result<()> {
        let mut records = self.list_refs(MERGE_RECORD_REF_PREFIX)?;
        if records.is_empty() {
            return Ok(());
        }
        let input: String = records.iter().map(|(_, merged_tip)| format!("{merged_tip}\n")).collect();
        let unused_commits = self
            .build_command(["rev-list", "--stdin", "--not", "--branches", "--remotes", "--glob=refs/inspan/rescue"])
            .with_stdin(input)
            .capture_text()?;
        let unused_commits: HashSet<&str> = unused_commits.lines().collect();
        records.retain(|(_, merged_tip)| unused_commits.contains(merged_tip.as_str()));
        if records.is_empty() { Ok(()) } else { self.delete_refs(&records) }
    }

    /// Determines how much of the work in `head` is in `base`.
    pub fn detect_merged_extent(&self, base: &CommitId, head: &CommitId) -> Result<MergedExtent> {
        match self.find_merge_base(head, std::slice::from_ref(base))? {
            Some(fork) if fork == *head => Ok(MergedExtent::All),
            Some(fork) if fork != *base => {
                SquashDetector { git: self, object_store: TemporaryObjectStore::new(self)?, base, head }
                    .detect_extent(&fork)
            }
            _ => Ok(MergedExtent::UpTo(Vec::new())),
        }
    }

    /// Creates a commit with the tree of `base` and `merged_tips` as further parents, to merge with in place of `base`.
    pub fn create_virtual_base(&self, base: &CommitId, merged_tips: &[CommitId]) -> Result<CommitId> {
        let (tree, parents) = build_virtual_merge_inputs(base, merged_tips);
        if merged_tips.is_empty() { Ok(base.clone()) } else { self.create_internal_commit(&tree, &parents, "-") }
    }

    /// Counts the commits of `head` whose changes `base` lacks. It is zero after a merge, a rebase or a squash merge.
    pub fn count_unmerged_commits(&self, base: &CommitId, head: &CommitId) -> Result<usize> {
        let divergence = self.compute_divergence(base, head)?;
        if divergence.ahead_count == 0 || divergence.behind_count == 0 {
            return Ok(divergence.ahead_count);
        }
        let merged_tips = match self.detect_merged_extent(base, head) {
            Ok(MergedExtent::All) => return Ok(0),
            Ok(MergedExtent::UpTo(merged_tips)) => merged_tips,
            // Without the objects that a partial clone lacks, no commit is known to be merged.
            Err(error) if get_error_code(&error) == GIT_TRANSPORT_NOT_ALLOWED => Vec::new(),
            Err(error) => return Err(error),
        };
        if merged_tips.is_empty() {
            return Ok(divergence.ahead_count);
        }
        let command = self.build_command(["rev-list", "--count", head.as_str(), "--not", base.as_str()]);
        Ok(command.with_args(merged_tips.iter().map(CommitId::as_str)).capture_text()?.parse()?)
    }
}

/// Selects the first [`MAX_BRANCH_COMMIT_COUNT`] of `commits` that have, with their predecessors, changed all `paths`.
fn select_covering_commits<'a>(commits: &'a [CommitChanges], paths: &[PathBuf]) -> Vec<&'a CommitId> {
    let mut unchanged_paths: HashSet<&PathBuf> = paths.iter().collect();
    let covering_commits = commits.iter().skip_while(|commit| {
        for path in &commit.paths {
            unchanged_paths.remove(path);
        }
        !unchanged_paths.is_empty()
    });
    covering_commits.take(MAX_BRANCH_COMMIT_COUNT).map(|commit| &commit.id).collect()
}

struct SquashDetector<'a> {
    git: &'a Git,
    object_store: TemporaryObjectStore,
    base: &'a CommitId,
    head: &'a CommitId,
}

impl SquashDetector<'_> {
    fn detect_extent(&self, fork: &CommitId) -> Result<MergedExtent> {
        let mut merges = self.list_recorded_merges()?;
        if merges.iter().all(|(merged_tip, _)| merged_tip != self.head) {
            self.add_unrecorded_merges(fork, &mut merges)?;
        }
        let (mut merged_tips, squash_commits): (Vec<_>, Vec<_>) = merges.into_iter().unzip();
        if merged_tips.contains(self.head) {
            return Ok(MergedExtent::All);
        }
        let base = self.object_store.create_virtual_base(self.git, self.base, &merged_tips)?;
        let containing_commit = if self.is_noop_merge(&base, self.head)? {
            Some(base)
        } else {
            self.find_squash_commit(fork, &squash_commits)?
        };
        if let Some(containing_commit) = containing_commit {
            let Some(merged_tip) = self.find_partly_reverted_commit(&containing_commit)? else {
                return Ok(MergedExtent::All);
            };
            if !merged_tips.contains(&merged_tip) {
                merged_tips.push(merged_tip);
            }
        }
        Ok(MergedExtent::UpTo(merged_tips))
    }

    /// Returns each recorded branch commit with the base commit that merged it. It omits records that the branch
    /// already contains, because git's ancestry covers those.
    fn list_recorded_merges(&self) -> Result<Vec<(CommitId, CommitId)>> {
        let Self { git, base, head, .. } = self;
        let records = git.list_squash_records(head)?;
        let new_base_commits =
            if records.is_empty() { String::new() } else { self.build_rev_list_command(head, base).capture_text()? };
        let mut merges = Vec::new();
        for SquashRecord { merged_tip, before, after } in records {
            if new_base_commits.lines().any(|commit| commit == after.as_str())
                && !self.is_reverted(before.as_str(), &after)?
            {
                merges.push((merged_tip, after));
            }
        }
        Ok(merges)
    }

    /// Appends each branch commit that another program squashed or rebased onto the base, with the base commit that
    /// merged it.
    ///
    /// A base commit has merged a branch commit if merging that into its parent gives its version of the branch's files. That holds
    /// whatever either side has changed since.
    fn add_unrecorded_merges(&self, fork: &CommitId, merges: &mut Vec<(CommitId, CommitId)>) -> Result<()> {
        let branch_commits = self.git.list_commit_changes(self.base, self.head, &[])?;
        let branch_paths: BTreeSet<&PathBuf> = branch_commits.iter().flat_map(|commit| &commit.paths).collect();
        // The other steps recognize a single commit.
        if branch_commits.len() < 2 || branch_paths.is_empty() {
            return Ok(());
        }
        let mut base_commits =
            self.git.list_commit_changes(fork, self.base, &Vec::from_iter(branch_paths.iter().copied()))?;
        // A squash can have further files, such as a changelog. It then has at least one file as the branch wrote it.
        let branch_files: HashSet<_> =
            branch_commits.iter().flat_map(|commit| commit.paths.iter().zip(&commit.object_ids)).collect();
        base_commits.retain_mut(|commit| {
            let has_branch_file = commit.paths.iter().zip(&commit.object_ids).any(|file| branch_files.contains(&file));
            let path_count = commit.paths.len();
            commit.paths.retain(|path| branch_paths.contains(path));
            !commit.paths.is_empty() && (commit.paths.len() == path_count || has_branch_file)
        });
        let count_commits_up_to =
            |tip: &CommitId| branch_commits.iter().position(|commit| commit.id == *tip).map(|index| index + 1);
        for base_commit in base_commits.iter().take(MAX_BRANCH_COMMIT_COUNT) {
            let merged_count = merges.iter().filter_map(|(tip, _)| count_commits_up_to(tip)).max().unwrap_or(0);
            let candidates = select_covering_commits(&branch_commits[merged_count..], &base_commit.paths);
            let Some(parent) = base_commit.parent.as_ref().filter(|_| !candidates.is_empty()) else { continue };
            if merges.iter().any(|(_, merging_commit)| *merging_commit == base_commit.id) {
                continue;
            }
            let merged_tips: Vec<CommitId> = merges.iter().map(|(tip, _)| tip.clone()).collect();
            let virtual_parent = self.object_store.create_virtual_base(self.git, parent, &merged_tips)?;
            let previews = self.object_store.simulate_merges(self.git, &virtual_parent, &candidates)?;
            if let Some(index) = self.find_matching_preview(&previews, &base_commit.tree, &branch_paths)?
                && !self.is_reverted(parent.as_str(), &base_commit.id)?
            {
                merges.push((candidates[index].clone(), base_commit.id.clone()));
            }
        }
        Ok(())
    }

    /// Returns the index of the first of `previews` that equals `tree` at each of `paths`.
    fn find_matching_preview(
        &self,
        previews: &[MergePreview],
        tree: &str,
        paths: &BTreeSet<&PathBuf>,
    ) -> Result<Option<usize>> {
        // git prints each pair of trees on a line, followed by the paths in which they differ.
        let pairs: Vec<String> = previews.iter().map(|preview| format!("{} {tree}\n", preview.tree)).collect();
        let command = self.git.build_command(["diff-tree", "--stdin", "-r", "--name-only", "--no-renames", "-z"]);
        let output = self.object_store.configure_command(command).with_stdin(pairs.concat()).capture_bytes()?;
        let mut remaining_output = &output[..];
        for (index, (preview, pair)) in previews.iter().zip(&pairs).enumerate() {
            remaining_output =
                remaining_output.strip_prefix(pair.as_bytes()).context("git diff-tree printed no header")?;
            let mut has_difference = false;
            while !remaining_output.is_empty()
                && pairs.get(index + 1).is_none_or(|next_pair| !remaining_output.starts_with(next_pair.as_bytes()))
            {
                let length = remaining_output
                    .iter()
                    .position(|&byte| byte == 0)
                    .context("git diff-tree printed no terminator")?;
                has_difference |= paths.contains(&decode_path(&remaining_output[..length]));
                remaining_output = &remaining_output[length + 1..];
            }
            if !preview.has_conflicts && !has_difference {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Finds the base commit that contains the branch's work, for a base that has changed the same lines since.
    fn find_squash_commit(&self, fork: &CommitId, squash_commits: &[CommitId]) -> Result<Option<CommitId>> {
        let differing_paths = self.list_differing_paths(fork)?;
        let Some(path) = split_nul_fields(&differing_paths).next() else { return Ok(None) };
        for commit in self.list_commits_changing_paths([fork].into_iter().chain(squash_commits), [path])? {
            if self.is_noop_merge(&commit, self.head)? && !self.is_reverted(&format!("{commit}^"), &commit)? {
                return self.find_last_containing_commit(commit).map(Some);
            }
        }
        Ok(None)
    }

    /// Advances from `containing_commit` to the last consecutive commit that also contains the branch's work. Those
    /// commits may have merged work that the branch reverted later.
    fn find_last_containing_commit(&self, mut containing_commit: CommitId) -> Result<CommitId> {
        for commit in self.list_commits_changing_paths(
            [&containing_commit],
            split_nul_fields(&self.list_paths_modified_since(&containing_commit)?),
        )? {
            if !self.is_noop_merge(&commit, self.head)? {
                break;
            }
            containing_commit = commit;
        }
        Ok(containing_commit)
    }

    /// Returns the first [`MAX_SQUASH_CANDIDATE_COUNT`] commits of the base after `since` that change one of `paths`.
    fn list_commits_changing_paths<'a>(
        &self,
        since: impl IntoIterator<Item = &'a CommitId>,
        paths: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<CommitId>> {
        let command = self.git.build_command(["rev-list", "--reverse", "--stdin", self.base.as_str()]);
        let command = command
            .with_args(since.into_iter().map(|commit| format!("^{commit}")))
            .with_env_variable("GIT_LITERAL_PATHSPECS", "1");
        // git reads one path per line.
        let paths = paths.into_iter().filter(|path| !path.contains(&b'\n'));
        let input: Vec<u8> = [&b"--"[..]].into_iter().chain(paths).flat_map(|line| [line, b"\n"].concat()).collect();
        command
            .with_stdin(input)
            .capture_text()?
            .lines()
            .take(MAX_SQUASH_CANDIDATE_COUNT)
            .map(|commit| Ok(commit.parse()?))
            .collect()
    }

    /// Finds an earlier branch commit whose work is in `containing_commit`, and which the branch has partly reverted.
    fn find_partly_reverted_commit(&self, containing_commit: &CommitId) -> Result<Option<CommitId>> {
        let branch_commits =
            self.build_rev_list_command(containing_commit, self.head).with_arg("--topo-order").capture_text()?;
        if branch_commits.lines().count() < 2 || self.has_same_modified_files(containing_commit)? {
            return Ok(None);
        }
        for commit in branch_commits.lines().skip(1).take(MAX_BRANCH_COMMIT_COUNT) {
            let commit: CommitId = commit.parse()?;
            if self.is_noop_merge(containing_commit, &commit)? {
                let virtual_base = self.object_store.create_virtual_base(
                    self.git,
                    containing_commit,
                    std::slice::from_ref(&commit),
                )?;
                if !self.is_noop_merge(&virtual_base, self.head)? {
                    return Ok(Some(commit));
                }
            }
        }
        Ok(None)
    }

    /// Returns whether every file that the branch modified is identical in `containing_commit` and in the branch's
    /// head.
    fn has_same_modified_files(&self, containing_commit: &CommitId) -> Result<bool> {
        let modified_paths = self.list_paths_modified_since(containing_commit)?;
        let modified_paths: HashSet<&[u8]> = split_nul_fields(&modified_paths).collect();
        Ok(!split_nul_fields(&self.list_differing_paths(containing_commit)?).any(|path| modified_paths.contains(path)))
    }

    /// Returns whether the base has reverted all of its change from `before` to `after`.
    fn is_reverted(&self, before: &str, after: &CommitId) -> Result<bool> {
        if after == self.base {
            return Ok(false);
        }
        self.is_noop_merge(
            self.base,
            &self.object_store.create_commit(self.git, &format!("{before}^{{tree}}"), &[after])?,
        )
    }

    fn is_noop_merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<bool> {
        let preview = self.object_store.simulate_merge(self.git, ours, theirs)?;
        let tree =
            self.object_store.configure_command(self.git.build_command(["rev-parse", &format!("{ours}^{{tree}}")]));
        Ok(!preview.has_conflicts && preview.tree == tree.capture_text()?)
    }

    /// Returns the paths that the branch's commits changed after `commit`, as `-z` output.
    fn list_paths_modified_since(&self, commit: &CommitId) -> Result<Vec<u8>> {
        let log =
            self.git.build_command(["log", "--format=", "--name-only", "--no-renames", "--no-show-signature", "-z"]);
        self.object_store.configure_command(log).with_args([&format!("{commit}..{}", self.head), "--"]).capture_bytes()
    }

    /// Returns the paths in which the branch's head differs from `commit`, as `-z` output.
    fn list_differing_paths(&self, commit: &CommitId) -> Result<Vec<u8>> {
        let diff = self.git.build_diff_command([
            "--name-only",
            "--no-renames",
            "-z",
            commit.as_str(),
            self.head.as_str(),
            "--",
        ]);
        self.object_store.configure_command(diff).capture_bytes()
    }

    fn build_rev_list_command(&self, from: &CommitId, to: &CommitId) -> Command {
        self.object_store.configure_command(self.git.build_command(["rev-list", &format!("{from}..{to}")]))
    }
}
