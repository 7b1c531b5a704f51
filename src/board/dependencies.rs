//! The dependency graph of cards: blockers and cycle detection.

use std::collections::HashMap;

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::{Card, CardId};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::sql::JsonColumn;
use crate::db::ProjectDb;

define_error_codes! {
    /// A new dependency would make cards wait for each other.
    CARD_DEPENDENCY_CYCLE: Refused,
}

/// The SQL after `FROM` that selects the dependencies of `cards.id` that are not in a terminal column.
const UNRESOLVED_DEPENDENCIES_SQL: &str = "dependencies JOIN cards AS needed ON needed.id = needs
    WHERE card = cards.id AND needed.status NOT IN ('done', 'verified', 'discarded')";

/// Builds the SQL expression for whether `cards.id` is blocked. Its first test is much cheaper than the join, and
/// excludes most cards.
pub(super) fn build_blocked_condition() -> String {
    format!(
        "CASE WHEN cards.id IN (SELECT card FROM dependencies) THEN EXISTS (SELECT 1 FROM {UNRESOLVED_DEPENDENCIES_SQL}) ELSE 0 END"
    )
}

/// Lists the dependencies of card `id` that are not in a terminal column.
pub fn list_blockers(db: &ProjectDb, id: &CardId) -> Result<Vec<CardId>> {
    let sql = format!("SELECT needs FROM cards, {UNRESOLVED_DEPENDENCIES_SQL} AND cards.id = ?");
    db.query_rows(&sql, [id], |row| row.get(0))
}

/// Lists the blockers of a loaded card. It runs no query if the card has no dependencies.
pub fn list_card_blockers(db: &ProjectDb, card: &Card) -> Result<Vec<CardId>> {
    if card.depends_on.is_empty() { Ok(Vec::new()) } else { list_blockers(db, &card.id) }
}

/// Returns whether a card in todo depends on one of `ids`.
pub fn has_todo_dependents(db: &ProjectDb, ids: &[CardId]) -> Result<bool> {
    let sql = format!(
        "SELECT 1 FROM dependencies CROSS JOIN cards ON id = card
         WHERE needs IN (SELECT value FROM json_each(?)) AND status = 'todo' AND {ON_BOARD_CONDITION}"
    );
    Ok(!ids.is_empty() && db.query_optional_row(&sql, [JsonColumn(ids)], |_| Ok(()))?.is_some())
}

/// Replaces the dependencies `old_ids` with `card.depends_on`. The caller checks for cycles in the same transaction.
///
/// Only `old_ids` are deleted, because `depends_on` omits the dependencies on cleared cards, which must be kept.
pub(super) fn save_dependencies(db: &ProjectDb, card: &Card, old_ids: &[CardId]) -> Result<()> {
    for dependency in old_ids {
        db.execute_statement("DELETE FROM dependencies WHERE card = ? AND needs = ?", [&card.id, dependency])?;
    }
    for dependency in &card.depends_on {
        Card::load_including_deleted(db, dependency)?; // fails if it does not exist
        db.execute_statement("INSERT INTO dependencies VALUES (?, ?) ON CONFLICT DO NOTHING", [&card.id, dependency])?;
    }
    Ok(())
}

/// Fails if a cycle is reachable from card `id`.
pub(super) fn ensure_no_cycle(db: &ProjectDb, id: &CardId) -> Result<()> {
    let Some(cycle) = find_cycle(db, [id])? else { return Ok(()) };
    let hint = format!("see a card's dependencies with `inspan board show {}`", cycle[0]);
    Err(Diagnostic::new(CARD_DEPENDENCY_CYCLE, describe_cycle(&cycle)).with_hint(hint).into())
}

/// Formats the error message for a result of [`find_cycle`].
pub(super) fn describe_cycle(cycle: &[CardId]) -> String {
    let ids: Vec<&str> = cycle.iter().map(CardId::as_str).collect();
    format!("the dependencies would form a cycle: {}", ids.join(" -> "))
}

/// Finds a cycle that is reachable from `start_ids`, and returns it with its first card repeated at the end.
///
/// This is an iterative depth-first search that visits each card once.
pub(super) fn find_cycle<'a>(
    db: &ProjectDb,
    start_ids: impl IntoIterator<Item = &'a CardId>,
) -> Result<Option<Vec<CardId>>> {
    let mut is_on_path_by_id: HashMap<CardId, bool> = HashMap::new();
    let mut path: Vec<CardId> = Vec::new();
    // The start cards, followed by the unvisited dependencies of each card in `path`.
    let mut pending_stack: Vec<Vec<CardId>> = vec![start_ids.into_iter().cloned().collect()];
    while let Some(pending_ids) = pending_stack.last_mut() {
        let Some(id) = pending_ids.pop() else {
            pending_stack.pop();
            if let Some(finished_id) = path.pop() {
                is_on_path_by_id.insert(finished_id, false);
            }
            continue;
        };
        match is_on_path_by_id.get(&id) {
            Some(true) => {
                let mut cycle: Vec<CardId> = path.into_iter().skip_while(|ancestor| *ancestor != id).collect();
                cycle.push(id);
                return Ok(Some(cycle));
            }
            Some(false) => {}
            None => {
                let sql = "SELECT needs FROM dependencies WHERE card = ?";
                pending_stack.push(db.query_rows(sql, [&id], |row| row.get(0))?);
                is_on_path_by_id.insert(id.clone(), true);
                path.push(id);
            }
        }
    }
    Ok(None)
}
