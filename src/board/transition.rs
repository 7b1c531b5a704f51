//! Moves and claims cards, enforcing ownership, the reviewer's approval, the gate and the limit of one card in doing.

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::gate::{Acknowledgement, Gate, VerificationResults};
use crate::board::{AuditContext, Card, CardId, CardStatus, OwnerType, column};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::db::ProjectDb;

define_error_codes! {
    /// A card changed between the evaluation of its gate and its move.
    CARD_CHANGED_CONCURRENTLY: Refused,
    /// The caller cannot claim or start a card, because of its owner, its reviewer or its column.
    CARD_NOT_AVAILABLE: Refused,
    /// Only a card's reviewer may move it to done or verified.
    CARD_REVIEWER_REQUIRED: Refused,
    /// A card's reviewer worked on it, and therefore cannot approve it.
    CARD_REVIEWER_IS_AUTHOR: Refused,
    /// A card's owner already has a card in doing.
    CARD_DOING_LIMIT_REACHED: Refused,
    /// An item of the gate is not acknowledged, or its evidence is missing.
    GATE_NOT_PASSED: Refused,
}

/// The rules that a move is subject to.
pub enum TransitionMode<'a> {
    /// The move skips the gate, the reviewer's approval, the ownership rule and the limit.
    Forced,
    /// The move is subject to every rule.
    Gated {
        gate: &'a Gate,
        acknowledgement: &'a Acknowledgement,
        verification_results: &'a VerificationResults,
        override_doing_limit: bool,
    },
}

/// Moves a card to the column `target`.
///
/// `expected` is the card that the gate was evaluated for. The move fails if the stored card differs from it.
pub fn apply_transition(
    db: &ProjectDb,
    expected: &Card,
    target: &CardStatus,
    audit: &AuditContext,
    mode: &TransitionMode,
) -> Result<Card> {
    db.run_transaction(|| {
        column::require_column(db, target)?;
        let mut card = Card::load_by_id(db, &expected.id)?;
        if card != *expected {
            let message = format!("{} was changed by another command during the move", card.id);
            let hint = format!("inspect it with `inspan board show {}`, and try again", card.id);
            return Err(Diagnostic::new(CARD_CHANGED_CONCURRENTLY, message).with_hint(hint).into());
        }
        let mut log_text = format!("{} -> {target}", card.status);
        if *target == CardStatus::Doing && card.owner.is_none() && can_claim(&card, audit) && audit.is_by_agent() {
            card.set_owner(Some(audit.actor.clone()));
            log_text += &format!("; owner: {}", audit.actor);
        }
        match *mode {
            TransitionMode::Forced => log_text += &format!("; forced by {}", audit.actor),
            TransitionMode::Gated { gate, acknowledgement, verification_results, override_doing_limit } => {
                require_reviewer_approval(&card, target, audit)?;
                require_available_to_actor(expected, target, audit)?;
                if *target == CardStatus::Doing {
                    log_text += check_doing_limit(db, &card, override_doing_limit)?;
                }
                require_gate_passed(&card.id, gate, acknowledgement, verification_results, audit)?;
                log_text += &describe_passed_gate(&card, gate);
            }
        }
        set_card_status(&mut card, target, audit);
        card.record_change(db, audit, "moved", &log_text)?;
        Ok(card)
    })
}

/// Why an actor cannot claim or start a card.
#[derive(strum::Display)]
enum UnavailableReason<'a> {
    #[strum(to_string = "it belongs to `{0}`")]
    OwnedBy(&'a Name),
    #[strum(to_string = "its owner type is `human`")]
    ReservedForHuman,
    #[strum(to_string = "the caller is its reviewer")]
    ActorIsReviewer,
    #[strum(to_string = "it is archived")]
    Archived,
    #[strum(to_string = "it is in {0}")]
    InColumn(&'a CardStatus),
}

fn build_unavailable_error(id: &CardId, reason: UnavailableReason) -> Diagnostic {
    Diagnostic::new(CARD_NOT_AVAILABLE, format!("cannot claim {id}: {reason}"))
        .with_hint("pick another from `inspan board list --status todo`")
}

/// Fails if an agent moves a card to doing that is neither unowned nor its own, because that move assigns the work to
/// the agent. A reviewer may return a card to doing.
pub fn require_available_to_actor(card: &Card, target: &CardStatus, audit: &AuditContext) -> Result<()> {
    let is_returned_by_reviewer = card.status >= CardStatus::Review && audit.is_by_actor(card.reviewer.as_ref());
    if *target != CardStatus::Doing || !audit.is_by_agent() || is_returned_by_reviewer {
        return Ok(());
    }
    let reason = match &card.owner {
        Some(owner) if !audit.is_by_actor(Some(owner)) => UnavailableReason::OwnedBy(owner),
        None if card.owner_type == OwnerType::Human => UnavailableReason::ReservedForHuman,
        None if card.status == CardStatus::Doing => UnavailableReason::InColumn(&card.status),
        _ => return Ok(()),
    };
    Err(build_unavailable_error(&card.id, reason).into())
}

/// Returns whether the actor may become the owner of an unowned card.
fn can_claim(card: &Card, audit: &AuditContext) -> bool {
    !audit.is_by_actor(card.reviewer.as_ref()) && (card.owner_type == OwnerType::Agent || !audit.is_by_agent())
}

/// Sets the card's status in memory, together with its author and start time.
pub(super) fn set_card_status(card: &mut Card, target: &CardStatus, audit: &AuditContext) {
    if matches!(target, CardStatus::Doing | CardStatus::Review) {
        let is_actor_working = audit.is_by_agent() && !audit.is_by_actor(card.reviewer.as_ref());
        let working_actor = is_actor_working.then(|| audit.actor.clone());
        card.author = card.owner.clone().or(card.author.take()).or(working_actor);
    }
    if *target == CardStatus::Doing {
        card.started_at.get_or_insert(audit.timestamp);
    }
    card.status = target.clone();
}

/// Fails if a card with a reviewer is moved to done or verified by anyone else, or by a reviewer who worked on it.
pub fn require_reviewer_approval(card: &Card, target: &CardStatus, audit: &AuditContext) -> Result<()> {
    let Some(reviewer) = card.reviewer.as_ref().filter(|_| target.is_finished()) else { return Ok(()) };
    let id = &card.id;
    if !audit.is_by_actor(Some(reviewer)) {
        let message = format!("only its reviewer, `{reviewer}`, can move {id} to {target}");
        let hint = match card.status {
            CardStatus::Review => format!("remind them with `inspan mail send {reviewer} \"Please review {id}\"`"),
            _ => format!("ask for the review with `inspan board review {id}`"),
        };
        return Err(Diagnostic::new(CARD_REVIEWER_REQUIRED, message).with_hint(hint).into());
    }
    if audit.is_by_actor(card.owner.as_ref()) || audit.is_by_actor(card.author.as_ref()) {
        let message = format!("`{reviewer}` worked on {id}, and therefore cannot approve it");
        let hint = format!("set another reviewer with `inspan board edit {id} --reviewer NAME`");
        return Err(Diagnostic::new(CARD_REVIEWER_IS_AUTHOR, message).with_hint(hint).into());
    }
    Ok(())
}

fn require_gate_passed(
    id: &CardId,
    gate: &Gate,
    acknowledgement: &Acknowledgement,
    results: &VerificationResults,
    audit: &AuditContext,
) -> Result<()> {
    if gate.is_passed(acknowledgement, results)? {
        return Ok(());
    }
    let target = &gate.status;
    let arguments = if target.is_custom() { format!("move {id} {target}") } else { format!("{target} {id}") };
    let command = format!("inspan board {arguments} --ack");
    let hint = if gate.is_passed(&Acknowledgement::All, results)? {
        format!("if all of that is true, run `{command}`")
    } else if audit.is_by_agent() {
        format!("`--ack` does not cover evidence; once it holds, run `{command}`")
    } else {
        format!("once the evidence holds, run `{command}`; `--force` skips the gate, and is logged")
    };
    let checklist = gate.format_checklist(acknowledgement, results)?;
    let message = format!("{id} has not passed the `{target}` gate ({}):\n{checklist}", gate.reason);
    Err(Diagnostic::new(GATE_NOT_PASSED, message).with_hint(hint).into())
}

/// Formats the suffix of the move's log entry.
fn describe_passed_gate(card: &Card, gate: &Gate) -> String {
    let mut suffix = String::new();
    if gate.items.iter().any(|item| !item.is_evidence()) {
        suffix += "; gate acknowledged";
    }
    if let Some(work) = &card.work {
        for item in gate.items.iter().filter(|item| item.is_evidence()) {
            suffix += &format!("; {} at {}", item.as_str(), work.commit.as_abbreviated());
        }
    }
    suffix
}

fn is_subject_to_doing_limit(card: &Card) -> bool {
    !card.captured && !card.kind.is_trigger() && card.archived_at.is_none()
}

/// Lists the cards in doing that count towards the limit of `owner`.
pub fn list_cards_in_progress(db: &ProjectDb, owner: &Name) -> Result<Vec<CardId>> {
    let cards = Card::select_where(db, &format!("status = 'doing' AND owner = ? AND {ON_BOARD_CONDITION}"), [owner])?;
    Ok(cards.into_iter().filter(is_subject_to_doing_limit).map(|card| card.id).collect())
}

/// Fails if the owner of `card` has a card in doing, unless `override_limit` is set. Returns the log entry's suffix.
pub(super) fn check_doing_limit(db: &ProjectDb, card: &Card, override_limit: bool) -> Result<&'static str> {
    let Some(owner) = card.get_agent_owner().filter(|_| is_subject_to_doing_limit(card)) else { return Ok("") };
    match list_cards_in_progress(db, owner)?.first() {
        None => Ok(""),
        Some(_) if override_limit => Ok("; limit of one in doing overridden"),
        Some(other_id) => {
            let message = format!("`{owner}` already has {other_id} in doing, and the limit is one");
            let hint = format!("move that card, as with `inspan board review {other_id}`, or add `--override-doing`");
            Err(Diagnostic::new(CARD_DOING_LIMIT_REACHED, message).with_hint(hint).into())
        }
    }
}

/// Moves an unowned card, or the actor's own, from backlog or todo to doing. Of concurrent claims, one succeeds.
pub fn claim_card(db: &ProjectDb, id: &CardId, audit: &AuditContext) -> Result<Card> {
    db.run_transaction(|| {
        let mut card = Card::load_by_id(db, id)?;
        let is_claimed_already =
            audit.is_by_actor(card.owner.as_ref()) && card.status == CardStatus::Doing && card.archived_at.is_none();
        if is_claimed_already {
            return Ok(card);
        }
        if let Some(reason) = find_unclaimable_reason(&card, audit) {
            return Err(build_unavailable_error(id, reason).into());
        }
        let log_text = format!("claimed: {} -> doing, with no gate", card.status);
        if card.owner.is_none() {
            card.set_owner(Some(audit.actor.clone()));
        }
        record_claim(db, card, audit, "claimed", &log_text)
    })
}

fn find_unclaimable_reason<'a>(card: &'a Card, audit: &AuditContext) -> Option<UnavailableReason<'a>> {
    Some(match &card.owner {
        Some(owner) if !audit.is_by_actor(Some(owner)) => UnavailableReason::OwnedBy(owner),
        _ if card.archived_at.is_some() => UnavailableReason::Archived,
        _ if !matches!(card.status, CardStatus::Backlog | CardStatus::Todo) => {
            UnavailableReason::InColumn(&card.status)
        }
        None if audit.is_by_actor(card.reviewer.as_ref()) => UnavailableReason::ActorIsReviewer,
        None if !can_claim(card, audit) => UnavailableReason::ReservedForHuman,
        _ => return None,
    })
}

/// Saves `card` as claimed and in doing, without checking any rule.
pub(super) fn record_claim(
    db: &ProjectDb,
    mut card: Card,
    audit: &AuditContext,
    event_name: &str,
    log_text: &str,
) -> Result<Card> {
    set_card_status(&mut card, &CardStatus::Doing, audit);
    card.claimed_at = Some(audit.timestamp);
    card.record_change(db, audit, event_name, log_text)?;
    Ok(card)
}
