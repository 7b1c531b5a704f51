//! `inspan workspace setup`.

use crate::cli::context::CliContext;
use crate::cli::workspace::scripts::{print_script_progress, print_script_status};
use crate::common::error::Result;
use crate::service::script::runs::{StartScriptRequest, skip_setup, start_setup_script};
use crate::ui;

/// Run a workspace's setup script again, in a tab, and wait for it
///
/// If it is running already, this waits for that run. First prompts wait until a setup has succeeded.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan trust allow && inspan workspace setup login")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// Do not wait
    #[arg(short, long)]
    detach: bool,
    /// Run nothing, and let in the prompts that wait for a failed or slow setup
    #[arg(long, conflicts_with = "detach")]
    skip: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if args.skip {
        let response = skip_setup(context, args.name.as_deref())?;
        ui::print_status(format_args!("Prompts in `{}` no longer wait for its setup", response.workspace));
        return context.print_if_json(&response);
    }
    let should_wait = !args.detach;
    let request = StartScriptRequest { workspace: args.name, should_wait };
    let response = start_setup_script(context, request, &mut print_script_progress)?;
    print_script_status(&response.workspace, response.run.script, should_wait);
    context.print_if_json(&response.run)
}
