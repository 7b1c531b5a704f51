//! The state machine of a queued prompt. [`PromptEvent::get_transition`] is the table of all its transitions.

use serde::Serialize;

use crate::common::sql::text_column;

/// The status of a prompt that is not known to have been delivered. A delivered prompt leaves the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PromptStatus {
    /// It will be typed when the agent is ready. This is an initial status.
    Held,
    /// It was passed to the program as an argument, and no hook has confirmed it. This is an initial status.
    Passed,
    /// A process that holds the agent's input lock is typing it.
    Typing,
    /// It was not delivered, or its delivery is unconfirmed. It is never retried automatically.
    Failed,
}
text_column!(PromptStatus);

/// An event that changes the status of a queued prompt, or removes the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum PromptEvent {
    /// The text is about to be pasted.
    TypingStarted,
    /// The stored text is not a valid prompt.
    TextInvalid,
    /// The pane did not accept the paste, so nothing was typed.
    PasteRejected,
    /// The agent received the typed text.
    DeliveryConfirmed,
    /// The text may have been pasted, but the agent is not known to have received it.
    DeliveryUnconfirmed,
    /// The process that was typing died, so the agent may or may not have received the text.
    SenderDied,
    /// The program started a turn after it was given the prompt as an argument.
    ArgumentConfirmed,
    /// The program became idle, exited or was relaunched without starting a turn for its argument.
    ArgumentLost,
    /// The agent was stopped deliberately.
    AgentStopped,
    /// A new agent took over the name and the queue of one that had exited.
    AgentReplaced,
    /// The user or the watchdog withdrew the prompt.
    Cancelled,
    /// A newer prompt from the same sender replaces it.
    Superseded,
}

/// The effect of a [`PromptEvent`].
pub(super) struct Transition {
    /// The statuses to which the event applies. A prompt with another status is unchanged.
    pub sources: &'static [PromptStatus],
    /// The next status, or `None` if the prompt leaves the queue.
    pub target: Option<PromptStatus>,
}

impl PromptEvent {
    /// Returns the row of the transition table for this event.
    pub(super) fn get_transition(self) -> Transition {
        use PromptStatus::{Failed, Held, Passed, Typing};
        let (sources, target): (&[PromptStatus], _) = match self {
            Self::TypingStarted => (&[Held], Some(Typing)),
            Self::TextInvalid | Self::AgentStopped | Self::AgentReplaced => (&[Held], Some(Failed)),
            Self::PasteRejected => (&[Typing], Some(Held)),
            Self::DeliveryConfirmed => (&[Typing], None),
            Self::DeliveryUnconfirmed | Self::SenderDied => (&[Typing], Some(Failed)),
            Self::ArgumentConfirmed => (&[Passed], None),
            Self::ArgumentLost => (&[Passed], Some(Failed)),
            Self::Cancelled => (&[Held, Failed], None),
            Self::Superseded => (&[Held, Passed, Failed], None),
        };
        Transition { sources, target }
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    fn list_events(predicate: impl Fn(Transition) -> bool) -> Vec<PromptEvent> {
        PromptEvent::VARIANTS.iter().copied().filter(|event| predicate(event.get_transition())).collect()
    }

    #[test]
    fn get_transition_from_failed_only_removes_prompt() {
        let events = list_events(|row| row.sources.contains(&PromptStatus::Failed) && row.target.is_some());
        assert_eq!(events, []);
    }

    /// Together with the next test, this shows that a prompt is typed at most once.
    #[test]
    fn get_transition_to_held_requires_rejected_paste() {
        assert_eq!(list_events(|row| row.target == Some(PromptStatus::Held)), [PromptEvent::PasteRejected]);
    }

    #[test]
    fn get_transition_to_typing_requires_held_status() {
        assert_eq!(list_events(|row| row.target == Some(PromptStatus::Typing)), [PromptEvent::TypingStarted]);
        assert_eq!(PromptEvent::TypingStarted.get_transition().sources, [PromptStatus::Held]);
    }

    #[test]
    fn get_transition_from_typing_removes_prompt_only_on_confirmation() {
        let events = list_events(|row| row.sources.contains(&PromptStatus::Typing) && row.target.is_none());
        assert_eq!(events, [PromptEvent::DeliveryConfirmed]);
    }
}
