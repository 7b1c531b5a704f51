//! The side of the broker that runs outside the sandbox: it starts a worker for each request, and serves the request.
//!
//! Every field of a request is an agent's input, so the claimed identity is verified against the state database.

use std::time::Duration;

use serde_json::{Value, to_value};

use crate::agent::Agent;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::{ProjectId, RequestId};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::context::worker::WorkerCommand;
use crate::db::ProjectDb;
use crate::project::Project;
use crate::service::broker::protocol::{
    BrokerError, BrokerRequest, Operation, PushOperation, REQUEST_ACCEPT_TIMEOUT, RequestStage, StatusOperation,
};
use crate::service::broker::store;
use crate::service::broker::store::StoredRequest;

define_error_codes! {
    /// A broker request does not come from the current launch of the agent that it names.
    BROKER_REQUESTER_NOT_RUNNING: Refused,
}

/// The maximum number of workers that one call starts. Each reply changes the database, which triggers the next call.
const MAX_REQUEST_BATCH_SIZE: u32 = 8;
/// A client deletes its request. The request of a killed client is deleted after this time.
const REQUEST_RETENTION_DURATION: Duration = Duration::from_secs(24 * 60 * 60);

/// Starts a worker process for each waiting request of the project.
///
/// A request older than the accept timeout is skipped, because its client has timed out or was killed.
pub fn spawn_request_workers(app: &AppContext, project_id: &ProjectId) -> Result<()> {
    let db = app.open_project_db(project_id)?;
    let since = Time::now().get_earlier_by(REQUEST_ACCEPT_TIMEOUT);
    for id in store::list_waiting_request_ids(&db, since, MAX_REQUEST_BATCH_SIZE)? {
        if db.run_without_sync(|| store::advance_stage(&db, &id, RequestStage::Waiting, RequestStage::Dispatched))? {
            WorkerCommand::ServeBrokerRequest { project: project_id, request: &id }.spawn_detached()?;
        }
    }
    Ok(())
}

/// Performs the request `id` and stores its reply, unless another worker has started it or its client has withdrawn it.
///
/// The worker acts for the agent that the request names, so it takes no caller.
pub fn serve_request(project_id: &ProjectId, id: &RequestId) -> Result<()> {
    let app = AppContext::from_environment()?;
    let db = app.open_project_db(project_id)?;
    let lock_key = LockKey::BrokerRequest(id);
    let Some(_request_lock) = lock_key.try_acquire_lock(&app)? else { return Ok(()) };
    if store::advance_stage(&db, id, RequestStage::Dispatched, RequestStage::Running)? {
        let reply = perform_request(&app, &db, project_id, id)
            .map_err(|error| BrokerError::from(Diagnostic::from_error(&error)));
        db.run_transaction(|| {
            store::delete_requests_before(&db, Time::now().get_earlier_by(REQUEST_RETENTION_DURATION))?;
            store::store_reply(&db, id, &reply)
        })?;
    }
    Ok(std::fs::remove_file(lock_key.get_path(&app))?)
}

/// Authenticates the requester, performs the operation, and returns its serialized output.
fn perform_request(app: &AppContext, db: &ProjectDb, project_id: &ProjectId, id: &RequestId) -> Result<Value> {
    let StoredRequest { agent_name, launch, request } = store::load_request(db, id)?;
    let agent = Agent::resolve_name(app, Some(project_id), agent_name.as_str())?;
    if agent.launch.as_str() != launch || agent.is_stopped {
        let message = format!("broker request {id} is not from the running agent `{agent_name}`");
        return Err(Diagnostic::new(BROKER_REQUESTER_NOT_RUNNING, message).into());
    }
    log::info!("serving request {id} of {agent_name}");
    let project = Project::load_by_id(app, project_id)?;
    let output = match request {
        BrokerRequest::Commit(operation) => to_value(operation.perform_directly(app, &project, &agent.name)?),
        BrokerRequest::Assign(operation) => to_value(operation.perform_directly(app, &project, &agent.name)?),
        BrokerRequest::Note(operation) => to_value(operation.perform_directly(app, &project, &agent.name)?),
        BrokerRequest::Push => to_value(PushOperation.perform_directly(app, &project, &agent.name)?),
        BrokerRequest::Status => to_value(StatusOperation.perform_directly(app, &project, &agent.name)?),
    };
    Ok(output?)
}
