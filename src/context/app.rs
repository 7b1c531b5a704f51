//! The directories, settings, databases and external programs that most operations need.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::config::Config;
use crate::config::directories::Directories;
use crate::context::{git_approvals, logging, program_cache};
use crate::db::{ProjectDb, StateDb};
use crate::git::Git;
use crate::process::requirement::ProgramRequirement;
use crate::tmux::Tmux;
use crate::{git, tmux};

/// The handles of one process or thread. Programs and project databases are opened on first use.
pub struct AppContext {
    pub directories: Directories,
    pub config: Config,
    pub state_db: StateDb,
    hook_timeout: Cell<Option<Duration>>,
    git_program: OnceCell<PathBuf>,
    tmux_program: OnceCell<PathBuf>,
    project_dbs: RefCell<HashMap<ProjectId, Rc<ProjectDb>>>,
}

impl AppContext {
    /// Locates the user's directories, loads the settings, starts logging and opens the state database.
    pub fn from_environment() -> Result<Self> {
        let directories = Directories::from_environment()?;
        let config = Config::load_file(&directories.config_file)?;
        logging::init_logging(directories.get_log_directory(), &config.log);
        let state_db = StateDb::open_in_directory(&directories.state)?;
        Ok(Self {
            hook_timeout: Cell::new(config.git.get_hook_timeout()),
            directories,
            config,
            state_db,
            git_program: OnceCell::new(),
            tmux_program: OnceCell::new(),
            project_dbs: RefCell::default(),
        })
    }

    /// Returns the path of a supported git executable.
    pub fn locate_git(&self) -> Result<PathBuf> {
        self.locate_cached_program(&self.git_program, &git::GIT_REQUIREMENT)
    }

    /// Opens the repository at `common_dir`. This reads its config and its approvals, so a long-running caller reopens it for each job.
    pub fn open_git(&self, common_dir: &Path) -> Result<Git> {
        let policy = git_approvals::load_program_policy(&self.state_db, common_dir, self.hook_timeout.get())?;
        Git::open_repository(self.locate_git()?, common_dir, policy)
    }

    /// Lowers the timeout of the hooks of the repositories that are opened afterwards to at most `max_timeout`.
    pub fn limit_hook_timeout(&self, max_timeout: Duration) {
        self.hook_timeout.set(Some(self.hook_timeout.get().map_or(max_timeout, |timeout| timeout.min(max_timeout))));
    }

    /// Returns the tmux server on which new tabs open.
    pub fn get_tmux(&self) -> Result<Tmux> {
        let program = self.locate_cached_program(&self.tmux_program, &tmux::REQUIREMENT)?;
        Ok(Tmux::resolve_server(program, self.config.tmux.socket.as_deref(), &self.directories.home))
    }

    /// Returns the tmux server that listens on `socket`.
    pub fn get_tmux_at_socket(&self, socket: &Path) -> Result<Tmux> {
        Ok(Tmux::from_socket(self.locate_cached_program(&self.tmux_program, &tmux::REQUIREMENT)?, socket.to_owned()))
    }

    /// Returns the directories of the `agent.path` setting.
    pub fn list_tool_directories(&self) -> impl Iterator<Item = PathBuf> {
        self.config.agent.path.iter().map(|directory| self.directories.expand_path(directory))
    }

    /// Returns a project's store directory, which is the only directory of inspan's that a sandboxed agent can write.
    pub fn get_project_directory(&self, project: &ProjectId) -> PathBuf {
        self.directories.state.join("projects").join(project.as_str())
    }

    /// Returns a project's database, which stays open as long as `self`.
    pub fn open_project_db(&self, project: &ProjectId) -> Result<Rc<ProjectDb>> {
        let mut project_dbs = self.project_dbs.borrow_mut();
        if !project_dbs.contains_key(project) {
            project_dbs
                .insert(project.clone(), Rc::new(ProjectDb::open_in_directory(&self.get_project_directory(project))?));
        }
        Ok(project_dbs[project].clone())
    }

    fn locate_cached_program(&self, cell: &OnceCell<PathBuf>, requirement: &ProgramRequirement) -> Result<PathBuf> {
        if let Some(path) = cell.get() {
            return Ok(path.clone());
        }
        let path = program_cache::locate_program(&self.state_db, requirement)?;
        Ok(cell.get_or_init(|| path).clone())
    }
}
