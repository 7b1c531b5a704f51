//! The operations that every forge supports, and the errors that they share.

use crate::common::error::{Error, Result, define_error_codes, get_error_code};
use crate::forge::types::{
    FailedCheck, ForgeMergeOutcome, ForgeMergeRequest, HeadBranch, Issue, PullRequestDraft, PullRequestEdit,
    PullRequestStatus, ReviewComment,
};

define_error_codes! {
    /// The forge's command-line program is not logged in to the host, or the forge has rejected its login.
    FORGE_LOGIN_REQUIRED: Failed,
    /// The forge could not be reached, or answered with a server error. A later attempt may succeed.
    FORGE_UNAVAILABLE: Failed,
    /// The forge's rate limit is exhausted. A later attempt may succeed.
    FORGE_RATE_LIMITED: Failed,
    /// The forge rejected a request, or sent an answer that inspan cannot read.
    FORGE_REQUEST_FAILED: Failed,
}

/// Returns whether a later attempt of the request that failed with `error` may succeed without the user's help.
pub fn is_transient_error(error: &Error) -> bool {
    [FORGE_UNAVAILABLE, FORGE_RATE_LIMITED].contains(&get_error_code(error))
}

/// One repository on a forge. A query that fails is an error, never a default value.
pub trait Forge: Send + Sync {
    /// Finds the newest pull request of `head`, and prefers an open one.
    fn find_pull_request(&self, head: &HeadBranch) -> Result<Option<PullRequestStatus>>;

    /// Creates a pull request. If `draft.head` already has an open one, it returns that.
    fn create_pull_request(&self, draft: &PullRequestDraft) -> Result<PullRequestStatus>;

    /// Changes the base, the title or the body of a pull request.
    fn edit_pull_request(&self, number: u64, edit: &PullRequestEdit) -> Result<()>;

    /// Returns the status of each of `numbers` that exists, in as few requests as the forge allows.
    fn fetch_statuses(&self, numbers: &[u64]) -> Result<Vec<PullRequestStatus>>;

    /// Lists all comments and reviews of a pull request, oldest first.
    fn list_comments(&self, number: u64) -> Result<Vec<ReviewComment>>;

    /// Returns the log of a failed check, or `None` if the forge has none.
    fn fetch_check_log(&self, check: &FailedCheck) -> Result<Option<String>>;

    /// Merges a pull request, or adds it to the forge's merge queue. It never uses an administrator's bypass.
    fn merge_pull_request(&self, request: &ForgeMergeRequest) -> Result<ForgeMergeOutcome>;

    /// Lists the open issues, oldest first, without pull requests. With `label`, it lists only those that have it.
    fn list_open_issues(&self, label: Option<&str>) -> Result<Vec<Issue>>;
}
