//! The state machine of [`WorkspacePhase`]. Nothing else updates the stored phase.
//!
//! A record is inserted as `Creating`, or as `Live` if its worktree already exists.

use rusqlite::params;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::context::app::AppContext;
use crate::workspace::{Workspace, WorkspacePhase};

define_error_codes! {
    /// An internal error: a lifecycle step does not apply to the workspace's current phase.
    WORKSPACE_INVALID_TRANSITION: Failed,
}

/// A lifecycle step that changes the phase of a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PhaseEvent {
    /// The first checkout is complete.
    CreationCompleted,
    /// The trash entry is recorded, and the files are about to move to the shelf.
    ShelvingStarted,
    /// The trash entry is recorded, and the files are about to move to the trash.
    RemovalStarted,
    /// The files have moved to the shelf or the trash.
    MoveCompleted,
    /// The files could not be moved, so the workspace is intact.
    MoveFailed,
    /// A shelved workspace is removed, for which no file moves.
    RemovedFromShelf,
    /// The files are about to move back from the shelf or the trash.
    RestoreStarted,
    /// The files have moved back.
    RestoreCompleted,
    /// A missing directory is about to be checked out again.
    RebuildStarted,
    /// The directory is complete, or is still missing after a failure.
    RebuildEnded,
}

/// Returns the phase that follows `phase` on `event`, or `None` if the transition is invalid.
fn get_next_phase(phase: WorkspacePhase, event: PhaseEvent) -> Option<WorkspacePhase> {
    use PhaseEvent::*;
    use WorkspacePhase::*;
    Some(match (phase, event) {
        (Creating, CreationCompleted) => Live,
        (Live, ShelvingStarted) => Shelving,
        (Live, RemovalStarted) => Removing,
        (Live, RebuildStarted) => Rebuilding,
        (Shelving, MoveCompleted) => Shelved,
        (Removing, MoveCompleted) => Removed,
        (Shelving | Removing, MoveFailed) => Live,
        (Shelved, RemovedFromShelf) => Removed,
        (Shelved | Removed, RestoreStarted) => Restoring,
        (Restoring, RestoreCompleted) => Live,
        (Rebuilding, RebuildEnded) => Live,
        _ => return None,
    })
}

impl Workspace {
    /// Stores the phase that follows `event`, and fails if the transition is invalid.
    ///
    /// The caller holds the workspace's lock.
    pub(super) fn apply_phase_event(&mut self, app: &AppContext, event: PhaseEvent) -> Result<()> {
        let Some(next_phase) = get_next_phase(self.phase, event) else {
            let message = format!("event {event:?} is invalid for workspace `{}` in phase `{}`", self.name, self.phase);
            return Err(Diagnostic::new(WORKSPACE_INVALID_TRANSITION, message).into());
        };
        self.set_phase(app, next_phase)
    }

    fn set_phase(&mut self, app: &AppContext, phase: WorkspacePhase) -> Result<()> {
        app.state_db.execute_statement("UPDATE workspaces SET phase = ? WHERE id = ?", params![phase, self.id])?;
        self.phase = phase;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::PhaseEvent::*;
    use super::WorkspacePhase::*;
    use super::*;

    const ALL_EVENTS: [PhaseEvent; 10] = [
        CreationCompleted,
        ShelvingStarted,
        RemovalStarted,
        MoveCompleted,
        MoveFailed,
        RemovedFromShelf,
        RestoreStarted,
        RestoreCompleted,
        RebuildStarted,
        RebuildEnded,
    ];

    fn list_transitions(phase: WorkspacePhase) -> Vec<(PhaseEvent, WorkspacePhase)> {
        ALL_EVENTS.into_iter().filter_map(|event| Some((event, get_next_phase(phase, event)?))).collect()
    }

    #[test]
    fn get_next_phase_in_stable_phase_accepts_only_new_operations() {
        assert_eq!(
            list_transitions(Live),
            [(ShelvingStarted, Shelving), (RemovalStarted, Removing), (RebuildStarted, Rebuilding)]
        );
        assert_eq!(list_transitions(Shelved), [(RemovedFromShelf, Removed), (RestoreStarted, Restoring)]);
        assert_eq!(list_transitions(Removed), [(RestoreStarted, Restoring)]);
    }

    #[test]
    fn get_next_phase_during_operation_accepts_only_its_end() {
        assert_eq!(list_transitions(Creating), [(CreationCompleted, Live)]);
        assert_eq!(list_transitions(Shelving), [(MoveCompleted, Shelved), (MoveFailed, Live)]);
        assert_eq!(list_transitions(Removing), [(MoveCompleted, Removed), (MoveFailed, Live)]);
        assert_eq!(list_transitions(Restoring), [(RestoreCompleted, Live)]);
        assert_eq!(list_transitions(Rebuilding), [(RebuildEnded, Live)]);
    }
}
