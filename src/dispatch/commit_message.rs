//! Expands the template of `--commit-message`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::board::Card;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT};
use crate::common::text::format_excerpt;

static PLACEHOLDER_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([A-Za-z_-]+)\}").expect("the pattern is valid"));

const MAX_TITLE_LENGTH: usize = 200;

fn get_placeholder_value(name: &str, card: &Card) -> Option<String> {
    match name {
        "id" => Some(card.id.to_string()),
        "title" => Some(format_excerpt(&card.title, MAX_TITLE_LENGTH)),
        "type" => Some(card.kind.to_string()),
        _ => None,
    }
}

/// Fails if `template` is blank or has an unknown placeholder.
pub fn validate_template(template: &str) -> Result<(), Diagnostic> {
    let is_unknown = |captures: &Captures| get_placeholder_value(&captures[1], &Card::default()).is_none();
    let message = match PLACEHOLDER_PATTERN.captures_iter(template).find(is_unknown) {
        Some(captures) => format!("the commit message template has the unknown placeholder `{}`", &captures[0]),
        None if template.trim().is_empty() => "the commit message template is empty".into(),
        None => return Ok(()),
    };
    let hint = "use {id}, {title} and {type}, as in `--commit-message '{type}: {title} ({id})'`";
    Err(Diagnostic::new(INVALID_ARGUMENT, message).with_hint(hint))
}

/// Replaces each placeholder in `template` with its value for `card`. A value is not expanded again.
pub fn expand_template(template: &str, card: &Card) -> String {
    let expand = |captures: &Captures| get_placeholder_value(&captures[1], card).unwrap_or_else(|| captures[0].into());
    PLACEHOLDER_PATTERN.replace_all(template.trim(), expand).into_owned()
}

/// Formats the message of a commit for which the user gave no template.
pub fn format_default_message(card: &Card) -> String {
    expand_template("{title}\n\nCard: {id}", card) + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expand_template_with_placeholder_in_title_keeps_it() {
        let card = Card { id: "CARD-1".parse().unwrap(), title: "Parse {id}".into(), ..Card::default() };
        assert_eq!(expand_template("{type}: {title} ({id}) {}", &card), "code: Parse {id} (CARD-1) {}");
    }

    #[test]
    fn validate_template_with_unknown_placeholder_or_blank_text_fails() {
        for template in ["{titel}", " \n"] {
            assert_eq!(validate_template(template).unwrap_err().code, INVALID_ARGUMENT, "{template}");
        }
    }
}
