//! The locations of inspan's files, according to the XDG Base Directory Specification.

use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::common::error::{Context, Result};

/// The base paths of all files that inspan reads and writes outside repositories.
#[derive(Clone, Debug)]
pub struct Directories {
    pub home: PathBuf,
    pub config_file: PathBuf,
    /// The directory of databases, logs and locks.
    pub state: PathBuf,
    /// The directory of checkouts.
    pub data: PathBuf,
}

impl Directories {
    /// Resolves the paths from `HOME` and the `XDG_*` variables.
    pub fn from_environment() -> Result<Self> {
        let xdg = Xdg::new().context("cannot find the home directory")?;
        Ok(Self {
            home: xdg.home_dir().to_owned(),
            config_file: xdg.config_dir().join("inspan/config.toml"),
            state: xdg.state_dir().context("cannot find the state directory")?.join("inspan"),
            data: xdg.data_dir().join("inspan"),
        })
    }

    /// Returns the directory of inspan's own log files.
    pub fn get_log_directory(&self) -> PathBuf {
        self.state.join("logs")
    }

    /// Returns the default of `workspace.root`, the directory for worktrees.
    pub fn get_workspaces_directory(&self) -> PathBuf {
        self.data.join("workspaces")
    }

    /// Returns the directory of lock files, and of small files that live as long as a process.
    pub fn get_locks_directory(&self) -> PathBuf {
        self.state.join("locks")
    }

    /// Makes a `path` from the settings absolute. Both `~` and a relative path refer to the home directory.
    pub fn expand_path(&self, path: &Path) -> PathBuf {
        self.home.join(path.strip_prefix("~").unwrap_or(path))
    }
}
