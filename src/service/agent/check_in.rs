//! Records an agent's own report of its progress.

use serde::{Deserialize, Serialize};

use crate::agent::session::check_in::{CheckIn, CheckInState, record_check_in};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::service::context::RequestContext;

define_error_codes! {
    /// A check-in did not come from an agent that inspan started.
    CHECK_IN_OUTSIDE_AGENT: Failed,
}

/// The request of [`submit_check_in`].
#[derive(Debug, Serialize, Deserialize)]
pub struct SubmitCheckInRequest {
    pub state: CheckInState,
    /// One line that describes the agent's work.
    pub summary: String,
}

/// Records a check-in of the calling agent. It opens only the project's database, so it works inside a sandbox.
pub fn submit_check_in(context: &RequestContext, request: SubmitCheckInRequest) -> Result<CheckIn> {
    let caller = &context.caller;
    if !caller.is_inside_agent || caller.granted_store_directory.is_none() {
        return Err(Diagnostic::new(CHECK_IN_OUTSIDE_AGENT, "only an agent that inspan started can check in")
            .with_hint("see what agents have reported with `inspan agent list`")
            .into());
    }
    record_check_in(context.get_project_db()?, &caller.name, request.state, &request.summary)
}
