//! Asks the user questions on a terminal.

use std::io::Write;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::strip_control_characters;

define_error_codes! {
    /// The command needs confirmation, there is no terminal, and `--yes` was not given.
    CONFIRMATION_REQUIRED: Refused,
    /// The user declined a confirmation.
    CANCELLED_BY_USER: Failed,
}

/// Fails unless `is_confirmed` is set, by `--yes`, or the user answers yes. Without a terminal it fails at once.
pub fn require_confirmation(question: &str, is_confirmed: bool) -> Result<()> {
    if is_confirmed {
        return Ok(());
    }
    if !crate::ui::is_interactive() {
        return Err(Diagnostic::new(CONFIRMATION_REQUIRED, format!("there is no terminal to ask: {question}"))
            .with_hint("add `--yes` to go ahead")
            .into());
    }
    if ask_yes_or_no(question, false)? {
        Ok(())
    } else {
        Err(Diagnostic::new(CANCELLED_BY_USER, "cancelled; nothing was changed").into())
    }
}

/// Asks until the answer is yes, no or empty, which selects `default`. The caller must check for a terminal.
pub fn ask_yes_or_no(question: &str, default: bool) -> Result<bool> {
    loop {
        match read_answer(&format!("{question} [{}]", if default { "Y/n" } else { "y/N" }))?.as_str() {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

/// Asks until the answer is a prefix of one of `choices`. An empty answer selects the first. The caller must check for
/// a terminal.
pub fn ask_choice<'a>(question: &str, choices: &[&'a str]) -> Result<&'a str> {
    loop {
        let answer = read_answer(&format!("{question} [{}] ({})", choices.join("/"), choices[0]))?;
        if let Some(choice) = choices.iter().find(|choice| choice.starts_with(&answer)) {
            return Ok(choice);
        }
    }
}

fn read_answer(question: &str) -> Result<String> {
    write!(std::io::stderr(), "{} ", strip_control_characters(question))?;
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    Ok(line.trim().to_lowercase())
}
