//! Commits all changes in a workspace to the branch that it has checked out.

use serde::{Deserialize, Serialize};

use crate::common::error::{Context, Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::text::{format_list, quote_shell_path};
use crate::context::app::AppContext;
use crate::git::hooks::{GitOperation, Verification};
use crate::git::refs::{Branch, CommitId};
use crate::git::status::CheckoutStatus;
use crate::git::{Git, decode_path, split_nul_fields};
use crate::workspace::{WORKSPACE_HEAD_DETACHED, Workspace};

define_error_codes! {
    /// The workspace cannot be committed, because it has files with unresolved conflicts.
    WORKSPACE_HAS_UNRESOLVED_CONFLICTS: Refused,
    /// The workspace contains an untracked git repository, whose files a commit would omit.
    WORKSPACE_HAS_NESTED_REPOSITORY: Refused,
}

const MAX_LISTED_CONFLICTS: usize = 10;

/// The result of [`commit_all_changes`].
#[derive(Serialize, Deserialize)]
pub struct CommitOutcome {
    pub branch: Branch,
    /// `None` if there was nothing to commit.
    pub commit: Option<CommitId>,
    /// The number of files that the commit changes.
    pub files: usize,
}

/// Stages every change in `workspace`, including untracked files, and commits with `message`.
///
/// If a hook rejects the commit, the changes stay in the workspace, together with the hook's own edits.
pub fn commit_all_changes(
    app: &AppContext,
    workspace: &Workspace,
    message: &str,
    verification: Verification,
) -> Result<CommitOutcome> {
    if message.trim().is_empty() {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "the commit message is empty").into());
    }
    let _workspace_lock = workspace.lock_live(app)?;
    let git = workspace.project.open_git(app)?.with_verification(verification);
    let checkout = workspace.open_checkout(&git.with_workspace_name(workspace.name.as_str()))?;
    checkout.ensure_no_paused_operation(&format!("workspace `{}`", workspace.name))?;
    // git leaves the directory of a submodule that a merge renamed or removed, which would count as a nested repository.
    checkout.update_submodules(&workspace.project.root)?;
    let status = checkout.get_status()?;
    let branch = require_checked_out_branch(workspace, &status)?;
    ensure_no_conflicts(workspace, &status)?;
    if status.changes.is_empty() {
        return Ok(CommitOutcome { branch, commit: None, files: 0 });
    }
    ensure_committable(workspace, &checkout)?;
    checkout.commit_submodule_changes(&workspace.project.root, &mut |submodule| {
        ensure_committable(workspace, submodule)?;
        submodule.stage_all_changes()?;
        submodule.commit_staged_changes(message).map(drop)
    })?;
    checkout.stage_all_changes()?;
    if !checkout.with_expected_branch(&branch).commit_staged_changes(message)? {
        return Ok(CommitOutcome { branch, commit: None, files: 0 });
    }
    let commit =
        checkout.resolve_commit(&branch.to_ref_name())?.with_context(|| format!("`{branch}` no longer exists"))?;
    workspace.record_event(app, "committed", commit.as_str());
    let files = checkout.count_committed_files(&commit)?;
    Ok(CommitOutcome { branch, commit: Some(commit), files })
}

/// Fails if a commit in `checkout` would need an unapproved program, or would omit files.
fn ensure_committable(workspace: &Workspace, checkout: &Git) -> Result<()> {
    checkout.ensure_no_filters_in_checkout()?;
    checkout.ensure_operation_approved(GitOperation::Commit)?;
    ensure_no_nested_repository(workspace, checkout)
}

/// Returns the checked-out branch, which an agent may have switched, and fails on a detached HEAD.
pub fn require_checked_out_branch(workspace: &Workspace, status: &CheckoutStatus) -> Result<Branch> {
    status.branch.clone().ok_or_else(|| {
        let message = format!("workspace `{}` is on no branch (a detached HEAD)", workspace.name);
        let hint = format!("create one with `git -C {} switch -c BRANCH`", quote_shell_path(&workspace.path));
        Diagnostic::new(WORKSPACE_HEAD_DETACHED, message).with_hint(hint).into()
    })
}

fn ensure_no_conflicts(workspace: &Workspace, status: &CheckoutStatus) -> Result<()> {
    let conflicted_paths: Vec<_> =
        status.changes.iter().filter(|change| change.is_conflicted).map(|change| change.path.display()).collect();
    if conflicted_paths.is_empty() {
        return Ok(());
    }
    let path_list = format_list(&conflicted_paths, MAX_LISTED_CONFLICTS);
    let message = format!("workspace `{}` has unresolved conflicts: {path_list}", workspace.name);
    let hint = format!("resolve them, then mark each with `git -C {} add FILE`", quote_shell_path(&workspace.path));
    Err(Diagnostic::new(WORKSPACE_HAS_UNRESOLVED_CONFLICTS, message).with_hint(hint).into())
}

fn ensure_no_nested_repository(workspace: &Workspace, checkout: &Git) -> Result<()> {
    let untracked_paths =
        checkout.build_command(["ls-files", "-z", "--others", "--exclude-standard"]).capture_bytes()?;
    // git lists a nested repository with a trailing slash, and every other directory as its files.
    let Some(repository_path) = split_nul_fields(&untracked_paths).find(|path| path.ends_with(b"/")) else {
        return Ok(());
    };
    let message = format!(
        "`{}` in workspace `{}` is a repository, so none of its files would be committed",
        decode_path(repository_path).display(),
        workspace.name
    );
    let hint = "move its `.git` elsewhere, ignore it, or make it a submodule with `git submodule add`";
    Err(Diagnostic::new(WORKSPACE_HAS_NESTED_REPOSITORY, message).with_hint(hint).into())
}
