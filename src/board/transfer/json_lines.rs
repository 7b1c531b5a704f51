//! Parses JSON Lines: one object for each card, with the fields of `board show --json`. Only `title` is required.

use serde_json::{Map, Value};

use crate::board::Card;
use crate::board::tags::compute_effective_priority;
use crate::board::transfer::parsed_card::{CARD_IMPORT_INVALID, ParsedCard, build_line_error};
use crate::common::error::{Diagnostic, Result};
use crate::common::time::Time;

/// The fields that `board show` and `board list` derive from the others. An import ignores them.
const DERIVED_FIELDS: [&str; 5] = ["blocked_by", "blocked", "rotting", "needs_you", "check"];

/// Returns whether `line` looks like a JSON object. One without its opening brace matches too, so that it is reported
/// as an error and not skipped as a heading.
pub fn is_json_line(line: &str) -> bool {
    line.trim_start().starts_with('{') || (line.contains("\":") && line.trim_end().ends_with('}'))
}

/// Parses every non-blank line from the first JSON object on. A card without timestamps gets `now`.
pub fn parse_json_lines(source: &str, now: Time) -> Result<Vec<ParsedCard>> {
    (1..)
        .zip(source.lines())
        .skip_while(|(_, line)| !is_json_line(line))
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(line_number, line)| {
            parse_card_line(line_number, line, now).map_err(|error| build_line_error(line_number, error))
        })
        .collect()
}

fn parse_card_line(line_number: usize, line: &str, now: Time) -> Result<ParsedCard> {
    let mut fields = parse_normalized_fields(line)?;
    let log = fields.remove("log").map(serde_json::from_value).transpose()?.unwrap_or_default();
    let has_custom_status = fields.remove("custom_status").is_some_and(|value| value == true);
    let is_priority_implied = fields.remove("priority_implied").is_some_and(|value| value == true);
    let [has_id, has_created_at, has_updated_at] =
        ["id", "created_at", "updated_at"].map(|key| fields.contains_key(key));
    let mut card: Card = serde_json::from_value(fields.into())?;
    // A priority that differs from the implied one was edited in the file, and stays explicit.
    card.priority.take_if(|priority| is_priority_implied && *priority == compute_effective_priority(None, &card.tags));
    if !has_created_at {
        card.created_at = now;
    }
    if !has_updated_at {
        card.updated_at = now;
    }
    Ok(ParsedCard { has_id, has_custom_status, log, ..ParsedCard::new(line_number, card) })
}

/// Parses an object, converts its keys to snake case, and removes null, empty and derived fields.
fn parse_normalized_fields(line: &str) -> Result<Map<String, Value>> {
    let raw_fields: Map<String, Value> = serde_json::from_str(line.trim()).map_err(|error| {
        let cause = error.to_string().replace("at line 1 column", "at column");
        Diagnostic::new(CARD_IMPORT_INVALID, format!("not a JSON object: {cause}"))
            .with_hint("put each card on one line, as `jq -c '.[]'` does")
    })?;
    let mut fields = Map::new();
    for (key, mut value) in raw_fields {
        let key = key.trim().to_lowercase().replace(['-', ' '], "_");
        if let ("type" | "owner_type", Value::String(variant)) = (key.as_str(), &mut value) {
            *variant = variant.trim().to_lowercase();
        }
        if !value.is_null() && value != "" && !DERIVED_FIELDS.contains(&key.as_str()) {
            fields.insert(key, value);
        }
    }
    Ok(fields)
}
