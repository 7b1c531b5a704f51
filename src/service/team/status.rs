//! Reports the status of a team.

use std::path::PathBuf;

use serde::Serialize;

use crate::common::error::Result;
use crate::service::broker;
use crate::service::broker::protocol::StatusOperation;
use crate::service::context::RequestContext;
use crate::team::status::MemberStatus;

/// The result of [`get_team_status`].
#[derive(Serialize)]
pub struct TeamStatusResponse {
    /// The members, the lead first. It is empty if no team has been started.
    pub members: Vec<MemberStatus>,
    /// The user's home directory, with which a front end can abbreviate paths.
    #[serde(skip)]
    pub home_directory: PathBuf,
}

/// Returns the status of each member of the team.
pub fn get_team_status(context: &RequestContext) -> Result<TeamStatusResponse> {
    let home_directory = context.get_app()?.directories.home.clone();
    let members = broker::execute_operation(context, &context.load_store_project()?, StatusOperation)?;
    Ok(TeamStatusResponse { members, home_directory })
}
