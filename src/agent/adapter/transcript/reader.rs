//! Selects the file and the parser for each transcript format.

use std::path::PathBuf;

use crate::agent::Agent;
use crate::agent::adapter::gemini_paths::find_gemini_transcript;
use crate::agent::adapter::transcript::jsonl;
use crate::agent::adapter::transcript::jsonl::EntryParser;
use crate::agent::adapter::transcript::opencode::read_opencode_transcript;
use crate::agent::adapter::transcript::summary::TranscriptSummary;
use crate::agent::profile::integration::TranscriptFormat;
use crate::agent::session::conversation::Conversation;
use crate::common::error::Result;
use crate::context::app::AppContext;

impl TranscriptFormat {
    /// Reads the transcript of `conversation`, or returns `None` if it does not exist.
    pub fn read_transcript(
        self,
        app: &AppContext,
        agent: &Agent,
        conversation: &Conversation,
    ) -> Result<Option<TranscriptSummary>> {
        let (path, parse_entry): (_, EntryParser) = match self {
            Self::Claude => (get_reported_path(conversation), jsonl::parse_claude_entry),
            Self::Codex => (get_reported_path(conversation), jsonl::parse_codex_entry),
            Self::Gemini => (find_gemini_transcript(app, &conversation.id), jsonl::parse_gemini_entry),
            Self::Opencode => {
                let database_path = app.directories.data.with_file_name("opencode/opencode.db");
                return read_opencode_transcript(&database_path, conversation.id.as_str());
            }
        };
        match path {
            Some(path) if path.is_file() => jsonl::read_jsonl_transcript(app, agent, &path, parse_entry).map(Some),
            _ => Ok(None),
        }
    }
}

/// Returns the path that a hook reported. An agent can report any file, so the name must end with the conversation ID.
fn get_reported_path(conversation: &Conversation) -> Option<PathBuf> {
    let path = conversation.transcript_path.as_ref()?;
    path.ends_with(&format!("{}.jsonl", conversation.id)).then(|| path.into())
}
