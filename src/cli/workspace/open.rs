//! `inspan workspace open`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::workspace::open::{attach_to_session, open_workspace_session};
use crate::ui;

/// Go to a workspace's tmux session, starting it if need be
///
/// Without a terminal it only makes sure that the session exists, and prints its name.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace open login")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let session = open_workspace_session(context, args.name.as_deref())?;
    if context.is_json {
        ui::print_json(&session)
    } else if context.can_switch_client() {
        attach_to_session(&session)
    } else {
        ui::print_output(session.session_name)
    }
}
