//! Reads the whole board in batches, so that the memory of an export does not grow with the board.

use crate::board::Card;
use crate::board::details::CardDetails;
use crate::common::error::Result;
use crate::common::time::Time;
use crate::db::ProjectDb;

const BATCH_SIZE: i64 = 500;

/// Passes every card except cleared ones to `write_batch`, oldest first, from one snapshot of the database.
pub fn export_cards(
    db: &ProjectDb,
    now: Time,
    mut write_batch: impl FnMut(&[CardDetails]) -> Result<()>,
) -> Result<()> {
    let _snapshot = db.unchecked_transaction()?;
    let max_number: i64 =
        db.query_optional_row("SELECT coalesce(max(number), 0) FROM cards", [], |row| row.get(0))?.unwrap_or(0);
    for offset in (0..max_number).step_by(BATCH_SIZE as usize) {
        let clauses = "number > ? AND number <= ? AND deleted_at IS NULL ORDER BY number";
        let batch: Vec<CardDetails> = Card::select_where(db, clauses, [offset, offset + BATCH_SIZE])?
            .into_iter()
            .map(|card| CardDetails::from_card(db, card, now))
            .collect::<Result<_>>()?;
        write_batch(&batch)?;
    }
    Ok(())
}
