//! The output of the import parsers: a card with its line number, or an error that names the line.

use crate::board::Card;
use crate::board::log::CardLogEntry;
use crate::common::error::{Diagnostic, Error, define_error_codes, get_error_hint};

define_error_codes! {
    /// A file to import has no cards, or has a line that is invalid or conflicts with the board.
    CARD_IMPORT_INVALID: Failed,
}

/// A card as a file describes it, before validation.
pub struct ParsedCard {
    pub line_number: usize,
    pub card: Card,
    /// The file specifies the card's id.
    pub has_id: bool,
    /// The card's column is created if it does not exist.
    pub has_custom_status: bool,
    pub log: Vec<CardLogEntry>,
    /// The index, among the file's cards, of the card that depends on this one.
    pub parent_index: Option<usize>,
}

impl ParsedCard {
    /// Creates a parsed card with no id, log or parent.
    pub fn new(line_number: usize, card: Card) -> Self {
        Self { line_number, card, has_id: false, has_custom_status: false, log: Vec::new(), parent_index: None }
    }
}

/// Builds the error of an import that failed at `line_number`. It keeps the message and the hint of `cause`.
pub fn build_line_error(line_number: usize, cause: Error) -> Error {
    let message = format!("line {line_number}: {cause:#}; nothing was imported");
    let hint = get_error_hint(&cause).map(Into::into);
    Diagnostic { code: CARD_IMPORT_INVALID, message, hint }.into()
}
