//! Caches the version checks of git and tmux, which saves every command a process.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::common::error::Result;
use crate::common::sql::StoredPath;
use crate::db::StateDb;
use crate::process::requirement::ProgramRequirement;

/// Returns the path of a program that meets `requirement`. The version is checked again only if the executable changed.
pub fn locate_program(db: &StateDb, requirement: &ProgramRequirement) -> Result<PathBuf> {
    let path = requirement.find_executable()?;
    let metadata = path.metadata()?;
    let (major, minor) = requirement.minimum_version;
    let fingerprint =
        format!("{major}.{minor} {} {} {}.{}", metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    let sql = "SELECT 1 FROM checked_programs WHERE path = ? AND stamp = ?";
    if db.query_optional_row(sql, (StoredPath(&path), &fingerprint), |_| Ok(()))?.is_none() {
        requirement.check_version(&path)?;
        // The write fails inside a sandbox, which only costs a repeated check.
        let _ = db.execute_statement("REPLACE INTO checked_programs VALUES (?, ?)", (StoredPath(&path), &fingerprint));
    }
    Ok(path)
}
