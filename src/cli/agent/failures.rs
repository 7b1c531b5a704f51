//! Reports the failures of a command that applies to several agents.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::ui;

define_error_codes! {
    /// Several agents failed, with errors that have different exit statuses.
    MULTIPLE_AGENTS_FAILED: Failed,
}

/// Prints the error of one of `agent_count` agents. The error of a single agent is printed as the command's error.
pub fn print_failure(error: &Diagnostic, agent_count: usize) {
    if agent_count > 1 {
        ui::print_error(&error.clone().into());
    }
}

/// Fails if any agent in `results` has an error.
///
/// If all errors have the same exit status, the command fails with the code of the first one.
pub fn ensure_no_failures<'a>(
    results: impl ExactSizeIterator<Item = (&'a Name, Option<&'a Diagnostic>)>,
) -> Result<()> {
    let agent_count = results.len();
    let (names, errors): (Vec<&Name>, Vec<&Diagnostic>) =
        results.filter_map(|(name, error)| Some((name, error?))).unzip();
    let Some(&first_error) = errors.first() else { return Ok(()) };
    if agent_count == 1 {
        return Err(first_error.clone().into());
    }
    let has_common_exit_status = errors.iter().all(|error| error.code.kind == first_error.code.kind);
    let code = if has_common_exit_status { first_error.code.clone() } else { MULTIPLE_AGENTS_FAILED };
    let message = format!("{} of {agent_count} agents failed: {}", names.len(), format_list(&names, 10));
    Err(Diagnostic::new(code, message).into())
}
