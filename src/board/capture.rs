//! Auto-task: creates a card from the user's prompt to an agent.
//!
//! The card starts in doing, moves to review when the turn ends, and is archived after a day unless someone changes it.

use std::time::Duration;

use rusqlite::params;
use sha2::{Digest, Sha256};

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::{AuditContext, Card, CardId, CardStatus, edit, title, transition};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::db::ProjectDb;

const PROMPT_MARKER: &str = "**Prompt:**";
const MAX_PROMPT_EXCERPT_LENGTH: usize = 300;
/// A prompt within this interval of the previous one is a duplicate report or an addition to it, and creates no card.
const CAPTURE_DEBOUNCE_INTERVAL: Duration = Duration::from_secs(45);
const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/// Creates a card in doing for a prompt to `agent`. Returns `None` if the prompt creates no card.
pub fn capture_prompt(db: &ProjectDb, agent: &Name, prompt: &str, now: Time) -> Result<Option<Card>> {
    let Some(title) = title::derive_title(prompt) else { return Ok(None) };
    db.run_transaction(|| {
        if consume_exemption(db, agent, prompt)? || has_recent_captured_card(db, agent, now)? {
            return Ok(None);
        }
        move_captured_cards_to_review(db, agent, now, "doing -> review; the next prompt came")?;
        let excerpt: String = prompt.trim().chars().take(MAX_PROMPT_EXCERPT_LENGTH).collect();
        let mut card = Card {
            owner: Some(agent.clone()),
            captured: true,
            description: format!("{PROMPT_MARKER} {excerpt}"),
            ..Card::new(CardId::allocate_next(db, Some(agent))?, &title, now)
        };
        let audit = AuditContext::from_watchdog(now);
        transition::set_card_status(&mut card, &CardStatus::Doing, &audit);
        card.record_change(db, &audit, "captured", "capture: session prompt")?;
        Ok(Some(card))
    })
}

/// Exempts the next report of `prompt` by `agent` from capture, for a prompt that must be sent without a prefix.
pub fn skip_next_capture(db: &ProjectDb, agent: &Name, prompt: &str, now: Time) -> Result<()> {
    if title::derive_title(prompt).is_none() {
        return Ok(());
    }
    db.run_transaction(|| {
        db.execute_statement("DELETE FROM exempt_prompts WHERE at < ?", [now.0 - MILLISECONDS_PER_DAY])?;
        db.execute_statement("INSERT INTO exempt_prompts VALUES (?, ?, ?)", params![agent, hash_prompt(prompt), now])?;
        Ok(())
    })
}

/// Deletes one exemption of `prompt`, and returns whether there was one.
fn consume_exemption(db: &ProjectDb, agent: &Name, prompt: &str) -> Result<bool> {
    let sql =
        "DELETE FROM exempt_prompts WHERE rowid = (SELECT rowid FROM exempt_prompts WHERE agent = ? AND digest = ?)";
    Ok(db.execute_statement(sql, params![agent, hash_prompt(prompt)])? > 0)
}

/// Hashes `prompt` without its whitespace, which an assistant may change before it reports the prompt.
fn hash_prompt(prompt: &str) -> String {
    hex::encode(prompt.split_whitespace().fold(Sha256::new(), |digest, word| digest.chain_update(word)).finalize())
}

/// Moves the captured cards of `agent` from doing to review, and returns them.
pub fn handle_turn_end(db: &ProjectDb, agent: &Name, now: Time) -> Result<Vec<Card>> {
    // Most turns have no captured card, and should not take the write lock.
    if list_active_captured_cards(db, agent)?.is_empty() {
        return Ok(Vec::new());
    }
    db.run_transaction(|| move_captured_cards_to_review(db, agent, now, "doing -> review; the turn ended"))
}

fn list_active_captured_cards(db: &ProjectDb, agent: &Name) -> Result<Vec<Card>> {
    Card::select_where(db, &format!("status = 'doing' AND owner = ? AND captured AND {ON_BOARD_CONDITION}"), [agent])
}

fn has_recent_captured_card(db: &ProjectDb, agent: &Name, now: Time) -> Result<bool> {
    let cards = list_active_captured_cards(db, agent)?;
    Ok(cards.iter().any(|card| now.get_duration_since(card.created_at) < CAPTURE_DEBOUNCE_INTERVAL))
}

fn move_captured_cards_to_review(db: &ProjectDb, agent: &Name, now: Time, log_text: &str) -> Result<Vec<Card>> {
    let audit = AuditContext::from_watchdog(now);
    let mut cards = list_active_captured_cards(db, agent)?;
    for card in &mut cards {
        transition::set_card_status(card, &CardStatus::Review, &audit);
        card.record_change(db, &audit, "moved", log_text)?;
    }
    Ok(cards)
}

/// Archives the captured cards that only inspan has changed and that were last updated a day ago. Returns their ids.
pub fn archive_stale_captured_cards(db: &ProjectDb, now: Time) -> Result<Vec<CardId>> {
    let sql = format!(
        "SELECT id FROM cards WHERE status IN ('doing', 'review') AND {ON_BOARD_CONDITION} AND captured AND NOT touched AND updated_at <= ?"
    );
    let list_stale_ids = || db.query_rows(&sql, [now.0 - MILLISECONDS_PER_DAY], |row| row.get(0));
    // Usually no card is stale, and the write lock is not needed.
    if list_stale_ids()?.is_empty() {
        return Ok(Vec::new());
    }
    db.run_transaction(|| {
        let ids = list_stale_ids()?;
        edit::archive_cards(db, &ids, &AuditContext::from_watchdog(now))?;
        Ok(ids)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::fixture::*;
    use crate::board::log;

    fn capture_at_second(db: &ProjectDb, prompt: &str, second: i64) -> Option<Card> {
        capture_prompt(db, &parse_name("api"), prompt, Time(second * 1000)).unwrap()
    }

    fn load_status(db: &ProjectDb, id: &CardId) -> CardStatus {
        Card::load_by_id(db, id).unwrap().status
    }

    #[test]
    fn capture_prompt_with_task_creates_card_with_excerpt() {
        let (_directory, db) = create_test_db();
        let card = capture_at_second(&db, &"please fix the parser. ".repeat(20), 0).unwrap();
        assert_eq!(card.title, "Fix the parser");
        assert_eq!(card.description.len(), PROMPT_MARKER.len() + 301);
        assert_eq!(log::read_card_log(&db, &card.id).unwrap()[0].text, "capture: session prompt");
    }

    #[test]
    fn capture_prompt_only_after_debounce_interval_replaces_previous_card() {
        let (_directory, db) = create_test_db();
        let first = capture_at_second(&db, "please fix the parser", 0).unwrap();
        assert!(capture_at_second(&db, "and also the lexer", 44).is_none());
        let second = capture_at_second(&db, "now write the docs", 46).unwrap();
        assert_eq!(load_status(&db, &first.id), CardStatus::Review);
        assert_eq!(load_status(&db, &second.id), CardStatus::Doing);
    }

    #[test]
    fn capture_prompt_with_card_in_doing_does_not_count_towards_limit() {
        let (_directory, db) = create_test_db();
        let task_id = add_test_card(&db, "task", |card| card.status = CardStatus::Doing);
        capture_at_second(&db, "please fix the parser", 0).unwrap();
        assert_eq!(transition::list_cards_in_progress(&db, &parse_name("api")).unwrap(), [task_id]);
    }

    #[test]
    fn handle_turn_end_with_two_cards_in_doing_moves_only_captured_one() {
        let (_directory, db) = create_test_db();
        let task_id = add_test_card(&db, "task", |card| card.status = CardStatus::Doing);
        let captured = capture_at_second(&db, "please fix the parser", 0).unwrap();
        assert_eq!(handle_turn_end(&db, &parse_name("api"), Time(1000)).unwrap().len(), 1);
        assert_eq!(load_status(&db, &captured.id), CardStatus::Review);
        assert_eq!(load_status(&db, &task_id), CardStatus::Doing);
    }

    #[test]
    fn archive_stale_captured_cards_after_one_day_archives_only_untouched_cards() {
        let (_directory, db) = create_test_db();
        add_test_card(&db, "task", |card| card.status = CardStatus::Doing);
        let untouched = capture_at_second(&db, "please fix the parser", 0).unwrap();
        let touched = capture_at_second(&db, "now write the docs", 46).unwrap();
        edit::add_status_update(&db, &touched.id, &build_user_audit_context(Time(48_000)), "keep this").unwrap();
        assert!(archive_stale_captured_cards(&db, get_time_after_hours(23)).unwrap().is_empty());
        assert_eq!(archive_stale_captured_cards(&db, get_time_after_hours(25)).unwrap(), [untouched.id]);
    }

    #[test]
    fn skip_next_capture_with_different_whitespace_skips_prompt_once() {
        let (_directory, db) = create_test_db();
        skip_next_capture(&db, &parse_name("api"), "explain the\nbuild system", Time(0)).unwrap();
        assert!(capture_at_second(&db, "explain the build system ", 1).is_none());
        assert!(capture_at_second(&db, "explain the build system ", 1).is_some());
    }
}
