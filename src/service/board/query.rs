//! Reads cards: lists, searches, the overview, one card and its log.

use serde::{Deserialize, Serialize};

use crate::board::details::CardDetails;
use crate::board::list::{ArchiveFilter, CardFilter, CardSummary};
use crate::board::log::CardLogEntry;
use crate::board::{Card, CardId, CardStatus, CardType, column, eligibility, list, log};
use crate::check::results;
use crate::check::results::CheckRecord;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::service::context::RequestContext;

define_error_codes! {
    /// Warning: a card is shown without its check, because the state database cannot be read.
    CARD_CHECK_UNREADABLE: Failed,
}

/// The input of [`list_cards`]. A card must match every condition that is set.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListCardsRequest {
    /// The card is in one of these columns. An empty list matches every column.
    pub statuses: Vec<CardStatus>,
    /// Replaces `statuses` with the columns that are not terminal.
    pub only_open: bool,
    #[serde(rename = "type")]
    pub kind: Option<CardType>,
    pub owner: Option<Name>,
    /// The card has all of these tags.
    pub tags: Vec<String>,
    /// Lists the archived cards instead of the unarchived ones.
    pub only_archived: bool,
}

/// Lists cards by column, then by priority and age.
pub fn list_cards(context: &RequestContext, request: ListCardsRequest) -> Result<Vec<CardSummary>> {
    let db = context.get_project_db()?;
    for status in &request.statuses {
        column::require_column(db, status)?;
    }
    let filter = CardFilter {
        archive_filter: if request.only_archived { ArchiveFilter::Archived } else { ArchiveFilter::Unarchived },
        statuses: if request.only_open { CardFilter::from_open_columns(db)?.statuses } else { request.statuses },
        kind: request.kind,
        owner: request.owner,
        tags: request.tags,
        search_terms: Vec::new(),
    };
    list::list_cards(db, &filter, Time::now())
}

/// Lists the cards, including archived ones, that contain all of `search_terms`.
pub fn search_cards(context: &RequestContext, search_terms: Vec<String>) -> Result<Vec<CardSummary>> {
    let filter = CardFilter { archive_filter: ArchiveFilter::All, search_terms, ..CardFilter::default() };
    list::list_cards(context.get_project_db()?, &filter, Time::now())
}

/// One column of [`get_board_overview`].
#[derive(Debug, Serialize)]
pub struct ColumnOverview {
    pub status: CardStatus,
    #[serde(rename = "count")]
    pub card_count: usize,
    /// Empty for a terminal column, whose cards are only counted.
    pub cards: Vec<CardSummary>,
}

/// Returns every column in the board's order, with its open cards.
pub fn get_board_overview(context: &RequestContext) -> Result<Vec<ColumnOverview>> {
    let db = context.get_project_db()?;
    let mut open_cards = list::list_cards(db, &CardFilter::from_open_columns(db)?, Time::now())?;
    let mut columns = Vec::new();
    for (status, card_count) in list::count_cards_by_column(db)? {
        let cards = open_cards.extract_if(.., |card| card.status == status).collect();
        columns.push(ColumnOverview { status, card_count, cards });
    }
    Ok(columns)
}

/// The result of [`show_card`].
#[derive(Debug, Serialize)]
pub struct ShowCardResponse {
    #[serde(flatten)]
    pub details: CardDetails,
    /// The latest check of the card's commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckRecord>,
}

impl ShowCardResponse {
    /// Returns why pickup skips the card, if it is an owned card in todo.
    pub fn find_pickup_skip_reason(&self, now: Time) -> Option<&'static str> {
        let CardDetails { card, blocked_by, .. } = &self.details;
        if card.status != CardStatus::Todo || card.owner.is_none() {
            return None;
        }
        eligibility::find_pickup_skip_reason(card, !blocked_by.is_empty(), now)
    }
}

/// Loads a card with its log and its latest check.
pub fn show_card(context: &RequestContext, id: &CardId) -> Result<ShowCardResponse> {
    let details = load_card_details(context, Card::load_by_id(context.get_project_db()?, id)?)?;
    let check = find_card_check(context, &details.card).unwrap_or_else(|error| {
        let message = format!("cannot read the check of {id}: {error:#}");
        context.report_warning(Diagnostic::new(CARD_CHECK_UNREADABLE, message));
        None
    });
    Ok(ShowCardResponse { details, check })
}

fn find_card_check(context: &RequestContext, card: &Card) -> Result<Option<CheckRecord>> {
    let Some(work) = &card.work else { return Ok(None) };
    results::find_latest_check(context.get_app()?, &context.load_store_project()?.id, &work.commit)
}

/// Loads the log and the derived fields of a card that another use case returned.
///
/// This is a separate call because only JSON output needs its queries.
pub fn load_card_details(context: &RequestContext, card: Card) -> Result<CardDetails> {
    CardDetails::from_card(context.get_project_db()?, card, Time::now())
}

/// Reads a card's log, oldest entry first.
pub fn read_card_log(context: &RequestContext, id: &CardId) -> Result<Vec<CardLogEntry>> {
    let db = context.get_project_db()?;
    let card = Card::load_by_id(db, id)?;
    log::read_card_log(db, &card.id)
}
