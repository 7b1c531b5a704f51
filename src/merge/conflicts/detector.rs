//! Detects conflicts by simulating merges in a temporary object store.
//!
//! Listing paths is cheap and merging is not, so only workspaces whose paths overlap are snapshotted and merged. Each is
//! merged onto the base first, so a conflict between two is caused by their own edits, however old their fork points are.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::anyhow;
use rayon::prelude::*;

use crate::common::error::{Context, Error, Result};
use crate::common::id::{AttemptGroupId, WorkspaceId};
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::git::squash_detection::MergedExtent;
use crate::git::status::CheckoutStatus;
use crate::git::status_cache::StatusDepth;
use crate::git::temporary_objects::TemporaryObjectStore;
use crate::git::worktree::Worktree;
use crate::merge::conflicts::changed_paths::{ChangedPaths, find_overlapping_pairs};
use crate::workspace::Workspace;

/// A conflict between two workspaces. For a conflict with the target, both ids are the same.
pub struct DetectedConflict {
    first_workspace: WorkspaceId,
    second_workspace: WorkspaceId,
    pub paths: Vec<PathBuf>,
}

impl DetectedConflict {
    fn new(first: &Workspace, second: &Workspace, paths: Vec<PathBuf>) -> Self {
        Self { first_workspace: first.id.clone(), second_workspace: second.id.clone(), paths }
    }

    /// Returns the two workspace ids in ascending order, which is the conflict's key in the database.
    pub fn get_sorted_ids(&self) -> (&WorkspaceId, &WorkspaceId) {
        let (first, second) = (&self.first_workspace, &self.second_workspace);
        (first.min(second), first.max(second))
    }
}

/// The accumulated results for all targets of a project.
#[derive(Default)]
pub struct DetectionResults {
    pub conflicts: Vec<DetectedConflict>,
    /// The workspaces with changes that their target lacks.
    pub changed_workspaces: Vec<Workspace>,
    /// The workspaces that could not be inspected.
    pub workspace_errors: Vec<(Workspace, Error)>,
}

impl DetectionResults {
    /// Returns the inputs that were computed, and records the errors of the others.
    fn collect_inputs<'w>(&mut self, results: Vec<(&Workspace, Result<MergeInput<'w>>)>) -> Vec<MergeInput<'w>> {
        let mut inputs = Vec::new();
        for (workspace, result) in results {
            match result {
                Ok(input) => inputs.push(input),
                Err(error) => self.workspace_errors.push((workspace.clone(), error)),
            }
        }
        inputs
    }
}

/// A snapshot of the project state that detection reads.
pub struct ConflictDetector<'a> {
    pub git: &'a Git,
    pub refs: &'a RefSnapshot,
    pub worktrees: &'a [Worktree],
    pub object_store: &'a TemporaryObjectStore,
    pub attempt_group_ids: &'a HashMap<WorkspaceId, AttemptGroupId>,
    pub primary_workspace: Option<&'a Workspace>,
}

/// One workspace as a side of simulated merges.
struct MergeInput<'a> {
    workspace: &'a Workspace,
    checkout: Git,
    head: CommitId,
    branch: Option<Branch>,
    is_dirty: bool,
    changed_paths: ChangedPaths,
    /// All of the workspace's changes as one commit on the base, if that was computed.
    commit_on_base: Option<CommitId>,
    /// The paths in which the workspace conflicts with the base.
    base_conflicts: Vec<PathBuf>,
}

/// Two inputs with overlapping paths, each with its commit on the base.
struct InputPair<'a> {
    first_index: usize,
    first_commit: &'a CommitId,
    second_index: usize,
    second_commit: &'a CommitId,
}

impl ConflictDetector<'_> {
    /// Adds the conflicts of `workspaces`, which all merge into `target`, to `results`.
    pub fn detect_conflicts(
        &self,
        target: &Branch,
        workspaces: &[&Workspace],
        results: &mut DetectionResults,
    ) -> Result<()> {
        let Some(target_tip) = self.find_target_tip(target) else {
            for &workspace in workspaces {
                results.workspace_errors.push((workspace.clone(), anyhow!("branch `{target}` no longer exists")));
            }
            return Ok(());
        };
        let loaded_inputs =
            workspaces.par_iter().map(|&workspace| (workspace, self.load_merge_input(workspace, target_tip))).collect();
        let mut inputs = results.collect_inputs(loaded_inputs);
        inputs.retain(|input| !input.changed_paths.is_empty());

        let base = self.create_base_commit(target, target_tip, &inputs)?;
        let merged_inputs = inputs
            .into_par_iter()
            .map(|input| (input.workspace, self.detect_base_conflicts(input, target_tip, &base)))
            .collect();
        let inputs = results.collect_inputs(merged_inputs);

        let index_pairs = self.select_pairs_to_merge(&inputs);
        let commits = self.create_commits_on_base(&inputs, &index_pairs, &base);
        results.conflicts.extend(self.detect_pair_conflicts(&inputs, &index_pairs, &commits)?);
        for (input, commit) in inputs.into_iter().zip(commits) {
            let workspace = input.workspace;
            if !input.base_conflicts.is_empty() {
                results.conflicts.push(DetectedConflict::new(workspace, workspace, input.base_conflicts));
            }
            if let Err(error) = commit {
                results.workspace_errors.push((workspace.clone(), error));
            } else if !input.changed_paths.is_empty() {
                results.changed_workspaces.push(workspace.clone());
            }
        }
        Ok(())
    }

    /// Returns the tip of the local branch `target`, or else of a remote-tracking branch with that name.
    fn find_target_tip(&self, target: &Branch) -> Option<&CommitId> {
        let find_remote_tip = || self.refs.get_commit(self.refs.list_remote_tracking_refs(target.as_str()).first()?);
        self.refs.get_branch_tip(target).or_else(find_remote_tip)
    }

    fn load_merge_input<'w>(&self, workspace: &'w Workspace, target_tip: &CommitId) -> Result<MergeInput<'w>> {
        let checkout = workspace.open_checkout(self.git)?;
        let summary = checkout.load_unvalidated_status(StatusDepth::Status)?.validate_head(self.worktrees)?;
        let status = if summary.change_count == 0 {
            CheckoutStatus { head: summary.head, branch: summary.branch, changes: Vec::new() }
        } else {
            checkout.get_status()?
        };
        let head = status.head.context("the branch has no commits")?;
        let mut changed_paths = if head == *target_tip {
            ChangedPaths::default()
        } else {
            self.list_changed_paths(&[&format!("{target_tip}...{head}")])?
        };
        // Any two changes inside one submodule make its gitlink diverge.
        let submodule_paths = if status.changes.is_empty() { Vec::new() } else { checkout.list_gitlink_paths()? };
        for change in &status.changes {
            match submodule_paths.iter().find(|path| change.path.starts_with(path)) {
                Some(submodule_path) => changed_paths.add_path(submodule_path, false),
                None => changed_paths.add_path(&change.path, change.status_code.contains(&b'D')),
            }
        }
        Ok(MergeInput {
            workspace,
            checkout,
            head,
            branch: status.branch,
            is_dirty: !status.changes.is_empty(),
            changed_paths,
            commit_on_base: None,
            base_conflicts: Vec::new(),
        })
    }

    /// Returns the base: `target_tip` with the uncommitted edits of the primary checkout, if they overlap an input.
    ///
    /// Those edits are about to become part of the target, and they block a merge until then.
    fn create_base_commit(&self, target: &Branch, target_tip: &CommitId, inputs: &[MergeInput]) -> Result<CommitId> {
        if let Some(primary_workspace) = self.primary_workspace
            && let Ok(primary) = self.load_merge_input(primary_workspace, target_tip)
            && primary.branch.as_ref() == Some(target)
            && inputs.iter().any(|input| input.changed_paths.has_overlap_with(&primary.changed_paths))
        {
            return self.object_store.snapshot_checkout(&primary.checkout, target_tip);
        }
        Ok(target_tip.clone())
    }

    /// Merges `input` onto `base` if their paths overlap, and returns it with the result.
    fn detect_base_conflicts<'w>(
        &self,
        input: MergeInput<'w>,
        target_tip: &CommitId,
        base: &CommitId,
    ) -> Result<MergeInput<'w>> {
        if input.head == *base {
            return Ok(input);
        }
        let base_paths = self.list_changed_paths(&[&format!("{}...{base}", input.head)])?;
        if !input.changed_paths.has_overlap_with(&base_paths) {
            return Ok(input);
        }
        input.checkout.fetch_submodule_commits(&input.workspace.project.root, &[target_tip])?;
        let (mut commit, mut base_conflicts) = self.merge_onto_base(&input, base)?;
        // After a squash merge, later edits to the same lines are reported as a conflict although they are none.
        if !base_conflicts.is_empty() {
            match input.workspace.require_branch_info()?.base.detect_merged_extent(self.git, target_tip, &input.head)? {
                MergedExtent::All if !input.is_dirty => {
                    return Ok(MergeInput { changed_paths: ChangedPaths::default(), ..input });
                }
                MergedExtent::UpTo(merged_tips) if !merged_tips.is_empty() => {
                    let virtual_base = self.object_store.create_virtual_base(self.git, base, &merged_tips)?;
                    (commit, base_conflicts) = self.merge_onto_base(&input, &virtual_base)?;
                }
                MergedExtent::All | MergedExtent::UpTo(_) => {}
            }
        }
        // The paths are listed again, because the base may have renamed the files or may already have the changes.
        let mut changed_paths = self.list_changed_paths(&[base.as_str(), commit.as_str()])?;
        for path in &base_conflicts {
            changed_paths.add_path(path, false);
        }
        Ok(MergeInput { changed_paths, commit_on_base: Some(commit), base_conflicts, ..input })
    }

    /// Returns the index pairs of the inputs that overlap, except for attempts at the same task.
    fn select_pairs_to_merge(&self, inputs: &[MergeInput]) -> BTreeSet<(usize, usize)> {
        let path_sets: Vec<&ChangedPaths> = inputs.iter().map(|input| &input.changed_paths).collect();
        let get_group_id = |index: usize| self.attempt_group_ids.get(&inputs[index].workspace.id);
        let mut index_pairs = find_overlapping_pairs(&path_sets);
        index_pairs
            .retain(|&(first, second)| get_group_id(first).is_none() || get_group_id(first) != get_group_id(second));
        index_pairs
    }

    /// Returns each input's changes as one commit on `base`, or `None` for an input that is in no pair.
    fn create_commits_on_base(
        &self,
        inputs: &[MergeInput],
        index_pairs: &BTreeSet<(usize, usize)>,
        base: &CommitId,
    ) -> Vec<Result<Option<CommitId>>> {
        let mut is_paired = vec![false; inputs.len()];
        for &(first, second) in index_pairs {
            is_paired[first] = true;
            is_paired[second] = true;
        }
        inputs
            .par_iter()
            .zip(is_paired)
            .map(|(input, is_paired)| match &input.commit_on_base {
                _ if !is_paired => Ok(None),
                Some(commit) => Ok(Some(commit.clone())),
                None => self.merge_onto_base(input, base).map(|(commit, _)| Some(commit)),
            })
            .collect()
    }

    /// Merges the `commits` of each pair. Pairs with the same first input share one git process.
    fn detect_pair_conflicts(
        &self,
        inputs: &[MergeInput],
        index_pairs: &BTreeSet<(usize, usize)>,
        commits: &[Result<Option<CommitId>>],
    ) -> Result<Vec<DetectedConflict>> {
        let get_commit = |index: usize| commits[index].as_ref().ok()?.as_ref();
        let pairs: Vec<InputPair> = index_pairs
            .iter()
            .filter_map(|&(first_index, second_index)| {
                let first_commit = get_commit(first_index)?;
                let second_commit = get_commit(second_index)?;
                Some(InputPair { first_index, first_commit, second_index, second_commit })
            })
            .collect();
        let merge_chunk = |chunk: &[InputPair]| -> Result<Vec<DetectedConflict>> {
            let first = &inputs[chunk[0].first_index];
            let second_commits: Vec<&CommitId> = chunk.iter().map(|pair| pair.second_commit).collect();
            let second_heads: Vec<&CommitId> = chunk.iter().map(|pair| &inputs[pair.second_index].head).collect();
            first.checkout.fetch_submodule_commits(&first.workspace.project.root, &second_heads)?;
            let previews =
                self.object_store.simulate_merges(&first.checkout, chunk[0].first_commit, &second_commits)?;
            let conflicts =
                previews.into_iter().zip(chunk).filter(|(preview, _)| preview.has_conflicts).map(|(preview, pair)| {
                    DetectedConflict::new(
                        first.workspace,
                        inputs[pair.second_index].workspace,
                        preview.conflicting_paths,
                    )
                });
            Ok(conflicts.collect())
        };
        let conflicts_by_chunk: Vec<Vec<DetectedConflict>> = pairs
            .par_chunk_by(|pair, next| pair.first_index == next.first_index)
            .map(merge_chunk)
            .collect::<Result<_>>()?;
        Ok(conflicts_by_chunk.into_iter().flatten().collect())
    }

    /// Returns the input's changes as one commit on `base`, and the conflicting paths, which keep their markers.
    fn merge_onto_base(&self, input: &MergeInput, base: &CommitId) -> Result<(CommitId, Vec<PathBuf>)> {
        let MergeInput { checkout, head, is_dirty, .. } = input;
        let snapshot = if *is_dirty { self.object_store.snapshot_checkout(checkout, head)? } else { head.clone() };
        if head == base {
            return Ok((snapshot, Vec::new()));
        }
        let mut preview = self.object_store.simulate_merge(checkout, base, &snapshot)?;
        if preview.has_conflicts && preview.conflicting_paths.is_empty() {
            // git reports no path for some directory rename conflicts.
            preview.conflicting_paths.push(PathBuf::from("."));
        }
        Ok((self.object_store.create_commit(checkout, &preview.tree, &[base])?, preview.conflicting_paths))
    }

    fn list_changed_paths(&self, revisions: &[&str]) -> Result<ChangedPaths> {
        let diff_command =
            self.git.build_diff_command(["--name-status", "--no-renames", "-z"]).with_args(revisions).with_arg("--");
        Ok(ChangedPaths::parse_name_status(&self.object_store.configure_command(diff_command).capture_bytes()?))
    }
}
