//! Runs commands with `--json`, and accumulates their redacted output as the text of one snapshot.

use std::fmt;

use serde_json::Value;

use crate::redaction::redact_value;
use crate::support::{CommandResult, TestEnvironment};

/// Precedes the arguments of each recorded command in a snapshot.
pub const COMMAND_PREFIX: &str = "$ inspan --json";
/// An array or object whose compact form is longer is written with one element per line.
const MAX_INLINE_LENGTH: usize = 110;

pub struct Recorder<'a> {
    environment: &'a TestEnvironment,
    snapshot: String,
}

impl<'a> Recorder<'a> {
    pub fn new(environment: &'a TestEnvironment) -> Self {
        Self { environment, snapshot: String::new() }
    }

    /// Runs and records a command that must succeed. Returns its unredacted output.
    #[track_caller]
    pub fn record_success(&mut self, arguments: &str) -> Value {
        self.record_command(arguments, 0, &[])
    }

    /// Runs and records a command that must exit with `exit_code` and still print JSON.
    #[track_caller]
    pub fn record_failure(&mut self, arguments: &str, exit_code: i32) -> Value {
        self.record_command(arguments, exit_code, &[])
    }

    /// Runs and records a command, and redacts `volatile_keys` in addition to the default keys.
    #[track_caller]
    pub fn record_command(&mut self, arguments: &str, exit_code: i32, volatile_keys: &[&str]) -> Value {
        let outcome = self.environment.run_inspan(&format!("--json {arguments}")).assert_exit_code(exit_code);
        self.record_outcome(arguments, &outcome, volatile_keys)
    }

    /// Records a command that the caller ran. Each line of stdout must be one JSON document; the first is returned.
    #[track_caller]
    pub fn record_outcome(&mut self, arguments: &str, outcome: &CommandResult, volatile_keys: &[&str]) -> Value {
        let parse_line =
            |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("`{arguments}` printed {line:?}: {error}"));
        let documents: Vec<Value> = outcome.stdout.lines().map(parse_line).collect();
        assert!(outcome.stdout.ends_with('\n'), "stdout of `{arguments}` has no complete line:\n{outcome}");
        self.append_documents(arguments, outcome.exit_code, &documents, volatile_keys);
        documents[0].clone()
    }

    /// Records one element of each distinct redacted value in the array that a command prints, in sorted order.
    /// Only elements that satisfy `predicate` are included. For arrays whose length depends on timing or on the host.
    #[track_caller]
    pub fn record_distinct_elements(
        &mut self,
        arguments: &str,
        volatile_keys: &[&str],
        predicate: impl Fn(&Value) -> bool,
    ) {
        let output = self.environment.run_json(arguments);
        let matching = output.as_array().unwrap().iter().filter(|element| predicate(element));
        let mut elements: Vec<Value> = matching.map(|element| redact_value("", element, volatile_keys)).collect();
        assert!(!elements.is_empty(), "no element of `{arguments}` satisfies the predicate: {output}");
        elements.sort_by_key(Value::to_string);
        elements.dedup_by_key(|element| element.to_string());
        self.snapshot += &format!("{COMMAND_PREFIX} {arguments}  # distinct elements\n");
        self.snapshot += &format!("{}\n\n", format_value(&elements.into(), 0));
    }

    /// Records the first line of a `--follow` command, which exits when its stdout is closed.
    #[track_caller]
    pub fn record_first_line(&mut self, arguments: &str, volatile_keys: &[&str]) {
        let pipeline = format!("inspan --json {arguments} | head -n 1");
        let outcome = self
            .environment
            .spawn_command(self.environment.build_command("sh").args(["-c", &pipeline]))
            .wait_for_exit();
        self.record_outcome(&format!("{arguments} | head -n 1"), &outcome.assert_exit_code(0), volatile_keys);
    }

    fn append_documents(&mut self, arguments: &str, exit_code: i32, documents: &[Value], volatile_keys: &[&str]) {
        self.snapshot += format!("{COMMAND_PREFIX} {arguments}").trim_end();
        for document in documents {
            self.snapshot += &format!("\n{}", format_value(&redact_value("", document, volatile_keys), 0));
        }
        if exit_code != 0 {
            self.snapshot += &format!("\n[exit {exit_code}]");
        }
        self.snapshot += "\n\n";
    }
}

impl fmt::Display for Recorder<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.snapshot.trim_end())
    }
}

/// Formats `value` as JSON with its keys in their original order, indented for nesting level `depth`.
fn format_value(value: &Value, depth: usize) -> String {
    let compact = value.to_string();
    let format_entry = |(key, child): (&String, &Value)| format!("{key:?}: {}", format_value(child, depth + 1));
    let (opening, lines, closing): (_, Vec<String>, _) = match value {
        _ if compact.len() <= MAX_INLINE_LENGTH => return compact,
        Value::Array(elements) => ('[', elements.iter().map(|child| format_value(child, depth + 1)).collect(), ']'),
        Value::Object(entries) => ('{', entries.iter().map(format_entry).collect(), '}'),
        _ => return compact,
    };
    let indent = "  ".repeat(depth);
    format!("{opening}\n{indent}  {}\n{indent}{closing}", lines.join(&format!(",\n{indent}  ")))
}
