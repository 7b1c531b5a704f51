//! `inspan ports show`.

use crate::cli::context::CliContext;
use crate::cli::ports::render::print_port_table;
use crate::common::error::Result;
use crate::service::project::ports::get_port_usage;
use crate::ui;

/// Show one workspace's port range
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan ports show login --json | jq .start")]
pub struct Args {
    /// The workspace [default: the current one]
    #[arg(value_name = "WORKSPACE", conflicts_with = "workspace")]
    name: Option<String>,
    /// The same, as an option
    #[arg(short, long, value_name = "NAME")]
    workspace: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let usage = get_port_usage(context, args.name.or(args.workspace).as_deref())?;
    if context.is_json { ui::print_json(&usage) } else { print_port_table(&[usage]) }
}
