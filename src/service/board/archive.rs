//! Takes cards off the board, and restores them.

use crate::board::{CardId, edit};
use crate::common::error::Result;
use crate::service::context::RequestContext;

/// Archives all of the cards `ids`, or none.
pub fn archive_cards(context: &RequestContext, ids: &[CardId]) -> Result<()> {
    edit::archive_cards(context.get_project_db()?, ids, &context.build_audit_context())?;
    context.ensure_watchdog_after_write()
}

/// Restores all of the archived or cleared cards `ids`, or none.
pub fn unarchive_cards(context: &RequestContext, ids: &[CardId]) -> Result<()> {
    edit::unarchive_cards(context.get_project_db()?, ids, &context.build_audit_context())?;
    context.ensure_watchdog_after_write()
}

/// Hides the cards in done from every view, and returns their ids.
pub fn clear_done_cards(context: &RequestContext) -> Result<Vec<CardId>> {
    let ids = edit::clear_done_cards(context.get_project_db()?, &context.build_audit_context())?;
    context.ensure_watchdog_after_write()?;
    Ok(ids)
}
