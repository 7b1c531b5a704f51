//! Selects the cards that start unattended: an idle agent's next card, and the cards that are ready for dispatch.

use std::collections::BTreeMap;

use rusqlite::{ToSql, params_from_iter};

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::eligibility::DISPATCHED_TAG;
use crate::board::tags::{compute_effective_priority, has_tag, read_tags_column};
use crate::board::{AuditContext, Card, CardId, CardStatus, NEEDS_YOU_TAG, dependencies, eligibility, transition};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::time::Time;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::db::ProjectDb;

/// Lists the id and the owner of each todo card that may be ready, by priority and then age.
///
/// A blocked card is included only if it depends on one of `stack_parents`. A column can be long and a description
/// large, so callers load only the cards that they reach.
fn list_queued_cards(
    db: &ProjectDb,
    owner: Option<&Name>,
    stack_parents: &[CardId],
) -> Result<impl Iterator<Item = (CardId, Option<Name>)> + use<>> {
    let sql = format!(
        "SELECT number, priority, tags, id, owner FROM cards
         WHERE status = 'todo' {} AND {ON_BOARD_CONDITION} AND owner_type = 'agent' AND NOT captured
         AND (NOT {} OR id IN (SELECT card FROM dependencies WHERE needs IN (SELECT value FROM json_each(?))))",
        if owner.is_some() { "AND owner = ?" } else { "" },
        dependencies::build_blocked_condition()
    );
    let stack_parents = JsonColumn(stack_parents);
    let params = owner.map(|owner| owner as &dyn ToSql).into_iter().chain([&stack_parents as &dyn ToSql]);
    let rows = db.query_rows(&sql, params_from_iter(params), |row| {
        let tags = read_tags_column(row, 2)?;
        if has_tag(&tags, NEEDS_YOU_TAG) {
            return Ok(None);
        }
        let sort_key = (compute_effective_priority(row.get(1)?, &tags), row.get::<_, i64>(0)?);
        Ok(Some((sort_key, (row.get(3)?, row.get(4)?))))
    })?;
    Ok(rows.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values())
}

/// Returns whether `agent` owns an open card that dispatch has claimed.
fn has_dispatched_card(db: &ProjectDb, agent: &Name) -> Result<bool> {
    let condition = format!(
        "status IN ('todo', 'doing', 'review') AND owner = ? AND {ON_BOARD_CONDITION} AND tags LIKE '%{DISPATCHED_TAG}%'"
    );
    Ok(Card::select_where(db, &condition, [agent])?.iter().any(eligibility::is_claimed_by_dispatch))
}

/// Finds the next card for an idle agent, by priority and then age.
///
/// Returns `None` while the agent has a card in doing or works for dispatch.
pub fn find_next_card(db: &ProjectDb, agent: &Name, now: Time) -> Result<Option<Card>> {
    if !transition::list_cards_in_progress(db, agent)?.is_empty() || has_dispatched_card(db, agent)? {
        return Ok(None);
    }
    for (id, _) in list_queued_cards(db, Some(agent), &[])? {
        let card = Card::load_including_deleted(db, &id)?;
        if eligibility::find_pickup_skip_reason(&card, false, now).is_none() {
            return Ok(Some(card));
        }
    }
    Ok(None)
}

/// Lists the owners of todo cards in one query. [`find_next_card`] finds a card for no other agent.
pub fn list_todo_owners(db: &ProjectDb) -> Result<Vec<Name>> {
    // Unlike `IS NOT NULL`, the comparison skips the unowned cards in the index.
    let sql = format!("SELECT DISTINCT owner FROM cards WHERE status = 'todo' AND owner > '' AND {ON_BOARD_CONDITION}");
    db.query_rows(&sql, [], |row| row.get(0))
}

/// Moves card `id` to doing if it is still the agent's next card. Call it immediately before delivering the prompt.
pub fn claim_next_card(db: &ProjectDb, agent: &Name, id: &CardId, now: Time) -> Result<Option<Card>> {
    db.run_transaction(|| {
        let Some(card) = find_next_card(db, agent, now)?.filter(|card| card.id == *id) else { return Ok(None) };
        let log_text = format!("picked up by {agent}: todo -> doing, with no gate");
        transition::record_claim(db, card, &AuditContext::from_watchdog(now), "picked-up", &log_text).map(Some)
    })
}

/// Undoes a claim whose prompt was not delivered, unless the stored card differs from `claimed_card`.
pub fn release_claim(db: &ProjectDb, claimed_card: &Card, now: Time) -> Result<()> {
    db.run_transaction(|| {
        let mut card = Card::load_including_deleted(db, &claimed_card.id)?;
        if card != *claimed_card {
            return Ok(());
        }
        card.status = CardStatus::Todo;
        card.claimed_at = None;
        card.record_change(db, &AuditContext::from_watchdog(now), "moved", "doing -> todo; the prompt did not arrive")
    })
}

/// Builds the prompt that gives `card` to its owner. Its prefix exempts it from capture.
pub fn build_pickup_prompt(card: &Card) -> String {
    let Card { id, title, .. } = card;
    format!(
        "{AUTOMATIC_PROMPT_PREFIX} Your next card is {id}: {title}\nIt is in doing. Read it with `inspan board show {id}` and do it. \
         Then note the result with `inspan board status-update {id} TEXT` and run `inspan board review {id} --ack`."
    )
}

/// Lists the cards that dispatch may start, by priority and then age.
///
/// An owned card is included only if `is_assigned_by_dispatch` returns `true` for its id and owner. A blocked card is
/// included only if it depends on one of `stack_parents`.
pub fn list_ready_cards(
    db: &ProjectDb,
    stack_parents: &[CardId],
    is_assigned_by_dispatch: impl Fn(&CardId, &Name) -> bool,
) -> Result<impl Iterator<Item = Result<Card>>> {
    Ok(list_queued_cards(db, None, stack_parents)?
        .filter(move |(id, owner)| owner.as_ref().is_none_or(|owner| is_assigned_by_dispatch(id, owner)))
        .map(|(id, _)| Card::load_including_deleted(db, &id))
        .filter(|card| !card.as_ref().is_ok_and(|card| eligibility::find_not_ready_reason(card, false).is_some())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::fixture::*;
    use crate::board::title::derive_title;

    const NOW: Time = Time(1);

    fn find_next_id(db: &ProjectDb) -> Option<CardId> {
        find_next_card(db, &parse_name("api"), NOW).unwrap().map(|card| card.id)
    }

    #[test]
    fn find_next_card_with_several_cards_returns_own_unblocked_card_by_priority() {
        let (_directory, db) = create_test_db();
        let older_id = add_test_card(&db, "older", |_| ());
        add_test_card(&db, "blocked", |card| {
            card.priority = Some(0);
            card.depends_on = vec![older_id];
        });
        add_test_card(&db, "other owner", |card| {
            card.priority = Some(0);
            card.owner = Some(parse_name("web"));
        });
        let urgent_id = add_test_card(&db, "urgent", |card| card.tags = vec!["p1".into()]);
        assert_eq!(list_todo_owners(&db).unwrap(), [parse_name("api"), parse_name("web")]);
        assert_eq!(find_next_id(&db), Some(urgent_id));
    }

    #[test]
    fn claim_next_card_after_reassignment_returns_none() {
        let (_directory, db) = create_test_db();
        let id = add_test_card(&db, "first", |_| ());
        add_test_card(&db, "second", |_| ());
        edit_test_card(&db, &id, |card| card.set_owner(Some(parse_name("human"))));
        assert!(claim_next_card(&db, &parse_name("api"), &id, NOW).unwrap().is_none());
    }

    #[test]
    fn release_claim_with_unchanged_card_makes_it_next_again() {
        let (_directory, db) = create_test_db();
        let older_id = add_test_card(&db, "older", |_| ());
        add_test_card(&db, "newer", |_| ());
        let claimed_card = claim_next_card(&db, &parse_name("api"), &older_id, NOW).unwrap().unwrap();
        assert_eq!(find_next_id(&db), None);
        release_claim(&db, &claimed_card, NOW).unwrap();
        assert_eq!(find_next_id(&db), Some(older_id));
    }

    #[test]
    fn build_pickup_prompt_with_card_names_it_and_is_not_captured() {
        let prompt = build_pickup_prompt(&build_test_card("older"));
        assert!(prompt.contains("T-1: older"));
        assert_eq!(derive_title(&prompt), None);
    }

    #[test]
    fn list_ready_cards_with_any_title_returns_unowned_and_assigned_cards() {
        let (_directory, db) = create_test_db();
        let unowned_id = add_test_card(&db, "Test rm -rf", |card| card.owner = None);
        add_test_card(&db, "blocked", |card| {
            card.owner = None;
            card.depends_on = vec![unowned_id.clone()];
        });
        add_test_card(&db, "owned", |_| ());
        let assigned_id = add_test_card(&db, "assigned", |card| card.priority = Some(0));
        let ids: Vec<_> =
            list_ready_cards(&db, &[], |id, _| *id == assigned_id).unwrap().map(|card| card.unwrap().id).collect();
        assert_eq!(ids, [assigned_id, unowned_id]);
    }

    #[test]
    fn find_next_card_after_captured_card_is_described_returns_it() {
        let (_directory, db) = create_test_db();
        let id = add_test_card(&db, "prompt", |card| card.captured = true);
        assert_eq!(find_next_id(&db), None);
        edit_test_card(&db, &id, |card| card.description = "Scope: the parser".into());
        assert_eq!(find_next_id(&db), Some(id));
    }
}
