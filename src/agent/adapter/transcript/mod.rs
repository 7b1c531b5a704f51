//! Reads the last reply and the token totals from an assistant's transcript.
//!
//! The formats are undocumented. The tests that run the real programs cover them.

pub(super) mod gemini_session;
mod jsonl;
mod opencode;
mod reader;
pub mod summary;
pub mod usage;

#[cfg(test)]
mod stored_format_tests;

use self::summary::TranscriptSummary;
use crate::agent::Agent;
use crate::agent::adapter::conversation::load_conversation;
use crate::agent::profile::Profile;
use crate::common::error::Result;
use crate::context::app::AppContext;

/// Loads the summary of the current conversation of `agent`, or returns `None` if it has no transcript.
pub fn load_transcript_summary(
    app: &AppContext,
    agent: &Agent,
    profile: &Profile,
) -> Result<Option<TranscriptSummary>> {
    let Some(format) = profile.transcript else { return Ok(None) };
    let Some(conversation) = load_conversation(app, agent, profile)? else { return Ok(None) };
    format.read_transcript(app, agent, &conversation)
}
