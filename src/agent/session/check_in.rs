//! Stores the status that an agent reports about itself.
//!
//! A check-in requires only the project database, and never changes the state that inspan infers.

use std::collections::HashMap;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use crate::agent::AGENT_NOT_FOUND;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result};
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::text::format_excerpt;
use crate::common::time::Time;
use crate::context::events::insert_event;
use crate::db::ProjectDb;

/// The maximum number of characters in a summary.
pub const MAX_SUMMARY_LENGTH: usize = 2000;

/// The state that an agent reports in a check-in.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum CheckInState {
    Working,
    Waiting,
    Blocked,
    Idle,
    Done,
}
text_column!(CheckInState);

/// An agent's report of its own status.
#[derive(Clone, Debug, Serialize)]
pub struct CheckIn {
    pub state: CheckInState,
    pub summary: String,
    pub at: Time,
}

/// Stores a check-in of `agent`, replacing its previous one, and logs an event.
pub fn record_check_in(db: &ProjectDb, agent: &Name, state: CheckInState, summary: &str) -> Result<CheckIn> {
    let summary_length = summary.chars().count();
    if summary_length > MAX_SUMMARY_LENGTH {
        let message = format!("the summary has {summary_length} characters; the maximum is {MAX_SUMMARY_LENGTH}");
        return Err(Diagnostic::new(INVALID_ARGUMENT, message).into());
    }
    let check_in = CheckIn { state, summary: format_excerpt(summary, MAX_SUMMARY_LENGTH), at: Time::now() };
    if check_in.summary.is_empty() {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "the summary is empty").into());
    }
    db.run_transaction(|| {
        // A run is recorded before its program starts, so the row exists even for the agent's first command.
        let sql = "REPLACE INTO check_ins SELECT agent, ?, ?, ? FROM runs WHERE agent = ?";
        let row_count = db.execute_statement(sql, params![state, check_in.summary, check_in.at, agent])?;
        if row_count == 0 {
            return Err(Diagnostic::new(AGENT_NOT_FOUND, format!("this project has no agent named `{agent}`")).into());
        }
        insert_event(db, "agent.checked-in", agent.as_str(), &format!("{state}: {}", check_in.summary))
    })?;
    Ok(check_in)
}

/// Loads the latest check-in of each agent in the roster. An agent can write these rows, so invalid rows are skipped.
pub fn load_latest_check_ins(db: &ProjectDb) -> Result<HashMap<Name, CheckIn>> {
    let parse_row = |row: &Row| -> rusqlite::Result<_> {
        let summary = format_excerpt(row.get_ref(2)?.as_str()?, MAX_SUMMARY_LENGTH);
        Ok((row.get(0)?, CheckIn { state: row.get(1)?, summary, at: row.get(3)? }))
    };
    let sql = "SELECT agent, state, summary, at FROM check_ins WHERE agent IN (SELECT agent FROM roster)";
    let rows = db.query_rows(sql, [], |row| Ok(parse_row(row).ok()))?;
    Ok(rows.into_iter().flatten().collect())
}

/// Deletes the check-in of `agent`, if it has one.
pub fn delete_check_in(db: &ProjectDb, agent: &Name) -> Result<()> {
    db.execute_statement("DELETE FROM check_ins WHERE agent = ?", [agent])?;
    Ok(())
}
