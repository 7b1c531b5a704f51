//! Decides whether a prompt is a task, and derives the title of its card.
//!
//! This runs in the hook of every prompt, so it compiles no regular expression.

use crate::common::text::format_excerpt;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;

/// A prompt that starts with one of these creates no card.
const NO_CAPTURE_PREFIXES: [&str; 3] = ["[no-board]", "[no_board]", AUTOMATIC_PROMPT_PREFIX];

/// A prompt can be a megabyte long, and no title comes from beyond this many characters.
const MAX_SCANNED_LENGTH: usize = 2000;
const MIN_TASK_LENGTH: usize = 12;
const MAX_QUESTION_LENGTH: usize = 100;
const MAX_DERIVED_TITLE_LENGTH: usize = 64;
const FALLBACK_TITLE_LENGTH: usize = 60;

// Each list of phrases is separated by `|`.
const CONTROL_WORDS: &str = "continue|go|yes|y|no|n|ok|okay|yep|yeah|sure|stop|wait|retry|again|next|done|thanks|ty|k|\
    proceed|resume|keep going|carry on|do it|sounds good";
const QUESTION_PREFIXES: &str = "status on|status of|any update|any updates|any news|any progress|why is|\
    what's the status|what is the status|how is it going|how's it going|where are we|are you done";
const REQUEST_PREFIXES: &str = "i would like you to|i'd like you to|i’d like you to|i want you to|i need you to|i want to|\
    i need to|we need to|we should|could you|can you|would you|will you|let's|let’s|lets|please|kindly|pls";

/// Returns the title of the card for `prompt`, or `None` if the prompt is not a task.
pub fn derive_title(prompt: &str) -> Option<String> {
    let excerpt = format_excerpt(prompt, MAX_SCANNED_LENGTH);
    let mut text = excerpt.as_str();
    while text.starts_with('[')
        && let Some(end_index) = text.find(']')
    {
        let (label, rest) = text.split_at(end_index + 1);
        if NO_CAPTURE_PREFIXES.iter().any(|prefix| prefix.eq_ignore_ascii_case(label)) {
            return None;
        }
        text = rest.trim_start();
    }
    if is_non_task_prompt(text) {
        return None;
    }
    let clause_end = [". ", "! ", "? ", "; "].iter().filter_map(|separator| text.find(separator)).min();
    let mut clause = &text[..clause_end.unwrap_or(text.len())];
    while let Some(rest) = strip_phrase_prefix(clause, REQUEST_PREFIXES) {
        clause = rest.trim_start_matches([' ', ',', ':']);
    }
    let mut characters = clause.trim_end_matches([' ', '.', '!', '?', ';', ',', ':']).chars();
    Some(match characters.next() {
        Some(first) => truncate_title(first.to_uppercase().chain(characters).collect()),
        None => text.chars().take(FALLBACK_TITLE_LENGTH).collect(),
    })
}

/// Returns whether `text` is too short for a task, or is a control word, a slash command or a status question.
fn is_non_task_prompt(text: &str) -> bool {
    let length = text.chars().count();
    let unpunctuated_text = text.trim_end_matches([' ', '.', '!', '?']);
    let first_word = text.split(' ').next().unwrap_or_default();
    let is_command_name = |name: &str| {
        !name.is_empty() && name.chars().all(|character| character.is_alphanumeric() || "-_:".contains(character))
    };
    length < MIN_TASK_LENGTH
        || CONTROL_WORDS.split('|').any(|word| word.eq_ignore_ascii_case(unpunctuated_text))
        || first_word.strip_prefix('/').is_some_and(is_command_name)
        || (length <= MAX_QUESTION_LENGTH
            && text.ends_with('?')
            && strip_phrase_prefix(text, QUESTION_PREFIXES).is_some())
}

/// Strips the first of the `|`-separated `phrases` that `text` starts with, as whole words in any letter case.
pub fn strip_phrase_prefix<'a>(text: &'a str, phrases: &str) -> Option<&'a str> {
    phrases.split('|').find_map(|phrase| {
        let (prefix, rest) = text.split_at_checked(phrase.len())?;
        (prefix.eq_ignore_ascii_case(phrase) && !rest.starts_with(char::is_alphanumeric)).then_some(rest)
    })
}

/// Truncates a long title at a word boundary if it has one, and appends an ellipsis.
fn truncate_title(title: String) -> String {
    if title.chars().count() <= MAX_DERIVED_TITLE_LENGTH {
        return title;
    }
    let prefix: String = title.chars().take(MAX_DERIVED_TITLE_LENGTH).collect();
    let end_index = prefix.rfind(' ').or_else(|| prefix.char_indices().last().map(|(index, _)| index));
    format!("{}…", &prefix[..end_index.unwrap_or(0)])
}

#[cfg(test)]
mod tests {
    use super::derive_title;

    #[test]
    fn derive_title_with_non_task_prompt_returns_none() {
        for prompt in [
            "Sounds good!!",
            "fix the bug",
            "/compact",
            "/model a-larger-one",
            "[no-board] Rewrite the parser",
            "[09:15] [NO_BOARD] Rewrite the parser",
            "[inspan] You have 2 unread messages",
            "[09:15 on Monday] continue",
            "Any update on the deploy?",
        ] {
            assert_eq!(derive_title(prompt), None, "{prompt}");
        }
    }

    #[test]
    fn derive_title_with_task_returns_first_clause_without_request_prefix() {
        for (prompt, expected) in [
            ("Can you please fix the login test? It fails on CI.", "Fix the login test"),
            ("[09:15]  I'd like you to,\n kindly bump to v1.2; then tag it", "Bump to v1.2"),
            ("pleased customers need a survey.", "Pleased customers need a survey"),
            ("/etc/hosts has a wrong entry", "/etc/hosts has a wrong entry"),
            ("Why is it slow. Find out and fix it", "Why is it slow"),
            ("Could you please? Now.", "Could you please? Now."),
            ("écris la documentation", "Écris la documentation"),
        ] {
            assert_eq!(derive_title(prompt).unwrap(), expected);
        }
    }

    #[test]
    fn derive_title_with_long_clause_truncates_it() {
        assert_eq!(derive_title(&"word ".repeat(30)).unwrap(), format!("Word{}…", " word".repeat(11)));
        assert_eq!(derive_title(&"語".repeat(99)).unwrap(), "語".repeat(63) + "…");
    }
}
