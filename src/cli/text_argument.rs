//! Text arguments that can also come from a file or from stdin.

use std::path::Path;

use crate::common::error::Result;
use crate::common::text;

/// The value that selects stdin, as a text or as a file name.
const STDIN_ARGUMENT: &str = "-";

/// Returns `inline_text`, or else the content of `file`, or `None` if neither is given.
///
/// Stdin is read only if the selected argument is `-`. Reading more than `max_bytes` is an error.
///
/// `validate_target` runs only before stdin is read, so that a command with an invalid target fails without blocking
/// until EOF and discarding the typed text. Its value is dropped, because the use case validates the request again.
pub fn read_text_argument<T>(
    inline_text: Option<&str>,
    file: Option<&Path>,
    max_bytes: usize,
    validate_target: impl FnOnce() -> Result<T>,
) -> Result<Option<String>> {
    let content = match (inline_text, file) {
        (None, None) => return Ok(None),
        (Some(inline_text), _) if inline_text != STDIN_ARGUMENT => inline_text.to_owned(),
        (None, Some(file)) if file != Path::new(STDIN_ARGUMENT) => text::read_text_file(file, max_bytes)?,
        _ => {
            validate_target()?;
            text::read_text(std::io::stdin(), "the text on stdin", max_bytes)?
        }
    };
    Ok(Some(content))
}

/// Parses a text that may start with a hyphen, as a Markdown list does, but rejects a mistyped long option.
pub fn parse_text_argument(argument: &str) -> Result<String, &'static str> {
    let is_option = argument.starts_with("--") && !argument.contains(char::is_whitespace);
    if is_option { Err("there is no such option") } else { Ok(argument.to_owned()) }
}
