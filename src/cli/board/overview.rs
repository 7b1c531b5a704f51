//! `inspan board` without a verb, which prints the open columns side by side.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::board::CardStatus;
use crate::cli::board::render::{get_terminal_width, list_card_labels, truncate_to_width};
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::{format_count, format_excerpt};
use crate::service::board::query::{ColumnOverview, get_board_overview};
use crate::ui;

/// The width of the output if stdout is not a terminal.
const DEFAULT_OUTPUT_WIDTH: usize = 100;
const MIN_COLUMN_WIDTH: usize = 18;
const COLUMN_GAP_WIDTH: usize = 2;
const MAX_CARDS_PER_COLUMN: usize = 8;

type StyledLine = (Style, String);

pub fn print_overview(context: &CliContext) -> Result<()> {
    let columns = get_board_overview(context)?;
    if context.is_json {
        return ui::print_json(&columns);
    }
    if columns.iter().all(|column| column.card_count == 0) {
        ui::print_status("The board is empty");
        ui::print_hint("make a card with `inspan board add TITLE`, or many with `inspan board import plan.md`");
        return Ok(());
    }
    let (terminal_columns, mut open_columns): (Vec<_>, Vec<_>) =
        columns.iter().partition(|column| column.status.is_terminal());
    open_columns.retain(|column| column.card_count > 0 || column.status != CardStatus::Backlog);
    // The last column has no gap after it.
    let available_width = get_terminal_width().unwrap_or(DEFAULT_OUTPUT_WIDTH) + COLUMN_GAP_WIDTH;
    let columns_per_row = (available_width / (MIN_COLUMN_WIDTH + COLUMN_GAP_WIDTH)).clamp(1, open_columns.len());
    let column_width = available_width / columns_per_row - COLUMN_GAP_WIDTH;
    let rows: Vec<String> =
        open_columns.chunks(columns_per_row).map(|row| format_side_by_side(row, column_width)).collect();
    let totals: Vec<String> =
        terminal_columns.iter().map(|column| format!("{} {}", column.card_count, column.status)).collect();
    ui::print_bytes(format!("{}\n{}\n", rows.join("\n"), totals.join(" · ")).as_bytes())
}

/// Builds the lines of one column. Cards that need the user come first. Captured prompts are only counted, so that
/// they cannot displace the other cards.
fn build_column_lines(column: &ColumnOverview) -> Vec<StyledLine> {
    let (mut cards, prompts): (Vec<_>, Vec<_>) =
        column.cards.iter().partition(|card| !card.is_captured || card.needs_user);
    cards.sort_by_key(|card| !card.needs_user);
    let heading = format!("{} {}", column.status.as_str().to_uppercase(), cards.len());
    let mut lines = vec![(Style::new().bold().underline(), heading)];
    for card in cards.iter().take(MAX_CARDS_PER_COLUMN) {
        let owner = card.owner.as_ref().map(|owner| format!(" @{owner}")).unwrap_or_default();
        lines.push((AnsiColor::Cyan.on_default(), format!("{}{owner}", card.id)));
        lines.push((Style::new(), format!(" {}", format_excerpt(&card.title, 200))));
        let color = if card.needs_user { AnsiColor::Red } else { AnsiColor::Yellow };
        lines.extend(list_card_labels(card).map(|label| (color.on_default(), format!(" ! {label}"))));
    }
    if cards.len() > MAX_CARDS_PER_COLUMN {
        lines.push((Style::new().dimmed(), format!("+ {} more", cards.len() - MAX_CARDS_PER_COLUMN)));
    }
    if !prompts.is_empty() {
        lines.push((Style::new().dimmed(), format!("+ {}", format_count(prompts.len(), "prompt"))));
    }
    lines
}

fn format_side_by_side(columns: &[&ColumnOverview], column_width: usize) -> String {
    let is_color_enabled = ui::pager::is_color_enabled();
    let format_cell = |line: Option<&StyledLine>| {
        let text = line.map(|(_, text)| truncate_to_width(text, column_width)).unwrap_or_default();
        let style = line.filter(|_| is_color_enabled).map_or(Style::new(), |(style, _)| *style);
        let padding = " ".repeat((column_width + COLUMN_GAP_WIDTH).saturating_sub(text.width()));
        format!("{style}{text}{style:#}{padding}")
    };
    let lines_by_column: Vec<_> = columns.iter().map(|column| build_column_lines(column)).collect();
    let line_count = lines_by_column.iter().map(Vec::len).max().unwrap_or(0);
    let mut output = String::new();
    for index in 0..line_count {
        let line: String = lines_by_column.iter().map(|lines| format_cell(lines.get(index))).collect();
        output += line.trim_end();
        output.push('\n');
    }
    output
}
