//! Keeps rows, refs and lock files from growing with each workspace that ever existed.
//!
//! Once the files of a removed workspace are gone, one commit on the archive ref replaces its record and its rescue
//! ref. That commit reaches the workspace's commits, and its message has what `workspace undo` needs.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::lock::FileLock;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId};
use crate::project::Project;
use crate::workspace::lifecycle::trash::{self, TrashEntry};
use crate::workspace::lifecycle::trashed_checkout::TrashedCheckout;
use crate::workspace::paths::get_script_log_directory;
use crate::workspace::{Workspace, disk};

/// The number of the latest workspaces without files that keep their records, with their agents and variables.
const RETAINED_RECORD_COUNT: usize = 5;

/// The body of a commit message on the archive ref.
#[derive(Serialize, Deserialize)]
pub struct ArchivedWorkspace {
    pub name: Name,
    pub branch: Branch,
    /// The branch that it merged into.
    pub target: Branch,
    /// The tip of `branch`, or the commit at which HEAD was detached.
    pub commit: Option<CommitId>,
}

/// Which records [`archive_old_records`] may delete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArchiveScope {
    /// The user has emptied the trash.
    All,
    /// Those without variables or scripts of their own, which cannot be made again.
    WithoutSettings,
}

/// Archives all but the latest of the removed workspaces that have no files, and deletes the unused lock files.
///
/// Returns whether there was such a workspace.
pub fn archive_old_records(app: &AppContext, project: &Project, scope: ArchiveScope) -> Result<bool> {
    let _trash_lock = LockKey::Trash(&project.id).acquire_lock(app)?;
    let mut candidates = Vec::new();
    for workspace in trash::list_removed_workspaces(app, project)? {
        if let Some(entry) = TrashEntry::find_for_workspace(app, &workspace)?.filter(has_no_files) {
            candidates.push((workspace, entry));
        }
    }
    let mut result = Ok(());
    if let Some(old_candidates @ [_, ..]) = candidates.get(RETAINED_RECORD_COUNT..) {
        let git = project.open_git(app)?;
        for (workspace, entry) in old_candidates.iter().rev() {
            if scope == ArchiveScope::All || !has_own_settings(app, workspace)? {
                result = result.and(archive_record(app, &git, workspace, entry));
            }
        }
    }
    delete_unused_lock_files(app, project).and(result)?;
    Ok(candidates.len() > RETAINED_RECORD_COUNT)
}

/// Finds the most recently archived workspace named `name`.
pub fn find_archived_workspace(git: &Git, name: &Name) -> Result<Option<ArchivedWorkspace>> {
    let messages = git.list_archive_messages()?;
    let mut workspaces = messages.iter().filter_map(|message| serde_json::from_str::<ArchivedWorkspace>(message).ok());
    Ok(workspaces.find(|workspace| workspace.name.matches_ignore_case(name.as_str())))
}

/// Returns whether the files have been deleted, as opposed to being on a file system that is not mounted.
fn has_no_files(entry: &TrashEntry) -> bool {
    !entry.files_directory.exists() && (entry.is_evicted || entry.files_directory.with_file_name("").exists())
}

fn has_own_settings(app: &AppContext, workspace: &Workspace) -> Result<bool> {
    let sql = "SELECT 1 FROM workspaces
               WHERE id = ?1 AND (scripts != '{}' OR EXISTS (SELECT 1 FROM workspace_variables WHERE owner = ?1))";
    Ok(app.state_db.query_optional_row(sql, [&workspace.id], |_| Ok(()))?.is_some())
}

fn archive_record(app: &AppContext, git: &Git, workspace: &Workspace, entry: &TrashEntry) -> Result<()> {
    let _workspace_lock = workspace.get_lock_key().acquire_lock(app)?;
    let branch_info = workspace.require_branch_info()?;
    // The workspaces that are based on this one need its record to follow it to its own base.
    let is_merge_target = Workspace::list_for_project(app, &workspace.project)?
        .iter()
        .any(|other| other.branch_info.as_ref().is_some_and(|other| other.base.target == branch_info.branch));
    if is_merge_target || !entry.is_current(app, workspace)? {
        return Ok(());
    }
    let detached_head = entry.head.as_ref().filter(|_| entry.checked_out_branch.is_none());
    let archived = ArchivedWorkspace {
        name: workspace.name.clone(),
        branch: branch_info.branch.clone(),
        target: branch_info.base.target.clone(),
        commit: detached_head.or(entry.tip.as_ref()).or(entry.head.as_ref()).cloned(),
    };
    TrashedCheckout::new(app, workspace, entry).delete_git_dir()?;
    disk::delete_recursively(&get_script_log_directory(app, &workspace.id))?;
    let message = format!("Workspace {}\n\n{}", workspace.name, serde_json::to_string(&archived)?);
    git.archive_rescue_ref(&trash::format_rescue_ref(workspace), &message)?;
    // A port range stays reserved while a process listens on it, so it is not deleted with the record.
    app.state_db.execute_statement("DELETE FROM workspaces WHERE id = ?", [&workspace.id])?;
    Ok(())
}

/// Deletes the lock file of each workspace name that is not in use.
fn delete_unused_lock_files(app: &AppContext, project: &Project) -> Result<()> {
    let workspaces = Workspace::list_for_project(app, project)?;
    let used_paths: HashSet<_> = workspaces.iter().map(|workspace| workspace.get_lock_key().get_path(app)).collect();
    for path in LockKey::list_workspace_lock_files(app, &project.id)? {
        if !used_paths.contains(&path) {
            FileLock::delete_if_released(&path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod stored_format_tests {
    use super::ArchivedWorkspace;

    #[test]
    fn archived_workspace_stored_json_round_trips() {
        let json =
            r#"{"name":"a","branch":"me/a","target":"main","commit":"0123456789012345678901234567890123456789"}"#;
        assert_eq!(serde_json::to_string(&serde_json::from_str::<ArchivedWorkspace>(json).unwrap()).unwrap(), json);
    }
}
