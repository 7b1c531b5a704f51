//! Lists a project's messages, whether or not they are archived.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result};
use crate::common::name::Name;
use crate::context::caller::WATCHDOG_NAME;
use crate::mail::Message;
use crate::service::context::RequestContext;
use crate::service::mail::address_book::load_address_book;

/// The parameters of [`list_messages`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ListMessagesRequest {
    pub sender: Option<Name>,
    pub recipient: Option<Name>,
    /// The maximum number of messages to return.
    pub limit: u32,
}

/// The result of [`list_messages`].
#[derive(Debug, Serialize)]
pub struct ListMessagesResponse {
    /// The newest matching messages, oldest first.
    pub messages: Vec<Message>,
    /// The limit excluded at least one matching message.
    pub has_older_messages: bool,
}

/// Lists the newest messages that match the filters of `request`.
pub fn list_messages(context: &RequestContext, request: ListMessagesRequest) -> Result<ListMessagesResponse> {
    let db = context.get_project_db()?;
    let ListMessagesRequest { sender, recipient, limit } = request;
    // One additional row shows whether older messages exist.
    let mut messages = Message::list_recent(db, sender.as_ref(), recipient.as_ref(), limit.saturating_add(1))?;
    let has_older_messages = messages.len() > limit as usize;
    if has_older_messages {
        messages.remove(0);
    }
    if messages.is_empty() {
        // An unknown name is not an error, because the log also contains the messages of removed agents.
        let address_book = load_address_book(db)?;
        for name in [sender, recipient].into_iter().flatten() {
            if !name.matches_ignore_case(WATCHDOG_NAME)
                && let Err(error) = address_book.require_address(name.as_str())
            {
                context.report_warning(Diagnostic::from_error(&error));
            }
        }
    }
    Ok(ListMessagesResponse { messages, has_older_messages })
}
