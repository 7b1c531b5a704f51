//! Imports and exports cards.

use serde::Serialize;

use crate::board::CardId;
use crate::board::details::CardDetails;
use crate::board::transfer::import::ImportResult;
use crate::board::transfer::issues::IssueText;
use crate::board::transfer::{export, import, issues};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_list;
use crate::common::time::Time;
use crate::forge::detect::open_forge;
use crate::forge::types::Issue;
use crate::pull_request::target::detect_project_forge;
use crate::service::context::RequestContext;

define_error_codes! {
    /// Warning: lines of an imported file belong to no card.
    CARD_IMPORT_LINES_IGNORED: Failed,
    /// Warning: imported cards have the titles of cards that were on the board before.
    CARD_IMPORT_DUPLICATE_TITLES: Failed,
}

/// A card that [`import_cards`] or [`import_issues`] created.
#[derive(Debug, Serialize)]
pub struct ImportedCard {
    pub id: CardId,
    pub title: String,
}

/// Fails unless the project's database can be opened.
pub fn validate_card_import(context: &RequestContext) -> Result<()> {
    context.get_project_db().map(drop)
}

/// Imports all cards in `source`, which is a Markdown checklist or JSON Lines, or none.
pub fn import_cards(context: &RequestContext, source: &str) -> Result<Vec<ImportedCard>> {
    let ImportResult { cards, ignored_line_numbers, duplicate_title_ids } =
        import::import_cards(context.get_project_db()?, source, &context.build_audit_context())?;
    if !ignored_line_numbers.is_empty() {
        let message = format!("these lines are part of no card: {}", format_list(&ignored_line_numbers, 10));
        context.report_warning(Diagnostic::new(CARD_IMPORT_LINES_IGNORED, message));
    }
    if !duplicate_title_ids.is_empty() {
        let ids = format_list(&duplicate_title_ids, 10);
        let message = format!("these cards have the title of a card that was on the board already: {ids}");
        let hint = "to avoid duplicate work, archive the old or the new cards with `inspan board archive ID...`";
        context.report_warning(Diagnostic::new(CARD_IMPORT_DUPLICATE_TITLES, message).with_hint(hint));
    }
    context.ensure_watchdog_after_write()?;
    Ok(cards.into_iter().map(|card| ImportedCard { id: card.id, title: card.title }).collect())
}

/// Adds a card for each open issue of the project's forge that has none. With `label`, only issues that have it count.
pub fn import_issues(context: &RequestContext, label: Option<&str>) -> Result<Vec<ImportedCard>> {
    let db = context.get_project_db()?;
    let location = detect_project_forge(context.get_app()?, &context.load_store_project()?)?;
    let open_issues = open_forge(location.kind, &location.repository)?.list_open_issues(label)?;
    let to_text = |Issue { url, title, body, labels, .. }| IssueText { url, title, body, labels };
    let texts: Vec<_> = open_issues.into_iter().map(to_text).collect();
    let cards = issues::import_issues(db, &texts, &context.build_audit_context())?;
    context.ensure_watchdog_after_write()?;
    Ok(cards.into_iter().map(|card| ImportedCard { id: card.id, title: card.title }).collect())
}

/// Passes every card except cleared ones to `write_batch`, oldest first, from one snapshot of the board.
pub fn export_cards(context: &RequestContext, write_batch: impl FnMut(&[CardDetails]) -> Result<()>) -> Result<()> {
    export::export_cards(context.get_project_db()?, Time::now(), write_batch)
}
