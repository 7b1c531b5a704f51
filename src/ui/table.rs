//! Tables with one line for each row. Cells are truncated to the width of a terminal, and never in a pipe.

pub use comfy_table::Color;
use comfy_table::{Attribute, Cell, ColumnConstraint, ContentArrangement, Row, presets};

use crate::common::error::Result;
use crate::common::text::strip_control_characters;

/// A table under construction.
pub struct Table(comfy_table::Table);

/// Creates a cell of one line, without control characters.
pub fn build_cell(text: impl ToString) -> Cell {
    Cell::new(strip_control_characters(&text.to_string()).replace(['\n', '\t'], " "))
}

impl Table {
    /// Creates a table with the given column headers.
    pub fn new(headers: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_truncation_indicator("…").set_delimiter('\0');
        table.set_header(build_single_line_row(
            headers.iter().map(|header| build_cell(header).add_attribute(Attribute::Bold)),
        ));
        Self(table)
    }

    /// Appends a row.
    pub fn add_row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.0.add_row(build_single_line_row(cells));
    }

    /// Prints the table. The first `priority_column_count` columns are truncated last.
    pub fn print_table(mut self, priority_column_count: usize) -> Result<()> {
        let table = &mut self.0;
        if table.is_tty() {
            table.set_content_arrangement(ContentArrangement::Dynamic);
        }
        if !super::pager::is_color_enabled() {
            let width = table.width();
            table.force_no_tty();
            if let Some(width) = width {
                table.set_width(width);
            }
        }
        let widths = table.column_max_content_widths();
        let required_width: usize = widths
            .iter()
            .enumerate()
            .map(|(index, &width)| usize::from(if index < priority_column_count { width } else { 4 }) + 2)
            .sum();
        let does_fit = table.width().is_none_or(|width| required_width <= width.into());
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if index < priority_column_count && does_fit {
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        table.style_text_only();
        super::print_bytes((table.trim_fmt() + "\n").as_bytes())
    }
}

fn build_single_line_row(cells: impl IntoIterator<Item = Cell>) -> Row {
    let mut row = Row::from(cells);
    row.max_height(1);
    row
}
