//! Parses JSON Lines transcripts incrementally: each read starts at the offset where the previous read ended.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::Agent;
use crate::agent::adapter::transcript::summary::{TokenUsage, TranscriptSummary, get_modified_time};
use crate::common::error::{Context, Result};
use crate::common::sql::{JsonColumn, StoredPath};
use crate::context::app::AppContext;

/// The maximum size of a line. A longer line is skipped.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// A function that applies one transcript entry to the parser state.
pub type EntryParser = fn(&mut ParserState, &Value);

/// The result of parsing a transcript up to `offset`. It is cached as JSON in the `transcripts` table.
#[derive(Default, Serialize, Deserialize)]
pub struct ParserState {
    inode: u64,
    offset: u64,
    reply: Option<String>,
    #[serde(rename = "prompted")]
    has_prompt: bool,
    #[serde(rename = "answered")]
    is_answered: bool,
    /// The total of all messages before the latest one.
    #[serde(rename = "earlier_tokens")]
    previous_tokens: TokenUsage,
    /// The ID and the counts of the latest message. A message is appended again as it grows, with new counts.
    #[serde(rename = "latest")]
    latest_message_tokens: Option<(String, TokenUsage)>,
}

impl ParserState {
    fn record_tokens(&mut self, message_id: &Value, tokens: TokenUsage) {
        let message_id = message_id.as_str().unwrap_or_default();
        if let Some((previous_id, previous_tokens)) = self.latest_message_tokens.replace((message_id.into(), tokens))
            && previous_id != message_id
        {
            self.previous_tokens = self.previous_tokens.add_usage(previous_tokens);
        }
    }

    fn record_reply(&mut self, content: &Value) {
        if let Some(text) = extract_text(content) {
            self.reply = Some(text);
            self.is_answered = true;
        }
    }
}

/// Applies `parse_entry` to each line of `path` that was appended since the previous read, and returns the summary.
pub fn read_jsonl_transcript(
    app: &AppContext,
    agent: &Agent,
    path: &Path,
    parse_entry: EntryParser,
) -> Result<TranscriptSummary> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let metadata = file.metadata()?;
    let mut state = load_parser_state(app, agent, path)?
        .filter(|state| state.inode == metadata.ino() && state.offset <= metadata.len())
        .unwrap_or_default();
    let start_offset = state.offset;
    let mut reader = BufReader::new(file);
    reader.seek(SeekFrom::Start(start_offset))?;
    let mut line = Vec::new();
    loop {
        line.clear();
        let byte_count = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        // A final line without a newline is still being written.
        if byte_count < MAX_LINE_BYTES && !line.ends_with(b"\n") {
            break;
        }
        if let Ok(entry) = serde_json::from_slice(&line) {
            parse_entry(&mut state, &entry);
        }
        state.offset += byte_count;
    }
    if state.offset != start_offset {
        state.inode = metadata.ino();
        // The stored state is only a cache, so an error is ignored.
        let _ = save_parser_state(app, agent, path, &state);
    }
    Ok(TranscriptSummary {
        reply: state.reply,
        tokens: state.latest_message_tokens.map(|(_, latest_tokens)| state.previous_tokens.add_usage(latest_tokens)),
        has_prompt: state.has_prompt,
        is_answered: state.is_answered,
        modified_at: get_modified_time(&metadata),
    })
}

/// Loads the cached state for `path`, or returns `None` if it is missing or invalid.
fn load_parser_state(app: &AppContext, agent: &Agent, path: &Path) -> Result<Option<ParserState>> {
    let sql = "SELECT digest FROM transcripts WHERE agent = ? AND path = ?";
    let state = app.state_db.query_optional_row(sql, params![agent.id, StoredPath(path)], |row| {
        Ok(row.get(0).ok().map(|JsonColumn(state)| state))
    })?;
    Ok(state.flatten())
}

fn save_parser_state(app: &AppContext, agent: &Agent, path: &Path, state: &ParserState) -> Result<()> {
    let db = &app.state_db;
    let values = params![agent.id, StoredPath(path), JsonColumn(state)];
    db.run_without_sync(|| db.execute_statement("REPLACE INTO transcripts VALUES (?, ?, ?)", values))?;
    Ok(())
}

/// Returns the text of `content`, which is a string or an array of blocks. Returns `None` if the text is blank.
pub fn extract_text(content: &Value) -> Option<String> {
    let text = match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
        other => other.as_str()?.into(),
    };
    (!text.trim().is_empty()).then_some(text)
}

fn compute_field_sum(usage: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|&field| usage[field].as_u64()).fold(0, u64::saturating_add)
}

/// Applies one `entry` of a Claude Code transcript to `state`.
pub fn parse_claude_entry(state: &mut ParserState, entry: &Value) {
    if entry["type"] != "assistant" {
        return;
    }
    let message = &entry["message"];
    // Claude Code records errors and placeholders as messages of the model `<synthetic>`.
    if entry["isSidechain"] != true && message["model"] != "<synthetic>" {
        state.record_reply(&message["content"]);
    }
    let usage = &message["usage"];
    if usage.is_object() {
        let input = compute_field_sum(usage, &["input_tokens", "cache_creation_input_tokens"]);
        let cached = compute_field_sum(usage, &["cache_read_input_tokens"]);
        let output = compute_field_sum(usage, &["output_tokens"]);
        state.record_tokens(&message["id"], TokenUsage { input, cached, output });
    }
}

/// Applies one `entry` of a Codex transcript to `state`.
pub fn parse_codex_entry(state: &mut ParserState, entry: &Value) {
    let payload = &entry["payload"];
    let usage = &payload["info"]["total_token_usage"];
    if payload["type"] == "message" && payload["role"] == "assistant" {
        state.record_reply(&payload["content"]);
    } else if payload["type"] == "token_count" && usage.is_object() {
        let cached = compute_field_sum(usage, &["cached_input_tokens"]);
        let input = compute_field_sum(usage, &["input_tokens"]).saturating_sub(cached);
        let output = compute_field_sum(usage, &["output_tokens"]);
        // The counts are cumulative. With a constant message ID, each entry replaces the previous one.
        state.record_tokens(&Value::Null, TokenUsage { input, cached, output });
    }
}

/// Applies one `entry` of a Gemini CLI transcript to `state`.
pub fn parse_gemini_entry(state: &mut ParserState, entry: &Value) {
    if entry["type"] == "user" {
        if extract_text(&entry["content"]).is_some_and(|text| !text.starts_with("<session_context>")) {
            state.has_prompt = true;
            state.is_answered = false;
        }
    } else if entry["type"] == "gemini" {
        state.record_reply(&entry["content"]);
        let usage = &entry["tokens"];
        if usage.is_object() {
            let cached = compute_field_sum(usage, &["cached"]);
            let input = compute_field_sum(usage, &["input", "tool"]).saturating_sub(cached);
            let output = compute_field_sum(usage, &["output", "thoughts"]);
            state.record_tokens(&entry["id"], TokenUsage { input, cached, output });
        }
    }
}
