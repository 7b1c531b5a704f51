//! Summarizes the git state of many workspaces in parallel.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use crate::common::error::{Error, Result};
use crate::context::app::AppContext;
use crate::git::graph::CommitPair;
use crate::git::history::Divergence;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::git::status::PausedOperation;
use crate::git::status_cache::{StatusDepth, UnvalidatedStatus};
use crate::git::worktree::Worktree;
use crate::git::{Git, discover};
use crate::process::run_concurrently;
use crate::project::Project;
use crate::workspace::lifecycle::trash::TrashEntry;
use crate::workspace::{Workspace, WorkspacePhase};

/// The state that lists report for a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WorkspaceState {
    Live,
    Shelved,
    /// Its directory has been deleted, or is no longer a checkout.
    Missing,
}

/// A workspace with its git state.
pub struct WorkspaceSummary {
    pub workspace: Workspace,
    pub state: WorkspaceState,
    /// The checked-out branch, or `None` on a detached HEAD.
    pub branch: Option<Branch>,
    pub head: Option<CommitId>,
    /// `None` if it is unknown.
    pub changed_file_count: Option<usize>,
    /// The commit counts relative to the base, or `None` if they are unknown.
    pub divergence: Option<Divergence>,
    pub paused_operation: Option<PausedOperation>,
    /// The reason that the status could not be read.
    pub error: Option<String>,
}

/// The outcome of reading the status of one workspace.
#[allow(clippy::large_enum_variant)] // nearly every value is `Loaded`
enum StatusScan {
    Loaded(UnvalidatedStatus),
    NotCheckout(Error),
    Failed(Error),
}

/// The repository-wide data from which divergences are derived.
struct HistorySnapshot {
    refs: RefSnapshot,
    worktrees: Vec<Worktree>,
    divergences: HashMap<CommitPair, Divergence>,
}

/// Detects a paused git operation, such as a rebase, in a live workspace. It starts no process.
pub fn detect_paused_operation(workspace: &Workspace) -> Option<PausedOperation> {
    if workspace.phase != WorkspacePhase::Live {
        return None;
    }
    let paths = discover::find_checkout_at(&workspace.path).ok()??;
    PausedOperation::from_git_dir(&paths.git_dir)
}

/// Summarizes those of `workspaces` that are live or shelved. All must belong to `project`.
pub fn summarize_workspaces(
    app: &AppContext,
    project: &Project,
    mut workspaces: Vec<Workspace>,
) -> Result<Vec<WorkspaceSummary>> {
    let git = project.open_git(app)?;
    workspaces.retain(|workspace| matches!(workspace.phase, WorkspacePhase::Live | WorkspacePhase::Shelved));
    let (scans, history) = run_concurrently(
        || workspaces.par_iter().map(|workspace| scan_status(&git, workspace)).collect::<Vec<_>>(),
        || read_history(&git, &workspaces),
    );
    let history = history?;
    let mut summaries: Vec<WorkspaceSummary> = workspaces
        .into_par_iter()
        .zip(scans)
        .map(|(workspace, scan)| build_workspace_summary(&history.worktrees, workspace, scan))
        .collect();
    set_divergences(&git, history, &mut summaries);
    for summary in summaries.iter_mut().filter(|summary| summary.state == WorkspaceState::Shelved) {
        summary.changed_file_count =
            TrashEntry::find_for_workspace(app, &summary.workspace)?.map(|entry| entry.changed_file_count);
    }
    Ok(summaries)
}

fn scan_status(git: &Git, workspace: &Workspace) -> StatusScan {
    match workspace.open_checkout(git) {
        Ok(checkout) => {
            checkout.load_unvalidated_status(StatusDepth::Status).map_or_else(StatusScan::Failed, StatusScan::Loaded)
        }
        Err(error) => StatusScan::NotCheckout(error),
    }
}

/// Counts commits from the HEADs that `git worktree list` reports, so that it need not wait for the status scans.
fn read_history(git: &Git, workspaces: &[Workspace]) -> Result<HistorySnapshot> {
    let (refs, worktrees) = run_concurrently(|| git.read_refs(), || git.list_worktrees().unwrap_or_default());
    let refs = refs?;
    let heads: HashMap<&Path, &CommitId> =
        worktrees.iter().filter_map(|worktree| Some((worktree.path.as_path(), worktree.head.as_ref()?))).collect();
    let pairs = workspaces
        .iter()
        .flat_map(|workspace| list_comparison_pairs(workspace, heads.get(workspace.path.as_path()).copied(), &refs));
    let divergences = git.compute_divergences(pairs.collect());
    Ok(HistorySnapshot { refs, worktrees, divergences })
}

fn set_divergences(git: &Git, history: HistorySnapshot, summaries: &mut [WorkspaceSummary]) {
    let HistorySnapshot { refs, mut divergences, .. } = history;
    let pairs_by_summary: Vec<Vec<CommitPair>> = summaries
        .iter()
        .map(|summary| list_comparison_pairs(&summary.workspace, summary.head.as_ref(), &refs))
        .collect();
    // A HEAD that moved after the worktrees were listed has not been counted.
    let missing_pairs =
        pairs_by_summary.iter().flatten().filter(|pair| !divergences.contains_key(pair)).cloned().collect();
    divergences.extend(git.compute_divergences(missing_pairs));
    for (summary, pairs) in summaries.iter_mut().zip(&pairs_by_summary) {
        summary.divergence = if summary.workspace.is_primary() {
            Some(Divergence::default())
        } else {
            combine_divergences(pairs, &divergences)
        };
    }
}

/// Takes the behind count from the first base tip, and the ahead count from the closest one.
fn combine_divergences(pairs: &[CommitPair], divergences: &HashMap<CommitPair, Divergence>) -> Option<Divergence> {
    let (first_pair, other_pairs) = pairs.split_first()?;
    let mut combined = *divergences.get(first_pair)?;
    for pair in other_pairs {
        combined.ahead_count = combined.ahead_count.min(divergences.get(pair)?.ahead_count);
    }
    Some(combined)
}

/// Pairs each base tip with `head`, or with the branch's tip if `head` is `None`.
fn list_comparison_pairs(workspace: &Workspace, head: Option<&CommitId>, refs: &RefSnapshot) -> Vec<CommitPair> {
    let Some(branch_info) = &workspace.branch_info else { return Vec::new() };
    let Some(head) = head.or(refs.get_branch_tip(&branch_info.branch)) else { return Vec::new() };
    branch_info.list_base_tips(refs).into_iter().map(|base_tip| (base_tip, head.clone())).collect()
}

fn build_workspace_summary(worktrees: &[Worktree], workspace: Workspace, scan: StatusScan) -> WorkspaceSummary {
    let mut summary = WorkspaceSummary {
        state: WorkspaceState::Live,
        branch: workspace.branch_info.as_ref().map(|branch_info| branch_info.branch.clone()),
        head: None,
        changed_file_count: None,
        divergence: None,
        paused_operation: detect_paused_operation(&workspace),
        error: None,
        workspace,
    };
    if summary.workspace.phase == WorkspacePhase::Shelved {
        summary.state = WorkspaceState::Shelved;
        return summary;
    }
    match scan {
        StatusScan::Loaded(status) => match status.validate_head(worktrees) {
            Ok(status) => {
                summary.branch = status.branch;
                summary.head = status.head;
                summary.changed_file_count = Some(status.change_count);
            }
            Err(error) => summary.error = Some(format!("{error:#}")),
        },
        StatusScan::Failed(error) => summary.error = Some(format!("{error:#}")),
        StatusScan::NotCheckout(error) => {
            summary.state = WorkspaceState::Missing;
            if summary.workspace.path.exists() {
                summary.error = Some(format!("{error:#}"));
            } else {
                summary.changed_file_count = Some(0);
            }
        }
    }
    summary
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;
    use crate::git::approval::ProgramPolicy;

    /// Creates a repository in `root` with a linked worktree `a`, which has a committed `README`.
    fn create_repository(root: &Path) {
        let script = "git init -q repo; cd repo; echo hello > README; git add README
            git -c user.name=Test -c user.email=test@example.invalid commit -qm Start; git worktree add -q ../a";
        let status = Command::new("sh")
            .args(["-ec", script])
            .current_dir(root)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", root)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .status()
            .unwrap();
        assert!(status.success());
    }

    /// It runs in one process, because starting another would take longer than the file system's clock tick.
    #[test]
    fn load_unvalidated_status_immediately_after_same_size_edit_reports_it() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        create_repository(&root);
        let git = Git::open_repository(which::which("git").unwrap(), &root.join("repo/.git"), ProgramPolicy::default())
            .unwrap();
        let checkout = git.open_checkout(&root.join("a")).unwrap();
        let worktrees = git.list_worktrees().unwrap();
        for iteration in 0..60 {
            let (content, expected_count) = [("HELLO\n", 1), ("hello\n", 0)][iteration % 2];
            fs::write(root.join("a/README"), content).unwrap();
            for _ in 0..=iteration % 5 {
                let status = checkout.load_unvalidated_status(StatusDepth::Status).unwrap();
                let change_count = status.validate_head(&worktrees).unwrap().change_count;
                assert_eq!(change_count, expected_count, "iteration {iteration}");
            }
        }
    }
}
