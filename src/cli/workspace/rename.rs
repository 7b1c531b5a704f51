//! `inspan workspace rename`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::dispatch::rename::rename_workspace_and_update_jobs;
use crate::service::workspace::rename::{RenameWorkspaceRequest, RenameWorkspaceResponse, execute_rename};
use crate::ui;

const MAX_LISTED_AGENTS: usize = 10;

/// Give a workspace another name
///
/// Its directory, ports and agents stay as they are, and its cards follow it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace rename login sign-in --branch")]
pub struct Args {
    /// The workspace; `.` is the current one
    name: String,
    /// Letters, digits, `.`, `_` and `-`
    new_name: Name,
    /// Rename its branch too
    #[arg(short, long)]
    branch: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = RenameWorkspaceRequest { name: args.name, new_name: args.new_name, rename_branch: args.branch };
    let response = execute_rename(context, request, rename_workspace_and_update_jobs)?;
    let RenameWorkspaceResponse { name, branch, old_name, agent_names, .. } = &response;
    ui::print_status(format_args!("Renamed workspace `{old_name}` to `{name}`; its branch is `{branch}`"));
    let quoted_names: Vec<String> = agent_names.iter().map(|agent_name| format!("`{agent_name}`")).collect();
    match &quoted_names[..] {
        [] => {}
        [agent_name] => ui::print_status(format_args!("Its agent is still named {agent_name}")),
        names => ui::print_status(format_args!("Its agents are still named {}", format_list(names, MAX_LISTED_AGENTS))),
    }
    context.print_if_json(&response)
}
