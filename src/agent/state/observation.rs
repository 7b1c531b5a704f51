//! The result of observing one agent.

use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::prompt_queue::PromptCounts;
use crate::agent::screen::Screen;
use crate::agent::screen::dialog::Dialog;
use crate::agent::screen::rules::ScreenClassification;
use crate::agent::state::inference::InferredState;
use crate::process::table::TerminalState;
use crate::tmux::pane_state::Pane;

/// An agent's inferred state, with the data that it was inferred from.
pub struct Observation {
    pub inferred: InferredState,
    /// The agent's pane. An exited agent has one until tmux removes it.
    pub pane: Option<Pane>,
    /// The agent's screen, if its process is running and the screen can be classified.
    pub snapshot: Option<ScreenSnapshot>,
    pub prompt_counts: PromptCounts,
}

/// The screen and the terminal of a running agent.
pub struct ScreenSnapshot {
    pub screen: Screen,
    pub classification: ScreenClassification,
    /// The open dialog, if it has options.
    pub dialog: Option<Dialog>,
    pub terminal: Option<TerminalState>,
    /// The time since the screen last changed.
    pub inactivity_duration: Duration,
}

impl Observation {
    /// Returns the inferred state.
    pub fn get_state(&self) -> AgentState {
        self.inferred.state
    }

    /// Returns whether the pane forwards input and the agent reads it.
    ///
    /// Copy mode blocks input only in a visible pane. In any other pane, the prompt sender cancels copy mode.
    pub fn can_accept_input(&self) -> bool {
        let Some(pane) = &self.pane else { return false };
        let is_being_scrolled = pane.is_in_mode && pane.is_visible;
        !pane.is_input_disabled && !is_being_scrolled && !self.has_unread_input()
    }

    /// Returns whether the terminal's input queue contains bytes that the agent has not read.
    pub fn has_unread_input(&self) -> bool {
        self.snapshot.as_ref().and_then(|snapshot| snapshot.terminal).is_some_and(|terminal| terminal.has_unread_input)
    }

    /// Returns whether a prompt can be typed now.
    pub fn is_safe_to_type(&self) -> bool {
        self.inferred.is_ready && self.can_accept_input()
    }

    /// Formats the state with its reason, such as `waiting (permission)`.
    pub fn describe_state(&self) -> String {
        match self.inferred.reason.as_str() {
            "" => self.get_state().to_string(),
            reason => format!("{} ({reason})", self.get_state()),
        }
    }
}
