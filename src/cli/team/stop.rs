//! `inspan team stop`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::service::team::stop::{close_caller_pane, stop_team};
use crate::ui;
use crate::ui::progress::run_with_spinner;

/// Stop the team's workers, and close the journal's tab
///
/// The lead runs on, and nothing is removed. `inspan team start` brings the workers back in their conversations.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan team stop")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let response = run_with_spinner("Stopping the team", |_| stop_team(context))?;
    if response.workers.is_empty() {
        ui::print_status("No worker of the team was running");
    } else {
        let names: Vec<_> = response.workers.iter().map(|worker| &worker.name).collect();
        ui::print_status(format_args!("Stopped {}; the workspaces are unchanged", format_list(&names, 20)));
    }
    context.print_if_json(&response.workers)?;
    close_caller_pane(context, response.caller_pane)
}
