//! `inspan workspace run`.

use crate::cli::context::CliContext;
use crate::cli::workspace::scripts::{print_script_progress, print_script_status};
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::service::script::runs::{StartScriptRequest, run_check_script, start_run_script, stop_run_script};
use crate::ui;

/// Start or stop a workspace's run script, such as a dev server, in a tab
///
/// Have it listen on $INSPAN_PORT. A new run stops the one before, unless `inspan script mode` says otherwise.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan workspace run login\n  inspan workspace run login --stop")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// Stop every run, with all that it started
    #[arg(long, group = "action")]
    stop: bool,
    /// Wait for it, show its output, and fail if it does
    #[arg(short, long, group = "action")]
    wait: bool,
    /// Run the check script instead, and wait for it
    #[arg(long, group = "action")]
    check: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if args.stop {
        let response = stop_run_script(context, args.name.as_deref())?;
        let run_count = format_count(response.stopped_run_count, "run");
        ui::print_status(format_args!("Stopped {run_count} in `{}`", response.workspace));
        context.print_if_json(&response)
    } else if args.check {
        let response = run_check_script(context, args.name.as_deref(), &mut print_script_progress)?;
        context.print_if_json(&response.run)?;
        response.run.require_success(&response.workspace)
    } else {
        let request = StartScriptRequest { workspace: args.name, should_wait: args.wait };
        let response = start_run_script(context, request, &mut print_script_progress)?;
        print_script_status(&response.workspace, response.run.script, args.wait);
        context.print_if_json(&response.run)
    }
}
