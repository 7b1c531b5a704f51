//! Locates the files of Gemini CLI.

use std::path::PathBuf;

use crate::agent::session::conversation::ConversationId;
use crate::context::app::AppContext;

/// The number of leading characters of a conversation ID that a transcript's file name contains.
const ID_PREFIX_LENGTH: usize = 8;

/// Returns the directory that contains the user's Gemini CLI settings and transcripts.
pub(super) fn get_gemini_home(app: &AppContext) -> PathBuf {
    std::env::var_os("GEMINI_CLI_HOME").map_or_else(|| app.directories.home.clone(), PathBuf::from).join(".gemini")
}

/// Finds the transcript of conversation `id`, which is at `tmp/PROJECT/chats/session-TIME-ID_PREFIX.jsonl`.
///
/// A resume can briefly create a nearly empty file with the same ID, so the largest match is returned.
pub(super) fn find_gemini_transcript(app: &AppContext, id: &ConversationId) -> Option<PathBuf> {
    let suffix = format!("-{}.jsonl", &id.as_str()[..ID_PREFIX_LENGTH]);
    let projects = get_gemini_home(app).join("tmp").read_dir().ok()?.flatten();
    let transcripts = projects.filter_map(|project| project.path().join("chats").read_dir().ok()).flatten().flatten();
    transcripts
        .filter(|entry| entry.file_name().to_string_lossy().ends_with(&suffix))
        .max_by_key(|entry| entry.metadata().map(|metadata| metadata.len()).ok())
        .map(|entry| entry.path())
}
