//! Renames a workspace, and optionally its branch.
//!
//! The directory is not renamed, because programs run in it and agents store their conversations by its path.

use std::ffi::OsStr;

use rusqlite::params;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::git::refs::Branch;
use crate::tab::Tab;
use crate::tmux::CommandChain;
use crate::workspace::lifecycle::create::derive_branch_name;
use crate::workspace::{Workspace, WorkspacePhase, build_duplicate_name_error};

/// Renames `workspace` to `new_name`, and its branch too if `rename_branch` is set. Returns the new record.
///
/// `update_references` receives the old and the new record, inside the transaction that renames the workspace. If the
/// process is killed before that commits, repeating the rename completes it.
pub fn apply_workspace_rename(
    app: &AppContext,
    workspace: &Workspace,
    new_name: &Name,
    rename_branch: bool,
    update_references: impl FnOnce(&Workspace, &Workspace) -> Result<()>,
) -> Result<Workspace> {
    let project = &workspace.project;
    let old_branch = &workspace.require_branch_info()?.branch;
    let (_workspace_lock, current) = workspace.lock_and_reload(app)?;
    if Workspace::find_by_name(app, project, new_name.as_str())?.is_some_and(|other| other.id != workspace.id) {
        return Err(build_duplicate_name_error(new_name).into());
    }
    let new_branch =
        if rename_branch { rename_git_branch(app, &current, old_branch, new_name)? } else { old_branch.clone() };
    let renamed = app.state_db.run_transaction(|| {
        update_records(app, workspace, new_name, old_branch, &new_branch)?;
        let renamed = Workspace::load_by_id(app, project, &workspace.id)?;
        update_references(&current, &renamed)?;
        Ok(renamed)
    })?;
    renamed.record_event(app, "renamed", &format!("from {}", workspace.name));
    // Sessions are found by workspace id, so a stale label is harmless.
    if renamed.phase == WorkspacePhase::Live
        && let Err(error) = update_tmux_labels(app, &renamed)
    {
        log::warn!("cannot rename the tmux session of workspace {new_name}: {error:#}");
    }
    Ok(renamed)
}

fn rename_git_branch(app: &AppContext, workspace: &Workspace, old_branch: &Branch, new_name: &Name) -> Result<Branch> {
    workspace.require_directory()?;
    let new_branch = derive_branch_name(app, new_name)?;
    let _project_lock = workspace.project.acquire_lock(app)?;
    let git = workspace.project.open_git(app)?;
    git.build_command(["branch", "--move", "--", old_branch.as_str(), new_branch.as_str()]).run_checked()?;
    Ok(new_branch)
}

/// Renames the record, and retargets the merges and the workspaces whose target is `old_branch`.
fn update_records(
    app: &AppContext,
    workspace: &Workspace,
    new_name: &Name,
    old_branch: &Branch,
    new_branch: &Branch,
) -> Result<()> {
    let project_id = &workspace.project.id;
    app.state_db.execute_statement(
        "UPDATE workspaces SET name = ?, branch = ? WHERE id = ?",
        params![new_name, new_branch, workspace.id],
    )?;
    app.state_db.execute_statement(
        "UPDATE merges SET target = ? WHERE project = ? AND target = ?",
        params![new_branch, project_id, old_branch],
    )?;
    app.state_db.execute_statement(
        "UPDATE workspaces SET target = ?1, base = iif(base = ?2, ?3, base) WHERE project = ?4 AND target = ?5",
        params![new_branch, old_branch.to_ref_name(), new_branch.to_ref_name(), project_id, old_branch],
    )?;
    Ok(())
}

/// Updates the pane options, the session name and the session variables that contain the workspace's name.
fn update_tmux_labels(app: &AppContext, workspace: &Workspace) -> Result<()> {
    let tabs = Tab::list_in_workspace(app, &workspace.id)?;
    let session_spec = workspace.get_session_spec(app)?;
    let Some(last_tab) = tabs.last() else { return Ok(()) };
    let tmux = last_tab.get_tmux(app)?;
    let panes = tmux.list_panes()?;
    let mut chain = CommandChain::default();
    for pane in panes.iter().filter(|pane| tabs.iter().any(|tab| pane.token.as_ref() == Some(&tab.token))) {
        chain.add_command(["set", "-p", "-t", pane.id.as_str(), "@inspan_workspace", workspace.name.as_str()]);
    }
    if let Some(pane) = panes.iter().find(|pane| pane.session_workspace.as_ref() == Some(&workspace.id)) {
        let session = pane.session.as_str();
        chain.add_command(["rename-session", "-t", session, &session_spec.format_session_name()]);
        for (name, value) in &session_spec.variables {
            chain.add_command([OsStr::new("setenv"), OsStr::new("-t"), OsStr::new(session), OsStr::new(name), value]);
        }
    }
    if !chain.is_empty() {
        tmux.run_chain(&chain)?;
    }
    Ok(())
}
