//! The machine-readable cause of an agent's state.

use serde::{Deserialize, Serialize};

use crate::agent::screen::reason::ReasonKeyword;
use crate::agent::session::turn::TurnOutcome;

/// Why an agent has its state. Decisions use this value, never the displayed reason, whose wording can change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StateCause {
    /// A cause that no decision depends on.
    #[default]
    Other,
    /// The process exited with this status.
    ExitStatus(i32),
    /// The tmux server is no longer running.
    ServerLost,
    /// The workspace's setup script failed, and prompts are queued.
    SetupFailed,
    /// The assistant's profile fails to load, so the screen cannot be classified.
    BadProfile,
    /// The assistant asks whether to trust the directory.
    Trust,
    /// The input area contains unsubmitted text.
    Draft,
    Interrupted,
    Error,
    RateLimit,
    Retrying,
}

impl StateCause {
    /// Returns the cause for the `keyword` in a screen rule's reason.
    pub fn from_rule_keyword(keyword: Option<ReasonKeyword>) -> Self {
        match keyword {
            Some(ReasonKeyword::Trust) => Self::Trust,
            Some(ReasonKeyword::Interrupted) => Self::Interrupted,
            Some(ReasonKeyword::Error) => Self::Error,
            Some(ReasonKeyword::RateLimit) => Self::RateLimit,
            Some(ReasonKeyword::Retrying) => Self::Retrying,
            None => Self::Other,
        }
    }

    /// Returns the outcome of an idle agent's last turn, if this cause implies one.
    pub fn to_turn_outcome(self) -> Option<TurnOutcome> {
        match self {
            Self::Interrupted => Some(TurnOutcome::Interrupted),
            Self::Error | Self::RateLimit => Some(TurnOutcome::Error),
            _ => None,
        }
    }
}
