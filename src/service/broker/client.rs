//! The side of the broker that runs inside a sandbox: it stores a request and polls for the reply.

use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::RequestId;
use crate::common::lock::FileLock;
use crate::common::time::PollBackoff;
use crate::context::app::AppContext;
use crate::context::caller::Caller;
use crate::context::lock_key::LockKey;
use crate::db::ProjectDb;
use crate::git::discover::discover_repository;
use crate::project::Project;
use crate::service::broker::protocol::{BrokerReply, Operation, REQUEST_ACCEPT_TIMEOUT, RequestStage};
use crate::service::broker::store;
use crate::service::broker::store::RequestProgress;

define_error_codes! {
    /// No watchdog accepted a sandboxed agent's request, so nothing was changed.
    BROKER_REQUEST_NOT_ACCEPTED: Failed,
    /// The worker for a sandboxed agent's request exited without a reply, so the outcome is unknown.
    BROKER_WORKER_EXITED: Unconfirmed,
    /// The worker for a sandboxed agent's request did not reply in time, so the outcome is unknown.
    BROKER_REQUEST_TIMED_OUT: Unconfirmed,
}

/// Longer than the default timeouts of a commit's hooks, so that the client receives their output.
const REQUEST_EXECUTION_TIMEOUT: Duration = Duration::from_secs(45 * 60);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);
const UNKNOWN_OUTCOME_HINT: &str = "check the outcome with `git status` or `inspan team status`";

/// Returns whether this process cannot write inspan's state directory or the git directories of `project`.
///
/// It creates a temporary file in each, because some sandboxes are detectable only by a real write.
pub fn is_sandboxed(app: &AppContext, project: &Project) -> bool {
    let is_read_only = |directory: &Path| tempfile::tempfile_in(directory).is_err();
    let current_checkout = discover_repository(Path::new(".")).ok().flatten();
    is_read_only(&app.directories.state)
        || is_read_only(&project.common_dir)
        || current_checkout.is_some_and(|paths| is_read_only(&paths.git_dir))
}

/// Stores `operation` as a request of `caller`, and blocks until a worker replies or a timeout expires.
pub(super) fn send_request<O: Operation>(
    app: &AppContext,
    project: &Project,
    caller: &Caller,
    operation: O,
) -> Result<O::Output> {
    let db = app.open_project_db(&project.id)?;
    let id = store::insert_request(&db, caller, &operation.into_request())?;
    decode_reply(&wait_for_reply(app, &db, &id)?)
}

/// Returns the JSON text of the reply to the request `id`, and deletes the request.
fn wait_for_reply(app: &AppContext, db: &ProjectDb, id: &RequestId) -> Result<String> {
    let backoff = PollBackoff::with_max_interval(MAX_POLL_INTERVAL);
    let mut has_worker_exited = false;
    loop {
        backoff.sleep_until_next_poll();
        let RequestProgress { stage, reply } = store::load_request_progress(db, id)?;
        if let Some(reply) = reply {
            store::delete_request(db, id, stage)?;
            return Ok(reply);
        }
        if stage != RequestStage::Running {
            // The deletion fails if a worker has started the request since `stage` was read.
            if backoff.get_elapsed() > REQUEST_ACCEPT_TIMEOUT && store::delete_request(db, id, stage)? {
                let message = format!(
                    "the watchdog did not accept the sandboxed agent's request within {} s; no changes were made",
                    REQUEST_ACCEPT_TIMEOUT.as_secs()
                );
                let hint = "ask the user to run `inspan watchdog start`";
                return Err(Diagnostic::new(BROKER_REQUEST_NOT_ACCEPTED, message).with_hint(hint).into());
            }
            continue;
        }
        if has_worker_exited {
            let message = format!("the worker for broker request {id} exited without a reply");
            return Err(Diagnostic::new(BROKER_WORKER_EXITED, message).with_hint(UNKNOWN_OUTCOME_HINT).into());
        }
        if backoff.get_elapsed() > REQUEST_EXECUTION_TIMEOUT {
            let message =
                format!("broker request {id} is still running after {} s", REQUEST_EXECUTION_TIMEOUT.as_secs());
            return Err(Diagnostic::new(BROKER_REQUEST_TIMED_OUT, message).with_hint(UNKNOWN_OUTCOME_HINT).into());
        }
        // A worker stores its reply before it releases the lock, so the row is read once more before this is an error.
        has_worker_exited = FileLock::is_released(&LockKey::BrokerRequest(id).get_path(app));
    }
}

/// Converts the JSON text of a reply to the operation's output or to its error.
pub(super) fn decode_reply<T: DeserializeOwned>(json: &str) -> Result<T> {
    let reply: BrokerReply<T> = serde_json::from_str(json).context("cannot parse the watchdog's reply")?;
    Ok(reply.map_err(Diagnostic::from)?)
}
