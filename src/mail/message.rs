//! The record of a message, and the queries that load it.

use std::fmt;
use std::str::FromStr;

use rusqlite::{Params, Row, params};
use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::common::sql::{JsonColumn, text_column};
use crate::common::time::Time;
use crate::context::caller::{HUMAN_NAME, WATCHDOG_NAME};
use crate::db::ProjectDb;
use crate::git::refs::CommitId;
use crate::mail::address::Address;

define_error_codes! {
    /// No message has the given id.
    MAIL_MESSAGE_NOT_FOUND: Failed,
}

/// Selects the ids of the unread messages to the name in `?1`.
///
/// Unread and archived deliveries have separate indexes, so that sending a message updates only one of them.
pub(super) const UNREAD_IDS_SQL: &str = "SELECT message FROM deliveries WHERE recipient = ?1 AND archived_at IS NULL";
/// Selects the ids of the archived messages to the name in `?1`.
pub(super) const ARCHIVED_IDS_SQL: &str =
    "SELECT message FROM deliveries INDEXED BY archived WHERE recipient = ?1 AND archived_at IS NOT NULL";

/// The purpose of a message.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum MessageKind {
    #[default]
    Message,
    /// Gives the recipient a task.
    Assignment,
    /// Reports the result of an assignment.
    Handoff,
    /// Reports that an agent cannot continue.
    Blocked,
    /// Reports that an agent is waiting for a permission.
    Permission,
}
text_column!(MessageKind);

/// The number of a message. A later message of the same project has a larger one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MessageId(pub(super) i64);

impl FromStr for MessageId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim_start_matches('#').parse().map(Self).map_err(|_| "expected a message's number")
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The class of a message's author, which tells the reader how much authority the body has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SenderKind {
    User,
    Agent,
    Watchdog,
}

impl SenderKind {
    fn from_sender(sender: &Name) -> Self {
        match sender.as_str() {
            HUMAN_NAME => Self::User,
            WATCHDOG_NAME => Self::Watchdog,
            _ => Self::Agent,
        }
    }
}

/// A stored message, with the state of its deliveries.
#[derive(Clone, Debug, Serialize)]
pub struct Message {
    pub id: MessageId,
    /// The id of the first message of the thread, which may be this one.
    pub thread: MessageId,
    pub from: Name,
    #[serde(rename = "voice")]
    pub sender_kind: SenderKind,
    #[serde(skip)]
    sender_workspace: Option<WorkspaceId>,
    pub to: Vec<Name>,
    /// The recipients that have not archived the message.
    pub unread_by: Vec<Name>,
    pub kind: MessageKind,
    #[serde(rename = "urgent")]
    pub is_urgent: bool,
    /// The commit that the work starts from.
    pub base: Option<CommitId>,
    /// The commit that contains the work.
    pub head: Option<CommitId>,
    pub sent_at: Time,
    pub body: String,
}

impl Message {
    /// Loads the messages that match `clauses`, which is the SQL that follows `WHERE`.
    pub(super) fn select_where(db: &ProjectDb, clauses: &str, parameters: impl Params) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT id, coalesce(thread, id), sender, sender_workspace, kind, urgent, base, head, sent_at, body,
                 (SELECT json_group_array(recipient) FROM deliveries WHERE message = id),
                 (SELECT json_group_array(recipient) FROM deliveries WHERE message = id AND archived_at IS NULL)
             FROM messages WHERE {clauses}"
        );
        db.query_rows(&sql, parameters, Self::from_row)
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let sender = row.get(2)?;
        Ok(Self {
            id: MessageId(row.get(0)?),
            thread: MessageId(row.get(1)?),
            sender_kind: SenderKind::from_sender(&sender),
            from: sender,
            sender_workspace: row.get(3)?,
            kind: row.get(4)?,
            is_urgent: row.get(5)?,
            base: row.get(6)?,
            head: row.get(7)?,
            sent_at: row.get(8)?,
            body: row.get(9)?,
            to: row.get::<_, JsonColumn<_>>(10)?.0,
            unread_by: row.get::<_, JsonColumn<_>>(11)?.0,
        })
    }

    /// Loads the message `id`, and fails if it does not exist.
    pub fn load_by_id(db: &ProjectDb, id: MessageId) -> Result<Self> {
        Self::select_where(db, "id = ?", [id.0])?.pop().ok_or_else(|| {
            Diagnostic::new(MAIL_MESSAGE_NOT_FOUND, format!("message {id} does not exist"))
                .with_hint("list the messages with `inspan mail log`")
                .into()
        })
    }

    /// Loads every message of this message's thread, oldest first.
    pub fn load_thread(&self, db: &ProjectDb) -> Result<Vec<Self>> {
        Self::select_where(db, "id = ?1 OR thread = ?1 ORDER BY id", [self.thread.0])
    }

    /// Lists the newest `limit` messages that match the optional `sender` and `recipient`, oldest first.
    ///
    /// Archived messages are included.
    pub fn list_recent(
        db: &ProjectDb,
        sender: Option<&Name>,
        recipient: Option<&Name>,
        limit: u32,
    ) -> Result<Vec<Self>> {
        // Each query uses an index, so that a name with few messages does not cause a scan of the whole table.
        let newest_ids_sql = match (sender, recipient) {
            (None, None) => "SELECT id FROM messages ORDER BY id DESC LIMIT ?3".into(),
            (None, Some(_)) => {
                format!("SELECT * FROM ({ARCHIVED_IDS_SQL} ORDER BY message DESC LIMIT ?3) UNION ALL {UNREAD_IDS_SQL}")
            }
            (Some(_), _) => "SELECT id FROM messages WHERE sender = ?2
                AND (?1 IS NULL OR EXISTS (SELECT 1 FROM deliveries WHERE message = id AND recipient = ?1))
                ORDER BY sent_at DESC, id DESC LIMIT ?3"
                .into(),
        };
        let clauses = format!("id IN ({newest_ids_sql}) ORDER BY id DESC LIMIT ?3");
        let mut messages = Self::select_where(db, &clauses, params![recipient, sender, limit])?;
        messages.reverse();
        Ok(messages)
    }

    /// Lists the addresses that the recipients had when the message was sent.
    pub fn list_recipients(&self, db: &ProjectDb) -> Result<Vec<Address>> {
        db.query_rows("SELECT recipient, workspace FROM deliveries WHERE message = ?", [self.id.0], Address::from_row)
    }

    /// Returns the address that the sender had when the message was sent.
    pub fn get_sender_address(&self) -> Address {
        Address { name: self.from.clone(), workspace: self.sender_workspace.clone() }
    }

    /// Removes `recipient` from `unread_by` in this value. The database is not changed.
    pub fn remove_from_unread_by(&mut self, recipient: &Name) {
        self.unread_by.retain(|name| !name.matches_ignore_case(recipient.as_str()));
    }
}
