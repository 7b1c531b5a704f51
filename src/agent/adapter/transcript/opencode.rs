//! Reads a conversation from the SQLite database in which OpenCode stores all conversations and their token totals.

use std::path::Path;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};

use crate::agent::adapter::transcript::summary::{TokenUsage, TranscriptSummary};
use crate::common::error::{Context, Result};

const SESSION_SUMMARY_SQL: &str = "
    SELECT tokens_input + tokens_cache_write, tokens_cache_read, tokens_output + tokens_reasoning, (
        SELECT part.data ->> 'text' FROM message JOIN part ON part.message_id = message.id
        WHERE message.session_id = ?1 AND message.data ->> 'role' = 'assistant'
            AND part.data ->> 'type' = 'text' AND part.data ->> 'text' != ''
        ORDER BY message.time_created DESC, part.id DESC LIMIT 1
    ) FROM session WHERE id = ?1";

/// Reads the summary of `session_id`, or returns `None` if the database or the session does not exist.
pub fn read_opencode_transcript(database_path: &Path, session_id: &str) -> Result<Option<TranscriptSummary>> {
    if !database_path.is_file() {
        return Ok(None);
    }
    let parse_row = |row: &Row| {
        let get_count = |index| row.get::<_, i64>(index).map(i64::unsigned_abs);
        let tokens = Some(TokenUsage { input: get_count(0)?, cached: get_count(1)?, output: get_count(2)? });
        Ok(TranscriptSummary { reply: row.get(3)?, tokens, ..TranscriptSummary::default() })
    };
    Connection::open_with_flags(database_path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|connection| connection.query_row(SESSION_SUMMARY_SQL, [session_id], parse_row).optional())
        .with_context(|| format!("cannot read {}", database_path.display()))
}
