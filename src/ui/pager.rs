//! Shows long output in the user's pager when stdout is a terminal.

use std::io::IsTerminal;

use crate::common::error::Result;
use crate::common::text::strip_control_characters;
use crate::process::Command;

/// Returns whether stdout should have colours.
pub fn is_color_enabled() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// Shows `bytes` in the first available pager of `preferred` (a shell command), `PAGER` and `less`.
pub fn show_in_pager(bytes: &[u8], preferred: Option<&str>) -> Result<()> {
    if !std::io::stdout().is_terminal() || bytes.is_empty() {
        return super::print_bytes(bytes);
    }
    let text = sanitize_escape_sequences(&String::from_utf8_lossy(bytes));
    let pager = preferred
        .map(str::to_owned)
        .or_else(|| std::env::var("PAGER").ok())
        .or_else(|| which::which("less").ok().map(|_| "less".into()));
    let Some(pager) = pager.filter(|pager| !pager.is_empty()) else { return super::print_bytes(text.as_bytes()) };
    let less_options = std::env::var_os("LESS").unwrap_or_else(|| "FRX".into()); // git's default: keep colours, and quit if one screen suffices
    Command::new("sh")
        .with_args(["-c", &pager])
        .with_env_variable("LESS", less_options)
        .with_stdin(text)
        .with_label("the pager")
        .run_interactively()
        .map(drop)
}

/// Keeps colour sequences, and makes every other escape sequence visible and inert.
fn sanitize_escape_sequences(text: &str) -> String {
    let mut segments = text.split('\x1b');
    let mut sanitized = strip_control_characters(segments.next().unwrap_or_default()).into_owned();
    for segment in segments {
        let after_parameters =
            segment.strip_prefix('[').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
        sanitized.push(if after_parameters.is_some_and(|rest| rest.starts_with('m')) { '\x1b' } else { '␛' });
        sanitized += &strip_control_characters(segment);
    }
    sanitized
}

#[cfg(test)]
mod tests {
    #[test]
    fn sanitize_escape_sequences_non_color_sequences_become_inert() {
        assert_eq!(
            super::sanitize_escape_sequences("\x1b[32m+a\x1b]52;c;eA==\x07\x1b[2J\x1b[m"),
            "\x1b[32m+a␛]52;c;eA==␛[2J\x1b[m"
        );
    }
}
