//! The visible text of a pane, with the styles that distinguish a suggestion from text that the user typed.

pub mod dialog;
pub mod echo;
pub mod input;
mod pattern;
pub mod reason;
pub mod rules;

use std::hash::{DefaultHasher, Hash, Hasher};

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use unicode_width::UnicodeWidthChar;

/// The characters that form the left and right borders of a box.
const BORDER_CHARACTERS: [char; 2] = ['│', '┃'];

/// A parsed capture of a pane.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Screen {
    pub rows: Vec<ScreenRow>,
    pub title: String,
    /// The zero-based column and row of the cursor, if known.
    pub cursor: Option<(usize, usize)>,
    pub is_cursor_hidden: bool,
    /// The capture contains an SGR sequence. A saved screen may have none, and so may an agent under `NO_COLOR`.
    pub has_styles: bool,
}

/// One row of a [`Screen`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScreenRow {
    /// The text, without trailing spaces.
    pub text: String,
    /// The style of each character of `text`, possibly followed by the styles of removed characters.
    styles: Vec<CellStyle>,
}

/// The attributes of a cell that screen parsing uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CellStyle {
    pub is_dim: bool,
    pub is_reversed: bool,
    /// An opaque value that identifies the background color. The default color is 0.
    pub background: u32,
}

impl ScreenRow {
    /// Iterates over the characters and their styles, from the byte offset `start`.
    pub fn iter_cells(&self, start: usize) -> impl Iterator<Item = (char, CellStyle)> {
        self.text
            .char_indices()
            .zip(&self.styles)
            .filter(move |((offset, _), _)| *offset >= start)
            .map(|((_, character), style)| (character, *style))
    }

    /// Returns a copy that contains only the first `width` screen columns.
    pub fn truncate_to_width(&self, width: usize) -> Self {
        let mut column = 0;
        let fits_width = |character: &char| {
            column += character.width().unwrap_or(0);
            column <= width
        };
        Self {
            text: self.text.chars().take_while(fits_width).collect::<String>().trim_end().into(),
            styles: self.styles.clone(),
        }
    }

    /// Returns the screen column of the byte at `offset`.
    pub fn get_column(&self, offset: usize) -> usize {
        self.text[..offset].chars().map(|character| character.width().unwrap_or(0)).sum()
    }
}

impl Screen {
    /// Hashes the content, ignoring whitespace so that a redraw at another size has the same hash.
    pub fn hash_content(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        // Until the program responds to Enter, the only change is that the cursor moves to an empty row.
        let is_cursor_on_text =
            self.cursor.and_then(|(_, row)| self.rows.get(row)).is_some_and(|row| !row.text.is_empty());
        (&self.title, is_cursor_on_text).hash(&mut hasher);
        let cells = self.rows.iter().flat_map(|row| row.text.chars().zip(&row.styles));
        for cell in cells.filter(|(character, _)| !character.is_whitespace()) {
            cell.hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Parses `capture`, the output of `tmux capture-pane -p`, with or without `-e`.
    pub fn parse_capture(capture: &str, title: &str, cursor: Option<(usize, usize)>) -> Self {
        let mut builder = ScreenBuilder::default();
        let mut parser = Parser::<DefaultCharAccumulator>::new();
        for byte in capture.bytes() {
            parser.advance(&mut builder, byte);
        }
        builder.end_row();
        Self {
            rows: builder.rows,
            title: title.into(),
            cursor,
            is_cursor_hidden: false,
            has_styles: builder.has_styles,
        }
    }

    /// Builds the screen that a terminal shows for `output`, with the cursor at its end.
    #[cfg(test)]
    pub fn from_output(output: &str) -> Self {
        let column = output.rsplit('\n').next().unwrap_or_default().chars().count();
        Self::parse_capture(output, "", Some((column, output.matches('\n').count())))
    }

    /// Returns whether every row is empty.
    pub fn is_blank(&self) -> bool {
        self.rows.iter().all(|row| row.text.is_empty())
    }
}

/// Returns the row `text` without surrounding spaces and box borders.
fn strip_borders(text: &str) -> &str {
    text.trim_matches(|character: char| character == ' ' || BORDER_CHARACTERS.contains(&character))
}

/// Collects rows from the events of the escape sequence parser.
#[derive(Default)]
struct ScreenBuilder {
    rows: Vec<ScreenRow>,
    /// A buffer that is reused for each row, so that each finished row is allocated once.
    current_row: ScreenRow,
    current_style: CellStyle,
    has_styles: bool,
}

impl ScreenBuilder {
    fn end_row(&mut self) {
        self.current_row.text.truncate(self.current_row.text.trim_end().len());
        self.rows.push(self.current_row.clone());
        self.current_row.text.clear();
        self.current_row.styles.clear();
    }
}

impl Perform for ScreenBuilder {
    fn print(&mut self, character: char) {
        // Claude Code pads with no-break spaces.
        self.current_row.text.push(if character.is_whitespace() { ' ' } else { character });
        self.current_row.styles.push(self.current_style);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.end_row(),
            b'\t' => self.print(' '),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        if action != b'm' {
            return;
        }
        self.has_styles = true;
        let mut params = params.iter();
        while let Some(param) = params.next() {
            match param {
                [0] => self.current_style = CellStyle::default(),
                [2] => self.current_style.is_dim = true,
                [22] => self.current_style.is_dim = false,
                [7] => self.current_style.is_reversed = true,
                [27] => self.current_style.is_reversed = false,
                [49] => self.current_style.background = 0,
                [code @ (40..=47 | 100..=107)] => self.current_style.background = u32::from(*code),
                // Consume the components of an extended color, so that they are not parsed as attributes.
                [target @ (38 | 48 | 58)] => {
                    let component_count = if params.next() == Some(&[2]) { 3 } else { 1 };
                    let color = params
                        .by_ref()
                        .take(component_count)
                        .fold(1, |color, component| color << 8 | u32::from(component[0] as u8));
                    if *target == 48 {
                        self.current_style.background = color;
                    }
                }
                _ => {}
            }
        }
    }
}
