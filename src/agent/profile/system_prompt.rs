//! Builds the system prompt that an agent receives at each launch.

use crate::agent::profile::prompt::sanitize_text;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_byte_size;

define_error_codes! {
    /// An agent's role exceeds the size limit.
    ROLE_TOO_LARGE: Failed,
}

/// The maximum size of a role. A role of this size fits in one argument even if every character is escaped.
pub const MAX_ROLE_BYTES: usize = 50 << 10;

/// Returns the instructions that tell the agent `name` how to use inspan.
fn format_base_prompt(name: &Name) -> String {
    format!(
        "You are `{name}`, a coding agent that inspan runs beside others.\n\
         When you are blocked, or have finished a task, report it in one line with \
         `inspan agent check-in STATE \"SUMMARY\"`, where STATE is working, blocked or done.\n\
         Mail another agent, or `human`, with `inspan mail send NAME \"TEXT\"`. Never poll for mail: a prompt that starts \
         with `[inspan]` tells you of it, and `inspan mail inbox --archive` reads it.\n\
         Tasks are cards on a shared board: `inspan board list`, `show ID`, `add \"TITLE\"`, `claim ID`, \
         `status-update ID \"TEXT\"`, and `review ID --ack` when one is finished. `inspan guide` explains more."
    )
}

/// Returns the base prompt for the agent `name`, followed by `role`.
pub fn build_system_prompt(name: &Name, role: Option<&str>) -> String {
    let base_prompt = format_base_prompt(name);
    match role {
        Some(role) => format!("{base_prompt}\n\n{role}"),
        None => base_prompt,
    }
}

/// Returns `role` sanitized like a prompt. Fails if it exceeds [`MAX_ROLE_BYTES`] or if the result is empty.
pub fn validate_role(role: &str) -> Result<String> {
    if role.len() > MAX_ROLE_BYTES {
        let message = format!("the role is larger than the limit of {}", format_byte_size(MAX_ROLE_BYTES as u64));
        return Err(Diagnostic::new(ROLE_TOO_LARGE, message)
            .with_hint("put the details in a file, and name that in the role")
            .into());
    }
    let role = sanitize_text(role);
    if role.is_empty() {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "the role is empty").into());
    }
    Ok(role)
}
