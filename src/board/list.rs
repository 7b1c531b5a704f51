//! Lists, searches and counts cards. A summary has only the fields that lists show, because a board can be very large.

use rusqlite::{Row, ToSql, params_from_iter};
use serde::Serialize;

use crate::board::card_store::ON_BOARD_CONDITION;
use crate::board::tags::{compute_effective_priority, has_tag, read_tags_column};
use crate::board::{Card, CardId, CardStatus, CardType, NEEDS_YOU_TAG, column, dependencies, stale};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::caller::HUMAN_NAME;
use crate::db::ProjectDb;

/// The SQL condition for the few cards that are captured prompts or may need the user. SQLite uses the partial index
/// `cards_flagged` only for a query that contains these exact terms.
const FLAGGED_CONDITION: &str = "(captured OR tags LIKE '%needs:you%' OR reviewer LIKE 'human')";

/// The result column that a search appends to the columns of a summary.
const SEARCH_TEXT_COLUMN: &str =
    ", concat_ws(' ', id, title, tags, description, (SELECT group_concat(text, ' ') FROM card_log WHERE card = id))";
const SEARCH_TEXT_COLUMN_INDEX: usize = 12;

/// One row of a card list.
#[derive(Clone, Debug, Serialize)]
pub struct CardSummary {
    pub id: CardId,
    pub title: String,
    pub status: CardStatus,
    #[serde(rename = "type")]
    pub kind: CardType,
    pub owner: Option<Name>,
    pub reviewer: Option<Name>,
    /// The effective priority.
    pub priority: u8,
    pub tags: Vec<String>,
    /// The card was created from a prompt.
    #[serde(rename = "captured")]
    pub is_captured: bool,
    /// The card is open, and so is one of its dependencies.
    #[serde(rename = "blocked")]
    pub is_blocked: bool,
    /// The card has been in doing for three days with no progress.
    #[serde(rename = "rotting")]
    pub is_stalled: bool,
    /// The card is open, and is tagged `needs:you` or waits for the user's review.
    #[serde(rename = "needs_you")]
    pub needs_user: bool,
    #[serde(skip)]
    pub updated_at: Time,
    /// The order of creation.
    #[serde(skip)]
    sequence_number: i64,
}

/// Selects cards by whether they are archived. Cleared cards are never listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArchiveFilter {
    #[default]
    Unarchived,
    Archived,
    All,
}

/// The conditions of a card list. A card must match every one that is set.
#[derive(Clone, Debug, Default)]
pub struct CardFilter {
    pub archive_filter: ArchiveFilter,
    /// The card is in one of these columns. An empty list matches every column.
    pub statuses: Vec<CardStatus>,
    pub kind: Option<CardType>,
    pub owner: Option<Name>,
    /// The card has all of these tags.
    pub tags: Vec<String>,
    /// Each term occurs in the card's id, title, tags, description or log, in any letter case.
    pub search_terms: Vec<String>,
}

impl CardFilter {
    /// Creates the filter for the unarchived cards that are not in a terminal column.
    pub fn from_open_columns(db: &ProjectDb) -> Result<Self> {
        let statuses = column::list_columns(db)?.into_iter().filter(|status| !status.is_terminal()).collect();
        Ok(Self { statuses, ..Self::default() })
    }

    /// Builds the SQL condition and its parameters. Tags and search terms are matched in Rust, because SQLite folds
    /// the case of ASCII letters only.
    fn build_sql_condition(&self) -> (String, Vec<&dyn ToSql>) {
        let mut condition = String::from(match self.archive_filter {
            ArchiveFilter::Unarchived => ON_BOARD_CONDITION,
            ArchiveFilter::Archived => "archived_at IS NOT NULL AND deleted_at IS NULL",
            ArchiveFilter::All => "deleted_at IS NULL",
        });
        let mut parameters: Vec<&dyn ToSql> = self.statuses.iter().map(|status| status as _).collect();
        if !parameters.is_empty() {
            condition += &format!(" AND status IN ({})", vec!["?"; parameters.len()].join(", "));
        }
        if let Some(kind) = &self.kind {
            condition += " AND type = ?";
            parameters.push(kind);
        }
        if let Some(owner) = &self.owner {
            condition += " AND owner = ?";
            parameters.push(owner);
        }
        (condition, parameters)
    }
}

/// Lists the cards that match `filter`, sorted by column, then with captured prompts last, then by priority and age.
pub fn list_cards(db: &ProjectDb, filter: &CardFilter, now: Time) -> Result<Vec<CardSummary>> {
    query_summaries(db, "FROM cards WHERE", filter, now)
}

/// Lists the open cards that match [`FLAGGED_CONDITION`], at a cost that does not depend on the size of the board.
fn list_flagged_cards(db: &ProjectDb, now: Time) -> Result<Vec<CardSummary>> {
    let from_clause = format!("FROM cards INDEXED BY cards_flagged WHERE {FLAGGED_CONDITION} AND");
    query_summaries(db, &from_clause, &CardFilter::from_open_columns(db)?, now)
}

/// `from_clause` ends with `WHERE` or `AND`, and the condition of `filter` follows it.
fn query_summaries(db: &ProjectDb, from_clause: &str, filter: &CardFilter, now: Time) -> Result<Vec<CardSummary>> {
    let (condition, parameters) = filter.build_sql_condition();
    let search_terms: Vec<String> = filter.search_terms.iter().map(|term| term.to_lowercase()).collect();
    let search_column = if search_terms.is_empty() { "" } else { SEARCH_TEXT_COLUMN };
    let sql = format!(
        "SELECT number, id, title, status, type, owner, reviewer, priority, tags, captured, updated_at, {}{search_column}
         {from_clause} {condition}",
        dependencies::build_blocked_condition()
    );
    let mut summaries = Vec::new();
    db.query_rows(&sql, params_from_iter(parameters), |row| {
        if !search_terms.is_empty() {
            let text = row.get_ref(SEARCH_TEXT_COLUMN_INDEX)?.as_str().unwrap_or_default().to_lowercase();
            if !search_terms.iter().all(|term| text.contains(term)) {
                return Ok(());
            }
        }
        let summary = read_summary_row(row)?;
        if filter.tags.iter().all(|tag| has_tag(&summary.tags, tag)) {
            summaries.push(summary);
        }
        Ok(())
    })?;
    for summary in &mut summaries {
        if stale::is_stale(&summary.status, summary.updated_at, now) {
            summary.is_stalled = stale::is_stalled(db, &Card::load_including_deleted(db, &summary.id)?, now)?;
        }
    }
    let get_sort_key = |card: &CardSummary| (card.is_captured, card.priority, card.sequence_number);
    summaries.sort_unstable_by(|left, right| {
        left.status.cmp(&right.status).then_with(|| get_sort_key(left).cmp(&get_sort_key(right)))
    });
    Ok(summaries)
}

fn read_summary_row(row: &Row) -> rusqlite::Result<CardSummary> {
    let status: CardStatus = row.get(3)?;
    let reviewer: Option<Name> = row.get(6)?;
    let tags = read_tags_column(row, 8)?;
    let needs_user_review =
        status == CardStatus::Review && reviewer.as_ref().is_some_and(|name| name.matches_ignore_case(HUMAN_NAME));
    Ok(CardSummary {
        sequence_number: row.get(0)?,
        id: row.get(1)?,
        title: row.get(2)?,
        kind: row.get(4)?,
        owner: row.get(5)?,
        priority: compute_effective_priority(row.get(7)?, &tags),
        is_captured: row.get(9)?,
        updated_at: row.get(10)?,
        is_blocked: !status.is_terminal() && row.get(11)?,
        is_stalled: false,
        needs_user: !status.is_terminal() && (needs_user_review || has_tag(&tags, NEEDS_YOU_TAG)),
        status,
        reviewer,
        tags,
    })
}

/// Lists the open cards that are tagged `needs:you` or wait for the user's review.
pub fn list_cards_needing_user(db: &ProjectDb, now: Time) -> Result<Vec<CardSummary>> {
    Ok(list_flagged_cards(db, now)?.into_iter().filter(|card| card.needs_user).collect())
}

/// Counts the unarchived cards in each column, in the board's order.
pub fn count_cards_by_column(db: &ProjectDb) -> Result<Vec<(CardStatus, usize)>> {
    column::list_columns(db)?
        .into_iter()
        .map(|status| count_cards_in_column(db, &status).map(|card_count| (status, card_count)))
        .collect()
}

fn count_cards_in_column(db: &ProjectDb, status: &CardStatus) -> Result<usize> {
    let sql = format!("SELECT count(*) FROM cards WHERE status = ? AND {ON_BOARD_CONDITION}");
    Ok(db.query_optional_row(&sql, [status], |row| row.get::<_, u32>(0))?.unwrap_or(0) as usize)
}

/// The card counts of the status line. Only `needs_you_count` includes captured prompts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CardCounts {
    pub todo_count: usize,
    pub doing_count: usize,
    pub review_count: usize,
    pub needs_you_count: usize,
}

/// Computes the card counts of the status line from one snapshot of the database.
pub fn compute_card_counts(db: &ProjectDb, now: Time) -> Result<CardCounts> {
    let _snapshot = db.unchecked_transaction()?;
    let flagged_cards = list_flagged_cards(db, now)?;
    let count_tasks = |status: CardStatus| {
        let captured_count = flagged_cards.iter().filter(|card| card.is_captured && card.status == status).count();
        count_cards_in_column(db, &status).map(|card_count| card_count.saturating_sub(captured_count))
    };
    Ok(CardCounts {
        todo_count: count_tasks(CardStatus::Todo)?,
        doing_count: count_tasks(CardStatus::Doing)?,
        review_count: count_tasks(CardStatus::Review)?,
        needs_you_count: flagged_cards.iter().filter(|card| card.needs_user).count(),
    })
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::board::fixture::*;

    fn create_populated_db() -> (TempDir, ProjectDb) {
        let (directory, db) = create_test_db();
        let tagged_id = add_test_card(&db, "tagged", |card| card.tags = vec!["Needs:You".into()]);
        add_test_card(&db, "blocked", |card| card.depends_on = vec![tagged_id]);
        add_test_card(&db, "old", |card| card.status = CardStatus::Doing);
        add_test_card(&db, "to review", |card| {
            card.status = CardStatus::Review;
            card.reviewer = Some(parse_name("human"));
        });
        add_test_card(&db, "closed", |card| {
            card.status = CardStatus::Done;
            card.tags = vec![NEEDS_YOU_TAG.into()];
        });
        add_test_card(&db, "prompt", |card| {
            card.status = CardStatus::Review;
            card.captured = true;
        });
        (directory, db)
    }

    #[test]
    fn compute_card_counts_with_captured_and_closed_cards_excludes_them() {
        let (_directory, db) = create_populated_db();
        let expected = CardCounts { todo_count: 2, doing_count: 1, review_count: 1, needs_you_count: 2 };
        assert_eq!(compute_card_counts(&db, get_time_after_hours(99)).unwrap(), expected);
    }

    #[test]
    fn list_cards_with_blocked_and_stalled_cards_flags_them() {
        let (_directory, db) = create_populated_db();
        let cards = list_cards(&db, &CardFilter::default(), get_time_after_hours(99)).unwrap();
        let titles: Vec<_> =
            cards.iter().filter(|card| card.is_blocked || card.is_stalled).map(|card| &card.title).collect();
        assert_eq!(titles, ["blocked", "old"]);
    }

    #[test]
    fn list_cards_needing_user_with_tag_or_human_reviewer_returns_open_cards() {
        let (_directory, db) = create_populated_db();
        let titles: Vec<_> =
            list_cards_needing_user(&db, Time(0)).unwrap().into_iter().map(|card| card.title).collect();
        assert_eq!(titles, ["tagged", "to review"]);
    }
}
