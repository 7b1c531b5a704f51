//! Checks out the files of a workspace whose directory is missing.

use std::fs;

use crate::common::error::{Context, Diagnostic, Error, Result, define_error_codes};
use crate::context::app::AppContext;
use crate::git::Git;
use crate::workspace::lifecycle::phase::PhaseEvent;
use crate::workspace::{Workspace, disk};

define_error_codes! {
    /// Both the directory and the branch of the workspace have been deleted.
    WORKSPACE_UNRECOVERABLE: Failed,
}

/// Performs the idempotent steps of a workspace in the phase `Rebuilding`. The caller holds the workspace's lock.
///
/// If a failure leaves a partial directory, the phase is kept, so that recovery tries again.
pub fn finish_checkout_rebuild(app: &AppContext, git: &Git, workspace: &mut Workspace) -> Result<()> {
    let result = rebuild_checkout(app, git, workspace);
    if result.is_ok() || !workspace.path.exists() {
        workspace.apply_phase_event(app, PhaseEvent::RebuildEnded)?;
    }
    result
}

/// Checks out a missing directory, or completes the partial one of a killed process.
///
/// A directory that was missing is missing after a failure too. The caller has stored a phase whose recovery calls
/// this function.
pub(super) fn rebuild_checkout(app: &AppContext, git: &Git, workspace: &Workspace) -> Result<()> {
    let is_partial = workspace.path.symlink_metadata().is_ok();
    let result = restore_missing_files(app, git, workspace, is_partial);
    if result.is_err() && !is_partial {
        disk::delete_recursively(&workspace.path)?;
    }
    result
}

/// Writes the files from the worktree's index if that still exists, which also restores the staged changes.
fn restore_missing_files(app: &AppContext, git: &Git, workspace: &Workspace, is_partial: bool) -> Result<()> {
    let path = &workspace.path;
    let branch = &workspace.require_branch_info()?.branch;
    let tip = git.resolve_commit(&branch.to_ref_name())?;
    if let Some(tip) = &tip {
        git.ensure_no_filters_in_commit(tip)?;
    }

    let project_lock = workspace.project.acquire_lock(app)?;
    match git.find_worktree_git_dir(path) {
        Some(git_dir) => {
            fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))?;
            git.repair_worktree_links(path, &git_dir)?;
        }
        None if tip.is_some() => git.add_worktree(path, branch, None)?,
        None => return Err(build_unrecoverable_error(workspace)),
    }
    drop(project_lock);

    let checkout = git.open_checkout(path)?;
    if !checkout.get_git_dir().join("index").exists() {
        checkout.checkout_worktree_files(&tip.ok_or_else(|| build_unrecoverable_error(workspace))?)?;
    } else if is_partial {
        checkout.write_missing_files()?;
    } else {
        checkout.build_command(["checkout-index", "--index", "--all"]).run_checked()?;
    }
    if let Some(warning) = checkout.rebuild_submodules(&workspace.project.root)?.to_warning() {
        log::warn!("workspace {}: {}", workspace.name, warning.message);
    }
    Ok(())
}

fn build_unrecoverable_error(workspace: &Workspace) -> Error {
    let message = format!("both the directory and the branch of workspace `{}` have been deleted", workspace.name);
    Diagnostic::new(WORKSPACE_UNRECOVERABLE, message).into()
}
