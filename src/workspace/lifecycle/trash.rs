//! The `trash` table, which records where the files and commits of each shelved or removed workspace are kept.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rusqlite::{Row, params};

use crate::common::error::{Context, Result};
use crate::common::sql::{StoredPath, text_column};
use crate::common::text::quote_shell_path;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::git::refs::{Branch, CommitId};
use crate::git::{join_nul_paths, parse_nul_paths};
use crate::project::Project;
use crate::project::ports::PortRange;
use crate::workspace::disk::DiskUsage;
use crate::workspace::{Workspace, WorkspacePhase};

/// The progress of deleting the reproducible files of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum ExpiryStage {
    Started,
    /// Only the files that cannot be made again remain.
    Finished,
}
text_column!(ExpiryStage);

/// The state of a workspace at the time that it was shelved or removed.
pub struct TrashEntry {
    /// The directory to which the worktree's files were moved.
    pub files_directory: PathBuf,
    /// The path that the worktree's private git directory had.
    pub(super) original_git_dir: Option<PathBuf>,
    /// The checked-out commit.
    pub head: Option<CommitId>,
    /// The tip of the workspace's own branch.
    pub tip: Option<CommitId>,
    /// The checked-out branch, which can differ from the workspace's own.
    pub checked_out_branch: Option<Branch>,
    pub has_uncommitted_work: bool,
    pub changed_file_count: usize,
    pub removed_at: Time,
    /// `None` until it has been measured.
    pub disk_usage: Option<DiskUsage>,
    /// The files have been deleted. The rescue ref still has the commits.
    pub is_evicted: bool,
    /// `None` while the entry has not reached a limit of the trash.
    pub expiry_stage: Option<ExpiryStage>,
    /// The files that expiry deleted because the primary checkout had equal ones.
    pub(super) expired_copies: Vec<PathBuf>,
    pub(super) port_range: Option<PortRange>,
}

impl TrashEntry {
    /// Finds the entry of `workspace`. A live workspace has none.
    pub fn find_for_workspace(app: &AppContext, workspace: &Workspace) -> Result<Option<Self>> {
        app.state_db.query_optional_row("SELECT * FROM trash WHERE workspace = ?", [&workspace.id], Self::from_row)
    }

    /// Loads the entry of `workspace`, and fails if it has none.
    pub fn load_for_workspace(app: &AppContext, workspace: &Workspace) -> Result<Self> {
        Self::find_for_workspace(app, workspace)?
            .with_context(|| format!("workspace `{}` is not in the trash", workspace.name))
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let disk_usage = row.get::<_, Option<i64>>("bytes")?.zip(row.get("has_repository")?);
        let port_range = row.get::<_, Option<u16>>("first_port")?.zip(row.get("last_port")?);
        Ok(Self {
            files_directory: row.get::<_, StoredPath>("files")?.0,
            original_git_dir: row.get::<_, Option<StoredPath>>("git_dir")?.map(|path| path.0),
            head: row.get("head")?,
            tip: row.get("tip")?,
            checked_out_branch: row.get("checked_out")?,
            has_uncommitted_work: row.get("unsaved")?,
            changed_file_count: row.get::<_, u32>("changed_files")? as usize,
            removed_at: row.get("removed_at")?,
            disk_usage: disk_usage.map(|(bytes, has_repository)| DiskUsage { bytes: bytes as u64, has_repository }),
            is_evicted: row.get("emptied")?,
            expiry_stage: row.get("expiry")?,
            expired_copies: parse_nul_paths(&row.get::<_, Vec<u8>>("expired_copies")?),
            port_range: port_range.map(|(start, end)| PortRange { start, end }),
        })
    }

    /// Inserts this entry for `workspace`, as neither measured nor evicted.
    pub(super) fn insert_entry(&self, app: &AppContext, workspace: &Workspace) -> Result<()> {
        app.state_db.execute_statement(
            "INSERT INTO trash (workspace, files, git_dir, head, tip, checked_out, unsaved, changed_files, removed_at,
                                first_port, last_port)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                workspace.id,
                StoredPath(&self.files_directory),
                self.original_git_dir.as_ref().map(StoredPath),
                self.head,
                self.tip,
                self.checked_out_branch,
                self.has_uncommitted_work,
                self.changed_file_count as i64,
                self.removed_at,
                self.port_range.map(|range| range.start),
                self.port_range.map(|range| range.end)
            ],
        )?;
        Ok(())
    }

    /// Stores `usage`, unless the entry has been replaced since it was loaded.
    pub(super) fn save_disk_usage(&self, app: &AppContext, workspace: &Workspace, usage: DiskUsage) -> Result<()> {
        app.state_db.execute_statement(
            "UPDATE trash SET bytes = ?, has_repository = ? WHERE workspace = ? AND removed_at = ?",
            params![usage.bytes as i64, usage.has_repository, workspace.id, self.removed_at],
        )?;
        Ok(())
    }

    /// Returns whether the workspace is still removed, and has not been restored since the entry was loaded.
    pub(super) fn is_current(&self, app: &AppContext, workspace: &Workspace) -> Result<bool> {
        let sql = "SELECT 1 FROM trash JOIN workspaces ON id = workspace WHERE id = ? AND removed_at = ? AND phase = ?";
        let values = params![workspace.id, self.removed_at, WorkspacePhase::Removed];
        Ok(app.state_db.query_optional_row(sql, values, |_| Ok(()))?.is_some())
    }

    /// Records that all files are being deleted. The caller holds the workspace's lock.
    pub(super) fn mark_evicted(&self, app: &AppContext, workspace: &Workspace) -> Result<()> {
        app.state_db.execute_statement("UPDATE trash SET emptied = 1 WHERE workspace = ?", [&workspace.id])?;
        Ok(())
    }

    /// Records that the reproducible files, with `copies`, are being deleted. The caller holds the workspace's lock.
    pub(super) fn record_expiry_start(
        &self,
        app: &AppContext,
        workspace: &Workspace,
        copies: &[PathBuf],
    ) -> Result<()> {
        let all_copies: BTreeSet<&PathBuf> = self.expired_copies.iter().chain(copies).collect();
        app.state_db.execute_statement(
            "UPDATE trash SET expiry = ?, expired_copies = ? WHERE workspace = ?",
            params![ExpiryStage::Started, join_nul_paths(all_copies), workspace.id],
        )?;
        Ok(())
    }

    /// Records that only unique files remain. The caller holds the workspace's lock.
    pub(super) fn record_expiry_end(&self, app: &AppContext, workspace: &Workspace) -> Result<()> {
        let sql = "UPDATE trash SET expiry = ? WHERE workspace = ?";
        app.state_db.execute_statement(sql, params![ExpiryStage::Finished, workspace.id])?;
        Ok(())
    }

    /// Stores the current values of `head`, `tip` and `checked_out_branch`.
    pub(super) fn save_commits(&self, app: &AppContext, workspace: &Workspace) -> Result<()> {
        app.state_db.execute_statement(
            "UPDATE trash SET head = ?, tip = ?, checked_out = ? WHERE workspace = ?",
            params![self.head, self.tip, self.checked_out_branch, workspace.id],
        )?;
        Ok(())
    }
}

/// Returns the last measured size of the trash of `project`, and the time of its latest removal. It reads no file tree.
pub fn summarize_trash(app: &AppContext, project: &Project) -> Result<(u64, Time)> {
    let sql = "SELECT files, bytes, removed_at FROM trash JOIN workspaces ON id = workspace
               WHERE project = ? AND phase = 'removed' AND NOT emptied AND bytes IS NOT NULL";
    let rows: Vec<(StoredPath, i64, Time)> = app.state_db.query_rows(sql, [&project.id], |row| row.try_into())?;
    let existing_rows = rows.into_iter().filter(|(files_directory, ..)| files_directory.0.exists());
    Ok(existing_rows.fold((0, Time::default()), |(total_bytes, latest_time), (_, bytes, removed_at)| {
        (total_bytes + bytes as u64, latest_time.max(removed_at))
    }))
}

/// Sets the removal time of a shelved workspace to the current time, and its branch tip to `tip` if that is known.
pub(super) fn record_removal_from_shelf(app: &AppContext, workspace: &Workspace, tip: Option<&CommitId>) -> Result<()> {
    app.state_db.execute_statement(
        "UPDATE trash SET tip = coalesce(?, tip), removed_at = ? WHERE workspace = ?",
        params![tip, Time::now(), workspace.id],
    )?;
    Ok(())
}

/// Deletes the entry of `workspace`, and none of its files.
pub(super) fn delete_trash_entry(app: &AppContext, workspace: &Workspace) -> Result<()> {
    app.state_db.execute_statement("DELETE FROM trash WHERE workspace = ?", [&workspace.id])?;
    Ok(())
}

/// Lists the removed workspaces of `project`, most recently removed first.
pub fn list_removed_workspaces(app: &AppContext, project: &Project) -> Result<Vec<Workspace>> {
    let condition = "phase = 'removed' AND branch IS NOT NULL
                     ORDER BY (SELECT removed_at FROM trash WHERE workspace = workspaces.id) DESC";
    Workspace::select_where(app, project, condition, [&project.id])
}

/// Formats the name of the ref that keeps the commits of a shelved or removed workspace reachable.
pub fn format_rescue_ref(workspace: &Workspace) -> String {
    format!("refs/inspan/rescue/{}", workspace.id)
}

/// Formats the locations from which a user can recover the files and commits without inspan.
pub fn format_manual_recovery_hint(workspace: &Workspace, entry: &TrashEntry) -> String {
    let files_directory = quote_shell_path(&entry.files_directory);
    format!("its files are in {files_directory}, and `{}` has its commits", format_rescue_ref(workspace))
}

/// Returns the path to which the worktree's private git directory moves.
///
/// It is on the repository's file system, so that the move is one rename.
pub(super) fn get_trashed_git_dir(workspace: &Workspace) -> PathBuf {
    workspace.project.common_dir.join("inspan/trash").join(workspace.id.as_str())
}

#[cfg(test)]
mod stored_format_tests {
    use super::ExpiryStage;
    use crate::db::format_assertions::assert_text_round_trip;

    #[test]
    fn expiry_stage_every_variant_round_trips() {
        assert_text_round_trip::<ExpiryStage>(&["started", "finished"]);
    }
}
