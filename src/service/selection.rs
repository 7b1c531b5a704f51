//! Resolves the names in a request to workspaces, agents and commits.

use crate::agent::Agent;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::git::discover::discover_repository;
use crate::git::refs::CommitId;
use crate::service::context::RequestContext;
use crate::workspace::{Workspace, WorkspacePhase};

define_error_codes! {
    /// No commit has the given name.
    COMMIT_NOT_FOUND: Failed,
}

/// Selects the workspace that contains the working directory.
const CURRENT_WORKSPACE_SELECTOR: &str = ".";

impl RequestContext<'_> {
    /// Resolves a workspace name. `None` selects the current workspace.
    pub fn resolve_workspace(&self, name: Option<&str>) -> Result<Workspace> {
        let selector = name.unwrap_or(CURRENT_WORKSPACE_SELECTOR);
        Workspace::resolve_selector(self.get_app()?, &self.resolve_project()?, selector, self.get_working_directory()?)
    }

    /// Resolves a workspace name, and fails unless the workspace has its files.
    pub fn resolve_live_workspace(&self, name: Option<&str>) -> Result<Workspace> {
        let workspace = self.resolve_workspace(name)?;
        workspace.require_directory()?;
        Ok(workspace)
    }

    /// Resolves workspace names in order, without duplicates. An empty list selects the current workspace.
    pub fn resolve_workspaces(&self, names: &[String]) -> Result<Vec<Workspace>> {
        let project = self.resolve_project()?;
        let mut workspaces: Vec<Workspace> = Vec::new();
        for name in names.iter().map(String::as_str).chain(names.is_empty().then_some(CURRENT_WORKSPACE_SELECTOR)) {
            let workspace =
                Workspace::resolve_selector(self.get_app()?, &project, name, self.get_working_directory()?)?;
            if workspaces.iter().all(|earlier| earlier.id != workspace.id) {
                workspaces.push(workspace);
            }
        }
        Ok(workspaces)
    }

    /// Lists the project's live workspaces, without the primary checkout.
    pub fn list_branch_workspaces(&self) -> Result<Vec<Workspace>> {
        let mut workspaces = Workspace::list_for_project(self.get_app()?, &self.resolve_project()?)?;
        workspaces.retain(|workspace| !workspace.is_primary() && workspace.phase == WorkspacePhase::Live);
        Ok(workspaces)
    }

    /// Resolves an agent name. Outside a repository, it searches all projects.
    pub fn resolve_agent(&self, name: &str) -> Result<Agent> {
        Agent::resolve_name(self.get_app()?, self.find_project()?.as_ref().map(|project| &project.id), name)
    }

    /// Resolves agent names in order.
    pub fn resolve_agents(&self, names: &[String]) -> Result<Vec<Agent>> {
        names.iter().map(|name| self.resolve_agent(name)).collect()
    }

    /// Resolves `revision` in the checkout that contains the working directory. A full commit id is not verified.
    pub fn resolve_commit(&self, revision: &str) -> Result<CommitId> {
        if let Ok(id) = revision.to_lowercase().parse() {
            return Ok(id);
        }
        let project = self.load_store_project()?;
        let mut git = project.open_git(self.get_app()?)?;
        if let Some(paths) = discover_repository(self.get_working_directory()?)?
            && paths.common_dir == project.common_dir
            && paths.root != paths.git_dir
        {
            git = git.open_checkout(&paths.root)?;
        }
        git.resolve_commit(revision)?.ok_or_else(|| {
            let message = format!("no commit is named `{revision}`");
            Diagnostic::new(COMMIT_NOT_FOUND, message).with_hint("see them with `git log --oneline`").into()
        })
    }
}
