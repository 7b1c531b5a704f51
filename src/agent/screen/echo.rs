//! Classifies the effect of a paste on the screen of a program that has no known input box.

use crate::agent::screen::input::InputState;
use crate::agent::screen::rules::ScreenRules;
use crate::agent::screen::{Screen, strip_borders};

/// The number of trailing alphanumeric characters of the pasted text that are searched for on the screen.
const MATCH_SUFFIX_LENGTH: usize = 20;

/// How a program echoed pasted text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PasteEcho {
    /// The screen did not change. The program may not echo its input.
    Unchanged,
    /// The screen shows the text.
    Shown,
    /// There is output between the lines of the text: the program treated a line break as Enter.
    Split,
    /// The screen changed, but does not show the text.
    Missing,
}

/// Compares the screens from `before` and `after` the paste of `text`.
pub fn classify_echo(rules: &ScreenRules, before: &Screen, after: &Screen, text: &str) -> PasteEcho {
    if after == before {
        return PasteEcho::Unchanged;
    }
    if let Some(echo) = match_text_from_cursor(rules, after, text) {
        return echo;
    }
    let changed_rows = after.rows.iter().enumerate().filter(|&(index, row)| before.rows.get(index) != Some(row));
    let changed_text: String = changed_rows.map(|(_, row)| extract_alphanumerics(&row.text)).collect();
    let expected = extract_alphanumerics(text);
    let expected_suffix =
        expected.char_indices().rev().take(MATCH_SUFFIX_LENGTH).last().map(|(offset, _)| &expected[offset..]);
    let is_collapsed = changed_text.to_lowercase().contains("pasted");
    let is_shown = match (rules.classify_screen(before).input, rules.classify_screen(after).input) {
        (_, InputState::Draft(draft) | InputState::TextWithoutMarker(draft))
            if rules.matches_typed_text(&draft, text) =>
        {
            true
        }
        (InputState::Empty, InputState::Draft(_)) => true,
        (InputState::Empty, InputState::Empty) => is_collapsed,
        (_, InputState::Empty) => false,
        _ => is_collapsed || expected_suffix.is_some_and(|suffix| changed_text.contains(suffix)),
    };
    if is_shown { PasteEcho::Shown } else { PasteEcho::Missing }
}

/// Matches `text` backwards against the rows that end at the cursor.
///
/// Returns `None` if `text` does not end at the cursor, or if the match fails in the middle of a line.
fn match_text_from_cursor(rules: &ScreenRules, screen: &Screen, text: &str) -> Option<PasteEcho> {
    let (_, cursor_row) = screen.cursor.filter(|_| !screen.is_cursor_hidden)?;
    let expected = extract_alphanumerics(text);
    let is_cursor_row_blank = !screen.rows.get(cursor_row)?.text.contains(char::is_alphanumeric);
    if expected.is_empty() || (is_cursor_row_blank && text.lines().last()?.contains(char::is_alphanumeric)) {
        return None;
    }
    let mut unmatched = expected.as_str();
    for row in screen.rows[..=cursor_row].iter().rev() {
        let row_text = extract_alphanumerics(&row.text);
        if row_text.ends_with(unmatched) {
            return Some(PasteEcho::Shown);
        }
        let has_partial_match = unmatched.len() < expected.len();
        let is_border = row_text.is_empty() && strip_borders(&row.text).contains(['─', '━']);
        if is_border && has_partial_match {
            return None; // The text is in an input box that has scrolled.
        }
        let typed_text = extract_alphanumerics(rules.strip_prompt_marker(&row.text));
        let Some(prefix) = unmatched.strip_suffix(&row_text).or_else(|| unmatched.strip_suffix(&typed_text)) else {
            return (has_partial_match && is_line_end(text, unmatched.len())).then_some(PasteEcho::Split);
        };
        unmatched = prefix;
    }
    (unmatched.len() < expected.len()).then_some(PasteEcho::Shown)
}

/// Returns whether a line of `text` ends at `offset`, which counts only the bytes of alphanumeric characters.
fn is_line_end(text: &str, offset: usize) -> bool {
    let mut line_end = 0;
    text.lines().any(|line| {
        line_end += extract_alphanumerics(line).len();
        line_end == offset
    })
}

fn extract_alphanumerics(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::profile::Profile;

    #[test]
    fn classify_echo_each_screen_change_returns_its_class() {
        let rules = Profile::load_generic().unwrap().screen;
        for (before, after, text, expected) in [
            ("hi\n> ", "hi\n> ", "one", PasteEcho::Unchanged),
            ("hi\n> ", "hi\n> one\ntwo", "one\ntwo", PasteEcho::Shown),
            ("hi\n> ", "hi\n> one\n> two", "one\ntwo", PasteEcho::Shown),
            ("hi\n> ", "hi\n> one\nend> ", "one\nend>", PasteEcho::Shown),
            ("hi\n> ", "hi\n> one\n}", "one\n}", PasteEcho::Shown),
            ("hi\n> ", "two\nthree", "one\ntwo\nthree", PasteEcho::Shown),
            ("hi\n> ", "hi\n> [2 lines]", "one\ntwo", PasteEcho::Shown),
            ("hi\n───\n> ", "hi\n───\n> two", "one\ntwo", PasteEcho::Shown),
            ("hi\n", "hi\n???", "???", PasteEcho::Shown),
            ("hi\n> ", "hi\n> one\nok\n> two", "one\ntwo", PasteEcho::Split),
            ("hi\n", "hi\n一\nok\n二", "一\n二", PasteEcho::Split),
            ("hi\n> ", "hi\n> one\ntwo\nok\n> ", "one\ntwo", PasteEcho::Missing),
            ("hi\n> ", "hi\n> one\nThinking\n", "one\ntwo", PasteEcho::Missing),
            ("Wait\n", "Wait\n> ", "wait", PasteEcho::Missing),
            ("Wait\n", "Wait\nAlmost there\n", "one", PasteEcho::Missing),
            ("Wait\n", "Wait\n> Type here", "one", PasteEcho::Missing),
        ] {
            assert_eq!(
                classify_echo(&rules, &Screen::from_output(before), &Screen::from_output(after), text),
                expected,
                "{after:?}"
            );
        }
    }
}
