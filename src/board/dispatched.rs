//! The changes that dispatch makes to a card. Each is idempotent, so a killed step can repeat it.

use rusqlite::params;

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::eligibility::{DISPATCHED_TAG, find_not_ready_reason};
use crate::board::tags::{add_tag, has_tag, remove_tag};
use crate::board::{AuditContext, Card, CardId, CardStatus, NEEDS_YOU_TAG, dependencies, transition};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::db::ProjectDb;

/// What a card is assigned to.
pub struct DispatchClaim<'a> {
    pub agent: &'a Name,
    pub workspace: &'a Name,
    /// The cards whose work the workspace starts from, and which therefore do not block the card.
    pub stacked_on: &'a [CardId],
}

/// Assigns the card, and moves it to doing. Returns `None` if it is no longer ready.
pub fn claim_for_dispatch(
    db: &ProjectDb,
    id: &CardId,
    &DispatchClaim { agent, workspace, stacked_on }: &DispatchClaim,
    audit: &AuditContext,
) -> Result<Option<Card>> {
    db.run_transaction(|| {
        let mut card = Card::load_including_deleted(db, id)?;
        if card.deleted_at.is_some() || card.owner.as_ref().is_some_and(|owner| owner != agent) {
            return Ok(None);
        }
        if card.status == CardStatus::Doing && card.owner.is_some() && has_tag(&card.tags, DISPATCHED_TAG) {
            return Ok(Some(card));
        }
        let is_blocked = dependencies::list_card_blockers(db, &card)?.iter().any(|id| !stacked_on.contains(id));
        if find_not_ready_reason(&card, is_blocked).is_some() {
            return Ok(None);
        }
        card.set_owner(Some(agent.clone()));
        card.workspace = Some(workspace.clone());
        add_tag(&mut card.tags, DISPATCHED_TAG);
        let log_text = format!("dispatched to {agent}: todo -> doing, with no gate");
        transition::record_claim(db, card, audit, "dispatched", &log_text).map(Some)
    })
}

/// Moves the card back to todo and tags it `needs:you`. It is not ready until the user removes the tag.
pub fn escalate_card(db: &ProjectDb, id: &CardId, reason: &str, audit: &AuditContext) -> Result<()> {
    update_card(db, id, audit, "parked", |card| {
        let log_text = format!("{} -> todo; {NEEDS_YOU_TAG}: {reason}", card.status);
        card.status = CardStatus::Todo;
        add_tag(&mut card.tags, NEEDS_YOU_TAG);
        log_text
    })
}

/// Moves the card to review, and keeps dispatch's claim on it. Returns the card if it was in another column.
pub fn move_card_to_review(db: &ProjectDb, id: &CardId, reason: &str, audit: &AuditContext) -> Result<Option<Card>> {
    let was_moved =
        move_claimed_card(db, id, &CardStatus::Review, reason, audit, |status| *status != CardStatus::Review)?;
    was_moved.then(|| Card::load_including_deleted(db, id)).transpose()
}

/// Moves the card to doing if it is in review.
pub fn return_card_from_review(db: &ProjectDb, id: &CardId, reason: &str, audit: &AuditContext) -> Result<()> {
    move_claimed_card(db, id, &CardStatus::Doing, reason, audit, |status| *status == CardStatus::Review).map(drop)
}

fn move_claimed_card(
    db: &ProjectDb,
    id: &CardId,
    target: &CardStatus,
    reason: &str,
    audit: &AuditContext,
    should_move: impl FnOnce(&CardStatus) -> bool,
) -> Result<bool> {
    let mut was_moved = false;
    update_card(db, id, audit, "moved", |card| {
        let log_text = format!("{} -> {target}; {reason}", card.status);
        was_moved = should_move(&card.status);
        if was_moved {
            transition::set_card_status(card, target, audit);
        }
        log_text
    })?;
    Ok(was_moved)
}

/// Tags `needs:you` each card whose work is in `workspace`, or whose owner is one of that workspace's `agents`.
pub fn tag_workspace_cards(
    db: &ProjectDb,
    workspace: &Name,
    agents: &[Name],
    reason: &str,
    audit: &AuditContext,
) -> Result<()> {
    let condition = format!(
        "{ON_BOARD_CONDITION} AND status NOT IN ('done', 'verified', 'discarded') AND (workspace = ? OR
         workspace IS NULL AND status IN ('doing', 'review') AND owner IN (SELECT value FROM json_each(?)))"
    );
    let cards = Card::select_where(db, &condition, params![workspace, JsonColumn(agents)])?;
    for card in cards.iter().filter(|card| !card.captured) {
        update_card(db, &card.id, audit, "parked", |card| {
            add_tag(&mut card.tags, NEEDS_YOU_TAG);
            format!("{NEEDS_YOU_TAG}: {reason}")
        })?;
    }
    Ok(())
}

/// Moves an escalated card whose work has been merged to done, and removes the tags that dispatch added.
pub fn complete_escalated_card(db: &ProjectDb, id: &CardId, reason: &str, audit: &AuditContext) -> Result<()> {
    update_card(db, id, audit, "moved", |card| {
        remove_tag(&mut card.tags, DISPATCHED_TAG);
        remove_tag(&mut card.tags, NEEDS_YOU_TAG);
        let log_text = format!("{} -> done; {reason}", card.status);
        transition::set_card_status(card, &CardStatus::Done, audit);
        log_text
    })
}

/// Tags a card `needs:you` without starting it. It is not ready until the user removes the tag.
pub fn block_until_approved(db: &ProjectDb, id: &CardId, reason: &str, audit: &AuditContext) -> Result<()> {
    update_card(db, id, audit, "parked", |card| {
        add_tag(&mut card.tags, NEEDS_YOU_TAG);
        format!("not dispatched; {NEEDS_YOU_TAG}: {reason}")
    })
}

/// Removes dispatch's claim on the card, and moves it to `target` if that is set. Returns the card if it changed.
pub fn release_dispatched_card(
    db: &ProjectDb,
    id: &CardId,
    target: Option<&CardStatus>,
    reason: &str,
    audit: &AuditContext,
) -> Result<Option<Card>> {
    let original = Card::load_including_deleted(db, id)?;
    update_card(db, id, audit, "moved", |card| {
        remove_tag(&mut card.tags, DISPATCHED_TAG);
        let Some(target) = target else { return reason.into() };
        let log_text = format!("{} -> {target}; {reason}", card.status);
        transition::set_card_status(card, target, audit);
        log_text
    })?;
    let card = Card::load_including_deleted(db, id)?;
    Ok((card != original).then_some(card))
}

/// Loads a card, or returns `None` if it does not exist or was cleared.
pub fn find_card(db: &ProjectDb, id: &CardId) -> Result<Option<Card>> {
    Ok(Card::select_where(db, "id = ? AND deleted_at IS NULL", [id])?.pop())
}

/// Applies `modify`, which returns the text of the log entry, and saves the card if it changed.
fn update_card(
    db: &ProjectDb,
    id: &CardId,
    audit: &AuditContext,
    event_name: &str,
    modify: impl FnOnce(&mut Card) -> String,
) -> Result<()> {
    db.run_transaction(|| {
        let original = Card::load_including_deleted(db, id)?;
        let mut card = original.clone();
        let log_text = modify(&mut card);
        if card == original { Ok(()) } else { card.record_change(db, audit, event_name, &log_text) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::fixture::*;
    use crate::board::{log, pickup};
    use crate::common::time::Time;

    fn claim_as(db: &ProjectDb, id: &CardId, agent: &str) -> Option<Card> {
        let name = parse_name(agent);
        let claim = DispatchClaim { agent: &name, workspace: &name, stacked_on: &[] };
        claim_for_dispatch(db, id, &claim, &AuditContext::from_watchdog(Time(0))).unwrap()
    }

    #[test]
    fn claim_for_dispatch_with_other_owner_returns_none() {
        let (_directory, db) = create_test_db();
        assert!(claim_as(&db, &add_test_card(&db, "owned", |_| ()), "web").is_none());
    }

    #[test]
    fn claim_and_escalate_when_repeated_log_once_each() {
        let (_directory, db) = create_test_db();
        let id = add_test_card(&db, "unowned", |card| card.owner = None);
        for _ in 0..2 {
            assert!(claim_as(&db, &id, "api").is_some());
        }
        for _ in 0..2 {
            escalate_card(&db, &id, "no changes", &AuditContext::from_watchdog(Time(0))).unwrap();
        }
        assert_eq!(log::read_card_log(&db, &id).unwrap().len(), 3);
    }

    #[test]
    fn release_dispatched_card_after_escalation_reenables_pickup() {
        let (_directory, db) = create_test_db();
        let audit = AuditContext::from_watchdog(Time(0));
        let id = add_test_card(&db, "unowned", |card| card.owner = None);
        let follow_up_id = add_test_card(&db, "follow-up", |_| ());
        claim_as(&db, &id, "api").unwrap();
        escalate_card(&db, &id, "no changes", &audit).unwrap();
        edit_test_card(&db, &id, |card| remove_tag(&mut card.tags, NEEDS_YOU_TAG));
        let find_next_id =
            || pickup::find_next_card(&db, &parse_name("api"), get_time_after_hours(3)).unwrap().map(|card| card.id);
        assert_eq!(find_next_id(), None);
        release_dispatched_card(&db, &id, Some(&CardStatus::Done), "merged", &audit).unwrap();
        assert_eq!(find_next_id(), Some(follow_up_id));
    }
}
