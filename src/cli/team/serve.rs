//! `inspan team serve`, the hidden command of a broker worker.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::id::{ProjectId, RequestId};
use crate::process::detach_from_terminal;
use crate::service::broker::server::serve_request;

/// Perform and answer a sandboxed agent's request
#[derive(clap::Args)]
pub struct Args {
    project_id: ProjectId,
    request: RequestId,
}

pub fn run_command(_: &CliContext, args: Args) -> Result<()> {
    detach_from_terminal();
    serve_request(&args.project_id, &args.request)
}
