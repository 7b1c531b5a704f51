//! The record of a git repository, which is registered on first use and followed when it moves.

mod discovery;
mod marker;
pub mod ports;
mod primary;
mod relocation;
mod search;
pub mod trust;

use std::path::{Path, PathBuf};

use rusqlite::Row;

use self::marker::DirectoryIdentity;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::ProjectId;
use crate::common::lock::FileLock;
use crate::common::name::Name;
use crate::common::sql::{JsonColumn, StoredPath};
use crate::common::suggest::build_not_found_error;
use crate::common::text::quote_shell_path;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::git::{Git, discover};

define_error_codes! {
    /// No project has the given name, or the project has been removed.
    PROJECT_NOT_FOUND: Failed,
    /// The project's repository has been deleted, or moved to a path that is not known yet.
    PROJECT_REPOSITORY_MISSING: Failed,
    /// Another repository is at the path of a workspace. It was not changed.
    FOREIGN_REPOSITORY: Refused,
}

/// The name of the primary checkout's workspace, regardless of its branch.
pub const PRIMARY_WORKSPACE_NAME: &str = "main";

const SELECT_PROJECTS_SQL: &str = "SELECT id, name, common_dir, root, created_at, directory_identity FROM projects";

/// A registered git repository.
#[derive(Clone, Debug)]
pub struct Project {
    pub id: ProjectId,
    pub name: Name,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    /// The primary checkout, or the git directory if there is none.
    pub root: PathBuf,
    created_at: Time,
    /// `None` until the git directory has the project's marker.
    directory_identity: Option<DirectoryIdentity>,
}

impl Project {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            name: row.get(1)?,
            common_dir: row.get::<_, StoredPath>(2)?.0,
            root: row.get::<_, StoredPath>(3)?.0,
            created_at: row.get(4)?,
            directory_identity: row.get::<_, Option<JsonColumn<DirectoryIdentity>>>(5)?.map(|column| column.0),
        })
    }

    /// Lists all projects, sorted by name.
    pub fn list_all(app: &AppContext) -> Result<Vec<Self>> {
        app.state_db.query_rows(&format!("{SELECT_PROJECTS_SQL} ORDER BY name"), [], Self::from_row)
    }

    /// Loads the project with this `id`, and fails if it has been removed.
    pub fn load_by_id(app: &AppContext, id: &ProjectId) -> Result<Self> {
        let sql = format!("{SELECT_PROJECTS_SQL} WHERE id = ?");
        let project = app.state_db.query_optional_row(&sql, [id], Self::from_row)?;
        project.ok_or_else(|| Diagnostic::new(PROJECT_NOT_FOUND, format!("the project was removed (id {id})")).into())
    }

    /// Loads the project with this `name`, ignoring case, and fails if there is none.
    pub fn load_by_name(app: &AppContext, name: &str) -> Result<Self> {
        let projects = Self::list_all(app)?;
        if let Some(project) = projects.iter().find(|project| project.name.matches_ignore_case(name)) {
            return Ok(project.clone());
        }
        let known_names = projects.iter().map(|project| project.name.as_str());
        Err(build_not_found_error(PROJECT_NOT_FOUND, "project", name, known_names).into())
    }

    /// Returns whether the project's own repository, and no other, is at its recorded path.
    pub fn is_repository_present(&self) -> bool {
        self.has_canonical_common_dir()
            && (self.directory_identity.is_none() || self.recognizes_directory(&self.common_dir))
    }

    /// Fails if the workspace directory `path` holds a repository other than the project's. It starts no process.
    pub fn ensure_no_foreign_repository(&self, path: &Path) -> Result<()> {
        let is_foreign = match discover::find_checkout_at(path)? {
            Some(paths) if paths.common_dir != self.common_dir => true,
            Some(paths) if paths.is_linked_worktree() => false,
            Some(_) => path != self.root || !self.is_repository_present(),
            None => discover::is_bare_repository(path),
        };
        if !is_foreign {
            return Ok(());
        }
        let message = format!("{} holds a repository other than that of project `{}`", path.display(), self.name);
        let hint = format!("move it away with `mv {0} {0}.other`, and try again", quote_shell_path(path));
        Err(Diagnostic::new(FOREIGN_REPOSITORY, message).with_hint(hint).into())
    }

    /// Opens the project's repository.
    pub fn open_git(&self, app: &AppContext) -> Result<Git> {
        self.ensure_repository_present(app)?;
        app.open_git(&self.common_dir)
    }

    /// Acquires the lock that is required to add or remove a worktree or a branch.
    pub fn acquire_lock(&self, app: &AppContext) -> Result<FileLock> {
        LockKey::Project(&self.id).acquire_lock(app)
    }

    /// Returns the parent directory of the project's new worktrees.
    pub fn get_workspaces_directory(&self, app: &AppContext) -> PathBuf {
        let root = match &app.config.workspace.root {
            Some(configured_root) => app.directories.expand_path(configured_root),
            None => app.directories.get_workspaces_directory(),
        };
        root.join(self.name.as_str())
    }

    /// Deletes the project's record, and with it the records that reference it, and its marker.
    pub fn delete_record(&self, app: &AppContext) -> Result<()> {
        app.state_db.execute_statement("DELETE FROM projects WHERE id = ?", [&self.id])?;
        marker::delete_marker(&self.common_dir, &self.id);
        log::info!("removed project {}", self.name);
        Ok(())
    }

    fn find_by_common_dir(app: &AppContext, common_dir: &Path) -> Result<Option<Self>> {
        let sql = format!("{SELECT_PROJECTS_SQL} WHERE common_dir = ?");
        app.state_db.query_optional_row(&sql, [StoredPath(common_dir)], Self::from_row)
    }

    /// Returns `root`, or the root that the project had before another repository replaced its own.
    pub fn load_last_known_root(&self, app: &AppContext) -> Result<PathBuf> {
        Ok(self.load_last_known_paths(app)?.1)
    }

    /// Returns the git directory and the root at which the repository was last seen.
    fn load_last_known_paths(&self, app: &AppContext) -> Result<(PathBuf, PathBuf)> {
        let sql = "SELECT former_common_dir, former_root FROM projects WHERE id = ? AND former_root IS NOT NULL";
        let former_paths = app.state_db.query_optional_row(sql, [&self.id], |row| {
            Ok((row.get::<_, StoredPath>(0)?.0, row.get::<_, StoredPath>(1)?.0))
        })?;
        Ok(former_paths.unwrap_or_else(|| (self.common_dir.clone(), self.root.clone())))
    }

    fn ensure_repository_present(&self, app: &AppContext) -> Result<()> {
        if self.is_repository_present() {
            return Ok(());
        }
        let root = self.load_last_known_root(app)?;
        let message = format!("the repository of project `{}` is no longer at {}", self.name, root.display());
        let hint = format!(
            "if it has moved, run `inspan project add NEW_PATH`; if it was deleted, `inspan project remove {}`",
            self.name
        );
        Err(Diagnostic::new(PROJECT_REPOSITORY_MISSING, message).with_hint(hint).into())
    }

    /// Returns whether the git directory exists, and has not been replaced by a symbolic link to its new path.
    fn has_canonical_common_dir(&self) -> bool {
        self.common_dir.canonicalize().is_ok_and(|path| path == self.common_dir)
    }

    /// Returns whether `common_dir` has the project's marker or the identity of its git directory.
    fn recognizes_directory(&self, common_dir: &Path) -> bool {
        marker::has_marker(common_dir, &self.id)
            || self.directory_identity.is_some_and(|identity| identity.matches_directory(common_dir))
    }
}
