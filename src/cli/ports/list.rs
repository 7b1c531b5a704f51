//! `inspan ports list`.

use crate::cli::context::CliContext;
use crate::cli::ports::render::print_port_table;
use crate::common::error::Result;
use crate::service::project::ports::list_port_usage;
use crate::ui;

/// List the port ranges of all projects, and the ports that have a listener
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan ports list")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let entries = list_port_usage(context)?;
    if context.is_json { ui::print_json(&entries) } else { print_port_table(&entries) }
}
