//! Stores the gates that the user has configured for a column, a card type or a worker.

use rusqlite::params;
use serde::Serialize;

use crate::board::gate::ConfiguredGates;
use crate::board::{Card, CardStatus, CardType, GateItem, column};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::context::events::insert_event;
use crate::db::ProjectDb;

/// The cards that a configured gate applies to.
#[derive(Clone, Debug)]
pub enum GateScope {
    /// Every card.
    Column,
    /// The cards of this type.
    Type(CardType),
    /// The cards of this owner.
    Worker(Name),
}

impl GateScope {
    fn to_storage_key(&self) -> String {
        match self {
            Self::Column => "column".into(),
            Self::Type(kind) => format!("type {kind}"),
            Self::Worker(name) => format!("worker {}", name.as_str().to_lowercase()),
        }
    }
}

/// A configured gate.
#[derive(Debug, Serialize)]
pub struct GateSetting {
    /// The column that the gate leads into.
    pub status: CardStatus,
    /// `column`, `type TYPE` or `worker NAME`.
    pub scope: String,
    pub items: Vec<GateItem>,
}

/// Lists every configured gate.
pub fn list_gate_settings(db: &ProjectDb) -> Result<Vec<GateSetting>> {
    db.query_rows("SELECT status, scope, items FROM gates", [], |row| {
        Ok(GateSetting { status: row.get(0)?, scope: row.get(1)?, items: row.get::<_, JsonColumn<_>>(2)?.0 })
    })
}

/// Loads the configured gates that can apply to a move of `card` to the column `target`.
pub fn load_configured_gates(db: &ProjectDb, card: &Card, target: &CardStatus) -> Result<ConfiguredGates> {
    let settings = list_gate_settings(db)?;
    let find_items = |scope: GateScope| {
        settings
            .iter()
            .find(|setting| setting.status == *target && setting.scope == scope.to_storage_key())
            .map(|setting| setting.items.clone())
    };
    Ok(ConfiguredGates {
        type_items: find_items(GateScope::Type(card.kind)),
        worker_items: card.owner.clone().and_then(|owner| find_items(GateScope::Worker(owner))),
        column_items: find_items(GateScope::Column),
    })
}

/// Sets the gate into the column `status`, or removes it if `items` is `None`. Every card passes an empty gate.
pub fn set_gate(db: &ProjectDb, scope: &GateScope, status: &CardStatus, items: Option<&[GateItem]>) -> Result<()> {
    let key = scope.to_storage_key();
    db.run_transaction(|| {
        column::require_column(db, status)?;
        if let Some(items) = items {
            db.execute_statement("REPLACE INTO gates VALUES (?, ?, ?)", params![status, key, JsonColumn(items)])?;
        } else {
            db.execute_statement("DELETE FROM gates WHERE status = ? AND scope = ?", params![status, key])?;
        }
        insert_event(db, "board.gate-set", status.as_str(), &key)
    })
}
