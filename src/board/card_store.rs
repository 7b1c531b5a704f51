//! Loads and saves rows of the `cards` table.

use rusqlite::{Params, params};

use crate::board::tags::read_tags_column;
use crate::board::{AuditContext, Card, CardId, CardStatus, log};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::sql::JsonColumn;
use crate::db::ProjectDb;

define_error_codes! {
    /// No card has the given id.
    CARD_NOT_FOUND: Failed,
    /// The card was removed from the board by `board clear-done`.
    CARD_CLEARED: Failed,
}

/// The SQL condition for a card that is neither archived nor cleared. SQLite uses the partial index `cards_on_board`
/// only for a query that contains these exact terms.
pub const ON_BOARD_CONDITION: &str = "archived_at IS NULL AND deleted_at IS NULL";

impl Card {
    /// Loads the cards that match `clauses`, which is the SQL after `WHERE`.
    pub(super) fn select_where(db: &ProjectDb, clauses: &str, params: impl Params) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT id, title, status, type, owner, owner_type, reviewer, author, workspace, priority, tags, gates, work,
                 captured, touched, created_at, updated_at, started_at, claimed_at, archived_at, deleted_at, description,
                 (SELECT json_group_array(needs) FROM dependencies JOIN cards AS needed ON needed.id = needs
                  WHERE card = cards.id AND needed.deleted_at IS NULL),
                 issue
             FROM cards WHERE {clauses}"
        );
        db.query_rows(&sql, params, |row| {
            Ok(Self {
                id: row.get(0)?,
                title: row.get(1)?,
                status: row.get(2)?,
                kind: row.get(3)?,
                owner: row.get(4)?,
                owner_type: row.get(5)?,
                reviewer: row.get(6)?,
                author: row.get(7)?,
                workspace: row.get(8)?,
                priority: row.get(9)?,
                tags: read_tags_column(row, 10)?,
                gates: row.get::<_, JsonColumn<_>>(11)?.0,
                work: row.get::<_, Option<JsonColumn<_>>>(12)?.map(|work| work.0),
                captured: row.get(13)?,
                touched: row.get(14)?,
                created_at: row.get(15)?,
                updated_at: row.get(16)?,
                started_at: row.get(17)?,
                claimed_at: row.get(18)?,
                archived_at: row.get(19)?,
                deleted_at: row.get(20)?,
                description: row.get(21)?,
                depends_on: row.get::<_, JsonColumn<_>>(22)?.0,
                issue: row.get(23)?,
            })
        })
    }

    /// Loads a card, and fails if it does not exist or was cleared.
    pub fn load_by_id(db: &ProjectDb, id: &CardId) -> Result<Self> {
        let card = Self::load_including_deleted(db, id)?;
        if card.deleted_at.is_some() {
            let message = format!("{id} was cleared from the board");
            let hint = format!("restore it with `inspan board unarchive {id}`");
            return Err(Diagnostic::new(CARD_CLEARED, message).with_hint(hint).into());
        }
        Ok(card)
    }

    /// Loads a card, even if it was cleared.
    pub(super) fn load_including_deleted(db: &ProjectDb, id: &CardId) -> Result<Self> {
        Self::select_where(db, "id = ?", [id])?.pop().ok_or_else(|| {
            let message = format!("there is no card {id}");
            Diagnostic::new(CARD_NOT_FOUND, message).with_hint("list the cards with `inspan board list`").into()
        })
    }

    /// Lists the unarchived cards in one column, oldest first.
    pub fn list_in_column(db: &ProjectDb, status: &CardStatus) -> Result<Vec<Self>> {
        Self::select_where(db, &format!("status = ? AND {ON_BOARD_CONDITION} ORDER BY +number"), [status])
    }

    /// Saves the card as updated, appends `log_text` to its log, and records the event `card.<event_name>`.
    pub(super) fn record_change(
        &mut self,
        db: &ProjectDb,
        audit: &AuditContext,
        event_name: &str,
        log_text: &str,
    ) -> Result<()> {
        self.updated_at = audit.timestamp;
        self.touched |= !audit.is_automatic();
        db.run_transaction(|| {
            self.save_row(db)?;
            log::record_card_event(db, &self.id, audit, event_name, log_text)
        })
    }

    /// Saves every field except `depends_on`, which has its own table.
    pub(super) fn save_row(&self, db: &ProjectDb) -> Result<()> {
        db.execute_statement(
            "REPLACE INTO cards VALUES ((SELECT number FROM cards WHERE id = ?1),
                 ?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                self.id,
                self.title,
                self.status,
                self.kind,
                self.owner,
                self.owner_type,
                self.reviewer,
                self.author,
                self.workspace,
                self.priority,
                JsonColumn(&self.tags),
                JsonColumn(&self.gates),
                self.work.as_ref().map(JsonColumn),
                self.captured,
                self.touched,
                self.created_at,
                self.updated_at,
                self.started_at,
                self.claimed_at,
                self.archived_at,
                self.deleted_at,
                self.description,
                self.issue,
            ],
        )?;
        Ok(())
    }
}
