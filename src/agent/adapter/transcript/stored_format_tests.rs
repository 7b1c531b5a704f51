//! Pins the formats of the transcript cache and the transcript format names, as of version 0.2.0.

use crate::agent::adapter::transcript::jsonl::ParserState;
use crate::agent::profile::integration::TranscriptFormat;
use crate::db::format_assertions::{assert_json_deserializes, assert_json_round_trip};

#[test]
fn transcript_cache_stored_json_round_trips() {
    assert_json_round_trip::<ParserState>(
        r#"{
            "inode": 11,
            "offset": 12,
            "reply": "Done",
            "prompted": true,
            "answered": true,
            "earlier_tokens": {"input": 100, "cached": 101, "output": 102},
            "latest": ["message-1", {"input": 200, "cached": 201, "output": 202}]
        }"#,
    );
}

#[test]
fn transcript_format_every_variant_deserializes() {
    assert_json_deserializes::<Vec<TranscriptFormat>>(r#"["claude", "codex", "gemini", "opencode"]"#);
}
