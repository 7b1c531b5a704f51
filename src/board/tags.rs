//! A card's tags, which are compared case-insensitively and can imply a priority.

use rusqlite::Row;
use rusqlite::types::ValueRef;

use crate::board::limits::LOWEST_PRIORITY;
use crate::common::sql::JsonColumn;

/// The tag of a card that waits for the user.
pub const NEEDS_YOU_TAG: &str = "needs:you";

const DEFAULT_PRIORITY: u8 = 2;

/// Returns whether two tags are equal, ignoring letter case.
pub fn is_same_tag(left: &str, right: &str) -> bool {
    left.chars().flat_map(char::to_lowercase).eq(right.chars().flat_map(char::to_lowercase))
}

/// Returns whether `tags` contains `expected`.
pub fn has_tag(tags: &[String], expected: &str) -> bool {
    tags.iter().any(|tag| is_same_tag(tag, expected))
}

/// Appends `tag` unless `tags` contains it.
pub fn add_tag(tags: &mut Vec<String>, tag: &str) {
    if !has_tag(tags, tag) {
        tags.push(tag.into());
    }
}

/// Removes `tag` from `tags`.
pub fn remove_tag(tags: &mut Vec<String>, tag: &str) {
    tags.retain(|existing| !is_same_tag(existing, tag));
}

/// Returns `priority`, or else the smallest value of a tag such as `p0`, or else the default. Smaller sorts first.
pub fn compute_effective_priority(priority: Option<u8>, tags: &[String]) -> u8 {
    let tag_priorities = tags.iter().filter_map(|tag| tag.strip_prefix(['p', 'P'])?.parse().ok());
    priority.or_else(|| tag_priorities.filter(|&value| value <= LOWEST_PRIORITY).min()).unwrap_or(DEFAULT_PRIORITY)
}

/// Reads the JSON array of tags at `column_index`. Most cards have no tags, so an empty array skips the parser.
pub fn read_tags_column(row: &Row, column_index: usize) -> rusqlite::Result<Vec<String>> {
    match row.get_ref(column_index)? {
        ValueRef::Text(b"[]") => Ok(Vec::new()),
        _ => row.get::<_, JsonColumn<_>>(column_index).map(|tags| tags.0),
    }
}
