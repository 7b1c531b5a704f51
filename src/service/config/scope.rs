//! Resolves the project or workspace whose scripts and variables a request edits or lists.

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;
use crate::workspace::env::SettingScope;

impl RequestContext<'_> {
    /// Resolves the scope to edit: the workspace `name`, or the whole project for `None`.
    pub fn resolve_setting_scope(&self, name: Option<&str>) -> Result<SettingScope> {
        match name {
            Some(_) => self.resolve_workspace(name).map(SettingScope::Workspace),
            None => self.resolve_project().map(SettingScope::Project),
        }
    }

    /// Resolves a workspace name. `None` selects the current workspace, or the primary checkout if there is none.
    pub fn resolve_workspace_or_primary(&self, name: Option<&str>) -> Result<Workspace> {
        match self.resolve_workspace(name) {
            Err(error) if name.is_none() => {
                Workspace::find_primary(self.get_app()?, &self.resolve_project()?)?.ok_or(error)
            }
            result => result,
        }
    }
}
