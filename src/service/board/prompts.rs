//! Captures each of the user's prompts as exactly one card.
//!
//! An agent's hook reports every prompt, however it was entered. For an assistant without hooks, only the prompts that
//! inspan sends are known.

use crate::agent::Agent;
use crate::agent::profile::Profile;
use crate::agent::session::run::HookEvent;
use crate::board::capture;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::config::Config;
use crate::context::app::AppContext;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::db::ProjectDb;

/// Prevents the agent's hook from capturing `prompt`. Call it before sending the prompt.
pub fn exclude_prompt_from_capture(app: &AppContext, agent: &Agent, prompt: &str) -> Result<()> {
    if !has_hooks(app, agent) {
        return Ok(());
    }
    capture::skip_next_capture(&*app.open_project_db(&agent.project)?, &agent.name, prompt, Time::now())
}

/// Captures the user's prompt to an agent without hooks, after it was delivered or queued.
///
/// A failure is only logged, because the prompt has been sent.
pub fn capture_sent_prompt(app: &AppContext, agent: &Agent, prompt: &str) {
    if !app.config.board.auto_task || has_hooks(app, agent) {
        return;
    }
    let result = app
        .open_project_db(&agent.project)
        .and_then(|db| capture::capture_prompt(&db, &agent.name, prompt, Time::now()));
    if let Err(error) = result {
        log::warn!("cannot create a card from the prompt to `{}`: {error:#}", agent.name);
    }
}

fn has_hooks(app: &AppContext, agent: &Agent) -> bool {
    Profile::load_by_name(&app.config, &agent.assistant).is_ok_and(|profile| profile.hooks.is_some())
}

/// Captures a submitted prompt, or moves the agent's captured cards to review when its turn ends.
///
/// `load_config` is called only for a prompt, because the hook runs on every tool call.
pub fn update_captured_cards(
    db: &ProjectDb,
    agent: &Name,
    event: &HookEvent,
    load_config: impl FnOnce() -> Result<Config>,
) -> Result<()> {
    match event {
        HookEvent::PromptSubmitted(prompt) => {
            if let Some(text) = extract_user_text(prompt)
                && load_config()?.board.auto_task
            {
                capture::capture_prompt(db, agent, text, Time::now())?;
            }
        }
        HookEvent::TurnEnded { .. } => {
            capture::handle_turn_end(db, agent, Time::now())?;
        }
        _ => {}
    }
    Ok(())
}

/// Returns the text that the user entered, or `None` if `prompt` is automatic.
///
/// Claude Code wraps a long paste in tags, and reports the message of a hook or a background task as a prompt.
fn extract_user_text(prompt: &str) -> Option<&str> {
    let prompt = prompt.trim();
    let pasted_text = prompt
        .strip_prefix("<pasted_content")
        .and_then(|rest| Some(rest.split_once('>')?.1.rsplit_once("</pasted_content")?.0));
    let text = pasted_text.unwrap_or(prompt).trim();
    let is_automatic = text.starts_with("<task-notification>") || text.starts_with(AUTOMATIC_PROMPT_PREFIX);
    (!is_automatic).then_some(text)
}
