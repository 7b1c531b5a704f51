//! Detects a card that stays in doing with no progress. Lists mark it as `rotting`, and nothing moves it.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::board::log::{CardLogEntry, read_card_log};
use crate::board::{Card, CardStatus};
use crate::common::error::Result;
use crate::common::time::Time;
use crate::db::ProjectDb;

const STALE_THRESHOLD: Duration = Duration::from_hours(3 * 24);

/// Returns whether a card is in doing and has not been updated within [`STALE_THRESHOLD`].
pub fn is_stale(status: &CardStatus, updated_at: Time, now: Time) -> bool {
    *status == CardStatus::Doing && now.get_duration_since(updated_at) > STALE_THRESHOLD
}

/// Returns whether `card` is stale, and neither its commit, its description nor a status update shows progress.
pub fn is_stalled(db: &ProjectDb, card: &Card, now: Time) -> Result<bool> {
    if !is_stale(&card.status, card.updated_at, now)
        || card.has_own_commit()
        || contains_progress_reference(&card.description)
    {
        return Ok(false);
    }
    let entries = read_card_log(db, &card.id)?;
    Ok(!entries.iter().filter_map(CardLogEntry::as_status_update).any(contains_progress_reference))
}

/// Returns whether `text` mentions a commit id, a pull request or a merge.
fn contains_progress_reference(text: &str) -> bool {
    static REFERENCE_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)/(pull|pull-requests|merge_requests)/\d+|\b[PM]R ?[#!]?\d+|\bmerged (in|into|to|as|at)\b")
            .expect("a valid pattern")
    });
    let is_commit_id = |word: &str| {
        (7..=64).contains(&word.len())
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && word.bytes().any(|byte| byte.is_ascii_digit())
            && word.bytes().any(|byte| byte.is_ascii_alphabetic())
    };
    text.split(|character: char| !character.is_ascii_alphanumeric()).any(is_commit_id)
        || REFERENCE_PATTERN.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::edit::add_status_update;
    use crate::board::fixture::*;

    /// Evaluates a card that entered doing at hour 0, and received `update` at hour 73.
    fn is_stalled_at_hour(update: Option<&str>, hour: i64) -> bool {
        let (_directory, db) = create_test_db();
        let id = add_test_card(&db, "a", |card| card.status = CardStatus::Doing);
        if let Some(text) = update {
            add_status_update(&db, &id, &build_user_audit_context(get_time_after_hours(73)), text).unwrap();
        }
        is_stalled(&db, &Card::load_by_id(&db, &id).unwrap(), get_time_after_hours(hour)).unwrap()
    }

    #[test]
    fn is_stalled_after_three_days_without_update_returns_true() {
        assert!(!is_stalled_at_hour(None, 72));
        assert!(is_stalled_at_hour(None, 73));
    }

    #[test]
    fn is_stalled_after_update_without_reference_counts_from_update() {
        let update = Some("the page was defaced on 20300101");
        assert!(!is_stalled_at_hour(update, 74));
        assert!(is_stalled_at_hour(update, 200));
    }

    #[test]
    fn is_stalled_after_update_with_commit_id_returns_false() {
        assert!(!is_stalled_at_hour(Some("first half in 3f2a9c1"), 200));
    }

    #[test]
    fn contains_progress_reference_with_pull_request_or_merge_returns_true() {
        for text in ["https://example.invalid/a/pull/7", "see PR #7", "Merged into main"] {
            assert!(contains_progress_reference(text), "{text}");
        }
    }
}
