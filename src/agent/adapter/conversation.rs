//! Determines which conversation an agent is in, and whether it can be resumed.

use std::time::Duration;

use crate::agent::Agent;
use crate::agent::adapter::gemini_paths::{find_gemini_transcript, get_gemini_home};
use crate::agent::adapter::transcript::gemini_session::{SessionQuery, find_new_session};
use crate::agent::launch_attribute::LaunchAttribute;
use crate::agent::profile::Profile;
use crate::agent::profile::integration::TranscriptFormat;
use crate::agent::session::conversation::Conversation;
use crate::agent::session::run::{AgentRun, RecordedConversation};
use crate::agent::session::turn::Turn;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::time::Time;
use crate::context::app::AppContext;

define_error_codes! {
    /// An agent switched to another conversation, which cannot be identified.
    CONVERSATION_UNKNOWN: Failed,
}

/// The maximum time that an assistant takes to write a prompt to its transcript.
const TRANSCRIPT_WRITE_TIMEOUT: Duration = Duration::from_secs(5);

/// Loads the current conversation of `agent`.
///
/// Returns `None` if the conversation has not received a prompt, or if the assistant does not identify conversations.
pub fn load_conversation(app: &AppContext, agent: &Agent, profile: &Profile) -> Result<Option<Conversation>> {
    let db = app.open_project_db(&agent.project)?;
    let Some(RecordedConversation { mut conversation, has_history }) =
        AgentRun::load_recorded_conversation(&db, &agent.name)?
    else {
        return Ok(None);
    };
    let (None, Some(format)) = (profile.hooks, profile.transcript) else {
        return Ok(has_history.then_some(conversation));
    };

    // Without hooks, only the transcript shows a prompt that the user typed or a switch to another conversation.
    let latest_turn = Turn::find_latest(&db, &agent.name, &agent.launch)?;
    if format == TranscriptFormat::Gemini
        && let Some(turn) = &latest_turn
    {
        follow_gemini_session(app, agent, turn, &mut conversation)?;
    }
    let summary = format.read_transcript(app, agent, &conversation)?;
    if let Some(turn) = latest_turn.filter(is_turn_written)
        && summary.as_ref().is_none_or(|summary| summary.ends_before(turn.started_at))
    {
        let message = format!(
            "agent `{}` has left conversation {}, and its current conversation cannot be identified",
            agent.name, conversation.id
        );
        return Err(Diagnostic::new(CONVERSATION_UNKNOWN, message).into());
    }
    Ok(summary.is_some_and(|summary| summary.has_prompt).then_some(conversation))
}

/// Returns whether the assistant has had time to write `turn` to its transcript.
fn is_turn_written(turn: &Turn) -> bool {
    turn.outcome.is_some() || Time::now().get_duration_since(turn.started_at) > TRANSCRIPT_WRITE_TIMEOUT
}

/// Updates `conversation` and the agent's run if Gemini CLI recorded `turn` in another session.
fn follow_gemini_session(app: &AppContext, agent: &Agent, turn: &Turn, conversation: &mut Conversation) -> Result<()> {
    let is_turn_written = is_turn_written(turn);
    let launch_session_id =
        LaunchAttribute::LaunchConversation.read_value(app, agent).unwrap_or_else(|| conversation.id.clone());
    let current_transcript = find_gemini_transcript(app, &conversation.id);
    let query = SessionQuery {
        launch_session_id: launch_session_id.as_str(),
        launched_at: agent.started_at,
        current_transcript: current_transcript.as_deref(),
        turn,
        is_turn_written,
    };
    if let Some(new_id) = find_new_session(&get_gemini_home(app), &query)
        && new_id != conversation.id
    {
        LaunchAttribute::LaunchConversation.write_value(app, agent, &launch_session_id)?;
        AgentRun::replace_conversation_id(&*app.open_project_db(&agent.project)?, agent, &conversation.id, &new_id)?;
        conversation.id = new_id;
    }
    Ok(())
}
