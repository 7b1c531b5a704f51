//! `inspan script unset`.

use crate::cli::context::CliContext;
use crate::cli::env::layer::LayerArgs;
use crate::cli::script::value_parsers::build_script_parser;
use crate::common::error::Result;
use crate::config::scripts::Script;
use crate::service::script::definitions::{UnsetScriptRequest, unset_script};
use crate::ui;

/// Take a script out of a project or a workspace
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan script unset run --workspace login")]
pub struct Args {
    /// The script
    #[arg(value_parser = build_script_parser())]
    script: Script,
    #[command(flatten)]
    layer: LayerArgs,
}

pub fn run_command(context: &CliContext, Args { script, layer }: Args) -> Result<()> {
    let definition = unset_script(context, UnsetScriptRequest { workspace: layer.workspace, script })?;
    ui::print_status(format_args!("Unset the {script} script of {}", definition.scope));
    context.print_if_json(&definition)
}
