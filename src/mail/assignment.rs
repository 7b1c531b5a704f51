//! Finds the assignment that a handoff answers.

use rusqlite::params;

use crate::common::error::Result;
use crate::db::ProjectDb;
use crate::git::refs::CommitId;
use crate::mail::address::Address;
use crate::mail::message::{ARCHIVED_IDS_SQL, UNREAD_IDS_SQL};

/// The commits of an assignment message.
pub struct Assignment {
    pub base: CommitId,
    /// The commit to review. A builder's assignment has none.
    pub head: Option<CommitId>,
    /// The recipient has sent a handoff since the assignment.
    pub is_handed_off: bool,
}

/// Finds the latest assignment to `recipient` that has a base commit, whether or not it is archived.
pub fn find_latest_assignment(db: &ProjectDb, recipient: &Address) -> Result<Option<Assignment>> {
    let sql = format!(
        "SELECT base, head, EXISTS (SELECT 1 FROM messages AS later WHERE later.sender = ?1
             AND later.sent_at >= messages.sent_at AND later.id > messages.id AND later.kind = 'handoff')
         FROM messages WHERE id IN ({UNREAD_IDS_SQL} UNION ALL {ARCHIVED_IDS_SQL})
             AND kind = 'assignment' AND base IS NOT NULL
             AND (SELECT workspace FROM deliveries WHERE message = id AND recipient = ?1) = ?2
         ORDER BY id DESC LIMIT 1"
    );
    db.query_optional_row(&sql, params![recipient.name, recipient.workspace], |row| {
        Ok(Assignment { base: row.get(0)?, head: row.get(1)?, is_handed_off: row.get(2)? })
    })
}
