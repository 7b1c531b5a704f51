//! A card together with its log and derived state, as `board show` and `board export` print it.

use serde::Serialize;

use crate::board::log::{CardLogEntry, read_card_log};
use crate::board::{Card, CardId, dependencies, stale};
use crate::common::error::Result;
use crate::common::time::Time;
use crate::db::ProjectDb;

/// A card with its log and its derived fields.
#[derive(Debug, Serialize)]
pub struct CardDetails {
    /// The card, with `priority` set to its effective priority.
    #[serde(flatten)]
    pub card: Card,
    /// The card is in a custom column. An import then creates the column, instead of rejecting an unknown status.
    #[serde(rename = "custom_status")]
    pub has_custom_status: bool,
    /// The priority comes from the card's tags or is the default. An import then sets no explicit priority.
    #[serde(rename = "priority_implied")]
    pub is_priority_implied: bool,
    /// The dependencies that are not in a terminal column.
    pub blocked_by: Vec<CardId>,
    /// The card has been in doing for three days with no progress.
    #[serde(rename = "rotting")]
    pub is_stalled: bool,
    pub log: Vec<CardLogEntry>,
}

impl CardDetails {
    /// Loads the log and the derived fields of `card`.
    pub fn from_card(db: &ProjectDb, card: Card, now: Time) -> Result<Self> {
        Ok(Self {
            has_custom_status: card.status.is_custom(),
            is_priority_implied: card.priority.is_none(),
            blocked_by: dependencies::list_card_blockers(db, &card)?,
            is_stalled: stale::is_stalled(db, &card, now)?,
            log: read_card_log(db, &card.id)?,
            card: Card { priority: Some(card.get_effective_priority()), ..card },
        })
    }
}
