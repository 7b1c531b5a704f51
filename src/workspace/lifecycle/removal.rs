//! Shelves or removes a workspace by moving its files. Nothing is deleted.
//!
//! `git worktree remove` would delete ignored files, edits that `git status` hides, the index and the commits of
//! submodules. Instead, the files move to a storage directory, the worktree's private git directory moves out of git's
//! list of worktrees, and a rescue ref keeps the commits reachable. The trash entry is written first and every step is
//! idempotent, so recovery can complete the operation of a killed process.

use std::fs;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::Nonce;
use crate::common::text::format_list;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::worktree::Worktree;
use crate::project::ports;
use crate::workspace::base::follow::follow_bases;
use crate::workspace::changes::unsaved::UnsavedWork;
use crate::workspace::disk::move_if_exists;
use crate::workspace::lifecycle::phase::PhaseEvent;
use crate::workspace::lifecycle::storage::{StorageArea, create_storage_directory};
use crate::workspace::lifecycle::teardown_intent::TeardownMode;
use crate::workspace::lifecycle::trash;
use crate::workspace::lifecycle::trash::{TrashEntry, format_rescue_ref};
use crate::workspace::{BranchInfo, Workspace, WorkspacePhase};

define_error_codes! {
    /// A warning: a process still listens on a port of a removed workspace, so its range stays reserved.
    WORKSPACE_PORTS_STILL_IN_USE: Failed,
}

const MAX_LISTED_PORTS: usize = 10;

/// Where the content of a shelved or removed workspace is kept.
pub struct RemovedWorkspace {
    pub entry: TrashEntry,
    pub rescue_ref: String,
    pub was_branch_deleted: bool,
}

/// Moves a live workspace to the shelf or the trash, depending on `mode`.
///
/// The caller holds the workspace's lock, and detected `work` after stopping the workspace's processes.
pub fn move_to_trash(
    app: &AppContext,
    git: &Git,
    workspace: &mut Workspace,
    work: &UnsavedWork,
    mode: TeardownMode,
) -> Result<RemovedWorkspace> {
    write_rescue_ref(git, workspace, work)?;
    let (area, event) = match mode {
        TeardownMode::Shelve => (StorageArea::Shelf, PhaseEvent::ShelvingStarted),
        TeardownMode::Remove | TeardownMode::ForcedRemove => (StorageArea::Trash, PhaseEvent::RemovalStarted),
    };
    // The nonce avoids the directory of an earlier removal, in which a failed eviction may have left files.
    let directory_name = format!("{}-{}", workspace.name, Nonce::generate_random());
    let entry = TrashEntry {
        files_directory: create_storage_directory(app, workspace, area)?.join(directory_name),
        original_git_dir: work.git_dir.clone(),
        head: work.head.clone(),
        tip: work.tip.clone(),
        checked_out_branch: work.checked_out_branch.clone(),
        has_uncommitted_work: work.has_uncommitted_work(),
        changed_file_count: work.changed_file_count,
        removed_at: Time::now(),
        disk_usage: None,
        is_evicted: false,
        expiry_stage: None,
        expired_copies: Vec::new(),
        port_range: ports::find_port_range(app, &workspace.id)?,
    };
    app.state_db.run_transaction(|| {
        entry.insert_entry(app, workspace)?;
        workspace.apply_phase_event(app, event)
    })?;
    move_recorded_files(app, git, workspace, entry)
}

/// Completes a [`move_to_trash`] whose process was killed. The caller holds the workspace's lock.
pub fn recover_interrupted_move(app: &AppContext, git: &Git, workspace: &mut Workspace) -> Result<()> {
    let entry = TrashEntry::load_for_workspace(app, workspace)?;
    move_recorded_files(app, git, workspace, entry)?;
    Ok(())
}

/// Removes a shelved workspace. Its files stay in the shelf directory. The caller holds the workspace's lock.
pub fn remove_shelved_workspace(
    app: &AppContext,
    git: &Git,
    workspace: &mut Workspace,
    work: &UnsavedWork,
) -> Result<RemovedWorkspace> {
    if let Some(tip) = &work.tip
        && TrashEntry::load_for_workspace(app, workspace)?.tip.as_ref() != Some(tip)
    {
        git.extend_rescue_ref(&format_rescue_ref(workspace), tip)?;
    }
    app.state_db.run_transaction(|| {
        trash::record_removal_from_shelf(app, workspace, work.tip.as_ref())?;
        workspace.apply_phase_event(app, PhaseEvent::RemovedFromShelf)
    })?;
    let _project_lock = workspace.project.acquire_lock(app)?;
    let entry = TrashEntry::load_for_workspace(app, workspace)?;
    let was_branch_deleted = delete_owned_branch(app, git, workspace, &entry, &git.list_worktrees()?)?;
    record_removed_event(app, workspace, &entry);
    Ok(RemovedWorkspace { entry, rescue_ref: format_rescue_ref(workspace), was_branch_deleted })
}

/// Releases the port range of `workspace`. Fails, and keeps the range reserved, if a process listens on one of them.
pub fn release_workspace_ports(app: &AppContext, workspace: &Workspace) -> Result<()> {
    let listening_ports = ports::release_port_range(app, &workspace.id)?;
    if listening_ports.is_empty() {
        return Ok(());
    }
    let message = format!(
        "a process still listens on port {} of `{}`, so its range stays reserved",
        format_list(&listening_ports, MAX_LISTED_PORTS),
        workspace.name
    );
    let hint = "once it has stopped, run `inspan ports release`";
    Err(Diagnostic::new(WORKSPACE_PORTS_STILL_IN_USE, message).with_hint(hint).into())
}

/// Performs the idempotent steps that follow the insertion of `entry`.
fn move_recorded_files(
    app: &AppContext,
    git: &Git,
    workspace: &mut Workspace,
    mut entry: TrashEntry,
) -> Result<RemovedWorkspace> {
    let _project_lock = workspace.project.acquire_lock(app)?;
    let mut worktrees = git.list_worktrees()?;
    let own_worktree = worktrees.extract_if(.., |worktree| worktree.path == workspace.path).next();
    let has_late_commit = match own_worktree {
        Some(worktree) => record_late_commit(app, git, workspace, &mut entry, worktree)?,
        None => false,
    };
    if !entry.files_directory.exists()
        && let Err(error) = workspace
            .project
            .ensure_no_foreign_repository(&workspace.path)
            .and_then(|()| move_if_exists(&workspace.path, &entry.files_directory))
    {
        app.state_db.run_transaction(|| {
            trash::delete_trash_entry(app, workspace)?;
            workspace.apply_phase_event(app, PhaseEvent::MoveFailed)
        })?;
        return Err(error);
    }
    if let Some(git_dir) = git.find_worktree_git_dir(&workspace.path) {
        move_if_exists(&git_dir, &trash::get_trashed_git_dir(workspace))?;
    }
    // The `.git` file names a path that git can reuse for another worktree.
    let git_file = entry.files_directory.join(".git");
    if entry.original_git_dir.is_some() && git_file.is_file() {
        fs::remove_file(git_file)?;
    }

    let mut was_branch_deleted = false;
    if workspace.phase == WorkspacePhase::Removing {
        was_branch_deleted = !has_late_commit && delete_owned_branch(app, git, workspace, &entry, &worktrees)?;
        // If a power failure loses this write, recovery repeats these steps.
        app.state_db.run_without_sync(|| workspace.apply_phase_event(app, PhaseEvent::MoveCompleted))?;
        record_removed_event(app, workspace, &entry);
    } else {
        workspace.apply_phase_event(app, PhaseEvent::MoveCompleted)?;
        workspace.record_event(app, "shelved", "");
    }
    Ok(RemovedWorkspace { entry, rescue_ref: format_rescue_ref(workspace), was_branch_deleted })
}

/// Rescues and records the HEAD of `worktree` if it has moved since `entry` was built. Returns whether it has.
fn record_late_commit(
    app: &AppContext,
    git: &Git,
    workspace: &Workspace,
    entry: &mut TrashEntry,
    worktree: Worktree,
) -> Result<bool> {
    let Some(head) = worktree.head.filter(|head| entry.head.as_ref() != Some(head)) else { return Ok(false) };
    git.extend_rescue_ref(&format_rescue_ref(workspace), &head)?;
    if worktree.branch.as_ref() == Some(&workspace.require_branch_info()?.branch) {
        entry.tip = Some(head.clone());
    }
    entry.head = Some(head);
    entry.checked_out_branch = worktree.branch;
    entry.save_commits(app, workspace)?;
    Ok(true)
}

/// Deletes the workspace's branch if inspan created it and nothing else uses it. Returns whether it was deleted.
///
/// The caller holds the project's lock.
fn delete_owned_branch(
    app: &AppContext,
    git: &Git,
    workspace: &Workspace,
    entry: &TrashEntry,
    other_worktrees: &[Worktree],
) -> Result<bool> {
    follow_bases(app, &workspace.project)?;
    let BranchInfo { branch, is_owned, .. } = workspace.require_branch_info()?;
    let Some(tip) = &entry.tip else { return Ok(false) };
    let is_merge_target = Workspace::list_for_project(app, &workspace.project)?
        .iter()
        .filter_map(|other| other.branch_info.as_ref())
        .any(|other| other.base.target == *branch);
    if !is_owned || is_merge_target {
        return Ok(false);
    }
    let is_checked_out = other_worktrees.iter().any(|worktree| worktree.branch.as_ref() == Some(branch));
    // The deletion fails, and the branch is kept, if the branch has moved from `tip`.
    Ok(!is_checked_out && git.delete_branch(branch, tip).is_ok())
}

fn record_removed_event(app: &AppContext, workspace: &Workspace, entry: &TrashEntry) {
    workspace.record_event(app, "removed", entry.tip.as_ref().map_or("", CommitId::as_str));
}

/// Makes the rescue ref reach HEAD, the branch's tip, the staged tree, and the commits that only the worktree reaches.
fn write_rescue_ref(git: &Git, workspace: &Workspace, work: &UnsavedWork) -> Result<()> {
    let worktree_only_commits = match git.open_checkout(&workspace.path) {
        Ok(checkout) => checkout.list_worktree_only_commits()?,
        Err(_) => Vec::new(),
    };
    let mut parents: Vec<&CommitId> = [&work.head, &work.tip].into_iter().flatten().collect();
    parents.dedup();
    parents.extend(worktree_only_commits.iter().filter(|&commit| work.head.as_ref() != Some(commit)));
    let rescue_commit = match parents[..] {
        [] => return Ok(()),
        [only_parent] if !work.has_staged_changes => only_parent.clone(),
        [first_parent, ..] => {
            // `write-tree` fails for an index with conflicts. The conflicted files are still moved to the trash.
            let tree = git
                .open_checkout(&workspace.path)
                .and_then(|checkout| checkout.build_command(["write-tree"]).capture_text())
                .unwrap_or_else(|_| format!("{first_parent}^{{tree}}"));
            git.create_internal_commit(&tree, &parents, &format!("Workspace {} when it was removed", workspace.name))?
        }
    };
    git.extend_rescue_ref(&format_rescue_ref(workspace), &rescue_commit)
}
