//! Acquires the lock of a workspace, and rereads its record, which can change while the caller waits.

use crate::common::error::{Diagnostic, Result};
use crate::common::lock::FileLock;
use crate::common::time::Deadline;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::workspace::{WORKSPACE_BUSY, WORKSPACE_NOT_FOUND, Workspace, WorkspacePhase};

impl Workspace {
    /// Returns the key of the lock that guards this workspace.
    pub fn get_lock_key(&self) -> LockKey<'_> {
        LockKey::Workspace(&self.project.id, &self.name)
    }

    /// Acquires the lock, and returns it with the current record. Fails unless that is live or shelved.
    pub fn lock_and_reload(&self, app: &AppContext) -> Result<(FileLock, Self)> {
        self.reload_under_lock(app, self.get_lock_key().acquire_lock(app)?)
    }

    /// Acquires the lock, and fails unless the workspace is still live.
    pub fn lock_live(&self, app: &AppContext) -> Result<FileLock> {
        let (lock, current) = self.lock_and_reload(app)?;
        current.ensure_not_shelved()?;
        Ok(lock)
    }

    /// Acquires the lock like [`Self::lock_live`], but fails at `deadline` instead of waiting for a whole teardown.
    pub fn lock_live_with_deadline(&self, app: &AppContext, deadline: Deadline) -> Result<FileLock> {
        let Some(lock) = self.get_lock_key().acquire_lock_with_deadline(app, deadline)? else {
            return Err(Diagnostic::new(WORKSPACE_BUSY, format!("workspace `{}` is busy", self.name)).into());
        };
        let (lock, current) = self.reload_under_lock(app, lock)?;
        current.ensure_not_shelved()?;
        Ok(lock)
    }

    fn reload_under_lock(&self, app: &AppContext, lock: FileLock) -> Result<(FileLock, Self)> {
        match Self::find_by_id(app, &self.project, &self.id)? {
            // The lock key contains the name, so after a rename `lock` no longer guards this workspace.
            Some(current) if current.name != self.name => {
                drop(lock);
                current.lock_and_reload(app)
            }
            Some(current) if matches!(current.phase, WorkspacePhase::Live | WorkspacePhase::Shelved) => {
                Ok((lock, current))
            }
            _ => {
                let message = format!("workspace `{}` no longer exists", self.name);
                Err(Diagnostic::new(WORKSPACE_NOT_FOUND, message).with_hint("see `inspan workspace list`").into())
            }
        }
    }
}
