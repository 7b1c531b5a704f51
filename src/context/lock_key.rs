//! The names of all locks between inspan processes.

use std::fmt;
use std::path::PathBuf;

use crate::common::error::Result;
use crate::common::id::{AgentId, DispatcherId, ProjectId, RequestId};
use crate::common::lock::FileLock;
use crate::common::name::Name;
use crate::common::time::Deadline;
use crate::config::directories::Directories;
use crate::config::scripts::Script;
use crate::context::app::AppContext;

/// Identifies one lock file. `docs/architecture.md` gives the order in which locks may be nested.
///
/// Processes of an older release can still run during an upgrade, so the file names do not change.
#[derive(Clone, Copy, Debug)]
pub enum LockKey<'a> {
    /// Held by the watchdog while it runs.
    Watchdog,
    /// Held by a dispatcher while it runs.
    Dispatcher(&'a DispatcherId),
    /// Held by the worker that runs the job of the card with this id.
    DispatchJob(&'a ProjectId, &'a str),
    /// Serializes the merges of a project's dispatch jobs.
    DispatchMerge(&'a ProjectId),
    /// Held by the worker that polls a project's pull requests.
    PullRequestPoll(&'a ProjectId),
    /// Serializes changes to a project's team.
    Team(&'a ProjectId),
    /// Serializes writes to a team's notes.
    TeamNotes(&'a ProjectId),
    /// Held by the process that serves a broker request.
    BrokerRequest(&'a RequestId),
    /// Guards a project's merge queue and its scratch worktree.
    MergeQueue(&'a ProjectId),
    /// Guards the workspace that has, or will have, this name.
    Workspace(&'a ProjectId, &'a Name),
    /// Serializes updates of a project's target branches.
    Merge(&'a ProjectId),
    /// Serializes the git commands that change a repository's list of worktrees.
    Project(&'a ProjectId),
    /// Serializes the registration and the relocation of projects.
    ProjectRegistry,
    /// Guards a project's cached checkout.
    CheckoutCache(&'a ProjectId),
    /// Serializes evictions from a project's trash.
    Trash(&'a ProjectId),
    /// Held while a project's conflict forecast is computed.
    Forecast(&'a ProjectId),
    /// Held by the one process that waits to compute the next forecast.
    PendingForecast(&'a ProjectId),
    /// One of the slots that limit the concurrent runs of a script.
    ScriptSlot(Script, usize),
    /// Guards the set of agent names in a project.
    AgentNames(&'a ProjectId),
    /// Held by the worker that delivers an agent's queued prompts.
    PromptDelivery(&'a AgentId),
    /// Held while input is sent to an agent's pane.
    AgentInput(&'a AgentId),
    /// Serializes edits of the user's config file.
    Config,
}

impl LockKey<'_> {
    /// Returns the path of the lock file.
    pub fn get_path(self, app: &AppContext) -> PathBuf {
        self.get_path_in_directories(&app.directories)
    }

    fn get_path_in_directories(self, directories: &Directories) -> PathBuf {
        directories.get_locks_directory().join(self.to_string())
    }

    /// Lists the existing lock files of all workspace names in `project`.
    pub fn list_workspace_lock_files(app: &AppContext, project: &ProjectId) -> Result<Vec<PathBuf>> {
        let prefix = format!("workspace-{project}-");
        let entries = app.directories.get_locks_directory().read_dir()?.flatten();
        let entries = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
        Ok(entries.map(|entry| entry.path()).collect())
    }

    /// Deletes the lock files of the removed `project` that no process holds.
    pub fn delete_project_lock_files(app: &AppContext, project: &ProjectId) -> Result<()> {
        for entry in app.directories.get_locks_directory().read_dir()?.flatten() {
            if entry.file_name().to_string_lossy().split('-').any(|word| word == project.as_str()) {
                FileLock::delete_if_released(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Acquires the lock, and blocks while another process holds it.
    pub fn acquire_lock(self, app: &AppContext) -> Result<FileLock> {
        FileLock::acquire_exclusive(&self.get_path(app))
    }

    /// Acquires the lock without an [`AppContext`], which cannot be opened while the settings are invalid.
    pub fn acquire_lock_in_directories(self, directories: &Directories) -> Result<FileLock> {
        FileLock::acquire_exclusive(&self.get_path_in_directories(directories))
    }

    /// Acquires the lock, or returns `None` if another process holds it.
    pub fn try_acquire_lock(self, app: &AppContext) -> Result<Option<FileLock>> {
        FileLock::try_acquire(&self.get_path(app))
    }

    /// Acquires the lock, or returns `None` if another process still holds it at `deadline`.
    pub fn acquire_lock_with_deadline(self, app: &AppContext, deadline: Deadline) -> Result<Option<FileLock>> {
        FileLock::acquire_with_deadline(&self.get_path(app), deadline)
    }
}

impl fmt::Display for LockKey<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Watchdog => write!(formatter, "watchdog"),
            Self::Dispatcher(id) => write!(formatter, "dispatcher-{id}"),
            Self::DispatchJob(project, card) => write!(formatter, "dispatch-{project}-{card}"),
            Self::DispatchMerge(project) => write!(formatter, "dispatch-landing-{project}"),
            Self::PullRequestPoll(project) => write!(formatter, "pull-request-poll-{project}"),
            Self::Team(project) => write!(formatter, "team-{project}"),
            Self::TeamNotes(project) => write!(formatter, "notes-{project}"),
            Self::BrokerRequest(id) => write!(formatter, "request-{id}"),
            Self::MergeQueue(project) => write!(formatter, "queue-{project}"),
            Self::Workspace(project, name) => write!(formatter, "workspace-{project}-{}", name.as_str().to_lowercase()),
            Self::Merge(project) => write!(formatter, "merge-{project}"),
            Self::Project(project) => write!(formatter, "project-{project}"),
            Self::ProjectRegistry => write!(formatter, "projects"),
            Self::CheckoutCache(project) => write!(formatter, "spare-{project}"),
            Self::Trash(project) => write!(formatter, "trash-{project}"),
            Self::Forecast(project) => write!(formatter, "forecast-{project}"),
            Self::PendingForecast(project) => write!(formatter, "forecast-next-{project}"),
            Self::ScriptSlot(script, index) => write!(formatter, "{script}-slot-{index}"),
            Self::AgentNames(project) => write!(formatter, "agents-{project}"),
            Self::PromptDelivery(agent) => write!(formatter, "courier-{agent}"),
            Self::AgentInput(agent) => write!(formatter, "typing-{agent}"),
            Self::Config => write!(formatter, "config"),
        }
    }
}
