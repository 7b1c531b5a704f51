//! Resolves a directory to its project: a known one, one whose repository has moved, or a new one.

use std::path::Path;

use rusqlite::params;

use crate::common::error::{Context, Result};
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::common::sql::{JsonColumn, StoredPath};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::git::discover::{self, RepositoryPaths};
use crate::project::marker::DirectoryIdentity;
use crate::project::search::RepositoryMatcher;
use crate::project::{Project, marker, primary, relocation};

impl Project {
    /// Returns the project that contains `directory`, registering it if necessary, or `None` outside any repository.
    pub fn discover_from_directory(app: &AppContext, directory: &Path) -> Result<Option<Self>> {
        mark_unmarked_projects(app)?;
        for checkout in discover::list_unlinked_checkouts(directory) {
            if let Some(project) = find_project_of_unlinked_checkout(app, &checkout)?
                && !project.is_repository_present()
            {
                let project = follow_moved_repository(app, project, &checkout)?;
                if !project.is_repository_present() {
                    return Ok(Some(project)); // its board and mail need no repository
                }
            } else if let Some(copy) = discover::find_copied_repository(&checkout) {
                resolve_repository(app, &copy)?;
            }
        }
        let Some(paths) = discover::discover_repository(directory)? else { return Ok(None) };
        primary::refresh_primary_checkout(app, resolve_repository(app, &paths)?, Some(&paths)).map(Some)
    }

    /// Returns the project with the current paths of its repository and its primary checkout, where they can be found.
    pub fn refresh_paths(self, app: &AppContext) -> Result<Self> {
        mark_unmarked_projects(app)?;
        let mut project = Self::load_by_id(app, &self.id)?;
        if !project.is_repository_present() {
            project = follow_moved_repository(app, project, &self.root)?;
        }
        if project.is_repository_present() {
            primary::refresh_primary_checkout(app, project, None)
        } else {
            Ok(project)
        }
    }
}

/// Returns the project that has a workspace at `checkout`, or whose git directory the `.git` file there names.
fn find_project_of_unlinked_checkout(app: &AppContext, checkout: &Path) -> Result<Option<Project>> {
    let sql = "SELECT project FROM workspaces WHERE path = ? AND phase = 'live'";
    if let Some(id) = app.state_db.query_optional_row(sql, [StoredPath(checkout)], |row| row.get(0))? {
        return Project::load_by_id(app, &id).map(Some);
    }
    let git_dir = discover::read_git_file(checkout).unwrap_or_default();
    let mut projects = Project::list_all(app)?;
    projects.retain(|project| git_dir.starts_with(&project.common_dir));
    Ok(projects.into_iter().max_by_key(|project| project.common_dir.as_os_str().len()))
}

/// Searches for the missing repository of `project`, and returns the project unchanged if it is not found.
fn follow_moved_repository(app: &AppContext, project: Project, working_directory: &Path) -> Result<Project> {
    let matcher = RepositoryMatcher::load_for_project(app, &project)?;
    let Some(common_dir) = matcher.find_moved_repository(app, working_directory)? else { return Ok(project) };
    let _registry_lock = LockKey::ProjectRegistry.acquire_lock(app)?;
    let project = Project::load_by_id(app, &project.id)?;
    if project.common_dir == common_dir {
        Ok(project)
    } else {
        relocation::relocate_project(app, &project, &common_dir)
    }
}

fn resolve_repository(app: &AppContext, paths: &RepositoryPaths) -> Result<Project> {
    let common_dir = &paths.common_dir;
    if let Some(project) = find_source_project(app, common_dir)?.filter(|source| source.common_dir == *common_dir) {
        return Ok(mark_project(app, project));
    }
    let is_bare = discover::verify_repository(&app.locate_git()?, paths)?;
    let registry_lock = LockKey::ProjectRegistry.acquire_lock(app)?;
    let displaced_project = Project::find_by_common_dir(app, common_dir)?;
    let project = match find_source_project(app, common_dir)? {
        // Another process has registered the repository since the first query.
        Some(source) if source.common_dir == *common_dir => return Ok(source),
        Some(source) => match locate_original(app, source.clone(), paths)? {
            Some(original) => {
                relocation::detach_copy(app, &original, common_dir)?;
                register_repository(app, paths, is_bare)?
            }
            None => relocation::relocate_project(app, &source, common_dir)?,
        },
        None => register_repository(app, paths, is_bare)?,
    };
    drop(registry_lock);
    // The worktrees of a displaced project refer to this repository until they are linked with their own.
    if let Some(displaced_project) = displaced_project {
        follow_moved_repository(app, Project::load_by_id(app, &displaced_project.id)?, &paths.root)?;
    }
    Ok(project)
}

/// Returns the project of which `common_dir` is the git directory, or a copy of it.
fn find_source_project(app: &AppContext, common_dir: &Path) -> Result<Option<Project>> {
    let mut projects = Project::list_all(app)?;
    projects.sort_by_key(|project| project.common_dir != common_dir);
    if let Some(index) = projects.iter().position(|project| marker::has_marker(common_dir, &project.id)) {
        return Ok(Some(projects.swap_remove(index)));
    }
    for project in projects {
        if RepositoryMatcher::load_for_project(app, &project)?.matches_directory(common_dir) {
            return Ok(Some(project));
        }
    }
    Ok(None)
}

/// Returns `source` with its current paths if its repository exists elsewhere, so that the one at `paths` is a copy.
fn locate_original(app: &AppContext, source: Project, paths: &RepositoryPaths) -> Result<Option<Project>> {
    let is_original =
        |common_dir: &Path| source.directory_identity.is_some_and(|identity| identity.matches_directory(common_dir));
    // A bind mount shows one directory at two paths, and each of them is a project.
    if is_original(&paths.common_dir) && !(source.has_canonical_common_dir() && is_original(&source.common_dir)) {
        return Ok(None);
    }
    let matcher = RepositoryMatcher::load_for_project(app, &source)?;
    if matcher.matches_recorded_path() {
        return Ok(Some(source));
    }
    let original_common_dir = matcher.find_moved_repository(app, &paths.root)?.filter(|path| is_original(path));
    original_common_dir.map(|common_dir| relocation::relocate_project(app, &source, &common_dir)).transpose()
}

/// Marks the repositories that were registered without a marker, so that they can move before a command runs in them.
fn mark_unmarked_projects(app: &AppContext) -> Result<()> {
    let projects = Project::list_all(app)?.into_iter();
    for project in projects.filter(|project| project.directory_identity.is_none() && project.is_repository_present()) {
        if RepositoryMatcher::load_for_project(app, &project)?.matches_recorded_path() {
            mark_project(app, project);
        } else if let Err(error) = relocation::release_common_dir(app, &project.common_dir) {
            log::debug!("cannot record that the repository of project {} was replaced: {error:#}", project.name);
        }
    }
    Ok(())
}

/// Updates the marker and the stored identity. A failure is only logged, because a sandbox makes both read-only.
fn mark_project(app: &AppContext, project: Project) -> Project {
    if project.directory_identity == DirectoryIdentity::read_from_directory(&project.common_dir)
        && marker::has_marker(&project.common_dir, &project.id)
    {
        return project;
    }
    let result = marker::create_marker(&project.common_dir, &project.id).and_then(|identity| {
        let sql = "UPDATE projects SET directory_identity = ? WHERE id = ?";
        app.state_db.execute_statement(sql, params![JsonColumn(identity), project.id])?;
        Ok(identity)
    });
    match result {
        Ok(identity) => Project { directory_identity: Some(identity), ..project },
        Err(error) => {
            log::debug!("cannot mark the repository of project {}: {error:#}", project.name);
            project
        }
    }
}

/// Inserts a new project. The caller holds the registry's lock.
fn register_repository(app: &AppContext, paths: &RepositoryPaths, is_bare: bool) -> Result<Project> {
    let common_dir = &paths.common_dir;
    let is_main_worktree = !is_bare && !paths.is_linked_worktree() && paths.root != *common_dir;
    let root = if is_main_worktree { &paths.root } else { common_dir };
    let projects = Project::list_all(app)?;
    let name = derive_project_name(root, is_main_worktree)
        .iter_numbered_variants()
        .find(|name| !projects.iter().any(|project| project.name.matches_ignore_case(name.as_str())))
        .with_context(|| format!("no project name is available for {}", root.display()))?;
    let id = ProjectId::generate_random();
    let project = Project {
        directory_identity: marker::create_marker(common_dir, &id).ok(), // the repository can be read-only
        id,
        name,
        common_dir: common_dir.clone(),
        root: root.clone(),
        created_at: Time::now(),
    };
    app.state_db.run_transaction(|| {
        relocation::release_common_dir(app, common_dir)?;
        app.state_db.execute_statement(
            "INSERT INTO projects (id, name, common_dir, root, created_at, directory_identity)
             VALUES (?, ?, ?, ?, ?, ?)",
            params![
                project.id,
                project.name,
                StoredPath(common_dir),
                StoredPath(root),
                project.created_at,
                project.directory_identity.map(JsonColumn)
            ],
        )?;
        primary::store_primary_checkout(app, &project)
    })?;
    log::info!("registered project {} at {}", project.name, root.display());
    Ok(project)
}

/// Derives a name from the last component of `root`. For a git directory, it skips components such as `.bare`.
fn derive_project_name(root: &Path, is_checkout: bool) -> Name {
    let mut components = root.iter().rev().map(|component| component.to_string_lossy());
    let component = components.find(|component| is_checkout || !component.starts_with('.')).unwrap_or_default();
    Name::from_text_lossy(component.trim_end_matches(".git"))
}
