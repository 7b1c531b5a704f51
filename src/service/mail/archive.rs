//! Marks messages as read or as unread.

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::mail::{MessageId, inbox};
use crate::service::context::RequestContext;
use crate::service::mail::address_book::{authorize_inbox_change, resolve_inbox_owner};

/// The change to make to an inbox.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArchiveAction {
    /// Marks these messages as read.
    Archive(Vec<MessageId>),
    /// Marks every unread message as read.
    ArchiveAll,
    /// Marks these messages as unread.
    Unarchive(Vec<MessageId>),
}

/// The parameters of [`archive_messages`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ArchiveMessagesRequest {
    /// The name of the inbox's owner. `None` selects the caller.
    pub owner: Option<String>,
    pub action: ArchiveAction,
}

/// The result of [`archive_messages`].
#[derive(Debug, Serialize)]
pub struct ArchiveMessagesResponse {
    pub owner: Name,
    /// The messages that the action applied to.
    pub ids: Vec<MessageId>,
}

/// Archives or restores messages in one inbox. If any id is invalid, nothing changes.
pub fn archive_messages(context: &RequestContext, request: ArchiveMessagesRequest) -> Result<ArchiveMessagesResponse> {
    let db = context.get_project_db()?;
    let owner = resolve_inbox_owner(context, request.owner.as_deref())?;
    authorize_inbox_change(context, &owner)?;
    let ids = match request.action {
        ArchiveAction::Archive(ids) => {
            inbox::archive_messages(db, &owner, &ids, Time::now())?;
            ids
        }
        ArchiveAction::ArchiveAll => inbox::archive_unread_messages(db, &owner, Time::now())?,
        ArchiveAction::Unarchive(ids) => {
            inbox::unarchive_messages(db, &owner, &ids)?;
            ids
        }
    };
    context.ensure_watchdog_after_write()?;
    Ok(ArchiveMessagesResponse { owner: owner.name, ids })
}
