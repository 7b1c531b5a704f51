//! Detects cards that mention a destructive command, and decides whether the user must approve them.

use std::sync::LazyLock;

use regex::Regex;

use crate::board::Card;
use crate::board::log::{CardLogEntry, read_card_log};
use crate::board::log_event::{EditedFields, LogEvent};
use crate::common::error::Result;
use crate::context::caller::HUMAN_NAME;
use crate::db::ProjectDb;

/// The reason that is displayed and logged for a card for which [`needs_approval`] returns `true`.
pub const UNAPPROVED_REASON: &str = "an agent wrote it, and it names a destructive command";

fn matches_destructive_pattern(text: &str) -> bool {
    static COMMAND_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix-u) \bpush\b [\ -~]* \s (--force|-[a-z]*f\b|\+\w) | \bforce[-\ ]push | \breset\b [\ -~]* --hard
            | \bhard[-\ ]reset | \brm \s+ (-[!-~]+\s+)* (-[a-z]*r|--recursive) | \bdrop \s+ (table|database|schema)\b";
        Regex::new(pattern).expect("a valid pattern")
    });
    COMMAND_PATTERN.is_match(text)
}

/// Returns whether the card's title or description mentions a destructive command.
pub fn contains_destructive_command(card: &Card) -> bool {
    matches_destructive_pattern(&card.title) || matches_destructive_pattern(&card.description)
}

/// Returns whether an agent wrote a destructive command into the card, and the user has not approved it since by
/// removing the tag `needs:you`.
pub fn needs_approval(db: &ProjectDb, card: &Card) -> Result<bool> {
    if !contains_destructive_command(card) {
        return Ok(false);
    }
    let entries = read_card_log(db, &card.id)?;
    let is_title_unapproved = is_field_unapproved(&entries, |fields| fields.is_title_changed);
    let is_description_unapproved = is_field_unapproved(&entries, |fields| fields.is_description_changed);
    Ok((is_title_unapproved && matches_destructive_pattern(&card.title))
        || (is_description_unapproved && matches_destructive_pattern(&card.description)))
}

/// Returns whether the latest entry that wrote or approved a field is by an actor other than the user.
fn is_field_unapproved(entries: &[CardLogEntry], is_field_changed: fn(EditedFields) -> bool) -> bool {
    let is_by_user = |entry: &CardLogEntry| entry.by.matches_ignore_case(HUMAN_NAME);
    let latest_entry = entries.iter().rfind(|entry| match entry.parse_event() {
        LogEvent::Created => true,
        LogEvent::Edited(fields) => is_field_changed(fields) || (fields.is_needs_you_tag_removed && is_by_user(entry)),
        _ => false,
    });
    latest_entry.is_some_and(|entry| !is_by_user(entry))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::fixture::*;
    use crate::board::{AuditContext, CardId, NEEDS_YOU_TAG, edit};
    use crate::common::time::Time;

    fn needs_approval_after_edit(db: &ProjectDb, id: &CardId, actor: &str, modify: fn(&mut Card)) -> bool {
        let audit = AuditContext { actor: parse_name(actor), timestamp: Time(0) };
        needs_approval(db, &edit::apply_card_edit(db, id, &audit, modify).unwrap()).unwrap()
    }

    #[test]
    fn needs_approval_after_edit_depends_on_author_of_destructive_field() {
        let (_directory, db) = create_test_db();
        let id = add_test_card(&db, "Fix rm -rf", |_| ());
        assert!(!needs_approval_after_edit(&db, &id, "api", |card| card.description = "harmless".into()));
        assert!(needs_approval_after_edit(&db, &id, "api", |card| card.description = "git reset --hard".into()));
        assert!(needs_approval_after_edit(&db, &id, "human", |card| card.title = "Tidy".into()));
    }

    #[test]
    fn needs_approval_after_user_removes_tag_returns_false_until_next_agent_edit() {
        let (_directory, db) = create_test_db();
        let id = add_test_card(&db, "Tidy", |_| ());
        assert!(needs_approval_after_edit(&db, &id, "api", |card| card.description = "git reset --hard".into()));
        for (actor, expected) in [("api", true), ("human", false)] {
            assert!(needs_approval_after_edit(&db, &id, "human", |card| card.tags.push(NEEDS_YOU_TAG.into())));
            assert_eq!(needs_approval_after_edit(&db, &id, actor, |card| card.tags.clear()), expected);
        }
        assert!(needs_approval_after_edit(&db, &id, "api", |card| card.title = "Drop table users".into()));
    }
}
