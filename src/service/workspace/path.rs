//! Looks up the directory of a workspace.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::text::serialize_path;
use crate::service::context::RequestContext;

/// The name and the directory of a workspace.
#[derive(Serialize)]
pub struct WorkspaceLocation {
    pub name: Name,
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
}

/// Returns the directory of the workspace `name`, or of the current one. Fails if the directory does not exist.
pub fn get_workspace_path(context: &RequestContext, name: Option<&str>) -> Result<WorkspaceLocation> {
    let workspace = context.resolve_live_workspace(name)?;
    Ok(WorkspaceLocation { name: workspace.name, path: workspace.path })
}

/// Returns the user's home directory, relative to which front ends display paths.
pub fn get_home_directory<'a>(context: &'a RequestContext) -> Result<&'a Path> {
    Ok(&context.get_app()?.directories.home)
}
