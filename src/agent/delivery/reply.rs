//! Waits for the turn that a prompt started, and reads the agent's reply.

use std::collections::HashSet;
use std::time::Duration;

use crate::agent::adapter::transcript::load_transcript_summary;
use crate::agent::delivery::pane_output::capture_recent_output;
use crate::agent::delivery::polling::{POLL_INTERVAL, ProgressCallback, WaitProgress};
use crate::agent::profile::Profile;
use crate::agent::profile::prompt::Prompt;
use crate::agent::prompt_queue::receipt::DeliveryReceipt;
use crate::agent::screen::rules::ScreenRules;
use crate::agent::session::turn::{Turn, TurnOutcome};
use crate::agent::state::inference::INACTIVITY_TIMEOUT;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::time::{Deadline, PollBackoff};
use crate::context::app::AppContext;

define_error_codes! {
    /// The agent received the prompt, but exited before it replied.
    AGENT_EXITED_BEFORE_REPLY: Failed,
    /// The agent received the prompt, but the timeout expired before its turn ended.
    AGENT_REPLY_TIMED_OUT: Unconfirmed,
    /// The agent received the prompt, but produced no output.
    AGENT_REPLY_EMPTY: Unconfirmed,
    /// The agent has not replied yet, or its transcript is unavailable.
    AGENT_REPLY_NOT_FOUND: Failed,
}

/// Without hooks, an agent that produces no output for this long is not known to be working on the prompt.
const NO_OUTPUT_TIMEOUT: Duration = Duration::from_secs(20);

/// The result of a turn.
pub struct Reply {
    pub outcome: TurnOutcome,
    /// The agent's last message, which can be empty.
    pub text: String,
}

/// Waits for the end of the turn that the delivery in `receipt` started.
///
/// A dialog does not end the wait, because the turn continues after the user answers it.
pub fn wait_for_reply(
    observer: &mut Observer,
    agent: &Agent,
    prompt: &Prompt,
    receipt: &DeliveryReceipt,
    deadline: Deadline,
    on_progress: ProgressCallback,
) -> Result<Reply> {
    let name = &agent.name;
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    loop {
        let observation = observer.observe_agent(agent)?;
        let reply = match receipt.turn {
            Some(turn_id) => load_reported_reply(observer.app, agent, turn_id, &observation)?,
            None => read_reply_without_hooks(observer, agent, prompt, receipt, &observation)?,
        };
        if let Some(reply) = reply {
            return Ok(reply);
        }
        if observation.get_state() == AgentState::Exited {
            let message =
                format!("the prompt arrived, but `{name}` {} before it answered", observation.describe_state());
            let hint = format!("see its last output with `inspan agent capture {name}`");
            return Err(Diagnostic::new(AGENT_EXITED_BEFORE_REPLY, message).with_hint(hint).into());
        }
        if deadline.has_expired() {
            let state = observation.describe_state();
            let message = format!("the prompt arrived, but `{name}` was still {state} when the timeout expired");
            let hint = format!("keep waiting with `inspan agent wait {name}`");
            return Err(Diagnostic::new(AGENT_REPLY_TIMED_OUT, message).with_hint(hint).into());
        }
        on_progress(WaitProgress { agent, observation: &observation });
        backoff.sleep_until_next_poll();
    }
}

/// Loads the reply that a hook reported for `turn_id`, or returns `None` if the turn has not ended.
fn load_reported_reply(
    app: &AppContext,
    agent: &Agent,
    turn_id: i64,
    observation: &Observation,
) -> Result<Option<Reply>> {
    let db = app.open_project_db(&agent.project)?;
    let Some(Turn { outcome: Some(outcome), reply, .. }) =
        Turn::find_first_after(&db, &agent.name, &agent.launch, turn_id - 1)?
    else {
        return Ok(None);
    };
    // If the agent is working and no later turn exists, a user's `Stop` hook may have continued this turn.
    let has_ended = observation.get_state() != AgentState::Working
        || Turn::find_first_after(&db, &agent.name, &agent.launch, turn_id)?.is_some();
    Ok(has_ended.then(|| Reply { outcome, text: reply.unwrap_or_default() }))
}

/// Reads the reply from the transcript or the screen, or returns `None` if the turn may not have ended.
fn read_reply_without_hooks(
    observer: &mut Observer,
    agent: &Agent,
    prompt: &Prompt,
    receipt: &DeliveryReceipt,
    observation: &Observation,
) -> Result<Option<Reply>> {
    let (AgentState::Idle, Some(snapshot)) = (observation.get_state(), &observation.snapshot) else { return Ok(None) };
    let profile = observer.get_profile(agent)?;
    let text = match load_transcript_summary(observer.app, agent, &profile) {
        Ok(Some(summary)) if !prompt.is_command() => summary.reply.filter(|_| summary.is_answered).unwrap_or_default(),
        // The screen is also the fallback if the transcript of the current conversation cannot be identified.
        _ => {
            let output = capture_recent_output(observer.app, agent)?;
            extract_new_output(&profile.screen, &receipt.previous_output, &output, &receipt.typed_text)
        }
    };
    let outcome = observation.inferred.cause.to_turn_outcome().unwrap_or(TurnOutcome::Finished);
    let is_unanswered = text.is_empty() && outcome == TurnOutcome::Finished;
    let is_inactive = profile.screen.uses_activity_detection || snapshot.inactivity_duration >= INACTIVITY_TIMEOUT;
    if !is_inactive || is_unanswered && snapshot.inactivity_duration < NO_OUTPUT_TIMEOUT {
        return Ok(None);
    }
    if is_unanswered && !prompt.is_command() {
        let message = format!("the prompt arrived, but `{}` has shown no answer", agent.name);
        let hint = format!("inspect it with `inspan agent capture {}`", agent.name);
        return Err(Diagnostic::new(AGENT_REPLY_EMPTY, message).with_hint(hint).into());
    }
    Ok(Some(Reply { outcome, text }))
}

/// Returns the agent's last reply, as reported by its hook or else from its transcript.
pub fn get_last_reply(app: &AppContext, agent: &Agent) -> Result<String> {
    let name = &agent.name;
    let build_error = |message: String| -> Error {
        let hint = format!("read its screen with `inspan agent capture {name}`");
        Diagnostic::new(AGENT_REPLY_NOT_FOUND, message).with_hint(hint).into()
    };
    let profile = Profile::load_by_name(&app.config, &agent.assistant)?;
    let summary = load_transcript_summary(app, agent, &profile)
        .map_err(|error| build_error(format!("cannot find the reply of `{name}`: {error:#}")))?;
    // The hook takes precedence, because the transcript can lag behind the end of the turn.
    if let Some(turn) = Turn::find_latest(&*app.open_project_db(&agent.project)?, name, &agent.launch)?
        && turn.outcome == Some(TurnOutcome::Finished)
        && let Some(reply) = turn.reply
        && !reply.is_empty()
    {
        return Ok(reply);
    }
    summary.and_then(|summary| summary.reply).ok_or_else(|| match profile.transcript {
        Some(_) => build_error(format!("`{name}` has not answered yet")),
        None => build_error(format!("assistant `{}` has no known transcript format", agent.assistant)),
    })
}

/// Returns the lines that `current_output` adds to `previous_output`, without the echo of `typed_text` and the next
/// prompt marker.
fn extract_new_output(rules: &ScreenRules, previous_output: &str, current_output: &str, typed_text: &str) -> String {
    let old_lines: Vec<&str> = previous_output.lines().collect();
    let current_lines: Vec<&str> = current_output.lines().collect();
    // Old lines may have left the scrollback, so the two texts are aligned first. The last old line was the input line,
    // which the paste changed.
    let stable_lines = &old_lines[..old_lines.len().saturating_sub(1)];
    let scrolled_count =
        (0..stable_lines.len()).find(|&offset| current_lines.starts_with(&stable_lines[offset..])).unwrap_or(0);
    let common_count =
        old_lines[scrolled_count..].iter().zip(&current_lines).take_while(|(old, new)| old == new).count();

    let typed_lines: HashSet<&str> = typed_text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_echo = |line: &&str| {
        line.trim().is_empty()
            || typed_lines.contains(line.trim())
            || typed_lines.contains(rules.strip_prompt_marker(line).trim())
    };
    let mut new_lines: Vec<&str> = current_lines[common_count..].iter().copied().skip_while(is_echo).collect();
    if !rules.uses_activity_detection {
        // The unchanged lines at the end are the input box and its footer.
        let footer_count =
            new_lines.iter().rev().zip(old_lines.iter().rev()).take_while(|(new, old)| new == old).count();
        let first_paragraph_end = new_lines.iter().position(|line| line.trim().is_empty()).unwrap_or(new_lines.len());
        new_lines.truncate((new_lines.len() - footer_count).max(first_paragraph_end));
    }
    while new_lines.last().is_some_and(|line| rules.strip_prompt_marker(line).trim().is_empty()) {
        new_lines.pop();
    }
    new_lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extract_with_generic_rules(previous_output: &str, current_output: &str, typed_text: &str) -> String {
        extract_new_output(&Profile::load_generic().unwrap().screen, previous_output, current_output, typed_text)
    }

    #[test]
    fn extract_new_output_with_multiline_echo_returns_following_lines() {
        assert_eq!(extract_with_generic_rules("hello\n> a\nok\n>", "hello\n> a\nok\n> b\nc\nok\n>", "b\nc"), "ok");
    }

    #[test]
    fn extract_new_output_after_scrolling_skips_old_lines() {
        assert_eq!(extract_with_generic_rules("gone\n> a\nok\n>", "> a\nok\n> a\nyou said a\n>", "a"), "you said a");
    }

    #[test]
    fn extract_new_output_with_only_echo_returns_empty_text() {
        assert_eq!(extract_with_generic_rules("hello\n>", "hello\n> a\n>", "a"), "");
    }
}
