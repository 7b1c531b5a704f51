//! Registers and lists projects.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::common::error::{Diagnostic, Result};
use crate::common::name::Name;
use crate::common::text::serialize_path;
use crate::project::Project;
use crate::service::context::{NOT_IN_REPOSITORY, RequestContext};
use crate::workspace::Workspace;

/// A project's name and root directory.
#[derive(Serialize)]
pub struct ProjectSummary {
    pub name: Name,
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
}

impl From<Project> for ProjectSummary {
    fn from(project: Project) -> Self {
        Self { name: project.name, path: project.root }
    }
}

/// Registers the repository that contains `directory`, or the working directory for `None`. It is idempotent.
pub fn add_project(context: &RequestContext, directory: Option<&Path>) -> Result<ProjectSummary> {
    let directory = directory.unwrap_or(context.get_working_directory()?);
    let Some(project) = Project::discover_from_directory(context.get_app()?, directory)? else {
        let message = format!("{} is not in a git repository", directory.display());
        return Err(Diagnostic::new(NOT_IN_REPOSITORY, message).with_hint("create one with `git init`").into());
    };
    Ok(project.into())
}

/// One entry of [`list_projects`].
#[derive(Serialize)]
pub struct ProjectListEntry {
    #[serde(flatten)]
    pub project: ProjectSummary,
    #[serde(rename = "workspaces")]
    pub workspace_count: usize,
    /// Whether the repository's git directory has been moved or deleted.
    #[serde(rename = "missing")]
    pub is_missing: bool,
}

/// Lists all projects, sorted by name.
pub fn list_projects(context: &RequestContext) -> Result<Vec<ProjectListEntry>> {
    let app = context.get_app()?;
    let mut entries = Vec::new();
    for project in Project::list_all(app)? {
        entries.push(ProjectListEntry {
            workspace_count: Workspace::list_for_project(app, &project)?.len(),
            is_missing: !project.is_repository_present(),
            project: ProjectSummary { path: project.load_last_known_root(app)?, name: project.name },
        });
    }
    Ok(entries)
}
