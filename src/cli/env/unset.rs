//! `inspan env unset`.

use crate::cli::context::CliContext;
use crate::cli::env::layer::LayerArgs;
use crate::common::error::Result;
use crate::service::variables::{UnsetVariablesRequest, unset_variables};
use crate::ui;

/// Take variables out of a project or a workspace
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan env unset RUST_LOG --workspace login")]
pub struct Args {
    /// The variables
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    layer: LayerArgs,
}

pub fn run_command(context: &CliContext, Args { names, layer }: Args) -> Result<()> {
    let response = unset_variables(context, UnsetVariablesRequest { workspace: layer.workspace, names })?;
    ui::print_status(format_args!("Unset {} for {}", response.names.join(", "), response.scope));
    context.print_if_json(&response.names)
}
