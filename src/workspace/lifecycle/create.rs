//! Creates the record, branch and worktree of a workspace.
//!
//! The record is inserted first, so that a creation that fails or is killed can be rolled back.

use std::path::{Path, PathBuf};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::filesystem;
use crate::common::id::WorkspaceId;
use crate::common::lock::FileLock;
use crate::common::name::Name;
use crate::common::text::{quote_shell_path, quote_shell_word};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::git::Git;
use crate::git::hooks::report_warning;
use crate::git::refs::{Branch, CommitId, RefSnapshot};
use crate::project::Project;
use crate::workspace::base::Base;
use crate::workspace::lifecycle::checkout_cache;
use crate::workspace::lifecycle::phase::PhaseEvent;
use crate::workspace::{BranchInfo, Workspace, WorkspacePhase, build_duplicate_name_error, disk};

define_error_codes! {
    /// The directory of the new workspace already exists, and is not empty.
    WORKSPACE_DIRECTORY_EXISTS: Refused,
    /// The branch of the new workspace is checked out in another worktree.
    WORKSPACE_BRANCH_CHECKED_OUT: Failed,
    /// The name of the new branch is a path prefix or a case variant of an existing one, or the reverse.
    WORKSPACE_BRANCH_NAME_COLLISION: Failed,
    /// The local branch of the new workspace lacks commits that were fetched for it.
    WORKSPACE_BRANCH_OUTDATED: Refused,
}

/// The parameters of a new workspace.
pub struct CreateWorkspaceRequest<'a> {
    pub name: &'a Name,
    /// The base revision, or `None` for the project's default base.
    pub base: Option<&'a str>,
    /// The branch to use or create, or `None` for `name` with the configured prefix.
    pub branch: Option<&'a Branch>,
    /// The commit at which a new branch starts, or `None` for the tip of the base.
    pub start_commit: Option<&'a CommitId>,
    pub skip_setup: bool,
    /// Nobody works in the workspace until its setup has ended.
    pub is_unattended: bool,
    /// The directory in whose checkout a `base` such as `HEAD` is resolved.
    pub working_directory: &'a Path,
}

/// A new workspace whose lock is still held, so that no other process can use it.
pub struct LockedNewWorkspace {
    pub workspace: Workspace,
    pub head: CommitId,
    git: Git,
    _workspace_lock: FileLock,
}

impl LockedNewWorkspace {
    /// Starts caching a checkout for the project's next workspace. A failure is only logged.
    pub fn prepare_next_checkout(&self, app: &AppContext) {
        let result = self
            .git
            .open_checkout(&self.workspace.path)
            .and_then(|checkout| checkout_cache::schedule_cache_refresh(app, &self.workspace, &checkout));
        if let Err(error) = result {
            log::warn!("cannot schedule a refresh of the checkout cache: {error:#}");
        }
    }

    /// Deletes the workspace after a later step has failed. No program may have run in it.
    pub fn roll_back_creation(self, app: &AppContext) -> Result<()> {
        roll_back_workspace(app, &self.git, &self.workspace)
    }
}

/// Creates a live workspace with its files checked out, or rolls back and fails.
pub fn create_workspace_checkout(
    app: &AppContext,
    project: &Project,
    request: &CreateWorkspaceRequest,
) -> Result<LockedNewWorkspace> {
    let name = request.name;
    let workspace_lock = LockKey::Workspace(&project.id, name).acquire_lock(app)?;
    ensure_name_available(app, project, name)?;
    let branch = match request.branch {
        Some(branch) => branch.clone(),
        None => derive_branch_name(app, name)?,
    };
    let path = choose_workspace_path(app, project, name)?;
    let git = project.open_git(app)?;
    let refs = git.read_refs()?;
    let base = match request.base {
        Some(revision) => Base::resolve_in_directory(&git, &refs, revision, request.working_directory)?,
        None => Base::resolve_default_base(app, project, &git, &refs)?.prefer_newer_upstream(&git, &refs)?,
    };
    let base_commit = base.find_source_tip(&refs).context("the base has no commit")?;
    let existing_tip = refs.get_branch_tip(&branch);
    match existing_tip {
        Some(tip) => validate_existing_branch(&git, request, &branch, tip)?,
        None => ensure_no_branch_name_collision(&refs, &branch, name)?,
    }

    let head = existing_tip.or(request.start_commit).cloned().unwrap_or(base_commit);
    let mut workspace = Workspace {
        id: WorkspaceId::generate_random(),
        project: project.clone(),
        name: name.clone(),
        path,
        phase: WorkspacePhase::Creating,
        branch_info: Some(BranchInfo { branch: branch.clone(), base, is_owned: existing_tip.is_none() }),
        forge_merge: None,
        created_at: Time::now(),
    };
    workspace.insert_record(app, Some(&head))?;
    if let Err(error) = create_worktree(app, &git, &mut workspace, &head) {
        // If the rollback fails too, the record stays, and the next command's recovery retries it.
        if let Err(rollback_error) = roll_back_workspace(app, &git, &workspace) {
            log::warn!("cannot roll back workspace {name}: {rollback_error:#}");
        }
        return Err(error);
    }
    workspace.record_event(app, "created", &format!("on {branch} at {head}"));
    Ok(LockedNewWorkspace { workspace, head, git, _workspace_lock: workspace_lock })
}

/// Rolls back a creation whose process was killed. The caller holds the workspace's lock.
///
/// A workspace is completed instead if it may hold work: if its checkout has finished, or it has files of its own.
pub fn recover_interrupted_creation(app: &AppContext, git: &Git, workspace: &mut Workspace) -> Result<()> {
    let Ok(checkout) = git.open_checkout(&workspace.path) else { return roll_back_workspace(app, git, workspace) };
    if !checkout.get_git_dir().join("index").exists() {
        match checkout.resolve_commit("HEAD")? {
            Some(head) if checkout.has_files_outside_commit(&head)? => checkout.checkout_worktree_files(&head)?,
            _ => return roll_back_workspace(app, git, workspace),
        }
    }
    complete_creation(app, &checkout, workspace)
}

/// Fails if `request.branch`, which continues `remote_branch`, is checked out in another worktree.
///
/// The hint proposes `remote_branch` as the base of a new branch.
pub fn ensure_tracking_branch_not_checked_out(
    app: &AppContext,
    project: &Project,
    request: &CreateWorkspaceRequest,
    remote_branch: &Branch,
) -> Result<()> {
    // For a duplicate name, `create_workspace_checkout` has the more specific error.
    let is_duplicate =
        Workspace::find_by_name(app, project, request.name.as_str())?.is_some_and(|existing| !existing.is_primary());
    match request.branch {
        Some(branch) if !is_duplicate => {
            ensure_branch_not_checked_out(&project.open_git(app)?, request, branch, remote_branch)
        }
        _ => Ok(()),
    }
}

/// Returns the default branch name of the workspace `name`, which has the configured prefix.
pub(super) fn derive_branch_name(app: &AppContext, name: &Name) -> Result<Branch> {
    Ok(format!("{}{name}", app.config.workspace.branch_prefix).parse()?)
}

fn create_worktree(app: &AppContext, git: &Git, workspace: &mut Workspace, head: &CommitId) -> Result<()> {
    let BranchInfo { branch, is_owned, .. } = workspace.require_branch_info()?;
    let project_lock = workspace.project.acquire_lock(app)?;
    git.add_worktree(&workspace.path, branch, is_owned.then_some(head))?;
    drop(project_lock);
    let checkout = git.open_checkout(&workspace.path)?;
    checkout.ensure_no_filters_in_commit(head)?;
    checkout_cache::checkout_using_cache(app, workspace, &checkout, head)?;
    complete_creation(app, &checkout, workspace)
}

/// Populates the submodules of a workspace that has its files, and makes it live.
fn complete_creation(app: &AppContext, checkout: &Git, workspace: &mut Workspace) -> Result<()> {
    checkout.update_submodules(&workspace.project.root)?.to_warning().iter().for_each(report_warning);
    workspace.apply_phase_event(app, PhaseEvent::CreationCompleted)
}

/// Deletes the worktree and the record, and the branch if inspan created it and it has no new commits.
fn roll_back_workspace(app: &AppContext, git: &Git, workspace: &Workspace) -> Result<()> {
    let branch_info = workspace.require_branch_info()?;
    let branch = &branch_info.branch;
    let _project_lock = workspace.project.acquire_lock(app)?;
    let (own_worktrees, other_worktrees): (Vec<_>, Vec<_>) =
        git.list_worktrees()?.into_iter().partition(|worktree| worktree.path == workspace.path);
    if !own_worktrees.is_empty() {
        workspace.project.ensure_no_foreign_repository(&workspace.path)?;
        git.discard_worktree(&workspace.path)?;
    }
    let refs = git.read_refs()?;
    let start_commit =
        workspace.find_start_commit(app)?.or_else(|| branch_info.list_base_tips(&refs).into_iter().next());
    if branch_info.is_owned
        && let Some(tip) = refs.get_branch_tip(branch)
        && let Some(start_commit) = &start_commit
        && !other_worktrees.iter().any(|worktree| worktree.branch.as_ref() == Some(branch))
        && git.compute_divergence(start_commit, tip)?.ahead_count == 0
    {
        git.delete_branch(branch, tip)?;
    }
    workspace.delete_record(app)
}

fn ensure_name_available(app: &AppContext, project: &Project, name: &Name) -> Result<()> {
    let Some(existing) = Workspace::find_by_name(app, project, name.as_str())? else { return Ok(()) };
    existing.ensure_not_shelved()?;
    let hint = format!("open it with `inspan workspace open {name}`, or add an agent with `inspan agent start {name}`");
    Err(build_duplicate_name_error(&existing.name).with_hint(hint).into())
}

fn choose_workspace_path(app: &AppContext, project: &Project, name: &Name) -> Result<PathBuf> {
    let directory = project.get_workspaces_directory(app);
    filesystem::create_private_directory(&directory)?;
    let directory = directory.canonicalize().with_context(|| format!("cannot open {}", directory.display()))?;
    // A renamed workspace keeps its directory, so the path for `name` can be in use.
    let workspaces = Workspace::list_for_project(app, project)?;
    let path = name
        .iter_numbered_variants()
        .map(|variant| directory.join(variant.as_str()))
        .find(|path| workspaces.iter().all(|workspace| workspace.path != *path))
        .with_context(|| format!("every directory name for workspace `{name}` is in use"))?;
    if disk::try_clear_path(&path) {
        return Ok(path);
    }
    let message = format!("{} already exists, and is not a workspace", path.display());
    let hint = format!(
        "import a worktree with `inspan workspace import`, or move it with `mv {0} {0}.old`",
        quote_shell_path(&path)
    );
    Err(Diagnostic::new(WORKSPACE_DIRECTORY_EXISTS, message).with_hint(hint).into())
}

fn validate_existing_branch(
    git: &Git,
    request: &CreateWorkspaceRequest,
    branch: &Branch,
    tip: &CommitId,
) -> Result<()> {
    ensure_branch_not_checked_out(git, request, branch, branch)?;
    if let Some(start_commit) = request.start_commit
        && git.compute_divergence(start_commit, tip)?.behind_count > 0
    {
        let message = format!("the local branch `{branch}` lacks commits that were just fetched");
        let hint = "update it, or name a new one with `--branch BRANCH`";
        return Err(Diagnostic::new(WORKSPACE_BRANCH_OUTDATED, message).with_hint(hint).into());
    }
    Ok(())
}

fn ensure_branch_not_checked_out(
    git: &Git,
    request: &CreateWorkspaceRequest,
    branch: &Branch,
    suggested_base: &Branch,
) -> Result<()> {
    let worktrees = git.list_worktrees()?;
    let Some(worktree) = worktrees.iter().find(|worktree| worktree.branch.as_ref() == Some(branch)) else {
        return Ok(());
    };
    let message = format!("branch `{branch}` is already checked out at {}", worktree.path.display());
    let hint = format!(
        "start a new branch from it with `inspan workspace new {} --base {}`",
        suggest_alternative_name(request),
        quote_shell_word(suggested_base.as_str())
    );
    Err(Diagnostic::new(WORKSPACE_BRANCH_CHECKED_OUT, message).with_hint(hint).into())
}

/// Returns a workspace name whose default branch differs from the requested branch.
fn suggest_alternative_name(request: &CreateWorkspaceRequest) -> String {
    let name = request.name;
    if request.branch.is_some_and(|branch| !name.matches_ignore_case(branch.as_str())) {
        name.to_string()
    } else {
        format!("{name}-2")
    }
}

/// Fails if `branch` cannot be stored beside an existing one.
///
/// `feat` and `feat/x` cannot both exist, nor can `Feat` and `feat` on a case-insensitive file system.
fn ensure_no_branch_name_collision(refs: &RefSnapshot, branch: &Branch, workspace_name: &Name) -> Result<()> {
    let to_path_prefix = |branch_name: &str| format!("{}/", branch_name.to_lowercase());
    let new_prefix = to_path_prefix(branch.as_str());
    let colliding_branch = refs.iter_branch_names().find(|other| {
        let other_prefix = to_path_prefix(other);
        other_prefix.starts_with(&new_prefix) || new_prefix.starts_with(&other_prefix)
    });
    let Some(colliding_branch) = colliding_branch else { return Ok(()) };
    let message = format!("branch `{branch}` cannot exist beside branch `{colliding_branch}`");
    let hint = format!("choose another branch name with `inspan workspace new {workspace_name} --branch BRANCH`");
    Err(Diagnostic::new(WORKSPACE_BRANCH_NAME_COLLISION, message).with_hint(hint).into())
}
