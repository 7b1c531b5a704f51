//! The state that the watchdog stores for each agent between decisions.
//!
//! The serde names are the format in `state.db`. The `Display` texts appear only in the journal.

use serde::{Deserialize, Serialize};

use crate::agent::AgentState;
use crate::common::time::Time;

/// What the next decision for an agent needs to know about the earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SupervisorState {
    /// The start time of the launch that this state belongs to.
    #[serde(rename = "launched")]
    pub launched_at: Time,
    #[serde(rename = "nudge")]
    pub pending_prompt: Option<AutomaticPrompt>,
    /// The earliest time of the next prompt, after one that timed out.
    pub retry_at: Time,
    /// A prompt through the listener started no turn, so this launch uses other routes.
    pub listener_failed: bool,
    /// The times of the prompts that count towards `watchdog.max-wakes`.
    #[serde(rename = "recent_nudges")]
    pub recent_prompt_times: Vec<Time>,
    pub flag: Option<AttentionFlag>,
    #[serde(rename = "holding", with = "stored_wait_reason")]
    pub wait_reason: Option<WaitReason>,
    /// The last turn whose end was handled.
    #[serde(rename = "judged_turn")]
    pub last_handled_turn_id: i64,
    /// The agent finished a turn without mail to its lead, and is due a reminder.
    #[serde(rename = "owes_handoff")]
    pub handoff_pending: bool,
    /// A reminder started the latest turn.
    #[serde(rename = "reminded")]
    pub was_reminded: bool,
    /// Set by an interrupt or an error, until a turn that the user started has finished.
    #[serde(rename = "pickup_held")]
    pub is_pickup_suspended: bool,
    /// The id of the latest urgent message that was handled.
    #[serde(rename = "urgent_told")]
    pub last_reported_urgent_id: i64,
    /// The start time of the last dialog or exit that was reported.
    #[serde(rename = "reported")]
    pub reported_state_entered_at: Time,
    /// The last state before the agent exited.
    #[serde(rename = "last_alive")]
    pub last_running_state: Option<AgentState>,
    /// The number of consecutive automatic restarts.
    #[serde(rename = "restarts")]
    pub restart_count: u32,
    pub restarted_at: Time,
    #[serde(rename = "gave_up")]
    pub is_restart_disabled: bool,
    /// A crash interrupted a turn, which the agent is to continue after its restart.
    #[serde(rename = "owes_continue")]
    pub continue_pending: bool,
}

/// An automatic prompt that was sent and has not yet started a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AutomaticPrompt {
    #[serde(rename = "cause")]
    pub trigger: PromptTrigger,
    pub route: PromptRoute,
    #[serde(rename = "at")]
    pub sent_at: Time,
    /// The latest turn when the prompt was sent, or 0. An automatic turn with a higher id confirms the delivery.
    #[serde(rename = "after_turn")]
    pub previous_turn_id: i64,
}

/// The purpose of an automatic prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum PromptTrigger {
    /// The agent has new mail.
    #[strum(to_string = "wake-up")]
    Mail,
    /// The agent finished a turn without mail to its lead.
    #[strum(to_string = "reminder")]
    Reminder,
    /// A crash interrupted the agent's turn.
    #[strum(to_string = "continuation prompt")]
    Continue,
    /// The board has a card for the agent.
    #[strum(to_string = "card")]
    Pickup,
}

/// The mechanism that delivers an automatic prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum PromptRoute {
    /// A hook process that blocks between turns.
    #[strum(to_string = "through its waiting hook")]
    Listener,
    /// The `Stop` hook of the current turn.
    #[strum(to_string = "by its hook, at the end of this turn")]
    AtStop,
    /// The assistant's own message queue, which leaves a draft intact.
    #[serde(rename = "own-queue")]
    #[strum(to_string = "through its own queue, behind the draft")]
    NativeQueue,
    /// Keystrokes, through inspan's prompt queue.
    #[strum(to_string = "by typing")]
    Typed,
}

/// The reason why a prompt or a restart is postponed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum WaitReason {
    #[serde(rename = "the watchdog is paused")]
    #[strum(to_string = "the watchdog is paused")]
    Paused,
    #[serde(rename = "the last try began no turn")]
    #[strum(to_string = "the last attempt began no turn")]
    RetryDelay,
    #[serde(rename = "a queued prompt goes first")]
    #[strum(to_string = "a queued prompt has priority")]
    QueuedPrompt,
    #[serde(rename = "it is starting")]
    #[strum(to_string = "it is starting")]
    Starting,
    #[serde(rename = "it is working")]
    #[strum(to_string = "it is working")]
    Working,
    #[serde(rename = "a dialog is open")]
    #[strum(to_string = "a dialog is open")]
    DialogOpen,
    #[serde(rename = "the person interrupted it, and may want to type first")]
    #[strum(to_string = "the user interrupted it, and may want to type first")]
    InterruptGracePeriod,
    #[serde(rename = "it is at a usage limit")]
    #[strum(to_string = "it is at a usage limit")]
    UsageLimit,
    #[serde(rename = "it is not reading its input")]
    #[strum(to_string = "it is not reading its input")]
    UnreadInput,
    /// A listener may be about to start. This lasts only milliseconds, so it is not written to the journal.
    #[serde(rename = "its turn has only just ended")]
    #[strum(to_string = "its turn has just ended")]
    TurnJustEnded,
    #[serde(rename = "there is a draft in its input")]
    #[strum(to_string = "there is a draft in its input")]
    Draft,
    #[serde(rename = "its pane takes no input")]
    #[strum(to_string = "its pane accepts no input")]
    PaneInputBlocked,
    /// A reason that another version stored. Rejecting it would discard the whole [`SupervisorState`].
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Unrecognized(String),
}

/// Stores `None` as the empty string.
mod stored_wait_reason {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::WaitReason;

    /// Serializes `reason`, or an empty string for `None`.
    pub fn serialize<S: Serializer>(reason: &Option<WaitReason>, serializer: S) -> Result<S::Ok, S::Error> {
        match reason {
            Some(reason) => reason.serialize(serializer),
            None => serializer.serialize_str(""),
        }
    }

    /// Deserializes a reason, or `None` from an empty string.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<WaitReason>, D::Error> {
        Ok(match WaitReason::deserialize(deserializer)? {
            WaitReason::Unrecognized(text) if text.is_empty() => None,
            reason => Some(reason),
        })
    }
}

/// Marks an agent that needs the user although it has no open dialog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttentionFlag {
    pub kind: AttentionFlagKind,
    pub since: Time,
    /// The text of the alert that was sent when the flag was set.
    pub detail: String,
}

/// The cause of an [`AttentionFlag`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AttentionFlagKind {
    /// The agent reads no input or produces no output.
    Stuck,
    /// The agent did not mail its lead, even after a reminder.
    NoHandoff,
    /// The agent has reached `watchdog.max-wakes`.
    WakeLimit,
}
