//! Errors that suggest the closest known name.

use crate::common::error::{Diagnostic, ErrorCode};
use crate::common::text;

const MAX_LISTED_NAMES: usize = 12;

/// Builds the error for a `requested` name that is not in `known`. It suggests the closest match, or lists the names.
pub fn build_not_found_error<'a>(
    code: ErrorCode,
    noun: &str,
    requested: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    let known: Vec<&str> = known.into_iter().collect();
    let detail = match text::find_closest_match(requested, known.iter().copied()) {
        Some(closest) => format!("; did you mean `{closest}`?"),
        None if known.is_empty() => String::new(),
        None => format!("; there are: {}", text::format_list(&known, MAX_LISTED_NAMES)),
    };
    Diagnostic::new(code, format!("no {noun} is named `{requested}`{detail}"))
}
