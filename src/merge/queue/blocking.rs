//! Lists the errors of shared guards that block a candidate. Any other error is a failure of the queue itself.

use crate::common::error::ErrorCode;
use crate::git::submodule::report;
use crate::git::{discover, drivers, hooks, remote, signing, status};
use crate::merge::{guard, operation, rebase};
use crate::script::layers;
use crate::{project, workspace};

/// The codes of the preconditions that a retry cannot satisfy until the user acts.
const BLOCKING_ERROR_CODES: &[ErrorCode] = &[
    discover::GIT_COMMONDIR_FORGED,
    drivers::GIT_DRIVER_NOT_ALLOWED,
    drivers::SUBMODULES_TOO_DEEP,
    hooks::GIT_PROGRAM_NOT_APPROVED,
    remote::GIT_TRANSPORT_NOT_ALLOWED,
    signing::GIT_SIGNATURE_INVALID,
    report::SUBMODULE_DIVERGED,
    report::SUBMODULE_NOT_UPDATED,
    report::SUBMODULE_WOULD_BE_OVERWRITTEN,
    report::SUBMODULE_COMMIT_NOT_FOUND,
    status::GIT_OPERATION_IN_PROGRESS,
    operation::MERGE_TARGET_DIVERGED,
    project::FOREIGN_REPOSITORY,
    workspace::WORKSPACE_HEAD_DETACHED,
    workspace::WORKSPACE_IS_PRIMARY,
    workspace::WORKSPACE_SHELVED,
    layers::SCRIPT_NOT_TRUSTED,
    guard::MERGE_SOURCE_IS_TARGET,
    guard::MERGE_SOURCE_UNCOMMITTED,
    guard::MERGE_WOULD_OVERWRITE_FILES,
    guard::MERGE_TARGET_MISSING,
    rebase::REBASE_WITH_UNCOMMITTED_CHANGES,
    rebase::REBASE_WOULD_DROP_CHANGES,
];

/// Returns whether an error with `code` blocks a candidate.
pub fn is_blocking_error_code(code: &ErrorCode) -> bool {
    BLOCKING_ERROR_CODES.contains(code)
}
