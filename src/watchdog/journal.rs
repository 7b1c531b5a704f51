//! The journal: a log of bounded length with the watchdog's observations, decisions and actions.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::text::format_excerpt;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::service::context::RequestContext;

const MAX_JOURNAL_ENTRY_COUNT: i64 = 20_000;
const MAX_MESSAGE_LENGTH: usize = 500;

/// The category of a journal entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum JournalPhase {
    Observe,
    Decide,
    Act,
    /// The outcome of an action.
    Result,
    /// A turn has ended.
    Stop,
    /// The periodic count of agents and undelivered messages.
    Summary,
}
text_column!(JournalPhase);

/// One line of the journal. `project` and `agent` are empty in a summary.
#[derive(Serialize)]
pub struct JournalEntry {
    pub id: i64,
    pub at: Time,
    pub phase: JournalPhase,
    pub project: String,
    pub agent: String,
    pub message: String,
}

/// The parameters of [`list_journal_entries`].
#[derive(Serialize, Deserialize)]
pub struct ListJournalEntriesRequest {
    /// Selects all projects even inside a repository.
    pub all_projects: bool,
    /// The maximum number of entries, counted from the newest.
    pub limit: Option<u32>,
}

/// The result of [`list_journal_entries`].
#[derive(Serialize)]
pub struct ListJournalEntriesResponse {
    /// Oldest first.
    pub entries: Vec<JournalEntry>,
    pub cursor: JournalCursor,
}

/// The position from which [`poll_journal_entries`] continues.
#[derive(Serialize, Deserialize)]
pub struct JournalCursor {
    /// The selected project, or `None` for all.
    pub project: Option<Name>,
    last_id: i64,
}

/// Lists the newest entries of the current project, or of all projects outside a repository.
pub fn list_journal_entries(
    context: &RequestContext,
    request: ListJournalEntriesRequest,
) -> Result<ListJournalEntriesResponse> {
    let app = context.get_app()?;
    let project = if request.all_projects { None } else { context.find_project()?.map(|project| project.name) };
    // With a limit of 0 the list is empty, and the cursor must still start at the end of the journal.
    let newest_id = query_entries(app, None, 0, Some(1))?.last().map_or(0, |entry| entry.id);
    let entries = query_entries(app, project.as_ref(), 0, request.limit)?;
    let last_id = entries.last().map_or(newest_id, |entry| entry.id.max(newest_id));
    Ok(ListJournalEntriesResponse { entries, cursor: JournalCursor { project, last_id } })
}

/// Returns the entries that follow `cursor`, oldest first, and advances it.
pub fn poll_journal_entries(context: &RequestContext, cursor: &mut JournalCursor) -> Result<Vec<JournalEntry>> {
    let entries = query_entries(context.get_app()?, cursor.project.as_ref(), cursor.last_id, None)?;
    if let Some(newest) = entries.last() {
        cursor.last_id = newest.id;
    }
    Ok(entries)
}

/// Appends an entry, and deletes the oldest beyond the maximum count.
///
/// A failure is only logged, because it must not prevent the action that the entry describes.
pub(super) fn write_journal_entry(app: &AppContext, agent: Option<&Agent>, phase: JournalPhase, message: &str) {
    let db = &app.state_db;
    let project_name = agent.map_or("", |agent| agent.project_name.as_str());
    let agent_name = agent.map_or("", |agent| agent.name.as_str());
    let insert_entry = || {
        db.execute_statement(
            "INSERT INTO journal (at, phase, project, agent, message) VALUES (?, ?, ?, ?, ?)",
            params![Time::now(), phase, project_name, agent_name, format_excerpt(message, MAX_MESSAGE_LENGTH)],
        )?;
        db.execute_statement("DELETE FROM journal WHERE id <= ?", [db.last_insert_rowid() - MAX_JOURNAL_ENTRY_COUNT])
    };
    if let Err(error) = db.run_without_sync(|| db.run_transaction(insert_entry)) {
        log::warn!("cannot write the journal: {error:#}");
    }
}

/// Returns the newest `limit` entries with an id above `after_id`, oldest first. Summaries match every `project`.
fn query_entries(
    app: &AppContext,
    project: Option<&Name>,
    after_id: i64,
    limit: Option<u32>,
) -> Result<Vec<JournalEntry>> {
    let sql = "SELECT id, at, phase, project, agent, message FROM journal
               WHERE id > ? AND (?2 IS NULL OR project IN (?2, '')) ORDER BY id DESC LIMIT ?";
    let mut entries = app.state_db.query_rows(sql, params![after_id, project, limit.unwrap_or(u32::MAX)], |row| {
        let (id, at, phase, project, agent, message) = row.try_into()?;
        Ok(JournalEntry { id, at, phase, project, agent, message })
    })?;
    entries.reverse();
    Ok(entries)
}
