//! Locates an assistant's input area on a screen, and extracts the text that is typed in it.

use std::ops::Range;

use serde::Deserialize;

use crate::agent::screen::pattern::{ScreenPattern, matches_pattern};
use crate::agent::screen::{BORDER_CHARACTERS, CellStyle, Screen, ScreenRow, strip_borders};

/// The number of non-empty rows, from the bottom, that are searched for a prompt marker if the cursor is hidden.
const PROMPT_SEARCH_ROW_COUNT: usize = 6;

/// The content of an assistant's input area.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InputState {
    /// The screen has no input area.
    Absent,
    Empty,
    /// The cursor is on a blank row without a prompt marker. Occurs only for a program without an input box.
    EmptyWithoutMarker,
    /// The input area contains this unsubmitted text.
    Draft(String),
    /// The cursor follows this text, which has no prompt marker: a draft, or the program's own progress line.
    TextWithoutMarker(String),
}

/// The `[screen.input]` table of a profile.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct InputLayout {
    /// The program has no input box, and reads input at the cursor position.
    #[serde(default)]
    pub at_cursor: bool,
    /// Every row of the box starts with `marker`: a blank row, the text rows, a blank row, and a caption.
    #[serde(default, rename = "gutter")]
    pub has_gutter: bool,
    /// Matches the row above the box.
    above: Option<ScreenPattern>,
    /// The maximum number of rows between `above` and the box. If nonzero, the box can also end the screen.
    #[serde(default, rename = "gap")]
    max_gap_row_count: usize,
    /// Matches the prompt marker, such as `> `, that starts the first row of the box.
    #[serde(rename = "first")]
    marker: ScreenPattern,
    /// Matches the row below the box.
    below: Option<ScreenPattern>,
    /// Matches the first row, or the caption, in a mode in which Enter does not submit a prompt.
    other_mode: Option<ScreenPattern>,
    /// Matches the text of an empty box, for when that text is not dim or the capture has no styles.
    placeholder: Option<ScreenPattern>,
    /// Matches a row of a menu that is drawn over the conversation and leaves the box visible.
    pub overlay: Option<ScreenPattern>,
    /// Matches the text that the box shows instead of a long paste.
    pub collapsed: Option<ScreenPattern>,
}

/// The row indices of an input box.
pub(super) struct InputBox {
    /// The first row after the conversation.
    pub top_row: usize,
    text_rows: Range<usize>,
    /// The row that `other_mode` is matched against.
    mode_row: usize,
    /// The first row after the box.
    pub footer_row: usize,
}

impl InputLayout {
    /// Returns whether the row `text` starts with a prompt marker.
    pub fn has_marker(&self, text: &str) -> bool {
        self.marker.regex.is_match(text)
    }

    /// Returns the row `text` without its prompt marker.
    pub fn strip_marker<'a>(&self, text: &'a str) -> &'a str {
        &text[self.get_marker_length(text)..]
    }

    fn get_marker_length(&self, text: &str) -> usize {
        self.marker.regex.find(text).map_or(0, |marker| marker.end())
    }

    /// Crops `rows` to the width of the box's bottom border. Returns `None` if there is no gutter or no such border.
    pub fn strip_sidebar(&self, rows: &[ScreenRow]) -> Option<Vec<ScreenRow>> {
        if !self.has_gutter {
            return None;
        }
        let border = rows.iter().rfind(|row| matches_pattern(self.below.as_ref(), &row.text))?;
        let start = border.text.len() - border.text.trim_start().len();
        let end = border.text[start..].find(' ').map_or(border.text.len(), |length| start + length);
        let width = border.get_column(end);
        Some(rows.iter().map(|row| row.truncate_to_width(width)).collect())
    }

    /// Finds the input box, unless a menu has the focus. `rows` are the rows of `screen` without a sidebar.
    pub fn find_focused_box(&self, screen: &Screen, rows: &[ScreenRow]) -> Option<InputBox> {
        let input_box = if self.has_gutter { self.find_box_by_gutter(rows) } else { self.find_box_by_marker(rows) }?;
        let has_focus = match (&self.overlay, screen.cursor) {
            (None, _) => true,
            (Some(_), Some((_, cursor_row))) => input_box.text_rows.contains(&cursor_row),
            (Some(overlay), None) => {
                !screen.rows[..input_box.top_row].iter().any(|row| overlay.regex.is_match(&row.text))
            }
        };
        has_focus.then_some(input_box)
    }

    fn find_box_by_marker(&self, rows: &[ScreenRow]) -> Option<InputBox> {
        let find_top_row = |marker_row: usize| match &self.above {
            Some(above) => {
                let start = marker_row.saturating_sub(self.max_gap_row_count.saturating_add(1));
                (start..marker_row).find(|&index| above.regex.is_match(&rows[index].text))
            }
            None => Some(marker_row),
        };
        let (top_row, marker_row) = (0..rows.len())
            .rev()
            .filter(|&index| self.has_marker(&rows[index].text))
            .find_map(|index| Some((find_top_row(index)?, index)))?;
        let border_row = (marker_row + 1..rows.len())
            .find(|&index| self.below.as_ref().is_none_or(|below| below.regex.is_match(&rows[index].text)));
        if self.max_gap_row_count == 0 {
            let text_end = border_row?;
            let footer_row = text_end + usize::from(self.below.is_some());
            return Some(InputBox { top_row, text_rows: marker_row..text_end, mode_row: marker_row, footer_row });
        }
        let footer_row = border_row.unwrap_or(rows.len());
        let last_text_row = (marker_row..footer_row).rfind(|&index| !rows[index].text.is_empty())?;
        Some(InputBox { top_row, text_rows: marker_row..last_text_row + 1, mode_row: marker_row, footer_row })
    }

    fn find_box_by_gutter(&self, rows: &[ScreenRow]) -> Option<InputBox> {
        let border_row = rows.iter().rposition(|row| matches_pattern(self.below.as_ref(), &row.text))?;
        // A completion list is directly above the box, and differs from it by having a border on both sides.
        let is_in_box = |&index: &usize| {
            let text = &rows[index].text;
            self.has_marker(text) && !self.strip_marker(text).ends_with(BORDER_CHARACTERS)
        };
        let top_row = (0..border_row).rev().take_while(is_in_box).last()?;
        let text_end = (top_row + 2..border_row).rfind(|&index| self.strip_marker(&rows[index].text).is_empty())?;
        Some(InputBox { top_row, text_rows: top_row + 1..text_end, mode_row: text_end + 1, footer_row: border_row + 1 })
    }

    /// Returns the content of `input_box`, which [`Self::find_focused_box`] found in the same `screen` and `rows`.
    pub fn parse_box(&self, screen: &Screen, rows: &[ScreenRow], input_box: &InputBox) -> InputState {
        let text_rows = &input_box.text_rows;
        let is_single_row = text_rows.len() == 1;
        let is_cursor_at_start = self.is_cursor_at_start(screen, text_rows.start);
        // A program that draws its own cursor can leave the terminal's cursor anywhere.
        let is_cursor_in_text = !is_cursor_at_start && screen.cursor.is_some_and(|(_, row)| text_rows.contains(&row));
        let typed_text = self.extract_typed_text(&rows[text_rows.clone()]);
        if matches_pattern(self.other_mode.as_ref(), &rows[input_box.mode_row].text) {
            return InputState::Draft(format!("!{typed_text}"));
        }
        let is_placeholder = matches_pattern(self.placeholder.as_ref(), &typed_text) && !is_cursor_in_text;
        // Without styles, only the cursor position distinguishes a suggestion from a draft.
        let is_unstyled_suggestion = !screen.has_styles && is_single_row && is_cursor_at_start;
        let is_blank = typed_text.is_empty() && (is_single_row || is_cursor_at_start);
        if is_placeholder || is_unstyled_suggestion || is_blank {
            InputState::Empty
        } else {
            InputState::Draft(typed_text)
        }
    }

    /// Returns the input of a program without an input box, and the index of the row with its prompt marker.
    pub fn parse_input_at_cursor(&self, screen: &Screen) -> (InputState, Option<usize>) {
        let rows = &screen.rows;
        // A program prints a space after a marker of several words. Without that space, the words are a partial draft.
        let is_partial_sentence = |index: usize| {
            let row = &rows[index];
            strip_borders(&row.text).contains(' ')
                && self.strip_marker(&row.text).is_empty()
                && screen.cursor == Some((row.get_column(row.text.len()), index))
        };
        let is_marker_row = |&index: &usize| self.has_marker(&rows[index].text) && !is_partial_sentence(index);
        let cursor_row = screen.cursor.map(|(_, row)| row).filter(|&row| row < rows.len());
        let mut marker_row = cursor_row.filter(is_marker_row);
        if marker_row.is_none() && (screen.is_cursor_hidden || screen.cursor.is_none()) {
            let nonempty_rows = (0..rows.len()).rev().filter(|&index| !rows[index].text.is_empty());
            marker_row = nonempty_rows.take(PROMPT_SEARCH_ROW_COUNT).find(is_marker_row);
        }
        let typed_text = match marker_row.or(cursor_row) {
            Some(index) if is_partial_sentence(index) => strip_borders(&rows[index].text).into(),
            Some(index) => self.extract_typed_text(&rows[index..=index]),
            None => String::new(),
        };
        let input = match marker_row {
            Some(_) if typed_text.is_empty() => InputState::Empty,
            Some(_) => InputState::Draft(typed_text),
            None if typed_text.is_empty() => InputState::EmptyWithoutMarker,
            None => InputState::TextWithoutMarker(typed_text),
        };
        (input, marker_row)
    }

    /// Returns the text after the prompt marker, without a suggestion.
    ///
    /// A suggestion is dim, except for a reverse-video cursor that can be drawn on its first character.
    fn extract_typed_text(&self, rows: &[ScreenRow]) -> String {
        let mut cells = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let start = if index == 0 || self.has_gutter { self.get_marker_length(&row.text) } else { 0 };
            cells.extend(row.iter_cells(start));
            cells.push(('\n', CellStyle::default()));
        }
        let has_suggestion = cells.iter().any(|(character, style)| style.is_dim && !character.is_whitespace());
        let starts_with_cursor = has_suggestion && cells[0].1.is_reversed;
        let text: String = cells
            .iter()
            .skip(usize::from(starts_with_cursor))
            .filter(|(_, style)| !style.is_dim)
            .map(|(character, _)| character)
            .collect();
        text.trim_matches(|character: char| character.is_whitespace() || BORDER_CHARACTERS.contains(&character))
            .to_owned()
    }

    /// Returns whether the cursor is directly after the prompt marker in the row at `row_index`.
    fn is_cursor_at_start(&self, screen: &Screen, row_index: usize) -> bool {
        let row = &screen.rows[row_index];
        let marker = row.text[..self.get_marker_length(&row.text)].trim_end();
        let start_column = row.get_column(marker.len()) + 1 + usize::from(self.has_gutter);
        screen.cursor.is_some_and(|(column, cursor_row)| cursor_row == row_index && column <= start_column)
    }
}
