//! Loads and saves the per-agent data that the watchdog shares with `status` and with its own successor.
//!
//! Each write selects from `agents`, so it does nothing for an agent that has been removed in the meantime.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::params;
use serde::de::DeserializeOwned;

use crate::agent::Agent;
use crate::agent::session::check_in;
use crate::agent::session::check_in::{CheckIn, CheckInState};
use crate::common::error::Result;
use crate::common::id::AgentId;
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::events;
use crate::db::ProjectDb;
use crate::watchdog::observed_state::LastObservedState;
use crate::watchdog::supervisor_state::SupervisorState;

/// A delivery is recorded after its turn starts, so one that follows a check-in this closely may have preceded it.
const DELIVERY_RECORDING_DELAY: Duration = Duration::from_secs(2);

/// Loads the last observed state of every agent.
pub(super) fn load_observed_states(app: &AppContext) -> Result<HashMap<AgentId, LastObservedState>> {
    load_json_by_agent(app, "SELECT agent, sighting FROM sightings")
}

/// Saves the last observed state of `agent`, without waiting for the disk.
pub(super) fn save_observed_state(app: &AppContext, agent: &Agent, observed: &LastObservedState) -> Result<()> {
    let sql = "REPLACE INTO sightings SELECT id, ? FROM agents WHERE id = ?";
    app.state_db.run_without_sync(|| app.state_db.execute_statement(sql, params![JsonColumn(observed), agent.id]))?;
    Ok(())
}

/// Loads the supervisor state of every agent.
pub(super) fn load_supervisor_states(app: &AppContext) -> Result<HashMap<AgentId, SupervisorState>> {
    load_json_by_agent(app, "SELECT agent, duty FROM duties")
}

/// Saves the supervisor state of `agent`.
pub(super) fn save_supervisor_state(app: &AppContext, agent: &Agent, state: &SupervisorState) -> Result<()> {
    let sql = "REPLACE INTO duties SELECT id, ? FROM agents WHERE id = ?";
    app.state_db.execute_statement(sql, params![JsonColumn(state), agent.id])?;
    Ok(())
}

/// Loads the time at which the user last viewed each agent.
pub(super) fn load_view_times(app: &AppContext) -> Result<HashMap<AgentId, Time>> {
    let rows = app.state_db.query_rows("SELECT agent, at FROM looks", [], |row| <(AgentId, Time)>::try_from(row))?;
    Ok(rows.into_iter().collect())
}

/// Records that the user viewed `agent`, which clears its `done` badge.
pub fn record_view_time(app: &AppContext, agent: &Agent, viewed_at: Time) -> Result<()> {
    let sql = "REPLACE INTO looks SELECT id, ? FROM agents WHERE id = ?";
    app.state_db.run_without_sync(|| app.state_db.execute_statement(sql, params![viewed_at, agent.id]))?;
    Ok(())
}

/// Loads each agent's latest check-in, if it reports `blocked` or `waiting` and no prompt has followed it.
pub(super) fn load_blocked_check_ins(db: &ProjectDb) -> Result<HashMap<Name, CheckIn>> {
    let mut blocked_check_ins = HashMap::new();
    for (name, check_in) in check_in::load_latest_check_ins(db)? {
        let is_blocked = matches!(check_in.state, CheckInState::Blocked | CheckInState::Waiting);
        if is_blocked && !was_prompted_after(db, &name, check_in.at)? {
            blocked_check_ins.insert(name, check_in);
        }
    }
    Ok(blocked_check_ins)
}

fn was_prompted_after(db: &ProjectDb, agent: &Name, time: Time) -> Result<bool> {
    let sql = "SELECT 1 FROM turns WHERE agent = ? AND started_at > ?";
    Ok(db.query_optional_row(sql, params![agent, time], |_| Ok(()))?.is_some()
        || events::find_last_delivery(db, agent.as_str(), time.get_later_by(DELIVERY_RECORDING_DELAY))?.is_some())
}

/// Runs a query for an agent id and a JSON column.
///
/// A value that cannot be parsed, such as one from another version, is omitted, and the watchdog rebuilds it.
fn load_json_by_agent<T: DeserializeOwned>(app: &AppContext, sql: &str) -> Result<HashMap<AgentId, T>> {
    let rows = app.state_db.query_rows(sql, [], |row| Ok((row.get(0)?, row.get::<_, JsonColumn<T>>(1).ok())))?;
    Ok(rows.into_iter().filter_map(|(agent_id, column)| Some((agent_id, column?.0))).collect())
}
