//! Reads an inbox, a message or a thread, and optionally archives what the caller received.
//!
//! Each use case passes the messages to the front end's `deliver` callback before it archives any. A message therefore
//! stays unread if the delivery fails, is truncated, or the process is killed during it.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_count;
use crate::common::time::Time;
use crate::mail::{Address, Message, MessageId, inbox};
use crate::service::context::RequestContext;
use crate::service::mail::address_book::{authorize_inbox_change, resolve_inbox_owner};

define_error_codes! {
    /// A warning: the output was closed before all messages were written, so none was archived.
    MAIL_DELIVERY_TRUNCATED: Failed,
    /// A warning: a removed agent of the same name has unread messages, which are not delivered.
    MAIL_MESSAGES_ORPHANED: Failed,
}

/// How much of the output a front end delivered to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeliveryOutcome {
    Complete,
    /// The caller stopped reading, so it is unknown which messages it received.
    Truncated,
}

/// The parameters of [`read_inbox`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ReadInboxRequest {
    /// The name of the inbox's owner. `None` selects the caller.
    pub owner: Option<String>,
    /// Archive the messages after they are delivered.
    pub should_archive: bool,
}

/// The result of [`read_inbox`].
#[derive(Debug, Serialize)]
pub struct ReadInboxResponse {
    pub owner: Name,
    /// The unread messages, oldest first.
    pub messages: Vec<Message>,
}

/// Passes the unread messages of an inbox to `deliver`.
///
/// With `should_archive`, the inbox is locked during the call, so concurrent readers receive each message once.
pub fn read_inbox(
    context: &RequestContext,
    request: ReadInboxRequest,
    deliver: impl FnOnce(&ReadInboxResponse) -> Result<DeliveryOutcome>,
) -> Result<ReadInboxResponse> {
    let db = context.get_project_db()?;
    let owner = resolve_inbox_owner(context, request.owner.as_deref())?;
    let inbox_lock = if request.should_archive {
        authorize_inbox_change(context, &owner)?;
        Some(inbox::lock_inbox(context.get_store_directory()?, &owner)?)
    } else {
        None
    };
    let orphaned_count = inbox::count_orphaned_messages(db, &owner)?;
    let mut messages = inbox::list_unread_messages(db, &owner)?;
    if request.should_archive {
        // The response describes the state after archiving.
        for message in &mut messages {
            message.remove_from_unread_by(&owner.name);
        }
    }
    let response = ReadInboxResponse { owner: owner.name.clone(), messages };
    let outcome = deliver(&response)?;
    if request.should_archive {
        archive_delivered_messages(context, &owner, &response.messages, outcome)?;
    }
    drop(inbox_lock);
    if orphaned_count > 0 {
        context.report_warning(build_orphaned_messages_warning(&owner.name, orphaned_count));
    }
    context.ensure_watchdog_after_write()?;
    Ok(response)
}

/// The parameters of [`read_message`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ReadMessageRequest {
    pub id: MessageId,
    /// Read every message of the thread that contains `id`.
    pub should_include_thread: bool,
    /// After the delivery, archive those of the messages that are in the caller's inbox.
    pub should_archive: bool,
}

/// Passes one message or its thread to `deliver`, oldest first, and returns the same messages.
pub fn read_message(
    context: &RequestContext,
    request: ReadMessageRequest,
    deliver: impl FnOnce(&[Message]) -> Result<DeliveryOutcome>,
) -> Result<Vec<Message>> {
    let db = context.get_project_db()?;
    let message = Message::load_by_id(db, request.id)?;
    let messages = if request.should_include_thread { message.load_thread(db)? } else { vec![message] };
    let outcome = deliver(&messages)?;
    if request.should_archive {
        archive_delivered_messages(context, &resolve_inbox_owner(context, None)?, &messages, outcome)?;
    }
    context.ensure_watchdog_after_write()?;
    Ok(messages)
}

/// Archives those of `messages` that are unread in the inbox of `owner`. `messages` must be sorted by id.
fn archive_delivered_messages(
    context: &RequestContext,
    owner: &Address,
    messages: &[Message],
    outcome: DeliveryOutcome,
) -> Result<()> {
    if outcome == DeliveryOutcome::Truncated {
        let message = "the output was truncated, so the mail stays unread";
        context.report_warning(Diagnostic::new(MAIL_DELIVERY_TRUNCATED, message));
        return Ok(());
    }
    let db = context.get_project_db()?;
    let mut ids = inbox::list_unread_ids(db, owner)?;
    ids.retain(|id| messages.binary_search_by_key(id, |message| message.id).is_ok());
    inbox::archive_messages(db, owner, &ids, Time::now())
}

fn build_orphaned_messages_warning(name: &Name, message_count: usize) -> Diagnostic {
    let message = format!("not shown: {} for an earlier agent named `{name}`", format_count(message_count, "message"));
    Diagnostic::new(MAIL_MESSAGES_ORPHANED, message)
        .with_hint(format!("list all mail to that name with `inspan mail log --to {name}`"))
}
