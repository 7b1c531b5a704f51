//! Tests the board's rules through the use cases, with no process, repository or state database.

mod cards;
mod gates;
mod messages;
mod ownership;
mod transfer;

use std::cell::RefCell;
use std::fmt::Debug;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::board::gate::Acknowledgement;
use crate::board::{Card, CardId, CardStatus};
use crate::common::error::{Diagnostic, Result};
use crate::context::caller::Caller;
use crate::service::board::edit::{AddCardRequest, EditCardRequest, add_card, edit_card};
use crate::service::board::move_card::{MoveCardRequest, execute_card_move, plan_card_move};
use crate::service::board::query::{list_cards, read_card_log, show_card};
use crate::service::context::{RequestContext, RequestScope};

/// A project store in a temporary directory, and the warnings of the requests to it.
struct TestBoard {
    directory: TempDir,
    warnings: RefCell<Vec<Diagnostic>>,
}

impl TestBoard {
    fn new() -> Self {
        Self { directory: tempfile::tempdir().unwrap(), warnings: RefCell::default() }
    }

    /// Creates the context of a request by `name`.
    fn create_context(&self, name: &str) -> RequestContext<'_> {
        let caller = Caller {
            // Otherwise a write would open the state database in HOME, to check on the watchdog.
            is_inside_agent: true,
            granted_store_directory: Some(self.directory.path().into()),
            ..Caller::from_name(name.parse().unwrap())
        };
        RequestContext::new(caller, RequestScope::default(), |warning| self.warnings.borrow_mut().push(warning))
    }

    fn create_user_context(&self) -> RequestContext<'_> {
        self.create_context("human")
    }

    /// Returns the warnings since the previous call.
    fn take_warnings(&self) -> Vec<Diagnostic> {
        self.warnings.take()
    }
}

fn parse_id(text: &str) -> CardId {
    text.parse().unwrap()
}

fn parse_status(text: &str) -> CardStatus {
    text.parse().unwrap()
}

/// Adds a card in the column `status`. `patch` is a serialized `CardPatch`.
fn try_add(context: &RequestContext, title: &str, status: &str, patch: Value) -> Result<Card> {
    let request: AddCardRequest = serde_json::from_value(json!({"title": title, "status": status, "patch": patch}))?;
    add_card(context, request)
}

/// Adds a card like [`try_add`], and returns its id.
#[track_caller]
fn add_to_column(context: &RequestContext, title: &str, status: &str, patch: Value) -> String {
    try_add(context, title, status, patch).unwrap().id.to_string()
}

/// Adds a todo card with default fields, and returns its id.
#[track_caller]
fn add_todo(context: &RequestContext, title: &str) -> String {
    add_to_column(context, title, "todo", json!({}))
}

/// Applies `patch`, which is a serialized `CardPatch`.
fn try_edit(context: &RequestContext, id: &str, patch: Value) -> Result<Card> {
    let request: EditCardRequest = serde_json::from_value(json!({"id": id, "patch": patch}))?;
    Ok(edit_card(context, request)?.card)
}

/// Builds a request that acknowledges every item of the gate.
fn build_move_request(id: &str, target: &str) -> MoveCardRequest {
    MoveCardRequest {
        id: parse_id(id),
        target: parse_status(target),
        acknowledgement: Acknowledgement::All,
        force: false,
        override_doing_limit: false,
    }
}

fn run_move(context: &RequestContext, request: MoveCardRequest) -> Result<Card> {
    Ok(execute_card_move(context, plan_card_move(context, request)?)?.card)
}

/// Moves a card with every item of the gate acknowledged.
fn try_move(context: &RequestContext, id: &str, target: &str) -> Result<Card> {
    run_move(context, build_move_request(id, target))
}

#[track_caller]
fn force_move(context: &RequestContext, id: &str, target: &str) {
    run_move(context, MoveCardRequest { force: true, ..build_move_request(id, target) }).unwrap();
}

#[track_caller]
fn show_as_json(context: &RequestContext, id: &str) -> Value {
    json!(show_card(context, &parse_id(id)).unwrap())
}

/// Lists the titles that `request`, a serialized `ListCardsRequest`, selects.
#[track_caller]
fn list_titles(context: &RequestContext, request: Value) -> Vec<String> {
    let cards = list_cards(context, serde_json::from_value(request).unwrap()).unwrap();
    cards.into_iter().map(|card| card.title).collect()
}

/// Returns each entry of a card's log as `actor: text`.
#[track_caller]
fn read_log_lines(context: &RequestContext, id: &str) -> Vec<String> {
    let entries = read_card_log(context, &parse_id(id)).unwrap();
    entries.iter().map(|entry| format!("{}: {}", entry.by, entry.text)).collect()
}

/// Asserts the exit status and the code of a failed request, and returns its message and hint.
#[track_caller]
fn assert_error(result: Result<impl Debug>, exit_status: u8, code: &str) -> String {
    let diagnostic = Diagnostic::from_error(&result.unwrap_err());
    assert_eq!((diagnostic.code.kind as u8, &*diagnostic.code.name), (exit_status, code), "{diagnostic}");
    format_diagnostic(&diagnostic)
}

/// Asserts that the only warning since the previous call has the code `code`, and returns its message and hint.
#[track_caller]
fn assert_warning(board: &TestBoard, code: &str) -> String {
    let warnings = board.take_warnings();
    assert_eq!(warnings.iter().map(|warning| &*warning.code.name).collect::<Vec<_>>(), [code]);
    format_diagnostic(&warnings[0])
}

fn format_diagnostic(diagnostic: &Diagnostic) -> String {
    match &diagnostic.hint {
        Some(hint) => format!("{diagnostic}\nhint: {hint}"),
        None => diagnostic.to_string(),
    }
}
