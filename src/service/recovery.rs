//! Completes or rolls back the operations of commands that were killed.
//!
//! An operation holds its workspace's lock until it ends, so a recorded operation whose lock is free has no process.

use crate::agent::lifecycle::roster;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::context::app::AppContext;
use crate::project::Project;
use crate::service::workspace::fallback_session::find_fallback_session;
use crate::service::workspace::teardown::Teardown;
use crate::workspace::base::follow;
use crate::workspace::lifecycle::teardown_intent::TeardownMode;
use crate::workspace::lifecycle::{create, rebuild, removal, restore, teardown_intent};
use crate::workspace::scratch::remove_stale_scratch_worktrees;
use crate::workspace::{Workspace, WorkspacePhase};

define_error_codes! {
    /// A warning: the operation of a killed command could not be completed or rolled back.
    RECOVERY_FAILED: Failed,
    /// A warning: the shelving or removal that a killed command had started has been completed.
    RECOVERY_COMPLETED_TEARDOWN: Failed,
}

/// Recovers the interrupted operations of `project`.
///
/// A failure is returned as a warning, so that one workspace does not block commands on the others.
pub fn recover_project(app: &AppContext, project: &Project) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    if let Err(error) = remove_stale_scratch_worktrees(app, project) {
        let message = format!("cannot remove a stale scratch worktree: {error:#}");
        warnings.push(Diagnostic::new(RECOVERY_FAILED, message));
    }
    warnings.extend(recover_phase_transitions(app, project)?);
    warnings.extend(recover_teardowns(app, project)?);
    if let Err(error) = follow::follow_bases(app, project) {
        warnings.push(Diagnostic::new(RECOVERY_FAILED, format!("cannot update the bases of workspaces: {error:#}")));
    }
    Ok(warnings)
}

fn recover_phase_transitions(app: &AppContext, project: &Project) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    for listed in Workspace::list_in_transition(app, project)? {
        let Some(_workspace_lock) = listed.get_lock_key().try_acquire_lock(app)? else { continue };
        // The operation may have ended between the query and the lock.
        let Some(workspace) = Workspace::find_by_id(app, project, &listed.id)? else { continue };
        if let Err(error) = recover_workspace(app, workspace) {
            let message =
                format!("cannot recover workspace `{}` from phase `{}`: {error:#}", listed.name, listed.phase);
            warnings.push(Diagnostic::new(RECOVERY_FAILED, message));
        }
    }
    Ok(warnings)
}

fn recover_workspace(app: &AppContext, mut workspace: Workspace) -> Result<()> {
    let git = workspace.project.open_git(app)?;
    match workspace.phase {
        WorkspacePhase::Creating => create::recover_interrupted_creation(app, &git, &mut workspace),
        WorkspacePhase::Shelving | WorkspacePhase::Removing => {
            removal::recover_interrupted_move(app, &git, &mut workspace)
        }
        WorkspacePhase::Restoring => restore::finish_restore_from_trash(app, &git, &mut workspace),
        WorkspacePhase::Rebuilding => rebuild::finish_checkout_rebuild(app, &git, &mut workspace),
        WorkspacePhase::Live | WorkspacePhase::Shelved | WorkspacePhase::Removed => Ok(()),
    }
}

/// Resumes the interrupted teardowns, and returns a warning with the outcome of each.
fn recover_teardowns(app: &AppContext, project: &Project) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    for id in teardown_intent::list_pending_teardowns(app)? {
        let Some(listed) = Workspace::find_by_id(app, project, &id)? else { continue };
        let Some(_workspace_lock) = listed.get_lock_key().try_acquire_lock(app)? else { continue };
        // The teardown may have ended between the query and the lock.
        let Some(mode) = teardown_intent::find_pending_teardown(app, &id)? else { continue };
        let Some(workspace) = Workspace::find_by_id(app, project, &id)? else { continue };
        if workspace.phase != WorkspacePhase::Live {
            teardown_intent::delete_pending_teardown(app, &id)?;
            roster::sync_roster(app, &project.id)?;
            continue;
        }
        let fallback_session = find_fallback_session(app, project)?;
        let teardown = Teardown { mode, paths_to_delete: &[], fallback_session: fallback_session.as_ref() };
        let operation = if mode == TeardownMode::Shelve { "shelving" } else { "removal" };
        let subject = format!("the interrupted {operation} of `{}`", listed.name);
        warnings.push(match teardown.resume_teardown(app, workspace) {
            Ok(_) => Diagnostic::new(RECOVERY_COMPLETED_TEARDOWN, format!("{subject} has been completed")),
            Err(error) => Diagnostic::new(RECOVERY_FAILED, format!("{subject} has been cancelled: {error:#}")),
        });
    }
    Ok(warnings)
}
