//! Moves a shelved or removed workspace back to its directory.

use std::fs;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::suggest::build_not_found_error;
use crate::common::text::quote_shell_word;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::git::{Git, worktree};
use crate::project::{Project, ports};
use crate::workspace::disk::{move_if_exists, try_clear_path};
use crate::workspace::lifecycle::phase::PhaseEvent;
use crate::workspace::lifecycle::trash::{TrashEntry, format_manual_recovery_hint};
use crate::workspace::lifecycle::{rebuild, trash};
use crate::workspace::{Workspace, WorkspacePhase};

define_error_codes! {
    /// No removed workspace has the given name.
    REMOVED_WORKSPACE_NOT_FOUND: Failed,
    /// The workspace cannot be restored, because its name or its path is in use.
    WORKSPACE_RESTORE_PATH_IN_USE: Refused,
    /// The workspace cannot be restored, because another worktree has its branch checked out.
    WORKSPACE_RESTORE_BRANCH_IN_USE: Refused,
    /// The removal cannot be undone, because the workspace's branch has moved since.
    WORKSPACE_RESTORE_BRANCH_MOVED: Refused,
}

/// Restores a shelved workspace, and checks out a missing directory again. The caller holds the workspace's lock.
///
/// Returns `false`, and changes nothing, if the workspace is live and its directory exists.
pub fn restore_workspace_checkout(app: &AppContext, workspace: &mut Workspace) -> Result<bool> {
    let git = workspace.project.open_git(app)?;
    let was_shelved = workspace.phase == WorkspacePhase::Shelved;
    if was_shelved {
        let entry = TrashEntry::load_for_workspace(app, workspace)?;
        restore_from_trash(app, &git, workspace, &entry)?;
    }
    workspace.project.ensure_no_foreign_repository(&workspace.path)?;
    let was_restored = rebuild_missing_directory(app, &git, workspace)? || was_shelved;
    if was_restored {
        workspace.record_event(app, "restored", "");
    }
    Ok(was_restored)
}

/// Restores the most recently removed workspace named `name`, and returns it with the trash entry that it had.
pub fn undo_workspace_removal(app: &AppContext, project: &Project, name: &Name) -> Result<(Workspace, TrashEntry)> {
    let _workspace_lock = LockKey::Workspace(&project.id, name).acquire_lock(app)?;
    let mut workspace = load_removed_workspace(app, project, name)?;
    let entry = TrashEntry::load_for_workspace(app, &workspace)?;
    ensure_no_replacement_workspace(app, &workspace, &entry)?;
    let git = project.open_git(app)?;
    ensure_branch_not_moved(&git, &workspace, &entry)?;
    restore_from_trash(app, &git, &mut workspace, &entry)?;
    if entry.tip.is_some() {
        rebuild_missing_directory(app, &git, &mut workspace)?;
    }
    workspace.record_event(app, "returned", "");
    Ok((workspace, entry))
}

/// Performs the idempotent steps of a workspace in the phase `Restoring`. The caller holds the workspace's lock.
pub fn finish_restore_from_trash(app: &AppContext, git: &Git, workspace: &mut Workspace) -> Result<()> {
    let entry = TrashEntry::load_for_workspace(app, workspace)?;
    restore_branch_and_files(app, git, workspace, &entry)?;
    if entry.is_evicted || entry.expiry_stage.is_some() {
        rebuild::rebuild_checkout(app, git, workspace)?;
        restore_expired_copies(workspace, &entry)?;
    }
    reconcile_moved_branch(git, workspace, &entry)?;
    if entry.port_range.is_some() {
        // If no range is free, the next program that starts in the workspace reports it.
        let _ = ports::reserve_port_range(app, &workspace.id, entry.port_range);
    }
    app.state_db.run_transaction(|| {
        trash::delete_trash_entry(app, workspace)?;
        workspace.apply_phase_event(app, PhaseEvent::RestoreCompleted)
    })
}

/// Checks out the directory of a live workspace again if it is missing, and returns whether it was.
fn rebuild_missing_directory(app: &AppContext, git: &Git, workspace: &mut Workspace) -> Result<bool> {
    let is_missing = workspace.path.symlink_metadata().is_err();
    if is_missing {
        workspace.apply_phase_event(app, PhaseEvent::RebuildStarted)?;
        rebuild::finish_checkout_rebuild(app, git, workspace)?;
    }
    Ok(is_missing)
}

/// Copies the files that expiry deleted as duplicates from the primary checkout, if it still has them.
fn restore_expired_copies(workspace: &Workspace, entry: &TrashEntry) -> Result<()> {
    for path in &entry.expired_copies {
        let (source, destination) = (workspace.project.root.join(path), workspace.path.join(path));
        let copy_file = || {
            fs::create_dir_all(destination.with_file_name(""))?;
            if let Ok(target) = source.read_link() {
                return std::os::unix::fs::symlink(target, &destination);
            }
            let temporary_path = destination.with_added_extension(workspace.id.as_str());
            fs::copy(&source, &temporary_path).and_then(|_| fs::rename(&temporary_path, &destination))
        };
        if (source.is_file() || source.is_symlink()) && destination.symlink_metadata().is_err() {
            copy_file().with_context(|| format!("cannot copy {}", source.display()))?;
        }
    }
    Ok(())
}

fn load_removed_workspace(app: &AppContext, project: &Project, name: &Name) -> Result<Workspace> {
    let removed_workspaces = trash::list_removed_workspaces(app, project)?;
    if let Some(workspace) = removed_workspaces.iter().find(|removed| removed.name.matches_ignore_case(name.as_str())) {
        return Ok(workspace.clone());
    }
    if let Some(workspace) = Workspace::find_by_name(app, project, name.as_str())? {
        workspace.ensure_not_shelved()?;
    }
    let known_names = removed_workspaces.iter().map(|removed| removed.name.as_str());
    Err(build_not_found_error(REMOVED_WORKSPACE_NOT_FOUND, "removed workspace", name.as_str(), known_names).into())
}

/// Fails if a newer workspace has the name or the path of the removed `workspace`.
fn ensure_no_replacement_workspace(app: &AppContext, workspace: &Workspace, entry: &TrashEntry) -> Result<()> {
    let has_same_name = |other: &Workspace| other.name.matches_ignore_case(workspace.name.as_str());
    let workspaces = Workspace::list_for_project(app, &workspace.project)?;
    let Some(other) = workspaces.iter().find(|other| has_same_name(other) || other.path == workspace.path) else {
        return Ok(());
    };
    let message = if has_same_name(other) {
        format!("another workspace is named `{}`, at {}", other.name, other.path.display())
    } else {
        format!("workspace `{}` uses the path of `{}`: {}", other.name, workspace.name, other.path.display())
    };
    let hint = format_manual_recovery_hint(workspace, entry);
    Err(Diagnostic::new(WORKSPACE_RESTORE_PATH_IN_USE, message).with_hint(hint).into())
}

fn ensure_branch_not_moved(git: &Git, workspace: &Workspace, entry: &TrashEntry) -> Result<()> {
    let branch = &workspace.require_branch_info()?.branch;
    if let Some(current_tip) = git.resolve_commit(&branch.to_ref_name())?
        && let Some(recorded_tip) = &entry.tip
        && current_tip != *recorded_tip
    {
        let message = format!("branch `{branch}` has changed since `{}` was removed", workspace.name);
        let hint = format!(
            "rename it with `git branch -m {0} {0}-new` and try again; or, to recover manually: {1}",
            quote_shell_word(branch.as_str()),
            format_manual_recovery_hint(workspace, entry)
        );
        return Err(Diagnostic::new(WORKSPACE_RESTORE_BRANCH_MOVED, message).with_hint(hint).into());
    }
    Ok(())
}

/// Checks that the path and the branch are free, then restores the workspace. The caller holds the workspace's lock.
fn restore_from_trash(app: &AppContext, git: &Git, workspace: &mut Workspace, entry: &TrashEntry) -> Result<()> {
    let own_branch = &workspace.require_branch_info()?.branch;
    if !try_clear_path(&workspace.path) || git.find_worktree_git_dir(&workspace.path).is_some() {
        let message = format!("the path of workspace `{}` is in use: {}", workspace.name, workspace.path.display());
        let hint = format!(
            "move what is there and try again; or, to recover manually: {}",
            format_manual_recovery_hint(workspace, entry)
        );
        return Err(Diagnostic::new(WORKSPACE_RESTORE_PATH_IN_USE, message).with_hint(hint).into());
    }
    let branch = entry.checked_out_branch.as_ref().unwrap_or(own_branch);
    if let Some(worktree) = git.list_worktrees()?.iter().find(|worktree| worktree.branch.as_ref() == Some(branch)) {
        let message = format!("branch `{branch}` is now checked out at {}", worktree.path.display());
        let hint = format!(
            "switch that checkout to another branch and try again; or, to recover manually: {}",
            format_manual_recovery_hint(workspace, entry)
        );
        return Err(Diagnostic::new(WORKSPACE_RESTORE_BRANCH_IN_USE, message).with_hint(hint).into());
    }
    workspace.apply_phase_event(app, PhaseEvent::RestoreStarted)?;
    finish_restore_from_trash(app, git, workspace)
}

/// Recreates the branch, and moves the files and the private git directory back, under the project's lock.
fn restore_branch_and_files(app: &AppContext, git: &Git, workspace: &Workspace, entry: &TrashEntry) -> Result<()> {
    let branch = &workspace.require_branch_info()?.branch;
    let _project_lock = workspace.project.acquire_lock(app)?;
    if git.resolve_commit(&branch.to_ref_name())?.is_none()
        && let Some(tip) = &entry.tip
    {
        git.create_branch(branch, tip)?;
    }
    if !entry.is_evicted {
        move_if_exists(&entry.files_directory, &workspace.path)?;
    }
    let Some(original_git_dir) = &entry.original_git_dir else { return Ok(()) };
    // Submodules refer to the git directory by path, so it keeps its original name unless that is in use.
    let destination = if original_git_dir.exists() {
        original_git_dir.with_file_name(workspace.id.as_str())
    } else {
        original_git_dir.clone()
    };
    let trashed_git_dir = trash::get_trashed_git_dir(workspace);
    if trashed_git_dir.exists() {
        // The recorded path is stale if the repository has moved.
        worktree::write_worktree_path(&trashed_git_dir, &destination, &workspace.path)?;
        move_if_exists(&trashed_git_dir, &destination)?;
    }
    // An earlier release moved another repository at the workspace's path to the trash, and it returns unchanged.
    if let Some(git_dir) = git.find_worktree_git_dir(&workspace.path)
        && workspace.path.is_dir()
        && workspace.project.ensure_no_foreign_repository(&workspace.path).is_ok()
    {
        git.repair_worktree_links(&workspace.path, &git_dir)?;
        git.open_checkout(&workspace.path)?.repair_submodule_links()?;
    }
    Ok(())
}

/// Updates the restored files if their branch moved while the workspace was shelved.
///
/// Otherwise they would appear as edits that revert the new commits. HEAD is detached at the recorded commit, and
/// `git switch` carries the uncommitted edits to the branch. If they conflict, HEAD stays detached.
fn reconcile_moved_branch(git: &Git, workspace: &Workspace, entry: &TrashEntry) -> Result<()> {
    let Ok(checkout) = git.open_checkout(&workspace.path) else { return Ok(()) };
    let Some(recorded_head) = &entry.head else { return Ok(()) };
    let Some(branch) = checkout.get_current_branch()? else { return Ok(()) };
    let current_head = checkout.resolve_commit("HEAD")?;
    if current_head.as_ref() == Some(recorded_head) {
        return Ok(());
    }
    checkout.detach_head(recorded_head, current_head.as_ref())?;
    let Some(head) = current_head.filter(|head| checkout.ensure_no_drivers_required(head).is_ok()) else {
        return Ok(());
    };
    let switch_branch = || checkout.switch_from_detached_head(recorded_head, &branch);
    let primary_checkout = &workspace.project.root;
    if let Err(error) =
        checkout.move_with_submodules(primary_checkout, recorded_head.as_str(), head.as_str(), switch_branch)
    {
        log::info!("workspace {} stays detached: {error:#}", workspace.name);
    }
    Ok(())
}
