//! Validates a message, and stores it for all of its recipients in one transaction.

use rusqlite::{Transaction, TransactionBehavior, params};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::{format_byte_size, format_list, strip_control_characters};
use crate::common::time::Time;
use crate::context::caller::HUMAN_NAME;
use crate::context::events;
use crate::db::ProjectDb;
use crate::git::refs::CommitId;
use crate::mail::address::Address;
use crate::mail::message::{Message, MessageId, MessageKind};

define_error_codes! {
    /// The body of a message exceeds the size limit.
    MAIL_BODY_TOO_LARGE: Failed,
    /// The body of a message has no visible character.
    MAIL_BODY_EMPTY: Usage,
    /// A message has no recipient.
    MAIL_RECIPIENT_MISSING: Usage,
    /// An agent addressed a message to itself.
    MAIL_RECIPIENT_IS_SENDER: Usage,
}

/// The maximum size of a message's body.
pub const MAX_BODY_BYTES: usize = 256 << 10;

/// A message that has not been stored yet.
#[derive(Clone, Debug)]
pub struct MessageDraft {
    pub from: Address,
    pub to: Vec<Address>,
    pub kind: MessageKind,
    pub is_urgent: bool,
    /// The commit that the work starts from.
    pub base: Option<CommitId>,
    /// The commit that contains the work.
    pub head: Option<CommitId>,
    /// The id of the first message of the thread to continue, or `None` to start a thread.
    pub thread: Option<MessageId>,
    pub body: String,
}

impl MessageDraft {
    /// Creates a draft of the default kind that starts a thread.
    pub fn new(from: Address, to: Vec<Address>, body: impl Into<String>) -> Self {
        Self {
            from,
            to,
            kind: MessageKind::Message,
            is_urgent: false,
            base: None,
            head: None,
            thread: None,
            body: body.into(),
        }
    }

    /// Creates the draft of a notification from inspan itself.
    pub fn from_watchdog(to: Vec<Address>, body: impl Into<String>) -> Self {
        Self::new(Address::from_watchdog(), to, body)
    }

    fn validate_fields(&self) -> Result<(), Diagnostic> {
        if self.body.len() > MAX_BODY_BYTES {
            let message =
                format!("the message is larger than the limit of {}", format_byte_size(MAX_BODY_BYTES as u64));
            return Err(Diagnostic::new(MAIL_BODY_TOO_LARGE, message).with_hint("put it in a file, and mail the path"));
        }
        if strip_control_characters(&self.body).trim().is_empty() {
            return Err(Diagnostic::new(MAIL_BODY_EMPTY, "the message is empty"));
        }
        if self.to.is_empty() {
            return Err(Diagnostic::new(MAIL_RECIPIENT_MISSING, "the message has no recipient"));
        }
        // An agent that mails itself would wake itself in an infinite loop.
        if self.to.contains(&self.from) && !self.from.name.matches_ignore_case(HUMAN_NAME) {
            return Err(Diagnostic::new(MAIL_RECIPIENT_IS_SENDER, format!("`{}` cannot mail itself", self.from.name)));
        }
        Ok(())
    }
}

/// Validates and stores `draft`. It applies no team policy.
///
/// The message is durable when this returns or, inside a transaction, when that transaction commits.
pub fn store_message(db: &ProjectDb, draft: &MessageDraft, now: Time) -> Result<Message> {
    draft.validate_fields()?;
    let MessageDraft { from, to, kind, is_urgent, base, head, thread, body } = draft;
    db.run_transaction(|| {
        db.execute_statement(
            "INSERT INTO messages (thread, sender, sender_workspace, kind, urgent, base, head, sent_at, body)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![thread.map(|id| id.0), from.name, from.workspace, kind, is_urgent, base, head, now, body],
        )?;
        let id = MessageId(db.last_insert_rowid());
        for Address { name, workspace } in to {
            let sql = "INSERT INTO deliveries (message, recipient, workspace) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
            db.execute_statement(sql, params![id.0, name, workspace])?;
        }
        let message = Message::load_by_id(db, id)?;
        let detail = format!("{kind} {id} to {}", format_list(&message.to, 10));
        events::insert_event(db, "mail.sent", from.name.as_str(), &detail)?;
        Ok(message)
    })
}

/// Fails if `draft` is invalid or `db` cannot store it. The message is written in a transaction that is rolled back.
pub fn ensure_draft_is_storable(db: &ProjectDb, draft: &MessageDraft, now: Time) -> Result<()> {
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    store_message(db, draft, now)?;
    Ok(transaction.rollback()?)
}

/// Returns whether `sender` has sent a message to `recipient` at or after `since`.
pub fn has_sent_message_since(db: &ProjectDb, sender: &Name, recipient: &Name, since: Time) -> Result<bool> {
    let sql = "SELECT 1 FROM messages JOIN deliveries ON message = id
               WHERE sender = ? AND sent_at >= ? AND recipient = ? LIMIT 1";
    Ok(db.query_optional_row(sql, params![sender, since, recipient], |_| Ok(()))?.is_some())
}
