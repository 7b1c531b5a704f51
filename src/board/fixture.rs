//! Databases and cards for this module's unit tests.

use tempfile::TempDir;

use crate::board::{AuditContext, Card, CardId, edit};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::caller::get_human_name;
use crate::db::ProjectDb;

/// Creates an empty database, which exists until the directory is dropped.
pub fn create_test_db() -> (TempDir, ProjectDb) {
    let directory = tempfile::tempdir().unwrap();
    let db = ProjectDb::open_in_directory(directory.path()).unwrap();
    (directory, db)
}

/// Parses a name that is known to be valid.
pub fn parse_name(text: &str) -> Name {
    text.parse().unwrap()
}

/// Returns the time `hour_count` hours after time zero.
pub fn get_time_after_hours(hour_count: i64) -> Time {
    Time(hour_count * 3_600_000)
}

/// Builds the context of a change that the user makes at `timestamp`.
pub fn build_user_audit_context(timestamp: Time) -> AuditContext {
    AuditContext { actor: get_human_name(), timestamp }
}

/// Builds a todo card of agent `api`, created at time zero.
pub fn build_test_card(title: &str) -> Card {
    Card { owner: Some(parse_name("api")), ..Card::new("T-1".parse().unwrap(), title, Time(0)) }
}

/// Adds the card of [`build_test_card`] as the user, after `customize` has changed it.
pub fn add_test_card(db: &ProjectDb, title: &str, customize: impl FnOnce(&mut Card)) -> CardId {
    let mut card = build_test_card(title);
    customize(&mut card);
    edit::add_card(db, card, &build_user_audit_context(Time(0)), false).unwrap().id
}

/// Edits a card as the user, at time zero.
pub fn edit_test_card(db: &ProjectDb, id: &CardId, modify: impl FnOnce(&mut Card)) -> Card {
    edit::apply_card_edit(db, id, &build_user_audit_context(Time(0)), modify).unwrap()
}
