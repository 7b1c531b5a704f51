//! Detects the format of a file of cards, and stores its cards in one transaction.

use std::collections::{HashMap, HashSet};

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::log::{CardLogEntry, append_log_entry};
use crate::board::log_event::IMPORTED_PREFIX;
use crate::board::transfer::checklist::{classify_lines, is_list_item, parse_checklist};
use crate::board::transfer::json_lines::{is_json_line, parse_json_lines};
use crate::board::transfer::parsed_card::{CARD_IMPORT_INVALID, ParsedCard, build_line_error};
use crate::board::{AuditContext, Card, CardId, column, dependencies};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_count;
use crate::common::time::Time;
use crate::context::events::insert_event;
use crate::db::ProjectDb;

define_error_codes! {
    /// An agent tried to import a card that it could not create with `board add`.
    CARD_IMPORT_DENIED: Refused,
}

/// The outcome of a successful import.
pub struct ImportResult {
    pub cards: Vec<Card>,
    /// The numbers of the lines, after the first card, that belong to no card.
    pub ignored_line_numbers: Vec<usize>,
    /// The new cards that have the title of a card that was on the board before.
    pub duplicate_title_ids: Vec<CardId>,
}

/// Imports all cards in `source`, or none. The cards skip the gates, which their logs record.
pub fn import_cards(db: &ProjectDb, source: &str, audit: &AuditContext) -> Result<ImportResult> {
    let (mut parsed_cards, ignored_line_numbers) = parse_source(&source.replace('\r', "\n"), audit.timestamp)?;
    if audit.is_by_agent() {
        parsed_cards.iter().try_for_each(authorize_agent_import)?;
    }
    let sql = format!("SELECT title FROM cards WHERE {ON_BOARD_CONDITION} AND status != 'discarded'");
    let existing_titles: HashSet<String> = db.query_rows(&sql, [], |row| row.get(0))?.into_iter().collect();
    db.run_transaction(|| {
        let line_numbers = insert_cards(db, &mut parsed_cards, audit)?;
        insert_dependencies(db, &parsed_cards, &line_numbers)?;
        insert_event(db, "board.imported", audit.actor.as_str(), &format_count(parsed_cards.len(), "card"))
    })?;
    let cards: Vec<Card> = parsed_cards.into_iter().map(|parsed| parsed.card).collect();
    let duplicate_title_ids =
        cards.iter().filter(|card| existing_titles.contains(&card.title)).map(|card| card.id.clone()).collect();
    Ok(ImportResult { cards, ignored_line_numbers, duplicate_title_ids })
}

/// Parses `source` in the format of its first card, and returns the cards and the numbers of the ignored lines.
///
/// A line in a code block or a comment selects the format only if no other line does, and only if it is JSON.
fn parse_source(source: &str, now: Time) -> Result<(Vec<ParsedCard>, Vec<usize>)> {
    let first_card_line = classify_lines(source)
        .find_map(|(line, is_verbatim)| (!is_verbatim && (is_json_line(line) || is_list_item(line))).then_some(line))
        .or_else(|| source.lines().find(|line| is_json_line(line) && !is_list_item(line)));
    match first_card_line {
        Some(line) if is_list_item(line) => Ok(parse_checklist(source, now)),
        Some(_) => Ok((parse_json_lines(source, now)?, Vec::new())),
        None if source.trim().is_empty() => Ok(Default::default()),
        None => {
            let hint =
                "write a line such as `- [ ] Fix the login test` or `{\"title\": \"Fix the login test\"}` for each";
            Err(Diagnostic::new(CARD_IMPORT_INVALID, "the file contains no cards").with_hint(hint).into())
        }
    }
}

/// Fails unless an agent could create the card with `board add`.
fn authorize_agent_import(parsed: &ParsedCard) -> Result<()> {
    let ParsedCard { line_number, card, log, .. } = parsed;
    let reason = if !card.status.allows_creation_by_agent() {
        format!("only the user can import a card in {}", card.status)
    } else if !card.gates.is_empty() || card.work.is_some() || !log.is_empty() {
        "only the user can import a card with `gates`, `work` or a `log`".into()
    } else if card.issue.is_some() {
        "only the user can import a card with an `issue`".into()
    } else {
        return Ok(());
    };
    let message = format!("line {line_number}: {reason}; nothing was imported");
    let hint = "remove that field from the line, and import the file again";
    Err(Diagnostic::new(CARD_IMPORT_DENIED, message).with_hint(hint).into())
}

/// Inserts the cards, adds each to its parent's `depends_on`, and returns the line number of each id.
fn insert_cards(
    db: &ProjectDb,
    parsed_cards: &mut [ParsedCard],
    audit: &AuditContext,
) -> Result<HashMap<CardId, usize>> {
    // Explicit ids are reserved first, so that no allocated id collides with one on a later line.
    for parsed in parsed_cards.iter().filter(|parsed| parsed.has_id) {
        parsed.card.id.reserve_number(db)?;
    }
    let mut line_numbers = HashMap::new();
    for index in 0..parsed_cards.len() {
        let parsed = &mut parsed_cards[index];
        insert_card(db, parsed, &line_numbers, audit).map_err(|error| build_line_error(parsed.line_number, error))?;
        let id = parsed.card.id.clone();
        line_numbers.insert(id.clone(), parsed.line_number);
        if let Some(parent_index) = parsed.parent_index {
            parsed_cards[parent_index].card.depends_on.push(id);
        }
    }
    Ok(line_numbers)
}

/// Validates and inserts one card with its log. `line_numbers` contains the cards that were inserted before it.
fn insert_card(
    db: &ProjectDb,
    parsed: &mut ParsedCard,
    line_numbers: &HashMap<CardId, usize>,
    audit: &AuditContext,
) -> Result<()> {
    let card = &mut parsed.card;
    card.normalize_and_validate()?;
    if parsed.has_custom_status {
        column::add_column(db, &card.status)?;
    }
    column::require_column(db, &card.status)?;
    if !parsed.has_id {
        card.id = CardId::allocate_next(db, card.get_agent_owner())?;
    } else if let Some(line_number) = line_numbers.get(&card.id) {
        return Err(Diagnostic::new(CARD_IMPORT_INVALID, format!("{} is also on line {line_number}", card.id)).into());
    } else if card.id.is_in_use(db)? {
        let message = format!("card {} already exists", card.id);
        let hint = "to add it as a new card, remove the `id` from that line";
        return Err(Diagnostic::new(CARD_IMPORT_INVALID, message).with_hint(hint).into());
    }
    card.save_row(db)?;
    for CardLogEntry { at, by, text } in std::mem::take(&mut parsed.log) {
        append_log_entry(db, &card.id, &AuditContext { actor: by, timestamp: at }, &text)?;
    }
    append_log_entry(db, &card.id, audit, &format!("{IMPORTED_PREFIX}{}, with no gate", card.status))
}

/// Inserts the dependencies of the cards, and fails if they form a cycle.
fn insert_dependencies(
    db: &ProjectDb,
    parsed_cards: &[ParsedCard],
    line_numbers: &HashMap<CardId, usize>,
) -> Result<()> {
    let dependents = parsed_cards.iter().filter(|parsed| !parsed.card.depends_on.is_empty());
    for parsed in dependents.clone() {
        dependencies::save_dependencies(db, &parsed.card, &[])
            .map_err(|error| build_line_error(parsed.line_number, error))?;
    }
    if let Some(cycle) = dependencies::find_cycle(db, dependents.map(|parsed| &parsed.card.id))? {
        let line_number = cycle.iter().find_map(|id| line_numbers.get(id)).copied().unwrap_or_default();
        let cause = Diagnostic::new(CARD_IMPORT_INVALID, dependencies::describe_cycle(&cycle));
        return Err(build_line_error(line_number, cause.into()));
    }
    Ok(())
}
