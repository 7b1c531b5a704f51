//! Parses a Markdown list into cards. An item depends on the items nested under it, and other indented text is its
//! description.

use crate::board::transfer::parsed_card::ParsedCard;
use crate::board::{Card, CardId, CardStatus};
use crate::common::time::Time;

const TAB_WIDTH: usize = 4;

struct ListItem<'a> {
    /// `None` if the item has no checkbox.
    is_checked: Option<bool>,
    text: &'a str,
}

fn parse_list_item(line: &str) -> Option<ListItem<'_>> {
    let line = line.trim();
    let after_digits = line.trim_start_matches(|character: char| character.is_ascii_digit());
    let content = if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])?
    } else {
        line.strip_prefix(['-', '*', '+', '•'])?
    };
    if let Some((marker, text)) = content.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'))
        && let marker @ ("" | "x" | "X") = marker.trim()
        && !text.starts_with('(')
    {
        return Some(ListItem { is_checked: Some(!marker.is_empty()), text: text.trim() });
    }
    // A line without an alphanumeric character, such as `* * *`, is a horizontal rule.
    let is_item = content.starts_with(char::is_whitespace) && content.contains(char::is_alphanumeric);
    is_item.then(|| ListItem { is_checked: None, text: content.trim() })
}

/// Returns whether `line` is an item of a bulleted or numbered list.
pub fn is_list_item(line: &str) -> bool {
    parse_list_item(line).is_some()
}

/// Returns the text column that follows `character` at `column`.
fn advance_column(column: usize, character: char) -> usize {
    column + if character == '\t' { TAB_WIDTH - column % TAB_WIDTH } else { 1 }
}

fn measure_indent(line: &str) -> usize {
    line.chars().take_while(|character| character.is_whitespace()).fold(0, advance_column)
}

/// A range of lines that contains no list items.
#[derive(Clone, Copy)]
enum VerbatimBlock<'a> {
    /// A code block with this opening fence.
    Code(&'a str),
    Comment,
}

/// Yields each line, with its list item if it is one outside a code block or a comment.
fn scan_list_items(source: &str) -> impl Iterator<Item = (&str, Option<ListItem<'_>>)> {
    classify_lines(source).map(|(line, is_verbatim)| (line, parse_list_item(line).filter(|_| !is_verbatim)))
}

/// Yields each line, and whether it is inside a code block or a comment.
pub fn classify_lines(source: &str) -> impl Iterator<Item = (&str, bool)> {
    source.lines().scan(None, |block: &mut Option<VerbatimBlock>, line| {
        let is_verbatim = block.is_some();
        let text = line.trim();
        let (fence, rest) = text.split_at(text.len() - text.trim_start_matches(['`', '~']).len());
        *block = match *block {
            None if fence.len() >= 3 && !rest.contains(&fence[..3]) => Some(VerbatimBlock::Code(fence)),
            None if text.starts_with("<!--") && !text.contains("-->") => Some(VerbatimBlock::Comment),
            Some(VerbatimBlock::Code(opening_fence)) if fence.starts_with(opening_fence) && rest.is_empty() => None,
            Some(VerbatimBlock::Comment) if text.contains("-->") => None,
            unchanged => unchanged,
        };
        Some((line, is_verbatim))
    })
}

/// A list item that encloses the current line.
struct Ancestor {
    indent: usize,
    card_index: usize,
}

/// Returns the cards in `source`, and the numbers of the lines that belong to no card, except headings and the
/// text before the first card.
pub fn parse_checklist(source: &str, now: Time) -> (Vec<ParsedCard>, Vec<usize>) {
    // A plan that was copied from a terminal can contain colour codes.
    let source = &anstream::adapter::strip_str(source).to_string();
    // In a list with checkboxes, an item without one is not a card.
    let has_checkboxes = scan_list_items(source).any(|(_, item)| item.is_some_and(|item| item.is_checked.is_some()));
    let mut cards: Vec<ParsedCard> = Vec::new();
    let mut ignored_line_numbers = Vec::new();
    let mut ancestors: Vec<Ancestor> = Vec::new();
    for (line_number, (line, item)) in (1..).zip(scan_list_items(source)) {
        let indent = measure_indent(line);
        if !line.trim().is_empty() {
            while ancestors.pop_if(|ancestor| ancestor.indent >= indent).is_some() {}
        }
        let parent_index = ancestors.last().map(|ancestor| ancestor.card_index);
        if let Some(item) = &item
            && (item.is_checked.is_some() || !has_checkboxes)
        {
            let status = if item.is_checked == Some(true) { CardStatus::Done } else { CardStatus::Todo };
            let card = Card { status, ..Card::new(CardId::create_placeholder(), item.text, now) };
            ancestors.push(Ancestor { indent, card_index: cards.len() });
            cards.push(ParsedCard { parent_index, ..ParsedCard::new(line_number, card) });
        } else if let Some(parent_index) = parent_index {
            cards[parent_index].card.description.extend([line, "\n"]);
        } else if item.is_some()
            || (!cards.is_empty() && !line.starts_with('#') && line.contains(char::is_alphanumeric))
        {
            ignored_line_numbers.push(line_number);
        }
    }
    for parsed in &mut cards {
        parsed.card.description = strip_common_indent(&parsed.card.description);
    }
    (cards, ignored_line_numbers)
}

fn strip_common_indent(text: &str) -> String {
    let indent = text.lines().filter(|line| !line.trim().is_empty()).map(measure_indent).min().unwrap_or(0);
    let lines: Vec<&str> = text.lines().map(|line| strip_leading_columns(indent, line).trim_end()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}

/// Strips the characters that start within the first `column_count` text columns. Later tabs are not expanded,
/// because a Makefile needs them.
fn strip_leading_columns(column_count: usize, line: &str) -> &str {
    let mut column = 0;
    line.trim_start_matches(|character| {
        let is_stripped = column < column_count;
        column = advance_column(column, character);
        is_stripped
    })
}
