//! Copies token usage from transcripts into the job, which outlives its agents and its workspace.

use crate::agent::Agent;
use crate::agent::adapter::conversation::load_conversation;
use crate::agent::profile::Profile;
use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::dispatch::job::Job;

/// Records the usage of the current conversation of `agent` in `job`. An unreadable transcript changes nothing.
pub fn record_token_usage(app: &AppContext, job: &mut Job, agent: &Agent) {
    if let Err(error) = try_record_token_usage(app, job, agent) {
        log::warn!("cannot count the tokens of {}: {error:#}", agent.name);
    }
}

fn try_record_token_usage(app: &AppContext, job: &mut Job, agent: &Agent) -> Result<()> {
    let profile = Profile::load_by_name(&app.config, &agent.assistant)?;
    if let Some(format) = profile.transcript
        && let Some(conversation) = load_conversation(app, agent, &profile)?
        && let Some(transcript) = format.read_transcript(app, agent, &conversation)?
        && let Some(usage) = transcript.tokens
    {
        job.tokens_by_conversation.insert(conversation.id.to_string(), usage);
    }
    Ok(())
}
