//! `inspan workspace exec`.

use std::ffi::OsString;
use std::num::NonZeroUsize;

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::script::exec::{
    ExecInWorkspaceRequest, ExecResult, ExecTarget, ProgramInvocation, RunInWorkspacesRequest, exec_in_workspace,
    run_in_workspaces,
};
use crate::ui;

/// Run a command in a workspace with its environment, or in all at once
///
/// In one workspace, the command has your terminal and its exit status is inspan's. With --all, each workspace's output
/// is shown when it ends, and the status is 1 if any failed. No shell is involved; for one, use `sh -c '...'`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inspan workspace exec login -- npm test\n  inspan workspace exec --all -- git status --short"
)]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// Every live workspace but the primary checkout
    #[arg(short, long, conflicts_with = "name")]
    all: bool,
    /// How many to run at once
    #[arg(short, long, default_value = "16", requires = "all")]
    jobs: NonZeroUsize,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let mut arguments = args.command;
    let program = arguments.remove(0); // clap requires at least one word
    let invocation = ProgramInvocation { program, arguments };
    let is_json = context.is_json;
    if !args.all && !is_json {
        let Err(error) = exec_in_workspace(context, ExecInWorkspaceRequest { workspace: args.name, invocation });
        return Err(error);
    }
    let target = if args.all { ExecTarget::AllWorkspaces } else { ExecTarget::Workspace(args.name) };
    let request = RunInWorkspacesRequest { target, invocation, max_concurrency: args.jobs };
    let response = run_in_workspaces(context, request, |result| if is_json { Ok(()) } else { print_result(result) })?;
    context.print_if_json(&response.results)?;
    response.require_success()
}

fn print_result(result: &ExecResult) -> Result<()> {
    let outcome = result.status.map_or("did not start".into(), |status| format!("exit {status}"));
    ui::print_output(format!("── {}: {outcome} ──\n{}", result.name, result.output).trim_end())
}
