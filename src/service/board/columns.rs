//! Lists, adds and removes the board's columns.

use serde::Serialize;

use crate::board::{CardStatus, column, list};
use crate::common::error::Result;
use crate::service::authorization::UserOnlyOperation;
use crate::service::context::RequestContext;

/// One row of [`list_columns`].
#[derive(Debug, Serialize)]
pub struct ColumnSummary {
    pub name: CardStatus,
    /// The number of unarchived cards.
    #[serde(rename = "cards")]
    pub card_count: usize,
    #[serde(rename = "terminal")]
    pub is_terminal: bool,
    #[serde(rename = "custom")]
    pub is_custom: bool,
}

/// Lists the columns in the board's order.
pub fn list_columns(context: &RequestContext) -> Result<Vec<ColumnSummary>> {
    let build_summary = |(name, card_count): (CardStatus, usize)| ColumnSummary {
        card_count,
        is_terminal: name.is_terminal(),
        is_custom: name.is_custom(),
        name,
    };
    Ok(list::count_cards_by_column(context.get_project_db()?)?.into_iter().map(build_summary).collect())
}

/// Adds a custom column, unless it exists.
pub fn add_column(context: &RequestContext, status: &CardStatus) -> Result<()> {
    column::add_column(context.get_project_db()?, status)?;
    context.ensure_watchdog_after_write()
}

/// Removes an empty custom column. Only the user may do this.
pub fn remove_column(context: &RequestContext, status: &CardStatus) -> Result<()> {
    context.require_user(UserOnlyOperation::RemoveColumn)?;
    column::remove_column(context.get_project_db()?, status)?;
    context.ensure_watchdog_after_write()
}
