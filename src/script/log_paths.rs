//! The paths of the two files that hold the output of a script run.

use std::fs;
use std::path::PathBuf;

use crate::common::id::{RunId, WorkspaceId};
use crate::context::app::AppContext;
use crate::workspace::paths::get_script_log_directory;

/// The log files of one run.
pub(super) struct LogPaths {
    /// The file to which output is appended.
    pub current: PathBuf,
    /// The previous contents of `current`, once it has reached its size limit.
    pub rotated: PathBuf,
}

impl LogPaths {
    /// Returns the paths of the log of `run`.
    pub fn new(app: &AppContext, workspace: &WorkspaceId, run: &RunId) -> Self {
        let current = get_script_log_directory(app, workspace).join(run.as_str());
        Self { rotated: current.with_extension("old"), current }
    }

    /// Deletes both files, if they exist.
    pub fn delete_files(&self) {
        for path in [&self.rotated, &self.current] {
            let _ = fs::remove_file(path); // a run without output has no files
        }
    }
}
