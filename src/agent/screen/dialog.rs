//! Parses the options of a dialog on a screen, and determines which option is selected.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::agent::screen::{BORDER_CHARACTERS, ScreenRow, strip_borders};

const SELECTION_MARKERS: [char; 4] = ['❯', '›', '●', '>'];
static NUMBERED_OPTION_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[❯›●>↑↓] *)?([0-9]+)[.)] +(\S.*)").expect("the pattern is valid"));
static YES_NO_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[(\[](y|yes)/(n|no)(/[^ /]+)*[)\]][ :?>]*$").expect("the pattern is valid"));
static LETTERED_OPTION_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(?:^|[ /,])[(\[]([a-z])[)\]]([a-z']+)").expect("the pattern is valid"));

/// A question on an agent's screen, with its options.
#[derive(Clone, Debug, Serialize)]
pub struct Dialog {
    /// A hash of the text and the labels. It does not depend on the selection or on line wrapping.
    pub id: String,
    /// The text above the options.
    pub text: String,
    pub options: Vec<DialogOption>,
    /// The options are in one row.
    #[serde(skip)]
    pub is_horizontal: bool,
}

/// One option of a [`Dialog`].
#[derive(Clone, Debug, Serialize)]
pub struct DialogOption {
    pub number: usize,
    pub label: String,
    pub selected: bool,
    /// The text that chooses this option, in a dialog that has no selection to move.
    #[serde(skip)]
    pub keys: Option<String>,
}

/// The options of a dialog, and the index of the row in which they start.
struct OptionList {
    start_row: usize,
    options: Vec<DialogOption>,
}

impl Dialog {
    /// Parses a menu with a movable selection from `rows`, which contain only the dialog.
    pub fn parse_menu(rows: &[ScreenRow]) -> Option<Self> {
        let vertical_list = parse_numbered_options(rows).or_else(|| parse_marked_options(rows));
        let is_horizontal = vertical_list.is_none();
        let OptionList { start_row, options } = vertical_list.or_else(|| parse_button_options(rows))?;
        Some(Self::new(&rows[..start_row], options, is_horizontal))
    }

    /// Parses a question at the end of `rows` whose answer is typed: `[y/n]`, `[a]llow [d]eny`, or a numbered list
    /// without a selection.
    pub fn parse_text_question(rows: &[ScreenRow]) -> Option<Self> {
        let last_line = strip_borders(&rows.last()?.text);
        let keyed_options = parse_keyed_options(last_line);
        if keyed_options.len() > 1 {
            return Some(Self::new(rows, keyed_options, true));
        }
        let OptionList { start_row, mut options } = parse_numbered_options(rows)?;
        if !NUMBERED_OPTION_PATTERN.is_match(last_line) || options.iter().any(|option| option.selected) {
            return None;
        }
        for option in &mut options {
            option.keys = Some(option.number.to_string());
        }
        Some(Self::new(&rows[..start_row], options, false))
    }

    fn new(text_rows: &[ScreenRow], options: Vec<DialogOption>, is_horizontal: bool) -> Self {
        let lines = text_rows.iter().map(|row| strip_borders(&row.text));
        let text = lines.filter(|line| line.contains(char::is_alphanumeric)).collect::<Vec<_>>().join("\n");
        let label_words = options.iter().flat_map(|option| option.label.split_whitespace());
        let normalized_content: String = text.split_whitespace().chain(label_words).collect();
        Self { id: hex::encode(&Sha256::digest(normalized_content)[..4]), text, options, is_horizontal }
    }

    /// Returns the number of the selected option.
    pub fn get_selected_number(&self) -> Option<usize> {
        self.options.iter().find(|option| option.selected).map(|option| option.number)
    }
}

/// Returns the byte offset of `substring`, which must be a slice of `row.text`.
fn get_byte_offset(row: &ScreenRow, substring: &str) -> usize {
    substring.as_ptr().addr() - row.text.as_ptr().addr()
}

/// Returns whether `substring` has a different background from the first cell inside the dialog's left border.
fn is_highlighted(row: &ScreenRow, substring: &str) -> bool {
    let get_background = |offset| row.iter_cells(offset).next().map(|(_, style)| style.background);
    let content_offset = row.text.find(BORDER_CHARACTERS).map_or(0, |offset| offset + '┃'.len_utf8());
    get_background(get_byte_offset(row, substring)) != get_background(content_offset)
}

/// Removes the description that can follow a label after two spaces.
fn strip_description(text: &str) -> &str {
    text.split_once("  ").map_or(text, |(label, _)| label)
}

/// Parses the options in a line such as `[y/n]` or `[a]llow [d]eny`.
fn parse_keyed_options(line: &str) -> Vec<DialogOption> {
    let build_option = |number, label: String, keys: &str| DialogOption {
        number,
        label,
        selected: false,
        keys: Some(keys.to_lowercase()),
    };
    if let Some(captures) = YES_NO_PATTERN.captures(line) {
        return vec![build_option(1, "Yes".into(), &captures[1]), build_option(2, "No".into(), &captures[2])];
    }
    LETTERED_OPTION_PATTERN
        .captures_iter(line)
        .zip(1..)
        .map(|(captures, number)| build_option(number, format!("{}{}", &captures[1], &captures[2]), &captures[1]))
        .collect()
}

/// Parses the last list of consecutively numbered options.
fn parse_numbered_options(rows: &[ScreenRow]) -> Option<OptionList> {
    let mut start_row = 0;
    let mut options: Vec<DialogOption> = Vec::new();
    let mut label_column = None;
    for (index, row) in rows.iter().enumerate() {
        let line = strip_borders(&row.text);
        if let Some(captures) = NUMBERED_OPTION_PATTERN.captures(line) {
            let number: usize = captures[1].parse().ok()?;
            let label = captures.get(2)?.as_str();
            if options.last().is_none_or(|previous| number.checked_sub(1) != Some(previous.number)) {
                start_row = index;
                options.clear();
            }
            label_column = Some(row.get_column(get_byte_offset(row, label)));
            let selected = line.starts_with(SELECTION_MARKERS) || is_highlighted(row, line);
            options.push(DialogOption { number, label: strip_description(label).into(), selected, keys: None });
        } else if !line.is_empty() && label_column == Some(row.get_column(get_byte_offset(row, line))) {
            // The previous label wraps into this row.
            let label = &mut options.last_mut()?.label;
            label.push(' ');
            label.push_str(strip_description(line));
        } else {
            label_column = None;
        }
    }
    (options.len() > 1).then_some(OptionList { start_row, options })
}

/// Parses the adjacent rows whose labels are aligned with the label after the last selection marker.
fn parse_marked_options(rows: &[ScreenRow]) -> Option<OptionList> {
    let get_label = |index: usize| strip_borders(&rows[index].text).trim_start_matches(SELECTION_MARKERS).trim_start();
    let get_label_column = |index: usize| rows[index].get_column(get_byte_offset(&rows[index], get_label(index)));
    let selected_row = rows.iter().rposition(|row| strip_borders(&row.text).starts_with(SELECTION_MARKERS))?;
    let is_aligned =
        |&index: &usize| !get_label(index).is_empty() && get_label_column(index) == get_label_column(selected_row);
    let start_row = (0..=selected_row).rev().take_while(is_aligned).last()?;
    let options: Vec<DialogOption> = (start_row..rows.len())
        .take_while(is_aligned)
        .zip(1..)
        .map(|(index, number)| DialogOption {
            number,
            label: get_label(index).into(),
            selected: index == selected_row,
            keys: None,
        })
        .collect();
    (options.len() > 1).then_some(OptionList { start_row, options })
}

/// Parses the last row of capitalized labels that are separated by three spaces and of which one is highlighted.
fn parse_button_options(rows: &[ScreenRow]) -> Option<OptionList> {
    rows.iter().enumerate().rev().find_map(|(start_row, row)| {
        let options: Vec<DialogOption> = strip_borders(&row.text)
            .split("   ")
            .take_while(|label| label.starts_with(char::is_uppercase))
            .zip(1..)
            .map(|(label, number)| DialogOption {
                number,
                label: strip_description(label).into(),
                selected: is_highlighted(row, label),
                keys: None,
            })
            .collect();
        (options.len() > 1 && options.iter().any(|option| option.selected)).then_some(OptionList { start_row, options })
    })
}
