//! Edits a TOML document, preserving its comments and layout.

use std::ops::Range;

use toml_edit::{Document, Item, Table, TableLike, Value};

/// Returns `source` without the lines of the value at `key`, or `None` if that value has no lines of its own.
///
/// Removing the key with `toml_edit` would also remove the comments above it.
pub(super) fn remove_value_lines(source: &str, key: &[String]) -> Option<String> {
    let span = find_value_lines(source, key)?;
    Some(format!("{}{}", &source[..span.start], &source[span.end..]))
}

/// Returns the byte range of the lines of `key`, including the header of a table that has no other entry.
fn find_value_lines(source: &str, key: &[String]) -> Option<Range<usize>> {
    let document = Document::parse(source).ok()?;
    let (name, table_names) = key.split_last()?;
    let table = table_names.iter().try_fold(document.as_table(), |table, name| table.get(name)?.as_table())?;
    let value_span = table.get(name)?.as_value()?.span()?;

    let find_line_start = |offset: usize| source[..offset].rfind('\n').map_or(0, |index| index + 1);
    let find_line_end = |offset: usize| source[offset..].find('\n').map(|index| offset + index + 1);
    let start = find_line_start(value_span.start);
    let end = find_line_end(value_span.end).unwrap_or(source.len());
    let previous_line_start = find_line_start(source[..start].trim_end().len());
    let previous_line = &source[previous_line_start..start];
    let follows_uncommented_header = previous_line.trim_start().starts_with('[') && !previous_line.contains('#');
    if table.len() > 1 || table.is_dotted() || !follows_uncommented_header {
        return Some(start..end);
    }
    // Include the blank lines before the table, or those after it if it starts the file.
    Some(match source[..previous_line_start].trim_end().len() {
        0 => 0..source.len() - source[end..].trim_start_matches('\n').len(),
        content_end => find_line_end(content_end).unwrap_or(previous_line_start)..end,
    })
}

/// Sets `key` in `table` to `value`, or removes it if `value` is `None`. Missing parent tables are created.
///
/// Returns `None` if `key` passes through a value, or if a value would replace a table.
pub(super) fn update_table_value(table: &mut dyn TableLike, key: &[String], value: Option<Value>) -> Option<()> {
    let (name, child_key) = key.split_first()?;
    match (table.get_mut(name), value) {
        (None, None) => {}
        (Some(child), value) if !child_key.is_empty() => {
            update_table_value(child.as_table_like_mut()?, child_key, value)?;
        }
        (None, value) if !child_key.is_empty() => {
            let mut child = Table::new();
            child.set_implicit(true);
            update_table_value(&mut child, child_key, value)?;
            table.insert(name, Item::Table(child));
        }
        (Some(item), Some(mut value)) => {
            *value.decor_mut() = item.as_value()?.decor().clone();
            *item = Item::Value(value);
        }
        (None, Some(value)) => {
            table.insert(name, Item::Value(value));
        }
        (Some(_), None) => {
            table.remove(name);
        }
    }
    Some(())
}
