//! The `requests` table, through which the broker's client and server communicate. Agents can write every column.

use rusqlite::params;
use serde::Serialize;

use crate::common::error::{Context, Result};
use crate::common::id::{LaunchId, RequestId};
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::time::Time;
use crate::context::caller::Caller;
use crate::db::ProjectDb;
use crate::service::broker::protocol::{BrokerReply, BrokerRequest, RequestStage};

/// A request, with the identity that its client claims.
pub(super) struct StoredRequest {
    pub agent_name: Name,
    /// The text of the agent's launch id, or an empty string.
    pub launch: String,
    pub request: BrokerRequest,
}

/// The columns of a request that the server updates.
pub(super) struct RequestProgress {
    pub stage: RequestStage,
    /// The JSON text of the [`BrokerReply`].
    pub reply: Option<String>,
}

/// Stores `request` in the stage `Waiting`, and returns its id.
pub(super) fn insert_request(db: &ProjectDb, caller: &Caller, request: &BrokerRequest) -> Result<RequestId> {
    let id = RequestId::generate_random();
    let launch = caller.launch.as_ref().map_or("", LaunchId::as_str);
    db.execute_statement(
        "INSERT INTO requests (id, agent, launch, request, asked_at, stage) VALUES (?, ?, ?, ?, ?, ?)",
        params![id, caller.name, launch, JsonColumn(request), Time::now(), RequestStage::Waiting],
    )?;
    Ok(id)
}

/// Loads the request `id`, and fails if it is malformed or was deleted.
pub(super) fn load_request(db: &ProjectDb, id: &RequestId) -> Result<StoredRequest> {
    let row = db.query_optional_row("SELECT agent, launch, request FROM requests WHERE id = ?", [id], |row| {
        Ok(StoredRequest { agent_name: row.get(0)?, launch: row.get(1)?, request: row.get::<_, JsonColumn<_>>(2)?.0 })
    });
    row.with_context(|| format!("broker request {id} is not valid"))?
        .with_context(|| format!("broker request {id} was deleted"))
}

/// Loads the stage and the reply of the request `id`, and fails if it was deleted.
pub(super) fn load_request_progress(db: &ProjectDb, id: &RequestId) -> Result<RequestProgress> {
    let progress = db.query_optional_row("SELECT stage, answer FROM requests WHERE id = ?", [id], |row| {
        Ok(RequestProgress { stage: row.get(0)?, reply: row.get(1)? })
    })?;
    progress.with_context(|| format!("broker request {id} was deleted"))
}

/// Lists up to `limit` waiting requests that were stored at or after `since`, oldest first. Malformed ids are skipped.
pub(super) fn list_waiting_request_ids(db: &ProjectDb, since: Time, limit: u32) -> Result<Vec<RequestId>> {
    let sql = "SELECT id FROM requests WHERE stage = ? AND asked_at >= ? ORDER BY asked_at LIMIT ?";
    let ids = db.query_rows(sql, params![RequestStage::Waiting, since, limit], |row| Ok(row.get(0).ok()))?;
    Ok(ids.into_iter().flatten().collect())
}

/// Sets the stage of the request `id` to `next` if it is `expected`. Returns whether the stage changed.
pub(super) fn advance_stage(
    db: &ProjectDb,
    id: &RequestId,
    expected: RequestStage,
    next: RequestStage,
) -> Result<bool> {
    let sql = "UPDATE requests SET stage = ? WHERE id = ? AND stage = ?";
    Ok(db.execute_statement(sql, params![next, id, expected])? > 0)
}

/// Stores the reply to the request `id`, and sets its stage to `Answered`.
pub(super) fn store_reply(db: &ProjectDb, id: &RequestId, reply: &BrokerReply<impl Serialize>) -> Result<()> {
    let sql = "UPDATE requests SET stage = ?, answer = ? WHERE id = ?";
    db.execute_statement(sql, params![RequestStage::Answered, JsonColumn(reply), id])?;
    Ok(())
}

/// Deletes the request `id` if its stage is `expected`. Returns whether it was deleted.
pub(super) fn delete_request(db: &ProjectDb, id: &RequestId, expected: RequestStage) -> Result<bool> {
    Ok(db.execute_statement("DELETE FROM requests WHERE id = ? AND stage = ?", params![id, expected])? > 0)
}

/// Deletes every request that was stored before `cutoff`.
pub(super) fn delete_requests_before(db: &ProjectDb, cutoff: Time) -> Result<()> {
    db.execute_statement("DELETE FROM requests WHERE asked_at < ?", [cutoff])?;
    Ok(())
}
