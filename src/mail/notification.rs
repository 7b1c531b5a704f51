//! Tracks which unread messages were announced to a recipient, so that each message wakes it once.

use rusqlite::{Row, params};

use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::db::ProjectDb;
use crate::mail::address::Address;
use crate::mail::inbox::UNREAD_CONDITION;

/// An unread message of which its recipient has not been notified.
#[derive(Clone, Debug, PartialEq)]
pub struct UnannouncedMessage {
    pub id: i64,
    pub sender: Name,
    pub is_urgent: bool,
    pub sent_at: Time,
}

impl UnannouncedMessage {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get(0)?, sender: row.get(1)?, is_urgent: row.get(2)?, sent_at: row.get(3)? })
    }
}

/// Lists the unannounced messages of `recipient`, oldest first.
///
/// Agents can write these rows, so a malformed row is skipped instead of causing an error.
pub fn list_unannounced_messages(db: &ProjectDb, recipient: &Address) -> Result<Vec<UnannouncedMessage>> {
    let sql = format!(
        "SELECT id, sender, urgent, sent_at FROM deliveries INDEXED BY unannounced JOIN messages ON id = message
         WHERE {UNREAD_CONDITION} AND announced_at IS NULL ORDER BY message"
    );
    let parameters = params![recipient.name, recipient.workspace];
    let rows = db.query_rows(&sql, parameters, |row| Ok(UnannouncedMessage::from_row(row).ok()))?;
    Ok(rows.into_iter().flatten().collect())
}

/// Returns the id of the latest message, or 0 if there is none.
pub fn get_latest_message_id(db: &ProjectDb) -> Result<i64> {
    Ok(db.query_optional_row("SELECT max(message) FROM deliveries", [], |row| row.get(0))?.flatten().unwrap_or(0))
}

/// Lists the recipients of the messages whose id is greater than `message_id`. Malformed rows are skipped.
pub fn list_recipients_after(db: &ProjectDb, message_id: i64) -> Result<Vec<Address>> {
    let sql = "SELECT DISTINCT recipient, workspace FROM deliveries WHERE message > ?";
    let rows = db.query_rows(sql, [message_id], |row| Ok(Address::from_row(row).ok()))?;
    Ok(rows.into_iter().flatten().collect())
}

/// Records that `recipient` was notified at `announced_at` of every message sent up to that time.
pub fn mark_announced(db: &ProjectDb, recipient: &Address, announced_at: Time) -> Result<()> {
    let sql = format!(
        "UPDATE deliveries SET announced_at = ?3
         WHERE {UNREAD_CONDITION} AND announced_at IS NULL AND (SELECT sent_at FROM messages WHERE id = message) <= ?3"
    );
    db.run_without_sync(|| db.execute_statement(&sql, params![recipient.name, recipient.workspace, announced_at]))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::id::WorkspaceId;
    use crate::mail::inbox::{UnreadCounts, archive_unread_messages};
    use crate::mail::send::{MessageDraft, has_sent_message_since, store_message};

    const SENT_AT: Time = Time(5);

    /// A database with one message from the watchdog to `api` and `web`.
    struct Fixture {
        db: ProjectDb,
        api: Address,
        web: Address,
        /// An agent that has the name of `api` and another workspace.
        replacement_api: Address,
        _directory: tempfile::TempDir,
    }

    impl Fixture {
        fn new() -> Self {
            let directory = tempfile::tempdir().unwrap();
            let db = ProjectDb::open_in_directory(directory.path()).unwrap();
            let [api, web, replacement_api] = ["api", "web", "API"]
                .map(|name| Address::from_agent(name.parse().unwrap(), WorkspaceId::generate_random()));
            store_message(&db, &MessageDraft::from_watchdog(vec![api.clone(), web.clone()], "hello"), SENT_AT).unwrap();
            Self { db, api, web, replacement_api, _directory: directory }
        }

        fn list_unannounced_recipients(&self) -> Vec<&Address> {
            [&self.api, &self.web, &self.replacement_api]
                .into_iter()
                .filter(|recipient| !list_unannounced_messages(&self.db, recipient).unwrap().is_empty())
                .collect()
        }
    }

    #[test]
    fn list_recipients_after_message_id_returns_only_later_recipients() {
        let Fixture { db, api, web, .. } = &Fixture::new();
        assert_eq!(list_recipients_after(db, 0).unwrap(), [api.clone(), web.clone()]);
        assert_eq!(list_recipients_after(db, get_latest_message_id(db).unwrap()).unwrap(), []);
    }

    #[test]
    fn mark_announced_for_other_workspace_or_earlier_time_changes_nothing() {
        let fixture = Fixture::new();
        mark_announced(&fixture.db, &fixture.replacement_api, Time(6)).unwrap();
        mark_announced(&fixture.db, &fixture.api, Time(4)).unwrap();
        assert_eq!(fixture.list_unannounced_recipients(), [&fixture.api, &fixture.web]);
    }

    #[test]
    fn list_unannounced_messages_after_announcement_or_archiving_omits_message() {
        let fixture = Fixture::new();
        mark_announced(&fixture.db, &fixture.api, Time(6)).unwrap();
        assert_eq!(fixture.list_unannounced_recipients(), [&fixture.web]);
        archive_unread_messages(&fixture.db, &fixture.web, Time(8)).unwrap();
        assert!(fixture.list_unannounced_recipients().is_empty());
    }

    #[test]
    fn get_count_with_announced_message_counts_it_until_archived() {
        let Fixture { db, api, web, replacement_api, .. } = &Fixture::new();
        mark_announced(db, api, Time(6)).unwrap();
        archive_unread_messages(db, web, Time(8)).unwrap();
        let counts = UnreadCounts::load_all(db).unwrap();
        assert_eq!([api, web, replacement_api].map(|recipient| counts.get_count(recipient)), [1, 0, 0]);
    }

    #[test]
    fn has_sent_message_since_with_archived_message_matches_recipient_and_time() {
        let Fixture { db, web, .. } = &Fixture::new();
        archive_unread_messages(db, web, Time(8)).unwrap();
        let sender = Address::from_watchdog().name;
        assert!(has_sent_message_since(db, &sender, &web.name, SENT_AT).unwrap());
        assert!(!has_sent_message_since(db, &sender, &web.name, Time(6)).unwrap());
        assert!(!has_sent_message_since(db, &sender, &Address::from_user().name, Time(0)).unwrap());
    }
}
