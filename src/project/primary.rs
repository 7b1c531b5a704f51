//! Determines a project's primary checkout: the main worktree, or that of the default branch in a bare repository.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::params;

use crate::common::error::{Context, Result};
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::common::sql::StoredPath;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::discover::{RepositoryPaths, find_checkout_at};
use crate::git::refs::{Branch, parse_remote_branch_name};
use crate::git::worktree::Worktree;
use crate::project::{PRIMARY_WORKSPACE_NAME, Project};

/// Returns `project` with its current primary checkout, which is stored if it has changed.
///
/// `caller_checkout` is the checkout in which the command runs. In the usual layouts this starts no process.
pub(super) fn refresh_primary_checkout(
    app: &AppContext,
    project: Project,
    caller_checkout: Option<&RepositoryPaths>,
) -> Result<Project> {
    if project.root.join(".git") == project.common_dir {
        return Ok(project);
    }
    let recorded_checkout = find_linked_or_main_checkout(&project, &project.root);
    if recorded_checkout.as_ref().is_some_and(|paths| !paths.is_linked_worktree() || is_on_repository_branch(paths)) {
        return Ok(project);
    }
    let git = project.open_git(app)?;
    let worktrees = git.list_worktrees()?;
    let root = match worktrees.first().filter(|worktree| !worktree.is_bare) {
        // git does not record the main worktree of a separate git directory.
        Some(main_worktree) => [caller_checkout.map(|paths| &paths.root), Some(&main_worktree.path)]
            .into_iter()
            .flatten()
            .find(|path| find_linked_or_main_checkout(&project, path).is_some_and(|paths| !paths.is_linked_worktree()))
            .unwrap_or(&project.root)
            .clone(),
        None => find_default_branch_checkout(app, &project, &git, &worktrees, caller_checkout)?
            .or(recorded_checkout.map(|paths| paths.root))
            .unwrap_or_else(|| project.common_dir.clone()),
    };
    if root == project.root {
        return Ok(project);
    }
    let project = Project { root, ..project };
    store_primary_checkout(app, &project)?;
    Ok(project)
}

/// Makes `project.root` the workspace `main`. If a workspace is at that path, it keeps its agents and variables.
pub(super) fn store_primary_checkout(app: &AppContext, project: &Project) -> Result<()> {
    let db = &app.state_db;
    let root = StoredPath(&project.root);
    db.run_transaction(|| {
        db.execute_statement("UPDATE projects SET root = ? WHERE id = ?", params![root, project.id])?;
        let sql = "SELECT id FROM workspaces WHERE project = ? AND (branch IS NULL OR path = ? AND phase = 'live')
                   ORDER BY branch IS NULL, phase != 'live'";
        let id: Option<WorkspaceId> = db.query_optional_row(sql, params![project.id, root], |row| row.get(0))?;
        let sql = "UPDATE workspaces SET phase = 'removed' WHERE project = ? AND branch IS NULL";
        db.execute_statement(sql, [&project.id])?;
        if project.root == project.common_dir {
            return Ok(());
        }
        let id = id.unwrap_or_else(|| project.id.to_primary_workspace_id());
        release_primary_name(app, project, &id)?;
        db.execute_statement(
            "INSERT INTO workspaces (id, project, name, path, phase, owns_branch, created_at)
             VALUES (?1, ?2, ?3, ?4, 'live', 0, ?5)
             ON CONFLICT (id) DO UPDATE
             SET name = ?3, path = ?4, phase = 'live', branch = NULL, base = NULL, target = NULL, owns_branch = 0",
            params![id, project.id, PRIMARY_WORKSPACE_NAME, root, Time::now()],
        )?;
        Ok(())
    })
}

/// Gives a numbered name to a workspace other than `primary_id` that is named `main`.
fn release_primary_name(app: &AppContext, project: &Project, primary_id: &WorkspaceId) -> Result<()> {
    let condition = "project = ?1 AND id != ?2 AND phase != 'removed'";
    let sql = format!("SELECT name FROM workspaces WHERE {condition}");
    let used_names: Vec<Name> = app.state_db.query_rows(&sql, params![project.id, primary_id], |row| row.get(0))?;
    let unused_name = Name::from_text_lossy(PRIMARY_WORKSPACE_NAME)
        .iter_numbered_variants()
        .find(|name| !used_names.iter().any(|used_name| used_name.matches_ignore_case(name.as_str())))
        .with_context(|| format!("every variant of the workspace name `{PRIMARY_WORKSPACE_NAME}` is in use"))?;
    let sql = format!("UPDATE workspaces SET name = ?3 WHERE {condition} AND name = ?4");
    app.state_db.execute_statement(&sql, params![project.id, primary_id, unused_name, PRIMARY_WORKSPACE_NAME])?;
    Ok(())
}

fn find_linked_or_main_checkout(project: &Project, path: &Path) -> Option<RepositoryPaths> {
    find_checkout_at(path).ok()?.filter(|paths| paths.common_dir == project.common_dir && paths.is_registered())
}

/// Returns whether the worktree has the branch that the repository's `HEAD` names. With reftable, it returns `false`.
fn is_on_repository_branch(paths: &RepositoryPaths) -> bool {
    let read_head = |git_dir: &Path| fs::read(git_dir.join("HEAD")).ok();
    !paths.common_dir.join("reftable").exists() && read_head(&paths.git_dir) == read_head(&paths.common_dir)
}

/// Returns the worktree of a bare repository's default branch, unless it is a workspace of another branch.
fn find_default_branch_checkout(
    app: &AppContext,
    project: &Project,
    git: &Git,
    worktrees: &[Worktree],
    caller_checkout: Option<&RepositoryPaths>,
) -> Result<Option<PathBuf>> {
    let Some(branch) = find_default_branch(git)? else { return Ok(None) };
    let worktree = worktrees.iter().find(|worktree| !worktree.is_bare && worktree.branch.as_ref() == Some(&branch));
    let Some(mut path) = worktree.map(|worktree| &worktree.path) else { return Ok(None) };
    // A worktree that was moved without git is known only from inside it.
    if let Some(caller_checkout) = caller_checkout
        && !path.exists()
        && git.find_worktree_git_dir(path).as_ref() == Some(&caller_checkout.git_dir)
    {
        path = &caller_checkout.root;
        git.repair_worktree_links(path, &caller_checkout.git_dir)?;
    }
    let sql = "SELECT 1 FROM workspaces
               WHERE project = ? AND path = ? AND phase != 'removed' AND (branch != ? OR phase != 'live')";
    let other_workspace =
        app.state_db.query_optional_row(sql, params![project.id, StoredPath(path), branch], |_| Ok(()))?;
    Ok(find_linked_or_main_checkout(project, path).filter(|_| other_workspace.is_none()).map(|paths| paths.root))
}

/// Returns the first local branch among that of `origin/HEAD`, that of `HEAD`, `main` and `master`.
fn find_default_branch(git: &Git) -> Result<Option<Branch>> {
    let refs = git.read_refs()?;
    let remote_default = refs.get_symbolic_target("refs/remotes/origin/HEAD").and_then(parse_remote_branch_name);
    let head = git.get_current_branch()?;
    let names = [remote_default, head.as_ref().map(Branch::as_str), Some("main"), Some("master")];
    let mut branches = names.into_iter().flatten().filter_map(|name| name.parse().ok());
    Ok(branches.find(|branch| refs.get_branch_tip(branch).is_some()).or(head.clone()))
}
