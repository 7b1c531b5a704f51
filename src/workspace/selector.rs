//! Resolves the text with which a user selects a workspace.

use std::path::Path;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::suggest::build_not_found_error;
use crate::context::app::AppContext;
use crate::git::discover::discover_repository;
use crate::project::Project;
use crate::workspace::{WORKSPACE_NOT_FOUND, Workspace};

define_error_codes! {
    /// The working directory is not in a workspace, and no workspace was named.
    NOT_IN_WORKSPACE: Failed,
}

const LIST_WORKSPACES_HINT: &str = "see them with `inspan workspace list`";

impl Workspace {
    /// Resolves `selector`: the name of a workspace, its branch, or `.` for the one that contains `working_directory`.
    ///
    /// The project's name selects the primary checkout.
    pub fn resolve_selector(
        app: &AppContext,
        project: &Project,
        selector: &str,
        working_directory: &Path,
    ) -> Result<Self> {
        if let Some(workspace) = Self::find_by_name(app, project, selector)? {
            return Ok(workspace);
        }
        let workspaces = Self::list_for_project(app, project)?;
        let selected = if selector == "." {
            let checkout_root = discover_repository(working_directory)?.map(|paths| paths.root);
            let is_current =
                |workspace: &&Self| checkout_root.is_some() && workspace.path.canonicalize().ok() == checkout_root;
            workspaces.iter().find(is_current).ok_or_else(|| {
                let message = format!("{} is not in a workspace of `{}`", working_directory.display(), project.name);
                Diagnostic::new(NOT_IN_WORKSPACE, message)
            })
        } else {
            workspaces.iter().find(|workspace| workspace.has_alias(selector)).ok_or_else(|| {
                let names = workspaces.iter().map(|workspace| workspace.name.as_str());
                build_not_found_error(WORKSPACE_NOT_FOUND, "workspace", selector, names)
            })
        };
        selected.cloned().map_err(|diagnostic| diagnostic.with_hint(LIST_WORKSPACES_HINT).into())
    }

    fn has_alias(&self, selector: &str) -> bool {
        match &self.branch_info {
            Some(branch_info) => branch_info.branch.as_str() == selector,
            None => self.project.name.matches_ignore_case(selector),
        }
    }
}
