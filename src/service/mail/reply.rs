//! Sends a reply in the thread of a message.

use serde::{Deserialize, Serialize};

use crate::board::ASK_USER_HINT;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::db::ProjectDb;
use crate::mail::send::MessageDraft;
use crate::mail::{Address, AddressBook, Message, MessageId, SenderKind};
use crate::service::context::RequestContext;
use crate::service::mail::address_book::load_address_book;
use crate::service::mail::send::{MessageContent, submit_draft};

define_error_codes! {
    /// The message to answer is a notification from inspan, which has no inbox.
    MAIL_REPLY_TO_WATCHDOG: Failed,
    /// The message to answer was sent by a script under a name that no agent has.
    MAIL_REPLY_TO_SCRIPT: Failed,
    /// A recipient of the reply was removed, and another agent has its name.
    MAIL_REPLY_RECIPIENT_REPLACED: Failed,
}

/// The parameters of [`reply_to_message`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ReplyToMessageRequest {
    /// The message to answer.
    pub id: MessageId,
    /// Also send the reply to the other recipients of that message.
    pub should_reply_to_all: bool,
    pub content: MessageContent,
}

/// The message to answer, and the addresses of the reply.
pub struct ReplyTarget {
    original: Message,
    sender: Address,
    recipients: Vec<Address>,
}

/// Fails unless the message `id` exists and every recipient of the reply has an inbox. It changes nothing.
pub fn validate_reply_target(
    context: &RequestContext,
    id: MessageId,
    should_reply_to_all: bool,
) -> Result<ReplyTarget> {
    let db = context.get_project_db()?;
    let address_book = load_address_book(db)?;
    let original = Message::load_by_id(db, id)?;
    let sender = address_book.resolve_sender(&context.caller.name);
    let recipients = list_reply_recipients(db, &original, &sender, should_reply_to_all)?;
    for recipient in &recipients {
        ensure_recipient_is_current(&address_book, recipient, original.id)?;
    }
    Ok(ReplyTarget { original, sender, recipients })
}

/// Sends a reply to the sender of a message. A reply to the caller's own message goes to that message's recipients.
pub fn reply_to_message(context: &RequestContext, request: ReplyToMessageRequest) -> Result<Message> {
    let ReplyTarget { original, sender, recipients } =
        validate_reply_target(context, request.id, request.should_reply_to_all)?;
    let draft = request.content.into_draft(context, sender, recipients)?;
    submit_draft(context, MessageDraft { thread: Some(original.thread), ..draft })
}

fn list_reply_recipients(
    db: &ProjectDb,
    original: &Message,
    sender: &Address,
    should_reply_to_all: bool,
) -> Result<Vec<Address>> {
    let mut recipients = original.list_recipients(db)?;
    let original_sender = original.get_sender_address();
    if original_sender == *sender {
        return Ok(recipients);
    }
    if original.sender_kind == SenderKind::Watchdog {
        let message = format!("message {} is a notification from inspan, which has no inbox", original.id);
        return Err(Diagnostic::new(MAIL_REPLY_TO_WATCHDOG, message).with_hint(ASK_USER_HINT).into());
    }
    recipients.retain(|recipient| should_reply_to_all && recipient != sender);
    recipients.push(original_sender);
    Ok(recipients)
}

/// Fails unless `recipient`, an address from the message `original_id`, is still in `address_book`.
fn ensure_recipient_is_current(address_book: &AddressBook, recipient: &Address, original_id: MessageId) -> Result<()> {
    let name = &recipient.name;
    if !recipient.is_agent() && address_book.find_address(name.as_str()).is_none() {
        let message = format!("message {original_id} was sent with `--as {name}`, and no agent has that name");
        let hint = format!("mark it as read with `inspan mail archive {original_id}`");
        return Err(Diagnostic::new(MAIL_REPLY_TO_SCRIPT, message).with_hint(hint).into());
    }
    if address_book.require_address(name.as_str())? != recipient {
        let message = format!("the `{name}` of message {original_id} was removed, and another agent has its name");
        let hint = format!("write to the new agent with `inspan mail send {name} TEXT`");
        return Err(Diagnostic::new(MAIL_REPLY_RECIPIENT_REPLACED, message).with_hint(hint).into());
    }
    Ok(())
}
