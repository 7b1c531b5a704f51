//! The output that several board commands share: a card as JSON, a card list and a card's log.

use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::board::Card;
use crate::board::list::CardSummary;
use crate::board::log::CardLogEntry;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::time::{Time, format_age};
use crate::service::board::query::load_card_details;
use crate::ui;

/// The headers of a card list's columns before the title.
const FIXED_HEADERS: [&str; 4] = ["ID", "STATUS", "TYPE", "OWNER"];
const CELL_GAP_WIDTH: usize = 2;
const MIN_TITLE_WIDTH: usize = 10;

/// Prints `card` with its log and derived fields if `--json` was given.
pub fn print_card_if_json(context: &CliContext, card: Card) -> Result<()> {
    if context.is_json { ui::print_json(&load_card_details(context, card)?) } else { Ok(()) }
}

/// Returns the terminal's width, or `None` if stdout is not a terminal.
pub fn get_terminal_width() -> Option<usize> {
    ui::get_terminal_size().map(|(width, _)| width)
}

/// Truncates `text` to at most `max_width` terminal cells, including an ellipsis.
pub fn truncate_to_width(text: &str, max_width: usize) -> String {
    if text.width() <= max_width {
        return text.into();
    }
    let mut used_width = 1; // the ellipsis
    let is_within_width = |character: &char| {
        used_width += character.width().unwrap_or(0);
        used_width <= max_width
    };
    text.chars().take_while(is_within_width).chain((max_width > 0).then_some('…')).collect()
}

/// Lists the label of each flag that is set on `card`.
pub fn list_card_labels(card: &CardSummary) -> impl Iterator<Item = &'static str> {
    let labels = [
        (card.needs_user, "needs you"),
        (card.is_blocked, "blocked"),
        (card.is_stalled, "rotting"),
        (card.is_captured, "prompt"),
    ];
    labels.into_iter().filter_map(|(is_set, label)| is_set.then_some(label))
}

/// Prints one line for each card, or `empty_message` if there are none.
///
/// This does not use `ui::table`, which is slow for tens of thousands of rows.
pub fn print_card_list(context: &CliContext, cards: &[CardSummary], empty_message: &str) -> Result<()> {
    if context.is_json {
        return ui::print_json(&cards);
    }
    if cards.is_empty() {
        ui::print_status(empty_message);
        return Ok(());
    }
    let widths = cards.iter().map(get_fixed_cells).fold(FIXED_HEADERS.map(str::len), |widths, cells| {
        std::array::from_fn(|index| widths[index].max(cells[index].len()))
    });
    let fixed_width: usize = widths.iter().map(|width| width + CELL_GAP_WIDTH).sum();
    let max_title_width = get_terminal_width().map(|width| width.saturating_sub(fixed_width).max(MIN_TITLE_WIDTH));
    let mut output = String::new();
    let mut append_row = |cells: [&str; 4], title_cell: &str| {
        for (cell, width) in cells.into_iter().zip(widths) {
            output += cell;
            output.extend(std::iter::repeat_n(' ', width + CELL_GAP_WIDTH - cell.len()));
        }
        match max_title_width {
            Some(max_width) => output += &truncate_to_width(title_cell, max_width),
            None => output += title_cell,
        }
        output.push('\n');
    };
    append_row(FIXED_HEADERS, "TITLE");
    let mut title_cell = String::new();
    for card in cards {
        title_cell.clear();
        for label in list_card_labels(card) {
            write!(title_cell, "[{label}] ")?;
        }
        title_cell += &card.title;
        for tag in &card.tags {
            write!(title_cell, " #{tag}")?;
        }
        append_row(get_fixed_cells(card), &title_cell);
    }
    ui::print_output(output.trim_end())
}

/// Returns the cells under [`FIXED_HEADERS`]. They are ASCII, so their length is their width.
fn get_fixed_cells(card: &CardSummary) -> [&str; 4] {
    [card.id.as_str(), card.status.as_str(), card.kind.into(), card.owner.as_ref().map_or("-", |name| name.as_str())]
}

/// Formats a card's log. The continuation lines of an entry are indented, so that they cannot be mistaken for entries.
pub fn format_card_log(entries: &[CardLogEntry]) -> String {
    let actor_width = entries.iter().map(|entry| entry.by.as_str().len()).max().unwrap_or(0);
    let line_separator = format!("\n{}", " ".repeat("1234 ago  ".len() + actor_width + CELL_GAP_WIDTH));
    let now = Time::now();
    let format_entry = |entry: &CardLogEntry| {
        let age = format_age(now.get_duration_since(entry.at));
        format!("{age:>4} ago  {:actor_width$}  {}", entry.by.as_str(), entry.text.replace('\n', &line_separator))
    };
    entries.iter().map(format_entry).collect::<Vec<_>>().join("\n")
}
