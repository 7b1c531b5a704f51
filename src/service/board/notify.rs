//! Mails a card's reviewer when the card enters review.

use crate::board::{AuditContext, Card, CardStatus};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::db::ProjectDb;
use crate::mail::send::{MessageDraft, store_message};
use crate::service::mail::address_book::load_address_book;

define_error_codes! {
    /// Warning: a card's reviewer was not mailed, because no agent has that name.
    CARD_REVIEWER_NOT_NOTIFIED: Failed,
}

/// Mails the reviewer if `card` is in review. Returns a warning if no agent has the reviewer's name.
pub fn notify_reviewer(db: &ProjectDb, card: &Card, audit: &AuditContext) -> Result<Option<Diagnostic>> {
    let Some(reviewer) = card.reviewer.as_ref().filter(|_| card.status == CardStatus::Review) else { return Ok(None) };
    let Card { id, title, .. } = card;
    let Some(address) = load_address_book(db)?.find_address(reviewer.as_str()).cloned() else {
        let message = format!("the reviewer of {id} was not mailed: no agent is named `{reviewer}`");
        return Ok(Some(Diagnostic::new(CARD_REVIEWER_NOT_NOTIFIED, message)));
    };
    let body = format!(
        "{id} waits for your review: {title}\nRead it with `inspan board show {id}`. Sign it off with \
         `inspan board done {id}`, or say what is wrong with `inspan board status-update {id} TEXT` and send it back \
         with `inspan board todo {id}`."
    );
    let head = card.work.as_ref().map(|work| work.commit.clone());
    store_message(db, &MessageDraft { head, ..MessageDraft::from_watchdog(vec![address], body) }, audit.timestamp)?;
    Ok(None)
}
