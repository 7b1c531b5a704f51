//! Checks out a commit and its submodules in a clean worktree, with a detached `HEAD`.

use std::path::Path;

use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::git::submodule::report::{SUBMODULE_COMMIT_NOT_FOUND, SUBMODULE_PATH_OCCUPIED};

define_error_codes! {
    /// No checkout of the project contains a submodule commit that the commit under review refers to.
    TEAM_SUBMODULE_COMMIT_NOT_FOUND: Failed,
    /// The directory of a submodule in the reviewer's worktree contains other files or another repository.
    TEAM_SUBMODULE_PATH_OCCUPIED: Refused,
}

/// Moves the worktree of `git` from the commit `current` to `target`, and back if that fails.
///
/// Returns the paths of the submodules that are not initialized, which stay empty.
pub(super) fn checkout_with_rollback(
    git: &Git,
    primary_root: &Path,
    current: &CommitId,
    target: &CommitId,
) -> Result<Vec<String>> {
    let result = checkout_commit(git, primary_root, current, target);
    // A partial checkout would count as uncommitted changes, and block every later assignment.
    if result.is_err()
        && git.resolve_commit("HEAD")?.as_ref() != Some(current)
        && let Err(error) = checkout_commit(git, primary_root, target, current)
    {
        log::warn!("cannot roll back the checkout to {current}: {error:#}");
    }
    result
}

fn checkout_commit(git: &Git, primary_root: &Path, current: &CommitId, target: &CommitId) -> Result<Vec<String>> {
    git.ensure_no_filters_in_commit(target)?;
    let ((), report) =
        git.move_with_submodules(primary_root, current.as_str(), target.as_str(), || git.switch_detached(target))?;
    match report.failures.into_iter().next() {
        Some((_, cause)) => Err(convert_to_team_error(cause)),
        None => Ok(report.uninitialized_paths.iter().map(|path| path.display().to_string()).collect()),
    }
}

fn convert_to_team_error(cause: Diagnostic) -> Error {
    if cause.code == SUBMODULE_COMMIT_NOT_FOUND {
        Diagnostic { code: TEAM_SUBMODULE_COMMIT_NOT_FOUND, ..cause }.into()
    } else if cause.code == SUBMODULE_PATH_OCCUPIED {
        Diagnostic { code: TEAM_SUBMODULE_PATH_OCCUPIED, ..cause }.into()
    } else {
        cause.into()
    }
}
