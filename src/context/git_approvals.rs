//! The stored approvals of each project's git hooks and programs, which every git handle of that project carries.

use std::path::Path;
use std::time::Duration;

use rusqlite::params;

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::sql::StoredPath;
use crate::common::time::Time;
use crate::db::StateDb;
use crate::git::approval::{Approvals, ProgramContent, ProgramPolicy};

/// Loads the policy of the repository at `common_dir`. A repository that is no project has no approvals.
pub fn load_program_policy(db: &StateDb, common_dir: &Path, hook_timeout: Option<Duration>) -> Result<ProgramPolicy> {
    let mut policy = ProgramPolicy { hook_timeout, ..ProgramPolicy::default() };
    let sql = "SELECT id, root FROM projects WHERE common_dir = ?";
    let project: Option<(ProjectId, _)> =
        db.query_optional_row(sql, [StoredPath(common_dir)], |row| Ok((row.get(0)?, row.get::<_, StoredPath>(1)?.0)))?;
    if let Some((project_id, root)) = project {
        let sql = "SELECT name, digest FROM trusted_git_programs WHERE project = ? ORDER BY rowid";
        policy.approvals = Approvals(db.query_rows(sql, [&project_id], |row| row.try_into())?);
        policy.primary_checkout = (root != common_dir).then_some(root);
    }
    Ok(policy)
}

/// Returns the text of the version of `name` that was approved last.
pub fn find_approved_text(db: &StateDb, project_id: &ProjectId, name: &str) -> Result<Option<String>> {
    let sql = "SELECT text FROM trusted_git_programs WHERE project = ? AND name = ? ORDER BY rowid DESC";
    db.query_optional_row(sql, params![project_id, name], |row| row.get(0))
}

/// Returns the name and the time of the project's latest approval.
pub fn find_latest_approval(db: &StateDb, project_id: &ProjectId) -> Result<Option<(String, Time)>> {
    let sql = "SELECT name, approved_at FROM trusted_git_programs WHERE project = ? ORDER BY rowid DESC";
    db.query_optional_row(sql, [project_id], |row| row.try_into())
}

/// Approves `contents`. The versions that were approved earlier stay approved, because other branches have them.
pub fn insert_approvals<'a>(
    db: &StateDb,
    project_id: &ProjectId,
    contents: impl Iterator<Item = &'a ProgramContent>,
) -> Result<()> {
    db.run_transaction(|| {
        for ProgramContent { name, digest, text } in contents {
            let sql = "REPLACE INTO trusted_git_programs VALUES (?, ?, ?, ?, ?)";
            db.execute_statement(sql, params![project_id, name, digest, text, Time::now()])?;
        }
        Ok(())
    })
}

/// Deletes the project's approvals, and returns their count.
pub fn delete_approvals(db: &StateDb, project_id: &ProjectId) -> Result<usize> {
    db.execute_statement("DELETE FROM trusted_git_programs WHERE project = ?", [project_id])
}
