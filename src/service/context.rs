//! The caller and the scope of a request, which every use case takes as its first argument.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::board::AuditContext;
use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::{Caller, PROJECT_STORE_VARIABLE};
use crate::context::watchdog_process;
use crate::db::ProjectDb;
use crate::project::Project;
use crate::service::recovery;

define_error_codes! {
    /// The working directory is not in a git repository, and no project was named.
    NOT_IN_REPOSITORY: Failed,
    /// The working directory has been deleted.
    WORKING_DIRECTORY_MISSING: Failed,
    /// The store directory of the calling agent's project has been deleted.
    PROJECT_STORE_MISSING: Failed,
    /// An agent used the mail or the board of a project other than its own.
    AGENT_OUTSIDE_PROJECT: Refused,
}

/// How a request selects its project.
#[derive(Clone, Debug, Default)]
pub struct RequestScope {
    /// The caller's working directory, or `None` if it has been deleted.
    pub current_directory: Option<PathBuf>,
    /// The value of `-C`, which replaces `current_directory`.
    pub explicit_directory: Option<PathBuf>,
    /// The value of `--project`.
    pub project_name: Option<String>,
}

/// A project's database and the directory that holds it.
struct ProjectStore {
    directory: PathBuf,
    db: Rc<ProjectDb>,
}

/// The caller, the scope and the handles of one request.
///
/// Handles are opened on first use, because a sandboxed agent can write only its project's database.
pub struct RequestContext<'a> {
    pub caller: Caller,
    scope: RequestScope,
    shared_app: Option<&'a AppContext>,
    own_app: OnceCell<AppContext>,
    project_store: OnceCell<ProjectStore>,
    warning_handler: Box<dyn Fn(Diagnostic) + 'a>,
}

impl<'a> RequestContext<'a> {
    /// Creates the context of a front end's request. `warning_handler` receives each warning as it occurs.
    pub fn new(caller: Caller, scope: RequestScope, warning_handler: impl Fn(Diagnostic) + 'a) -> Self {
        Self {
            caller,
            scope,
            shared_app: None,
            own_app: OnceCell::new(),
            project_store: OnceCell::new(),
            warning_handler: Box::new(warning_handler),
        }
    }

    /// Creates a context for a process that has `app` open already, such as the watchdog. Warnings go to the log.
    pub fn from_project(app: &'a AppContext, project: &Project, caller: Caller) -> Result<Self> {
        let scope = RequestScope { project_name: Some(project.name.to_string()), ..RequestScope::default() };
        let store =
            ProjectStore { directory: app.get_project_directory(&project.id), db: app.open_project_db(&project.id)? };
        let context = Self::new(caller, scope, |warning| log::warn!("{warning}"));
        Ok(Self { shared_app: Some(app), project_store: store.into(), ..context })
    }

    /// Passes a warning to the front end.
    pub fn report_warning(&self, warning: Diagnostic) {
        (self.warning_handler)(warning);
    }

    /// Returns the settings and the state database. Inside a sandbox, that database is read-only.
    pub fn get_app(&self) -> Result<&AppContext> {
        if let Some(app) = self.shared_app.or(self.own_app.get()) {
            return Ok(app);
        }
        let app = AppContext::from_environment()?;
        for message in app.config.list_warnings(&app.directories.config_file) {
            self.report_warning(Diagnostic::new(crate::config::file::INVALID_CONFIG, message));
        }
        Ok(self.own_app.get_or_init(|| app))
    }

    /// Returns the directory that the request refers to.
    pub fn get_working_directory(&self) -> Result<&Path> {
        let RequestScope { current_directory, explicit_directory, project_name } = &self.scope;
        match explicit_directory.as_deref().or(current_directory.as_deref()) {
            Some(directory) => Ok(directory),
            None if project_name.is_some() => Ok(Path::new("/")),
            None => Err(Diagnostic::new(WORKING_DIRECTORY_MISSING, "the current directory no longer exists").into()),
        }
    }

    /// Returns the project that the scope selects, or `None` outside any repository.
    pub fn find_project(&self) -> Result<Option<Project>> {
        let app = self.get_app()?;
        match &self.scope.project_name {
            Some(name) => Project::load_by_name(app, name)?.refresh_paths(app).map(Some),
            None => Project::discover_from_directory(app, self.get_working_directory()?),
        }
    }

    /// Returns the project that the scope selects, after recovering the operations of killed commands in it.
    pub fn resolve_project(&self) -> Result<Project> {
        let Some(project) = self.find_project()? else {
            let message = format!("{} is not in a git repository", self.get_working_directory()?.display());
            let hint = "go to one, or name it with `-C DIR` or `--project NAME`";
            return Err(Diagnostic::new(NOT_IN_REPOSITORY, message).with_hint(hint).into());
        };
        for warning in recovery::recover_project(self.get_app()?, &project)? {
            self.report_warning(warning);
        }
        Ok(project)
    }

    /// Returns the database that holds the caller's mail and board.
    ///
    /// For an agent, that is its own project's, in any working directory.
    pub fn get_project_db(&self) -> Result<&ProjectDb> {
        Ok(&self.get_project_store()?.db)
    }

    /// Returns the directory of the database that [`Self::get_project_db`] returns.
    pub fn get_store_directory(&self) -> Result<&Path> {
        Ok(&self.get_project_store()?.directory)
    }

    /// Loads the project that owns the database that [`Self::get_project_db`] returns.
    pub fn load_store_project(&self) -> Result<Project> {
        let id = self.get_store_directory()?.file_name().unwrap_or_default().to_string_lossy().parse();
        Project::load_by_id(self.get_app()?, &id.with_context(|| format!("cannot use {PROJECT_STORE_VARIABLE}"))?)
    }

    /// Returns the caller's name and the current time, for the card log.
    pub fn build_audit_context(&self) -> AuditContext {
        AuditContext { actor: self.caller.name.clone(), timestamp: Time::now() }
    }

    /// Restarts a dead watchdog if this request wrote to the project's database, because mail and cards reach agents
    /// only through the watchdog. Every use case that writes mail or cards ends with this call.
    ///
    /// An agent never starts the watchdog, which would inherit its sandbox. Neither does the watchdog or a worker.
    pub fn ensure_watchdog_after_write(&self) -> Result<()> {
        let has_written = self.project_store.get().is_some_and(|store| store.db.total_changes() > 0);
        if has_written && !self.caller.is_inside_agent && self.shared_app.is_none() {
            watchdog_process::restart_watchdog_if_needed(self.get_app()?);
        }
        Ok(())
    }

    fn get_project_store(&self) -> Result<&ProjectStore> {
        if let Some(store) = self.project_store.get() {
            return Ok(store);
        }
        let store = self.open_project_store()?;
        Ok(self.project_store.get_or_init(|| store))
    }

    fn open_project_store(&self) -> Result<ProjectStore> {
        let granted_directory = self.caller.granted_store_directory.as_ref();
        let is_scope_explicit = self.scope.explicit_directory.is_some() || self.scope.project_name.is_some();
        if let Some(directory) = granted_directory.filter(|_| !is_scope_explicit) {
            if !directory.is_dir() {
                let message = format!("{PROJECT_STORE_VARIABLE} names {}, which does not exist", directory.display());
                return Err(Diagnostic::new(PROJECT_STORE_MISSING, message).into());
            }
            return Ok(ProjectStore {
                db: Rc::new(ProjectDb::open_in_directory(directory)?),
                directory: directory.clone(),
            });
        }
        let project = self.resolve_project()?;
        let app = self.get_app()?;
        let directory = app.get_project_directory(&project.id);
        // An agent's name identifies it only within its own project.
        if self.caller.is_inside_agent
            && granted_directory.is_some_and(|granted| granted.file_name() != directory.file_name())
        {
            let message = format!("agent `{}` is not one of project `{}`", self.caller.name, project.name);
            let hint = "run it again without `-C` or `--project`";
            return Err(Diagnostic::new(AGENT_OUTSIDE_PROJECT, message).with_hint(hint).into());
        }
        Ok(ProjectStore { db: app.open_project_db(&project.id)?, directory })
    }
}
