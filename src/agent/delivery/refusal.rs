//! The conditions in which a prompt is refused, because waiting would not make the agent ready.

use crate::agent::profile::prompt::Prompt;
use crate::agent::screen::input::InputState;
use crate::agent::state::cause::StateCause;
use crate::agent::state::observation::Observation;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Diagnostic, define_error_codes};
use crate::common::text::{format_excerpt, quote_shell_word};

define_error_codes! {
    /// The agent has exited, so nothing was typed.
    AGENT_NOT_RUNNING: Refused,
    /// The profile of the agent's assistant does not load, so nothing was typed.
    AGENT_PROFILE_UNUSABLE: Refused,
    /// The setup script of the agent's workspace failed, so nothing was typed.
    AGENT_BLOCKED_BY_SETUP: Refused,
    /// The agent shows a dialog, so nothing was typed.
    AGENT_AT_DIALOG: Refused,
    /// The agent's state is unknown, so nothing was typed or started.
    AGENT_STATE_UNKNOWN: Refused,
    /// The agent's input holds text that was not submitted, so nothing was typed.
    AGENT_HAS_DRAFT: Refused,
    /// The agent's pane has its input disabled or is in copy mode, so nothing was typed.
    AGENT_INPUT_BLOCKED: Refused,
}

/// A longer prompt is not repeated in a hint.
const MAX_HINT_PROMPT_LENGTH: usize = 200;
const MAX_DRAFT_EXCERPT_LENGTH: usize = 40;

/// Returns whether no prompt can be delivered until the agent is resumed, or a new process loads its corrected profile.
pub(super) fn is_undeliverable(observation: &Observation) -> bool {
    observation.get_state() == AgentState::Exited || observation.inferred.cause == StateCause::BadProfile
}

/// Returns the reason to refuse a prompt, or `None` if the agent is ready or will become ready by itself.
pub(super) fn find_refusal_error(agent: &Agent, observation: &Observation) -> Option<Diagnostic> {
    let name = &agent.name;
    let reason = &observation.inferred.reason;
    let input = observation.snapshot.as_ref().map(|snapshot| &snapshot.classification.input);
    let (code, message, hint) = match (observation.get_state(), input, &observation.pane) {
        (AgentState::Exited, ..) => (
            AGENT_NOT_RUNNING,
            format!("`{name}` has {}", observation.describe_state()),
            format!("resume it with `inspan agent resume {name}`"),
        ),
        _ if observation.inferred.cause == StateCause::BadProfile => (
            AGENT_PROFILE_UNUSABLE,
            format!("the screen of `{name}` cannot be read: {reason}"),
            "correct its profile with `inspan config edit`".into(),
        ),
        _ if observation.inferred.cause == StateCause::SetupFailed => (
            AGENT_BLOCKED_BY_SETUP,
            format!("`{name}` waits for its workspace's setup, which failed"),
            format!("run it again with `inspan workspace setup {}`", agent.workspace_name),
        ),
        (AgentState::Waiting, ..) => (
            AGENT_AT_DIALOG,
            format!("`{name}` is at a dialog ({reason})"),
            format!("answer it in `inspan agent attach {name}`, or send with `--queue`"),
        ),
        (AgentState::Unknown, ..) => (
            AGENT_STATE_UNKNOWN,
            format!("`{name}` is in an unknown state ({reason})"),
            format!("inspect it with `inspan agent attach {name}`, or send with `--queue`"),
        ),
        (AgentState::Idle, Some(InputState::Draft(draft)), _) => (
            AGENT_HAS_DRAFT,
            format!("`{name}` has a draft in its input (\"{}\")", format_excerpt(draft, MAX_DRAFT_EXCERPT_LENGTH)),
            format!("send or clear it in `inspan agent attach {name}`, or send with `--queue`"),
        ),
        (_, _, Some(pane)) if pane.is_input_disabled => (
            AGENT_INPUT_BLOCKED,
            format!("input to the pane of `{name}` is disabled"),
            format!("enable it in `inspan agent attach {name}`, or send with `--queue`"),
        ),
        (AgentState::Idle, _, Some(pane)) if pane.is_in_mode && pane.is_visible => (
            AGENT_INPUT_BLOCKED,
            format!("`{name}` is being scrolled in an attached client"),
            format!("leave copy mode in `inspan agent attach {name}`, or send with `--queue`"),
        ),
        _ => return None,
    };
    Some(Diagnostic::new(code, format!("{message}; nothing was typed")).with_hint(hint))
}

/// Formats the hint to send `prompt` again with `--queue`, as a complete command if the prompt fits in one.
pub fn format_queue_hint(agent: &Agent, prompt: &Prompt) -> String {
    let text = prompt.as_str();
    if text.len() > MAX_HINT_PROMPT_LENGTH || text.contains(['\n', '\t', '`']) || text.starts_with('-') {
        return "to have it typed later, send it again with `--queue`".into();
    }
    let raw_option = if prompt.is_raw { " --raw" } else { "" };
    format!(
        "have it typed later with `inspan agent send {} {} --queue{raw_option}`",
        agent.name,
        quote_shell_word(text)
    )
}
