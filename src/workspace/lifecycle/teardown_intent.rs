//! The `teardowns` table, which records a teardown in progress so that recovery can resume it.
//!
//! It covers the steps before the phase changes: stopping the processes and running the archive script.

use rusqlite::params;

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::sql::text_column;
use crate::context::app::AppContext;

/// What a teardown does with a workspace after stopping its processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum TeardownMode {
    Shelve,
    /// Removes the workspace unless it has unsaved work.
    Remove,
    /// Removes the workspace even if it has unsaved work.
    ForcedRemove,
}
text_column!(TeardownMode);

/// Records that a teardown of the workspace has started.
pub fn record_pending_teardown(app: &AppContext, workspace_id: &WorkspaceId, mode: TeardownMode) -> Result<()> {
    app.state_db.execute_statement("REPLACE INTO teardowns VALUES (?, ?)", params![workspace_id, mode])?;
    Ok(())
}

/// Returns the mode of the workspace's teardown, if one has started and not ended.
pub fn find_pending_teardown(app: &AppContext, workspace_id: &WorkspaceId) -> Result<Option<TeardownMode>> {
    app.state_db.query_optional_row("SELECT goal FROM teardowns WHERE workspace = ?", [workspace_id], |row| row.get(0))
}

/// Lists the workspaces, of all projects, whose teardown has started and not ended.
pub fn list_pending_teardowns(app: &AppContext) -> Result<Vec<WorkspaceId>> {
    app.state_db.query_rows("SELECT workspace FROM teardowns", [], |row| row.get(0))
}

/// Records that the teardown of the workspace has ended.
pub fn delete_pending_teardown(app: &AppContext, workspace_id: &WorkspaceId) -> Result<()> {
    app.state_db.execute_statement("DELETE FROM teardowns WHERE workspace = ?", [workspace_id])?;
    Ok(())
}

#[cfg(test)]
mod stored_format_tests {
    use super::TeardownMode;
    use crate::db::format_assertions::assert_text_round_trip;

    #[test]
    fn teardown_mode_every_variant_round_trips() {
        assert_text_round_trip::<TeardownMode>(&["shelve", "remove", "forced-remove"]);
    }
}
