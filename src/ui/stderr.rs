//! Writes status messages, warnings and errors to stderr. A failed write is ignored, because it cannot be reported.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};

use crate::common::error::{Diagnostic, Error, get_error_hint};
use crate::common::text::{format_excerpt, strip_control_characters};
use crate::ui::hint_options::insert_hint_options;
use crate::ui::progress::suspend_spinner;

/// Longer lines are shortened, because a parser quotes the invalid line, which can be a whole file.
const MAX_LINE_BYTES: usize = 2000;

/// Prints a line about the command's progress or outcome.
pub fn print_status(text: impl Display) {
    print_with_label("", Style::new(), text);
}

/// Prints a hint, with this invocation's global options inserted into its commands.
pub fn print_hint(text: impl Display) {
    print_with_label("hint: ", AnsiColor::Cyan.on_default().bold(), insert_hint_options(&text.to_string()));
}

/// Prints a warning.
pub fn print_warning(text: impl Display) {
    print_with_label("warning: ", AnsiColor::Yellow.on_default().bold(), text);
}

/// Prints a warning and its hint.
pub fn print_diagnostic_warning(warning: &Diagnostic) {
    print_warning(&warning.message);
    if let Some(hint) = &warning.hint {
        print_hint(hint);
    }
}

/// Prints an error and its hint.
pub fn print_error(error: &Error) {
    print_with_label("error: ", AnsiColor::Red.on_default().bold(), format_args!("{error:#}"));
    if let Some(hint) = get_error_hint(error) {
        print_hint(hint);
    }
}

/// Prints an error as one line of JSON, for scripts.
pub fn print_json_error(Diagnostic { code, message, hint }: &Diagnostic) {
    let hint = hint.as_deref().map(|hint| sanitize_text(&insert_hint_options(hint)));
    let object = serde_json::json!({"code": code.name, "message": sanitize_text(message), "hint": hint});
    let _ = std::io::stderr().write_all(format!("{object}\n").as_bytes());
}

/// Prints a chunk of a child process's output, without control characters.
pub fn forward_child_output(text: &str) {
    let _ = std::io::stderr().write_all(strip_control_characters(text).as_bytes());
}

fn print_with_label(label: &str, style: Style, text: impl Display) {
    let line = format!("{style}{label}{style:#}{}\n", sanitize_text(&text.to_string()));
    suspend_spinner(|| _ = anstream::stderr().write_all(line.as_bytes()));
}

/// Removes control characters, and shortens the lines that exceed [`MAX_LINE_BYTES`].
fn sanitize_text(text: &str) -> String {
    let shorten_line =
        |line: &str| if line.len() > MAX_LINE_BYTES { format_excerpt(line, MAX_LINE_BYTES / 4) } else { line.into() };
    strip_control_characters(text).split('\n').map(shorten_line).collect::<Vec<_>>().join("\n")
}
