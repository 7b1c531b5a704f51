//! The errors of submodule operations, and the report of an update that left some submodules as they were.

use std::path::{Path, PathBuf};

use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::text::quote_shell_path;
use crate::git::refs::CommitId;

define_error_codes! {
    /// A submodule could not be checked out at the commit that its superproject records.
    SUBMODULE_NOT_UPDATED: Refused,
    /// Updating or removing a submodule would overwrite work inside it.
    SUBMODULE_WOULD_BE_OVERWRITTEN: Refused,
    /// No checkout of the project has a commit that a gitlink names.
    SUBMODULE_COMMIT_NOT_FOUND: Refused,
    /// A submodule and its gitlink have both moved, so committing the submodule would revert the gitlink's change.
    SUBMODULE_DIVERGED: Refused,
    /// The directory of a submodule contains other files or another repository.
    SUBMODULE_PATH_OCCUPIED: Refused,
}

/// The submodules that an update did not check out. Paths are relative to the updated checkout.
#[derive(Default)]
pub struct SubmoduleReport {
    /// The submodules that should have been checked out or moved, each with the cause.
    pub failures: Vec<(PathBuf, Diagnostic)>,
    /// The submodules that stay empty, because they are not initialized.
    pub uninitialized_paths: Vec<PathBuf>,
}

impl SubmoduleReport {
    /// Describes the first failure, or returns `None` if there is none.
    pub fn to_warning(&self) -> Option<Diagnostic> {
        let (path, cause) = self.failures.first()?;
        let others = match self.failures.len() - 1 {
            0 => String::new(),
            other_count => format!(" (and {other_count} more)"),
        };
        let message = format!("submodule {}{others} was not updated: {}", path.display(), cause.message);
        Some(Diagnostic { hint: cause.hint.clone(), ..Diagnostic::new(SUBMODULE_NOT_UPDATED, message) })
    }

    /// Fails if an initialized submodule could not be updated.
    pub fn ensure_complete(&self) -> Result<()> {
        self.to_warning().map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Adds the `report` of the submodule at `path`, whose paths are relative to that submodule.
    pub(super) fn add_nested_report(&mut self, path: &Path, report: Self) {
        self.failures.extend(report.failures.into_iter().map(|(nested_path, cause)| (path.join(nested_path), cause)));
        self.uninitialized_paths.extend(report.uninitialized_paths.iter().map(|nested_path| path.join(nested_path)));
    }
}

/// Builds the error for a `commit` of the submodule at `path` that no checkout has. `git_dir` should receive it.
pub(super) fn build_missing_commit_error(path: &Path, commit: &CommitId, git_dir: &Path) -> Error {
    let message = format!("no checkout has commit {} of submodule {}", commit.as_abbreviated(), path.display());
    let hint = format!("fetch it with `git --git-dir {} fetch origin {commit}`", quote_shell_path(git_dir));
    Diagnostic::new(SUBMODULE_COMMIT_NOT_FOUND, message).with_hint(hint).into()
}

/// Builds the error for a submodule `directory` whose `.git` names a repository outside its superproject.
pub(super) fn build_foreign_repository_error(directory: &Path) -> Error {
    let message = format!("{} contains a repository that is not this checkout's submodule", directory.display());
    Diagnostic::new(SUBMODULE_PATH_OCCUPIED, message).with_hint("move it elsewhere, or run git in it yourself").into()
}
