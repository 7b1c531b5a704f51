//! Replaces volatile values and prose with placeholders that keep the JSON type.
//!
//! `null` and the empty string are never replaced, so a snapshot shows whether an optional value is populated.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

/// Keys of times, process ids, ports, sizes and durations. Every key that ends in `_at` is also redacted.
const VOLATILE_KEYS: &[&str] = &["at", "since", "first_seen", "pid", "port", "start", "end", "bytes", "seconds"];
/// Keys of sentences, whose wording is not part of the interface.
const PROSE_KEYS: &[&str] =
    &["detail", "error", "evidence", "fix", "guide", "instructions", "kept_for", "message", "note", "reason", "why"];
/// The gate items that inspan verifies. Every other item is prose.
const VERIFIED_GATE_ITEMS: &[&str] = &["check passed", "merged"];

static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$").unwrap());
/// Patterns of volatile substrings with their placeholders, in order of application.
static STRING_PATTERNS: LazyLock<[(Regex, &str); 7]> = LazyLock::new(|| {
    [
        (r"^/.+", "<absolute path>"),
        (r"^%\d+$", "<pane id>"),
        (r"^@\d+$", "<window id>"),
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<uuid>"),
        (r"\b[0-9a-f]{40}\b", "<commit>"),
        (r"^(refs/inspan/\w+/).+", "${1}<id>"),
        (r"\b[0-9a-f]{10}\b", "<short commit>"),
    ]
    .map(|(pattern, placeholder)| (Regex::new(pattern).unwrap(), placeholder))
});

/// Returns a redacted copy of `value`, which is stored under `key`. Array elements inherit the key of their array.
/// The value of a key in `volatile_keys` is replaced as a whole, even if it is empty.
pub fn redact_value(key: &str, value: &Value, volatile_keys: &[&str]) -> Value {
    match value {
        Value::Null => Value::Null,
        _ if volatile_keys.contains(&key) => get_type_placeholder(value),
        Value::Array(elements) => elements.iter().map(|element| redact_value(key, element, volatile_keys)).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, child)| (key.clone(), redact_value(key, child, volatile_keys))).collect()
        }
        Value::String(text) if text.is_empty() => value.clone(),
        Value::String(text) if TIMESTAMP.is_match(text) => "<UTC timestamp>".into(),
        _ if key.ends_with("_at") || VOLATILE_KEYS.contains(&key) || PROSE_KEYS.contains(&key) => {
            get_type_placeholder(value)
        }
        Value::Number(_) if key == "listening" => get_type_placeholder(value),
        Value::String(text) if key == "items" && !VERIFIED_GATE_ITEMS.contains(&text.as_str()) => {
            get_type_placeholder(value)
        }
        Value::String(text) => redact_substrings(text).into(),
        _ => value.clone(),
    }
}

fn redact_substrings(text: &str) -> String {
    STRING_PATTERNS
        .iter()
        .fold(text.to_owned(), |text, (pattern, placeholder)| pattern.replace_all(&text, *placeholder).into_owned())
}

fn get_type_placeholder(value: &Value) -> Value {
    Value::from(match value {
        Value::Null => "<null>",
        Value::Bool(_) => "<boolean>",
        Value::Number(number) if number.is_f64() => "<float>",
        Value::Number(_) => "<integer>",
        Value::String(_) => "<string>",
        Value::Array(_) => "<array>",
        Value::Object(_) => "<object>",
    })
}

#[test]
fn redact_value_with_volatile_values_keeps_key_order_and_types() {
    let value =
        json!({"state": "idle", "sent_at": 1, "at": "1", "pid": null, "reason": "", "evidence": ["a"], "x": []});
    assert_eq!(
        redact_value("", &value, &["x"]).to_string(),
        r#"{"state":"idle","sent_at":"<integer>","at":"<string>","pid":null,"reason":"","evidence":["<string>"],"x":"<array>"}"#
    );
}
