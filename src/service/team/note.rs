//! Adds a note to the team's knowledge base.

use crate::common::error::Result;
use crate::service::broker;
use crate::service::broker::protocol::NoteOperation;
use crate::service::context::RequestContext;
use crate::team::note::TeamNote;

/// Appends `text` to the team's notes, with the caller as its author.
pub fn add_note(context: &RequestContext, text: String) -> Result<TeamNote> {
    broker::execute_operation(context, &context.load_store_project()?, NoteOperation { text })
}
