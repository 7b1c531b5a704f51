//! Applies one operation to several workspaces, and continues after one of them fails.

use serde::Serialize;

use crate::common::error::{Diagnostic, Error, ErrorCode, INTERRUPTED, Result, get_error_code};
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::workspace::Workspace;

const MAX_LISTED_FAILURES: usize = 20;

/// An operation that takes several workspaces. It displays as the past tense in the summary of the failures.
#[derive(Clone, Copy, Debug, strum::Display)]
pub enum BatchOperation {
    #[strum(to_string = "shelved")]
    Shelve,
    #[strum(to_string = "removed")]
    Remove,
    #[strum(to_string = "restored")]
    Restore,
    #[strum(to_string = "merged")]
    Merge,
    #[strum(to_string = "synced")]
    Sync,
    #[strum(to_string = "pushed")]
    Push,
}

/// The progress of a batch whose operation returns `T`.
pub enum BatchEvent<'a, T> {
    /// The operation starts on the workspace `name`, which has the zero-based `index` among `total`.
    Started {
        index: usize,
        total: usize,
        name: &'a Name,
    },
    Succeeded(&'a T),
    /// The operation failed on one workspace, and the batch continues.
    Failed(&'a Diagnostic),
}

/// The response of a request that can succeed partially.
#[derive(Serialize)]
pub struct BatchResponse<T> {
    /// The results of the items that succeeded.
    pub results: Vec<T>,
    /// The error of the request as a whole, if any item failed.
    pub error: Option<Diagnostic>,
}

impl<T> BatchResponse<T> {
    /// Combines `results` with the `outcome` of the request as a whole.
    pub fn new(results: Vec<T>, outcome: Result<()>) -> Self {
        Self { results, error: outcome.err().as_ref().map(Diagnostic::from_error) }
    }
}

/// The workspaces for which an operation has failed. An operation that [`run_batch`] cannot express uses it directly.
pub struct BatchFailures {
    operation: BatchOperation,
    workspace_count: usize,
    first_error_code: Option<ErrorCode>,
    quoted_names: Vec<String>,
}

impl BatchFailures {
    /// Creates an empty list for an operation on `workspace_count` workspaces.
    pub fn new(operation: BatchOperation, workspace_count: usize) -> Self {
        Self { operation, workspace_count, first_error_code: None, quoted_names: Vec::new() }
    }

    /// Records `error` and returns it for reporting. Fails with it after an interrupt, or for the only workspace.
    pub fn record_failure(&mut self, workspace: &Workspace, error: Error) -> Result<Diagnostic> {
        let code = get_error_code(&error);
        if self.workspace_count == 1 || code == INTERRUPTED {
            return Err(error);
        }
        self.first_error_code.get_or_insert(code);
        self.quoted_names.push(format!("`{}`", workspace.name));
        Ok(Diagnostic::from_error(&error))
    }

    /// Fails with a summary and the code of the first failure, if there was one.
    pub fn ensure_no_failures(self) -> Result<()> {
        let Self { operation, workspace_count, first_error_code, quoted_names } = self;
        let Some(code) = first_error_code else { return Ok(()) };
        let success_count = workspace_count - quoted_names.len();
        let name_list = format_list(&quoted_names, MAX_LISTED_FAILURES);
        let message = format!("{operation} {success_count} of {workspace_count}, but not {name_list}");
        Err(Diagnostic::new(code, message).into())
    }
}

/// Calls `process_workspace` for each of `workspaces`, in order. Only an interrupt stops the batch.
///
/// With a single workspace, its error is the response's. With several, each error is a [`BatchEvent::Failed`], and the
/// response has a summary with the code of the first.
pub fn run_batch<T>(
    operation: BatchOperation,
    workspaces: &[Workspace],
    mut on_event: impl FnMut(BatchEvent<T>),
    mut process_workspace: impl FnMut(&Workspace) -> Result<T>,
) -> BatchResponse<T> {
    let total = workspaces.len();
    let mut results = Vec::new();
    let mut failures = BatchFailures::new(operation, total);
    for (index, workspace) in workspaces.iter().enumerate() {
        on_event(BatchEvent::Started { index, total, name: &workspace.name });
        match process_workspace(workspace) {
            Ok(result) => on_event(BatchEvent::Succeeded(results.push_mut(result))),
            Err(error) => match failures.record_failure(workspace, error) {
                Ok(failure) => on_event(BatchEvent::Failed(&failure)),
                Err(error) => return BatchResponse::new(results, Err(error)),
            },
        }
    }
    BatchResponse::new(results, failures.ensure_no_failures())
}
