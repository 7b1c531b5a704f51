//! Registers existing worktrees as workspaces, without changing their files.

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::common::text::quote_shell_path;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::worktree::Worktree;
use crate::project::Project;
use crate::workspace::base::Base;
use crate::workspace::paths::is_scratch_worktree;
use crate::workspace::{BranchInfo, WORKSPACE_HEAD_DETACHED, Workspace, WorkspacePhase, build_duplicate_name_error};

define_error_codes! {
    /// Another command imported the worktree first.
    WORKSPACE_ALREADY_IMPORTED: Refused,
}

/// Lists the linked worktrees that exist on disk and belong to neither a workspace nor the merge queue.
pub fn list_importable_worktrees(app: &AppContext, git: &Git, project: &Project) -> Result<Vec<Worktree>> {
    // git lists the main worktree first.
    let linked_worktrees = git.list_worktrees()?.into_iter().skip(1);
    let workspaces = Workspace::list_for_project(app, project)?;
    let is_importable = |worktree: &Worktree| {
        // A copy of a repository also lists the worktrees of its original.
        worktree.path.is_dir()
            && project.ensure_no_foreign_repository(&worktree.path).is_ok()
            && workspaces.iter().all(|workspace| workspace.path != worktree.path)
            && !is_scratch_worktree(app, project, &worktree.path)
    };
    Ok(linked_worktrees.filter(is_importable).collect())
}

/// Derives a workspace name from the name of the worktree's directory.
pub fn derive_workspace_name(worktree: &Worktree) -> Name {
    Name::from_text_lossy(&worktree.path.file_name().unwrap_or_default().to_string_lossy())
}

/// Registers `worktree` as a live workspace that does not own its branch.
///
/// `name` defaults to the first unused variant of [`derive_workspace_name`], and `base` to the default branch.
pub fn import_worktree(
    app: &AppContext,
    git: &Git,
    project: &Project,
    worktree: &Worktree,
    name: Option<&Name>,
    base: Option<&str>,
) -> Result<Workspace> {
    let path = &worktree.path;
    git.open_checkout(path)?; // fails unless it is a checkout of this repository
    let Some(branch) = worktree.branch.clone() else {
        let message = format!("{} is on no branch (a detached HEAD)", path.display());
        let hint = format!("create one with `git -C {} switch -c BRANCH`", quote_shell_path(path));
        return Err(Diagnostic::new(WORKSPACE_HEAD_DETACHED, message).with_hint(hint).into());
    };
    let refs = git.read_refs()?;
    let base = match base {
        Some(_) => Base::resolve_base(git, &refs, base)?.0,
        None => Base::resolve_default_base(app, project, git, &refs)?,
    };
    let workspace = app.state_db.run_transaction(|| {
        let existing_workspaces = Workspace::list_for_project(app, project)?;
        if existing_workspaces.iter().any(|existing| existing.path == *path) {
            let message = format!("{} is already a workspace", path.display());
            return Err(Diagnostic::new(WORKSPACE_ALREADY_IMPORTED, message).into());
        }
        let workspace = Workspace {
            id: WorkspaceId::generate_random(),
            project: project.clone(),
            name: choose_workspace_name(worktree, name, &existing_workspaces)?,
            path: path.clone(),
            phase: WorkspacePhase::Live,
            branch_info: Some(BranchInfo { branch, base, is_owned: false }),
            forge_merge: None,
            created_at: Time::now(),
        };
        workspace.insert_record(app, None)?;
        Ok(workspace)
    })?;
    workspace.record_event(app, "imported", &path.to_string_lossy());
    Ok(workspace)
}

fn choose_workspace_name(worktree: &Worktree, requested_name: Option<&Name>, workspaces: &[Workspace]) -> Result<Name> {
    let is_unused = |name: &Name| workspaces.iter().all(|other| !other.name.matches_ignore_case(name.as_str()));
    match requested_name {
        Some(name) if is_unused(name) => Ok(name.clone()),
        Some(name) => Err(build_duplicate_name_error(name).into()),
        None => derive_workspace_name(worktree)
            .iter_numbered_variants()
            .find(is_unused)
            .with_context(|| format!("every workspace name for {} is in use", worktree.path.display())),
    }
}
