//! Each card's append-only log. Database triggers reject any update or deletion of an entry.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::board::log_event::LogEvent;
use crate::board::{AuditContext, CardId, CardStatus};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::events::insert_event;
use crate::db::ProjectDb;

/// One entry of a card's log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CardLogEntry {
    pub at: Time,
    /// The actor.
    pub by: Name,
    pub text: String,
}

impl CardLogEntry {
    /// Parses the entry's text.
    pub fn parse_event(&self) -> LogEvent<'_> {
        LogEvent::from_text(&self.text)
    }

    /// Returns whether the entry records a move to the column `status`.
    pub fn is_move_to(&self, status: &CardStatus) -> bool {
        matches!(self.parse_event(), LogEvent::MovedTo(target) if target == *status)
    }

    /// Returns the text of the status update, if the entry is one.
    pub fn as_status_update(&self) -> Option<&str> {
        match self.parse_event() {
            LogEvent::StatusUpdate(text) => Some(text),
            _ => None,
        }
    }
}

/// Reads a card's log, oldest entry first.
pub fn read_card_log(db: &ProjectDb, id: &CardId) -> Result<Vec<CardLogEntry>> {
    db.query_rows("SELECT at, actor, text FROM card_log WHERE card = ? ORDER BY line", [id], |row| {
        Ok(CardLogEntry { at: row.get(0)?, by: row.get(1)?, text: row.get(2)? })
    })
}

/// Appends `text` to a card's log, without recording an event.
pub(super) fn append_log_entry(db: &ProjectDb, id: &CardId, audit: &AuditContext, text: &str) -> Result<()> {
    let sql =
        "INSERT INTO card_log VALUES (?1, (SELECT coalesce(max(line), 0) + 1 FROM card_log WHERE card = ?1), ?, ?, ?)";
    db.execute_statement(sql, params![id, audit.timestamp, audit.actor, text])?;
    Ok(())
}

/// Appends `text` to a card's log and records the event `card.<event_name>`. The card's `updated_at` does not change.
pub fn record_card_event(
    db: &ProjectDb,
    id: &CardId,
    audit: &AuditContext,
    event_name: &str,
    text: &str,
) -> Result<()> {
    db.run_transaction(|| {
        append_log_entry(db, id, audit, text)?;
        insert_event(db, &format!("card.{event_name}"), id.as_str(), &format!("{}: {text}", audit.actor))
    })
}
