//! `inspan script list`.

use crate::cli::context::CliContext;
use crate::cli::env::layer::WorkspaceSelectorArgs;
use crate::cli::workspace::scripts::print_script_table;
use crate::common::error::Result;
use crate::service::script::definitions::list_scripts;
use crate::ui;

/// List a workspace's scripts, each with the layer that defines it and whether it is trusted
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan script list login")]
pub struct Args {
    #[command(flatten)]
    selector: WorkspaceSelectorArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let scripts = list_scripts(context, args.selector.get_name())?;
    if context.is_json { ui::print_json(&scripts) } else { print_script_table(&scripts) }
}
