//! The `[board]` settings.

use serde::{Deserialize, Serialize};

/// Settings for the board's automation.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct BoardSettings {
    /// Whether the user's prompt to an agent creates a card.
    pub auto_task: bool,
    /// Whether an idle agent is assigned its next todo card.
    pub auto_pickup: bool,
    /// Whether a card's check runs when the card enters review. It is off by default, because a check runs the
    /// branch's code outside any sandbox.
    pub check_on_review: bool,
}

impl Default for BoardSettings {
    fn default() -> Self {
        Self { auto_task: true, auto_pickup: true, check_on_review: false }
    }
}
