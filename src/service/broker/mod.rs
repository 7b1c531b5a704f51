//! Performs the operations that a sandboxed agent has no permission for.
//!
//! The agent's process writes a request to the project's database ([`client`]). The watchdog starts a worker outside
//! the sandbox, which validates the request, performs it and writes the reply ([`server`]). Use cases call only
//! [`execute_operation`].

pub mod client;
pub mod protocol;
pub mod server;
mod store;

#[cfg(test)]
mod stored_format_tests;

use self::protocol::Operation;
use crate::common::error::Result;
use crate::project::Project;
use crate::service::context::RequestContext;

/// Performs `operation` for the caller: in this process or, if the caller is a sandboxed agent, in a broker worker.
///
/// Both paths return the same output and the same error codes.
pub fn execute_operation<O: Operation>(context: &RequestContext, project: &Project, operation: O) -> Result<O::Output> {
    let app = context.get_app()?;
    if context.caller.is_inside_agent && client::is_sandboxed(app, project) {
        client::send_request(app, project, &context.caller, operation)
    } else {
        operation.perform_directly(app, project, &context.caller.name)
    }
}
