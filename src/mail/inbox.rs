//! Lists, counts and archives a recipient's unread messages.

use std::path::Path;

use rusqlite::params;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::lock::FileLock;
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::common::time::Time;
use crate::context::events;
use crate::db::ProjectDb;
use crate::mail::address::Address;
use crate::mail::message::{Message, MessageId, UNREAD_IDS_SQL};

define_error_codes! {
    /// A message was not sent to the owner of the inbox in which it was to be archived or restored.
    MAIL_MESSAGE_NOT_IN_INBOX: Failed,
}

/// Matches the unread deliveries to the address whose name is `?1` and whose workspace is `?2`.
pub(super) const UNREAD_CONDITION: &str = "recipient = ?1 AND workspace IS ?2 AND archived_at IS NULL";

/// Lists the unread messages of `recipient`, oldest first.
pub fn list_unread_messages(db: &ProjectDb, recipient: &Address) -> Result<Vec<Message>> {
    let clauses = format!("id IN (SELECT message FROM deliveries WHERE {UNREAD_CONDITION}) ORDER BY id");
    Message::select_where(db, &clauses, params![recipient.name, recipient.workspace])
}

/// Lists the ids of the unread messages of `recipient`.
pub fn list_unread_ids(db: &ProjectDb, recipient: &Address) -> Result<Vec<MessageId>> {
    let sql = format!("SELECT message FROM deliveries WHERE {UNREAD_CONDITION}");
    db.query_rows(&sql, params![recipient.name, recipient.workspace], |row| row.get(0).map(MessageId))
}

/// Counts the unread messages of removed agents that had the name of `recipient`, which does not receive them.
pub fn count_orphaned_messages(db: &ProjectDb, recipient: &Address) -> Result<usize> {
    let sql = format!("SELECT count(*) FROM ({UNREAD_IDS_SQL} AND workspace IS NOT ?2)");
    let count =
        db.query_optional_row(&sql, params![recipient.name, recipient.workspace], |row| row.get::<_, u32>(0))?;
    Ok(count.unwrap_or(0) as usize)
}

/// Locks the inbox of `recipient` until the result is dropped.
///
/// A reader holds the lock from listing the messages until it has archived them, so that concurrent readers never
/// receive the same message. Agents can write `store_directory`, so a symbolic link at the lock's path is not followed.
pub fn lock_inbox(store_directory: &Path, recipient: &Address) -> Result<FileLock> {
    let path = store_directory.join(format!("inbox-{}.lock", recipient.name.as_str().to_lowercase()));
    FileLock::acquire_without_following_symlink(&path)
}

/// Returns the number of unread messages of `recipient` and the time of the oldest, or `None` if there are none.
pub fn summarize_unread_messages(db: &ProjectDb, recipient: &Address) -> Result<Option<(usize, Time)>> {
    let sql = format!(
        "SELECT unread, sent_at
         FROM (SELECT count(*) AS unread, min(message) AS first FROM deliveries WHERE {UNREAD_CONDITION})
         JOIN messages ON id = first"
    );
    db.query_optional_row(&sql, params![recipient.name, recipient.workspace], |row| {
        Ok((row.get::<_, u32>(0)? as usize, row.get(1)?))
    })
}

/// Archives every unread message of `recipient` in one transaction, and returns their ids in ascending order.
pub fn archive_unread_messages(db: &ProjectDb, recipient: &Address, now: Time) -> Result<Vec<MessageId>> {
    db.run_transaction(|| {
        let mut ids = list_unread_ids(db, recipient)?;
        ids.sort_unstable();
        archive_messages(db, recipient, &ids, now)?;
        Ok(ids)
    })
}

/// Archives the messages `ids` for `recipient` in one transaction. An archived message stays archived.
pub fn archive_messages(db: &ProjectDb, recipient: &Address, ids: &[MessageId], now: Time) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    db.run_transaction(|| {
        set_archived_at(db, recipient, ids, Some(now))?;
        events::insert_event(db, "mail.archived", recipient.name.as_str(), &format_list(ids, 20))
    })
}

/// Marks the messages `ids` as unread and unannounced, so that they wake `recipient` again.
pub fn unarchive_messages(db: &ProjectDb, recipient: &Address, ids: &[MessageId]) -> Result<()> {
    set_archived_at(db, recipient, ids, None)
}

fn set_archived_at(db: &ProjectDb, recipient: &Address, ids: &[MessageId], archived_at: Option<Time>) -> Result<()> {
    let sql = "UPDATE deliveries SET archived_at = ?1, announced_at = iif(?1 IS NULL, NULL, announced_at)
               WHERE message = ? AND recipient = ? AND workspace IS ?";
    db.run_transaction(|| {
        for &id in ids {
            let row_count =
                db.execute_statement(sql, params![archived_at, id.0, recipient.name, recipient.workspace])?;
            if row_count == 0 {
                return Err(build_not_in_inbox_error(id, recipient, &Message::load_by_id(db, id)?.to).into());
            }
        }
        Ok(())
    })
}

fn build_not_in_inbox_error(id: MessageId, inbox_owner: &Address, recipients: &[Name]) -> Diagnostic {
    let message =
        format!("message {id} was not sent to `{}`, but to {}", inbox_owner.name, format_list(recipients, 10));
    let hint = match recipients.first() {
        Some(recipient) if *inbox_owner == Address::from_user() => {
            format!("name the inbox, as with `--inbox {recipient}`")
        }
        _ => "list the messages and their recipients with `inspan mail log`".into(),
    };
    Diagnostic::new(MAIL_MESSAGE_NOT_IN_INBOX, message).with_hint(hint)
}

/// The number of unread messages of every recipient in a project.
pub struct UnreadCounts(Vec<(Address, usize)>);

impl UnreadCounts {
    /// Loads all counts with one query.
    pub fn load_all(db: &ProjectDb) -> Result<Self> {
        let sql = "SELECT recipient, workspace, count(*) FROM deliveries WHERE archived_at IS NULL GROUP BY 1, 2";
        db.query_rows(sql, [], |row| Ok((Address::from_row(row)?, row.get::<_, u32>(2)? as usize))).map(Self)
    }

    /// Returns the number of unread messages of `recipient`.
    pub fn get_count(&self, recipient: &Address) -> usize {
        self.0.iter().filter(|(address, _)| address == recipient).map(|(_, count)| count).sum()
    }
}
