//! The git preconditions that assignments, handoffs and the start of a team share.

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::text::{format_list, quote_shell_path};
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::workspace::Workspace;

define_error_codes! {
    /// A team member's worktree has uncommitted changes.
    TEAM_WORKTREE_DIRTY: Refused,
    /// The repository does not contain the base or the head of an assignment or a handoff.
    TEAM_COMMIT_NOT_FOUND: Failed,
    /// The base of an assignment or a handoff is not an ancestor of its head.
    TEAM_BASE_NOT_ANCESTOR: Refused,
}

/// Returns the `HEAD` commit of `workspace`, and fails if its worktree has uncommitted changes or a paused operation.
pub fn require_clean_head(git: &Git, workspace: &Workspace) -> Result<CommitId> {
    let Workspace { name, path, .. } = workspace;
    git.ensure_no_paused_operation(&format!("workspace `{name}`"))?;
    let status = git.get_status()?;
    let changed_paths: Vec<String> = (status.changes.into_iter().map(|change| change.path))
        .chain(git.list_hidden_edits()?)
        .map(|changed_path| changed_path.display().to_string())
        .collect();
    if changed_paths.is_empty() {
        return status.head.with_context(|| format!("workspace `{name}` has no commit"));
    }
    let message = format!("workspace `{name}` has uncommitted changes: {}", format_list(&changed_paths, 10));
    let hint = match status.branch {
        Some(_) => format!("its agent or the user commits them with `inspan workspace commit {name} -m MESSAGE`"),
        None => format!("list them with `git -C {} status`, then save or revert them", quote_shell_path(path)),
    };
    Err(Diagnostic::new(TEAM_WORKTREE_DIRTY, message).with_hint(hint).into())
}

/// Fails unless both commits exist, and `base` is `head` or one of its ancestors.
pub(super) fn require_ancestor(git: &Git, base: &CommitId, head: &CommitId) -> Result<()> {
    for commit in [base, head] {
        if git.resolve_commit(commit.as_str())?.as_ref() != Some(commit) {
            return Err(
                Diagnostic::new(TEAM_COMMIT_NOT_FOUND, format!("this repository has no commit {commit}")).into()
            );
        }
    }
    if git.compute_divergence(base, head)?.behind_count == 0 {
        return Ok(());
    }
    let base = base.as_abbreviated();
    let head = head.as_abbreviated();
    Err(Diagnostic::new(TEAM_BASE_NOT_ANCESTOR, format!("the base {base} is not an ancestor of the head {head}"))
        .with_hint(format!("find their common ancestor with `git merge-base {base} {head}`"))
        .into())
}

/// Detaches `HEAD` at its current commit.
///
/// It does not run `git checkout`, which would contend for the index lock with the workspace's setup script.
pub fn detach_head(git: &Git) -> Result<()> {
    git.build_command(["update-ref", "--no-deref", "-m", "inspan: detached", "HEAD", "HEAD"]).run_checked()?;
    Ok(())
}
