//! The event log of a project: what has happened in it, in order and of bounded length.

use rusqlite::{Row, params};
use serde::Serialize;

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::text::format_excerpt;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::db::ProjectDb;

const MAX_EVENT_COUNT: i64 = 100_000;
const MAX_DETAIL_LENGTH: usize = 500;
const SELECT_EVENTS_SQL: &str = "SELECT id, at, kind, subject, detail FROM events";

/// One entry of the event log.
#[derive(Clone, Debug, Serialize)]
pub struct ProjectEvent {
    pub id: i64,
    pub at: Time,
    /// `noun.verb`, such as `workspace.created`.
    pub kind: String,
    /// The name of the workspace, agent or other object that the event concerns.
    pub subject: String,
    pub detail: String,
}

/// Appends an event, and writes it to the log file.
///
/// A failure is only logged, because the operation that the event describes has already succeeded.
pub fn record_event(app: &AppContext, project: &ProjectId, kind: &str, subject: &str, detail: &str) {
    log::info!("{kind} {subject} {detail}");
    let result =
        app.open_project_db(project).and_then(|db| db.run_without_sync(|| insert_event(&db, kind, subject, detail)));
    if let Err(error) = result {
        log::warn!("cannot record a `{kind}` event: {error:#}");
    }
}

/// Appends an event, and deletes the oldest beyond the maximum count.
///
/// It joins the caller's transaction, and needs no [`AppContext`].
pub fn insert_event(db: &ProjectDb, kind: &str, subject: &str, detail: &str) -> Result<()> {
    db.run_transaction(|| {
        let values = params![Time::now(), kind, subject, format_excerpt(detail, MAX_DETAIL_LENGTH)];
        db.execute_statement("INSERT INTO events (at, kind, subject, detail) VALUES (?, ?, ?, ?)", values)?;
        db.execute_statement("DELETE FROM events WHERE id <= ?", [db.last_insert_rowid() - MAX_EVENT_COUNT])?;
        Ok(())
    })
}

/// Returns the newest `limit` events after the id `cursor` whose kind starts with `kind_prefix`, oldest first.
///
/// `cursor` advances to the end of the log, so that the next call does not scan events of other kinds again.
pub fn read_events(db: &ProjectDb, cursor: &mut i64, kind_prefix: &str, limit: u32) -> Result<Vec<ProjectEvent>> {
    let last_id = db.query_optional_row("SELECT coalesce(max(id), 0) FROM events", [], |row| row.get(0))?.unwrap_or(0);
    let sql = format!("{SELECT_EVENTS_SQL} WHERE id > ? AND id <= ? AND instr(kind, ?) = 1 ORDER BY id DESC LIMIT ?");
    let mut events = db.query_rows(&sql, params![*cursor, last_id, kind_prefix, limit], read_event_row)?;
    events.reverse();
    *cursor = last_id;
    Ok(events)
}

/// Returns the latest `prompt.delivered` event of `agent`, unless it is older than `since`.
pub fn find_last_delivery(db: &ProjectDb, agent: &str, since: Time) -> Result<Option<ProjectEvent>> {
    let sql = format!("{SELECT_EVENTS_SQL} WHERE kind = 'prompt.delivered' AND subject = ? ORDER BY id DESC LIMIT 1");
    Ok(db.query_optional_row(&sql, [agent], read_event_row)?.filter(|event| event.at >= since))
}

fn read_event_row(row: &Row) -> rusqlite::Result<ProjectEvent> {
    let (id, at, kind, subject, detail) = row.try_into()?;
    Ok(ProjectEvent { id, at, kind, subject, detail })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn read_events_with_kind_prefix_advances_cursor_past_other_kinds() {
        let directory = tempfile::tempdir().unwrap();
        let db = ProjectDb::open_in_directory(directory.path()).unwrap();
        for kind in ["selected", "other", "other"] {
            insert_event(&db, kind, "", "").unwrap();
        }
        let mut cursor = 0;
        assert_eq!(read_events(&db, &mut cursor, "selected", 9).unwrap().len(), 1);
        assert_eq!(cursor, 3);
    }
}
