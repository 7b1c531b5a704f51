//! Detects work that exists only in a workspace, which `workspace remove` refuses to discard.

use std::path::PathBuf;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::{format_count, format_path_list, quote_shell_path};
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::git::status_cache::{StatusDepth, UnvalidatedStatus};
use crate::git::worktree::Worktree;
use crate::process::run_concurrently;
use crate::workspace::lifecycle::trash::TrashEntry;
use crate::workspace::{BranchInfo, Workspace, WorkspacePhase};

define_error_codes! {
    /// The workspace has uncommitted changes, or commits that are not on its base.
    WORKSPACE_HAS_UNSAVED_WORK: Refused,
    /// The worktree was locked with `git worktree lock`.
    WORKSPACE_WORKTREE_LOCKED: Refused,
}

/// The state of a workspace that determines whether removing it would lose work.
#[derive(Default)]
pub struct UnsavedWork {
    /// The checked-out commit, which can differ from `tip`.
    pub head: Option<CommitId>,
    /// The tip of the workspace's own branch.
    pub tip: Option<CommitId>,
    /// The checked-out branch, which can differ from the workspace's own.
    pub checked_out_branch: Option<Branch>,
    /// The worktree's private git directory, if the worktree is still registered.
    pub git_dir: Option<PathBuf>,
    pub unmerged_commit_count: usize,
    /// The number of changed files, including `hidden_changes`.
    pub changed_file_count: usize,
    /// The changed files that `git status` does not show.
    pub hidden_changes: Vec<PathBuf>,
    /// The index has content that may exist nowhere else.
    pub has_staged_changes: bool,
    /// The number of other worktrees inside the workspace's directory.
    pub nested_worktree_count: usize,
    /// The directory has files, but git cannot open it as a checkout.
    pub is_unreadable: bool,
}

/// A checkout and its status, which has not been validated against the list of worktrees yet.
struct ScannedCheckout {
    checkout: Git,
    status: UnvalidatedStatus,
}

/// Detects the unsaved work of a live workspace.
///
/// Fails for the conditions that `--force` does not override: the primary checkout, a paused git operation and a
/// locked worktree.
pub fn detect_unsaved_work(git: &Git, workspace: &Workspace) -> Result<UnsavedWork> {
    let (scanned, listings) = run_concurrently(|| scan_checkout(git, workspace), || git.read_refs_and_worktrees());
    let scanned = scanned?;
    let (refs, worktrees) = listings?;
    build_unsaved_work(git, workspace, scanned, &refs, &worktrees)
}

/// Detects unsaved work like [`detect_unsaved_work`], with `refs` and `worktrees` that many workspaces can share.
pub fn detect_unsaved_work_with_refs(
    git: &Git,
    workspace: &Workspace,
    refs: &RefSnapshot,
    worktrees: &[Worktree],
) -> Result<UnsavedWork> {
    build_unsaved_work(git, workspace, scan_checkout(git, workspace)?, refs, worktrees)
}

/// Detects the unsaved work of a shelved workspace, from its trash entry and the current refs.
pub fn detect_shelved_unsaved_work(app: &AppContext, git: &Git, workspace: &Workspace) -> Result<UnsavedWork> {
    let refs = git.read_refs()?;
    let entry = TrashEntry::load_for_workspace(app, workspace)?;
    let tip = refs.get_branch_tip(&workspace.require_branch_info()?.branch).cloned();
    Ok(UnsavedWork {
        unmerged_commit_count: count_unmerged_commits(git, &refs, workspace, entry.head.as_ref(), tip.as_ref())?,
        head: entry.head,
        tip,
        checked_out_branch: entry.checked_out_branch,
        changed_file_count: entry.changed_file_count,
        is_unreadable: entry.has_uncommitted_work && entry.changed_file_count == 0,
        ..UnsavedWork::default()
    })
}

/// Returns `None` if the workspace's directory is not a checkout.
fn scan_checkout(git: &Git, workspace: &Workspace) -> Result<Option<ScannedCheckout>> {
    workspace.require_branch_info()?;
    let Ok(checkout) = git.open_checkout(&workspace.path) else { return Ok(None) };
    checkout.ensure_no_paused_operation(&format!("workspace `{}`", workspace.name))?;
    let status = checkout.load_unvalidated_status(StatusDepth::HiddenEdits)?;
    Ok(Some(ScannedCheckout { checkout, status }))
}

fn build_unsaved_work(
    git: &Git,
    workspace: &Workspace,
    scanned: Option<ScannedCheckout>,
    refs: &RefSnapshot,
    worktrees: &[Worktree],
) -> Result<UnsavedWork> {
    let branch_info = workspace.require_branch_info()?;
    let (own_worktrees, other_worktrees): (Vec<_>, Vec<_>) =
        worktrees.iter().partition(|worktree| worktree.path == workspace.path);
    if own_worktrees.iter().any(|worktree| worktree.is_locked) {
        let message = format!("the worktree of `{}` is locked", workspace.name);
        let hint = format!("unlock it with `git worktree unlock {}`", quote_shell_path(&workspace.path));
        return Err(Diagnostic::new(WORKSPACE_WORKTREE_LOCKED, message).with_hint(hint).into());
    }

    let mut work = UnsavedWork {
        head: own_worktrees.first().and_then(|worktree| worktree.head.clone()),
        tip: refs.get_branch_tip(&branch_info.branch).cloned(),
        checked_out_branch: own_worktrees.first().and_then(|worktree| worktree.branch.clone()),
        nested_worktree_count: other_worktrees.iter().filter(|other| other.path.starts_with(&workspace.path)).count(),
        ..UnsavedWork::default()
    };
    if let Some(ScannedCheckout { checkout, status }) = scanned {
        work.unmerged_commit_count = checkout.count_submodule_branch_commits(&workspace.project.root)?;
        let status = status.validate_head(worktrees)?;
        if status.hidden_edit_count > 0 {
            work.hidden_changes = checkout.list_hidden_edits()?;
        }
        work.hidden_changes.extend(checkout.list_files_in_uninitialized_submodules()?);
        work.changed_file_count = status.change_count + work.hidden_changes.len();
        work.has_staged_changes = status.has_staged_changes;
        work.git_dir = Some(checkout.get_git_dir().to_owned());
    } else {
        work.git_dir = git.find_worktree_git_dir(&workspace.path);
        work.is_unreadable = workspace.path.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    }
    work.unmerged_commit_count += count_unmerged_commits(git, refs, workspace, work.head.as_ref(), work.tip.as_ref())?;
    Ok(work)
}

/// Counts the commits that are neither on the base nor in a merged pull request, for `head` and for `tip`, and returns
/// the larger count.
fn count_unmerged_commits(
    git: &Git,
    refs: &RefSnapshot,
    workspace: &Workspace,
    head: Option<&CommitId>,
    tip: Option<&CommitId>,
) -> Result<usize> {
    let branch_info = workspace.require_branch_info()?;
    let base_tips = branch_info.list_base_tips(refs);
    let distinct_tip = tip.filter(|_| tip != head);
    let mut max_count = 0;
    for commit in [head, distinct_tip].into_iter().flatten() {
        let mut count = count_commits_not_on_bases(git, &base_tips, &branch_info.branch, commit)?;
        if let Some(merge) = workspace.forge_merge.as_ref().filter(|_| count > 0) {
            count = count.min(merge.count_later_commits(git, commit, &base_tips)?);
        }
        max_count = max_count.max(count);
    }
    Ok(max_count)
}

/// Counts against the closest of `base_tips`. Without any, it counts the commits that only `branch` reaches.
fn count_commits_not_on_bases(git: &Git, base_tips: &[CommitId], branch: &Branch, commit: &CommitId) -> Result<usize> {
    if base_tips.is_empty() {
        return git.count_exclusive_commits(branch, commit);
    }
    let mut min_count = usize::MAX;
    for base_tip in base_tips {
        min_count = min_count.min(git.count_unmerged_commits(base_tip, commit)?);
        if min_count == 0 {
            break;
        }
    }
    Ok(min_count)
}

impl UnsavedWork {
    /// Returns whether the directory may have content that no commit has.
    pub fn has_uncommitted_work(&self) -> bool {
        self.changed_file_count > 0 || self.nested_worktree_count > 0 || self.is_unreadable
    }

    /// Formats a summary such as `2 commits, 3 changed files`, or returns `None` if nothing is unsaved.
    pub fn format_summary(&self) -> Option<String> {
        let counts = [
            (self.unmerged_commit_count, "commit"),
            (self.changed_file_count, "changed file"),
            (self.nested_worktree_count, "nested worktree"),
        ];
        let mut parts: Vec<String> =
            counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| format_count(count, noun)).collect();
        if self.is_unreadable {
            parts.push("files that git cannot check".into());
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// Fails if anything is unsaved, with a hint on how to keep it.
    pub fn ensure_no_unsaved_work(&self, workspace: &Workspace) -> Result<()> {
        let Some(summary) = self.format_summary() else { return Ok(()) };
        let branch_info = workspace.require_branch_info()?;
        let base_description = if branch_info.base.source == branch_info.branch.to_ref_name() {
            "another branch".into()
        } else {
            format!("`{}`", branch_info.base.get_name())
        };
        let message = format!("workspace `{}` has work that is not on {base_description}: {summary}", workspace.name);
        let hint = self.format_hint(workspace, branch_info);
        Err(Diagnostic::new(WORKSPACE_HAS_UNSAVED_WORK, message).with_hint(hint).into())
    }

    fn format_hint(&self, workspace: &Workspace, branch_info: &BranchInfo) -> String {
        let name = &workspace.name;
        let force_option = format!("move it to the trash with `inspan workspace remove {name} --force`");
        if workspace.phase == WorkspacePhase::Shelved {
            return format!("restore it with `inspan workspace restore {name}`, or {force_option}");
        }
        let save_option = if !workspace.path.exists() {
            format!("check it out again with `inspan workspace restore {name}`")
        } else if self.changed_file_count == 0 && branch_info.is_own_target() {
            format!("push it with `inspan workspace push {name}`")
        } else if self.changed_file_count == 0 {
            format!("merge it with `inspan workspace merge {name}`")
        } else if self.changed_file_count == self.hidden_changes.len() {
            format!("move {} elsewhere (`git status` hides that)", format_path_list(&self.hidden_changes))
        } else {
            format!("commit it with `inspan workspace commit {name} -m MESSAGE`")
        };
        format!("{save_option}, shelve it with `inspan workspace shelve {name}`, or {force_option}")
    }
}
