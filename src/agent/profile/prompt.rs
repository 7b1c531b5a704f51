//! Validates the text of a prompt, and makes it safe to paste into an assistant.

use crate::agent::profile::Profile;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::text::{format_byte_size, strip_control_characters};

define_error_codes! {
    /// A prompt exceeds the size limit.
    PROMPT_TOO_LARGE: Failed,
}

/// The maximum size of a prompt, before it is sanitized.
pub const MAX_PROMPT_BYTES: usize = 1 << 20;

/// A non-empty prompt without escape sequences or control characters, except newlines and tabs.
#[derive(Clone, Debug)]
pub struct Prompt {
    text: String,
    /// A leading `/` or `!` is not escaped, so the assistant interprets the prompt as a command.
    pub is_raw: bool,
}

impl Prompt {
    /// Sanitizes `text`. Fails if it exceeds [`MAX_PROMPT_BYTES`] or if the result is empty.
    pub fn new(text: &str, is_raw: bool) -> Result<Self> {
        if text.len() > MAX_PROMPT_BYTES {
            let message =
                format!("the prompt is larger than the limit of {}", format_byte_size(MAX_PROMPT_BYTES as u64));
            return Err(Diagnostic::new(PROMPT_TOO_LARGE, message)
                .with_hint("put it in a file, and ask the agent to read that")
                .into());
        }
        let text = sanitize_text(text);
        if text.is_empty() {
            return Err(Diagnostic::new(INVALID_ARGUMENT, "the prompt is empty").into());
        }
        Ok(Self { text, is_raw })
    }

    /// Returns the sanitized text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Returns a prompt that starts with `preface`, which must not contain control characters.
    pub fn with_preface(&self, preface: &str) -> Self {
        Self { text: format!("{preface}\n\n{}", self.text), is_raw: false }
    }

    /// Returns whether the text would run as a slash command or a shell command unless it is escaped.
    pub fn has_command_prefix(&self) -> bool {
        self.text.trim_start().starts_with(['/', '!'])
    }

    /// Returns whether the assistant will run the prompt as a command.
    pub fn is_command(&self) -> bool {
        self.is_raw && self.has_command_prefix()
    }

    /// Returns the text to pass on the command line, with a command prefix escaped unless the prompt is raw.
    pub fn format_as_argument(&self, profile: &Profile) -> String {
        let escape = if self.has_command_prefix() && !self.is_raw { profile.command_escape.as_str() } else { "" };
        format!("{escape}{}", self.text)
    }

    /// Returns the text to paste, with a trailing space if Enter would otherwise not submit it.
    ///
    /// After a final `\`, Enter inserts a line break. After `@file`, `$skill` or `/command`, it accepts a completion.
    pub fn format_for_typing(&self, profile: &Profile) -> String {
        let last_word = self.text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let mut text = self.format_as_argument(profile);
        if self.text.ends_with('\\') || last_word.starts_with(['@', '$', '/', '#', ':']) {
            text.push(' ');
        }
        text
    }
}

/// Normalizes line breaks, and removes escape sequences, control characters, leading empty lines and trailing whitespace.
///
/// A control character could end the bracketed paste and inject keystrokes. Pasted logs often contain color codes.
pub(super) fn sanitize_text(text: &str) -> String {
    let lines: Vec<String> = text
        .replace("\r\n", "\n")
        .split(['\n', '\r'])
        .map(|line| anstream::adapter::strip_str(line).to_string())
        .collect();
    strip_control_characters(&lines.join("\n")).trim_start_matches(['\n', '\u{feff}']).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::error::get_error_code;

    fn format_prompt(text: &str) -> String {
        Prompt::new(text, false).unwrap().format_for_typing(&Profile::load_generic().unwrap())
    }

    #[test]
    fn new_control_characters_are_removed() {
        assert_eq!(format_prompt("a\x1b[201~\x03b\r\nc\rd\te\x1b[31m\u{9b}\n"), "ab\nc\nd\te");
    }

    #[test]
    fn new_blank_text_fails() {
        assert_eq!(get_error_code(&Prompt::new(" \n\x07", false).unwrap_err()), INVALID_ARGUMENT);
    }

    #[test]
    fn new_oversized_text_fails() {
        let error = Prompt::new(&"x".repeat(MAX_PROMPT_BYTES + 1), false).unwrap_err();
        assert_eq!(get_error_code(&error), PROMPT_TOO_LARGE);
    }

    #[test]
    fn format_for_typing_command_prefix_is_escaped() {
        assert_eq!(format_prompt("!rm -rf x"), "Message: !rm -rf x");
        assert_eq!(format_prompt("\n /etc is full"), "Message:  /etc is full");
    }

    #[test]
    fn format_for_typing_raw_command_is_not_escaped() {
        let prompt = Prompt::new("/compact now", true).unwrap();
        assert_eq!(prompt.format_for_typing(&Profile::load_generic().unwrap()), "/compact now");
    }

    #[test]
    fn format_for_typing_ending_that_consumes_enter_appends_space() {
        assert_eq!(["C:\\", "read @README", "plain"].map(format_prompt), ["C:\\ ", "read @README ", "plain"]);
    }
}
