//! Classifies a screen with the rules of a profile.
//!
//! A rule matches regions that are located relative to the input box, never the whole screen: the conversation above
//! the box can quote any text. A dialog is searched for only if there is no input box.

use serde::Deserialize;

use crate::agent::AgentState;
use crate::agent::screen::dialog::Dialog;
use crate::agent::screen::input::{InputLayout, InputState};
use crate::agent::screen::pattern::{ScreenPattern, matches_pattern};
use crate::agent::screen::reason::RuleReason;
use crate::agent::screen::{Screen, ScreenRow, strip_borders};

const HINT_ROW_COUNT: usize = 3;
const DIALOG_ROW_COUNT: usize = 14;

/// The `[screen]` table of a profile.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ScreenRules {
    /// The rules cannot distinguish working from idle, so recent output means that the agent is working.
    #[serde(default, rename = "by-activity")]
    pub uses_activity_detection: bool,
    /// Matches the top row of a dialog. By default, a dialog is the last [`DIALOG_ROW_COUNT`] non-empty rows.
    dialog_top: Option<ScreenPattern>,
    /// Matches the first row of a conversation item. By default, that is a row with a symbol in the first column.
    item: Option<ScreenPattern>,
    input: InputLayout,
    #[serde(default)]
    rules: Vec<ScreenRule>,
}

/// A rule, which applies if each of its patterns matches its region. The first rule that applies sets the state.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct ScreenRule {
    state: AgentState,
    #[serde(default)]
    reason: RuleReason,
    title: Option<ScreenPattern>,
    status: Option<ScreenPattern>,
    footer: Option<ScreenPattern>,
    dialog: Option<ScreenPattern>,
    hint: Option<ScreenPattern>,
}

/// The text of each region, as trimmed rows joined by newlines. A field is `None` if the screen has no such region.
#[derive(Debug, Default)]
struct ScreenRegions {
    /// The last conversation item above the input box. Without a box, the last rows above an empty prompt marker.
    status: Option<String>,
    /// All rows below the input box.
    footer: Option<String>,
    dialog: Option<String>,
    /// The last rows of a dialog, which list its key bindings.
    hint: Option<String>,
}

/// The result of applying [`ScreenRules`] to a screen.
#[derive(Clone, Debug)]
pub struct ScreenClassification {
    pub state: AgentState,
    pub reason: RuleReason,
    pub input: InputState,
}

/// The region name and the source of each pattern in the rule that applied.
pub type MatchedPatterns = Vec<(&'static str, String)>;

impl ScreenRule {
    fn list_region_patterns(&self) -> [(&'static str, Option<&ScreenPattern>); 5] {
        let Self { title, status, footer, dialog, hint, .. } = self;
        [("title", title), ("status", status), ("footer", footer), ("dialog", dialog), ("hint", hint)]
            .map(|(region, pattern)| (region, pattern.as_ref()))
    }

    fn matches_regions(&self, title: &str, regions: &ScreenRegions) -> bool {
        let ScreenRegions { status, footer, dialog, hint } = regions;
        let texts = [Some(title), status.as_deref(), footer.as_deref(), dialog.as_deref(), hint.as_deref()];
        self.list_region_patterns().into_iter().zip(texts).all(|((_, pattern), text)| {
            pattern.is_none_or(|pattern| text.is_some_and(|text| pattern.regex.is_match(text)))
        })
    }

    fn has_only_title_pattern(&self) -> bool {
        matches!(self, Self { title: Some(_), status: None, footer: None, dialog: None, hint: None, .. })
    }

    fn to_matched_patterns(&self) -> MatchedPatterns {
        self.list_region_patterns()
            .into_iter()
            .filter_map(|(region, pattern)| Some((region, pattern?.regex.to_string())))
            .collect()
    }
}

impl ScreenRules {
    /// Classifies the screen of a running agent.
    pub fn classify_screen(&self, screen: &Screen) -> ScreenClassification {
        let (classification, _) = self.evaluate_rules(screen, |_, _| true);
        classification
    }

    /// Returns the patterns of the rule that applies to `screen`, or an empty list if no rule applies.
    pub fn find_matched_patterns(&self, screen: &Screen) -> MatchedPatterns {
        let (_, rule) = self.evaluate_rules(screen, |_, _| true);
        rule.map(ScreenRule::to_matched_patterns).unwrap_or_default()
    }

    /// Classifies a screen that was saved to a file.
    ///
    /// A saved screen can lack its title for many reasons. So a rule that matches only an empty title applies only if
    /// `is_title_known` is set and the screen has no input box.
    pub fn classify_saved_screen(
        &self,
        screen: &Screen,
        is_title_known: bool,
    ) -> (ScreenClassification, MatchedPatterns) {
        let is_rule_enabled = |rule: &ScreenRule, input: &InputState| {
            let depends_on_empty_title = rule.has_only_title_pattern() && screen.title.is_empty();
            !depends_on_empty_title || (is_title_known && *input == InputState::Absent)
        };
        let (classification, rule) = self.evaluate_rules(screen, is_rule_enabled);
        (classification, rule.map(ScreenRule::to_matched_patterns).unwrap_or_default())
    }

    fn evaluate_rules(
        &self,
        screen: &Screen,
        is_rule_enabled: impl Fn(&ScreenRule, &InputState) -> bool,
    ) -> (ScreenClassification, Option<&ScreenRule>) {
        let (input, regions) =
            if self.input.at_cursor { self.split_screen_at_cursor(screen) } else { self.split_screen_at_box(screen) };
        let rule = self
            .rules
            .iter()
            .find(|rule| rule.matches_regions(&screen.title, &regions) && is_rule_enabled(rule, &input));
        let (state, reason) = match rule {
            Some(rule) => (rule.state, rule.reason.clone()),
            None if input == InputState::Absent => {
                (AgentState::Unknown, RuleReason { label: "no input box on its screen".into(), keyword: None })
            }
            None => (AgentState::Idle, RuleReason::default()),
        };
        (ScreenClassification { state, reason, input }, rule)
    }

    /// Parses the dialog on a screen that is classified as waiting. Returns `None` if no options are found.
    pub fn parse_dialog(&self, screen: &Screen) -> Option<Dialog> {
        if self.input.at_cursor {
            let has_text = |row: &ScreenRow| !strip_borders(self.strip_prompt_marker(&row.text)).is_empty();
            let question_rows = &screen.rows[..=screen.rows.iter().rposition(has_text)?];
            return Dialog::parse_text_question(self.find_dialog_rows(question_rows)).or_else(|| {
                // Any other list without a selected option is earlier output.
                Dialog::parse_menu(self.find_dialog_rows(&screen.rows))
                    .filter(|dialog| dialog.get_selected_number().is_some())
            });
        }
        let rows = self.find_dialog_rows(&screen.rows);
        // The rows of a menu that is drawn over the conversation cannot be separated from the conversation's rows.
        if rows.iter().any(|row| matches_pattern(self.input.overlay.as_ref(), &row.text)) {
            return None;
        }
        Dialog::parse_menu(rows)
    }

    /// Returns whether `draft` shows `text`, possibly wrapped or scrolled, and nothing that the user typed.
    pub fn matches_typed_text(&self, draft: &str, text: &str) -> bool {
        // The assistant can normalize other characters, or draw them differently.
        let normalize_text = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
        let actual = normalize_text(draft);
        let expected = normalize_text(text);
        matches_pattern(self.input.collapsed.as_ref(), draft)
            || (expected.ends_with(&actual) && (!actual.is_empty() || expected.is_empty()))
    }

    /// Returns `row` without its prompt marker.
    pub fn strip_prompt_marker<'a>(&self, row: &'a str) -> &'a str {
        self.input.strip_marker(row)
    }

    /// Returns whether the last non-empty row of `screen` is a prompt marker followed by text.
    pub fn ends_in_typed_row(&self, screen: &Screen) -> bool {
        let last_row = screen.rows.iter().rfind(|row| !row.text.is_empty());
        last_row.is_some_and(|row| self.input.has_marker(&row.text) && !self.strip_prompt_marker(&row.text).is_empty())
    }

    /// Splits the screen of a program that has an input box into its input and its regions.
    fn split_screen_at_box(&self, screen: &Screen) -> (InputState, ScreenRegions) {
        let cropped_rows = self.input.strip_sidebar(&screen.rows);
        let rows = cropped_rows.as_ref().unwrap_or(&screen.rows);
        let Some(input_box) = self.input.find_focused_box(screen, rows) else {
            return (InputState::Absent, self.extract_dialog_regions(&screen.rows));
        };
        let conversation_rows = &rows[..input_box.top_row];
        let last_item_start = conversation_rows.iter().rposition(|row| self.is_item_start(row)).unwrap_or(0);
        let regions = ScreenRegions {
            status: Some(join_rows(&conversation_rows[last_item_start..])),
            footer: Some(join_rows(rows.get(input_box.footer_row..).unwrap_or_default())),
            ..ScreenRegions::default()
        };
        (self.input.parse_box(screen, rows, &input_box), regions)
    }

    /// Splits the screen of a program that has no input box into its input and its regions.
    fn split_screen_at_cursor(&self, screen: &Screen) -> (InputState, ScreenRegions) {
        let (input, marker_row) = self.input.parse_input_at_cursor(screen);
        let regions = match marker_row {
            Some(index) if input == InputState::Empty => {
                let status = join_rows(take_last_nonempty_rows(&screen.rows[..index], DIALOG_ROW_COUNT));
                let footer = join_rows(&screen.rows[index + 1..]);
                ScreenRegions { status: Some(status), footer: Some(footer.clone()), hint: Some(footer), dialog: None }
            }
            _ => self.extract_dialog_regions(&screen.rows),
        };
        (input, regions)
    }

    fn is_item_start(&self, row: &ScreenRow) -> bool {
        let is_symbol =
            |character: char| (!character.is_ascii() && !character.is_alphanumeric()) || "*?>".contains(character);
        match &self.item {
            Some(item) => item.regex.is_match(&row.text),
            None => row.text.starts_with(is_symbol),
        }
    }

    fn find_dialog_rows<'a>(&self, rows: &'a [ScreenRow]) -> &'a [ScreenRow] {
        if self.input.has_gutter {
            let end = rows.iter().rposition(|row| !row.text.is_empty()).map_or(0, |index| index + 1);
            let start = (0..end).rev().take_while(|&index| self.input.has_marker(&rows[index].text)).last();
            return &rows[start.unwrap_or(0)..];
        }
        let Some(dialog_top) = &self.dialog_top else { return take_last_nonempty_rows(rows, DIALOG_ROW_COUNT) };
        // If no row matches, the dialog is taller than the screen.
        &rows[rows.iter().rposition(|row| dialog_top.regex.is_match(&row.text)).unwrap_or(0)..]
    }

    fn extract_dialog_regions(&self, rows: &[ScreenRow]) -> ScreenRegions {
        ScreenRegions {
            dialog: Some(join_rows(self.find_dialog_rows(rows))),
            hint: Some(join_rows(take_last_nonempty_rows(rows, HINT_ROW_COUNT))),
            ..ScreenRegions::default()
        }
    }
}

/// Returns the shortest suffix of `rows` that contains the last `row_count` non-empty rows.
fn take_last_nonempty_rows(rows: &[ScreenRow], row_count: usize) -> &[ScreenRow] {
    let nonempty_indices = (0..rows.len()).rev().filter(|&index| !strip_borders(&rows[index].text).is_empty());
    &rows[nonempty_indices.take(row_count).last().unwrap_or(0)..]
}

fn join_rows(rows: &[ScreenRow]) -> String {
    rows.iter().map(|row| strip_borders(&row.text)).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::profile::Profile;
    use crate::agent::screen::dialog::DialogOption;

    /// The output of a program without a profile, and the expected options as `label` or `label=keys`.
    const DIALOGS: [(&str, &str); 9] = [
        ("Write it?\n❯ Allow once\n  Always allow\n  Reject\n", "Allow once, Always allow, Reject"),
        ("Write it?\n  Yes\n> No\n", "Yes, No"),
        ("It needs to run make\nPress Enter to approve, Esc to deny\n", ""),
        ("It wants a.txt\n[a]llow  [d]eny\n", "allow=a, deny=d"),
        ("1. Build\n2. Test\nRun make? [y/N] ", "Yes=y, No=n"),
        ("Connect (yes/no)? ", "Yes=yes, No=no"),
        ("Run it? (Y)es/(N)o [Yes]: ", "Yes=y, No=n"),
        ("Run make? [y/n]\n> ", "Yes=y, No=n"),
        ("Go on?\n1. Yes\n2. No\n> ", "Yes=1, No=2"),
    ];

    fn classify_output(output: &str) -> ScreenClassification {
        Profile::load_generic().unwrap().screen.classify_screen(&Screen::from_output(output))
    }

    #[test]
    fn classify_screen_generic_dialog_is_waiting() {
        for (output, _) in DIALOGS {
            assert_eq!(classify_output(output).state, AgentState::Waiting, "{output}");
        }
    }

    #[test]
    fn parse_dialog_generic_dialog_returns_options() {
        let rules = Profile::load_generic().unwrap().screen;
        let format_option = |option: DialogOption| match option.keys {
            Some(keys) => format!("{}={keys}", option.label),
            None => option.label,
        };
        for (output, expected) in DIALOGS {
            let dialog = rules.parse_dialog(&Screen::from_output(output));
            let options = dialog.map(|dialog| dialog.options).unwrap_or_default();
            assert_eq!(options.into_iter().map(format_option).collect::<Vec<_>>().join(", "), expected);
        }
    }

    #[test]
    fn classify_screen_quoted_dialog_is_idle() {
        for (output, _) in DIALOGS {
            let actual = classify_output(&format!("It showed:\n{}\nSo I stopped.\n> ", output.trim_end_matches("> ")));
            assert_eq!((actual.state, actual.input), (AgentState::Idle, InputState::Empty), "{output}");
        }
    }

    #[test]
    fn classify_screen_output_resembling_dialog_is_idle() {
        for output in ["Which?\n1. Red\n2. Blue\n> ", "No problem.\n> yes\nThinking\n", "Run it? [y/n] y\n> "] {
            assert_eq!(classify_output(output).state, AgentState::Idle, "{output}");
        }
    }

    #[test]
    fn classify_screen_draft_ending_like_marker_returns_text() {
        for draft in ["rename foo ->", "rename foo -> ", "foo->", "check that a >"] {
            assert_eq!(classify_output(draft).input, InputState::TextWithoutMarker(draft.trim().into()));
        }
    }

    #[test]
    fn classify_screen_marker_only_returns_empty_input() {
        for marker in [">", "> ", ">>> ", "-> ", "tool>", "my-tool> ", "(env) my tool > ", "~/shop ❯ ", "│ > ", "You: "]
        {
            assert_eq!(classify_output(marker).input, InputState::Empty, "{marker}");
        }
    }
}
