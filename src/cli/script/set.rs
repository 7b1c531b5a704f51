//! `inspan script set`.

use crate::cli::context::CliContext;
use crate::cli::env::layer::LayerArgs;
use crate::cli::script::value_parsers::build_script_parser;
use crate::common::error::Result;
use crate::config::scripts::Script;
use crate::service::script::definitions::{SetScriptRequest, set_script};
use crate::ui;

/// Set a script for a project or a workspace
///
/// `setup` runs in a new or restored workspace, `run` on request, `archive` before it is shelved or removed, `on-done`
/// when an agent ends a turn, and `check` to test its work. Your own scripts need no approval, but one that the
/// repository defines wins over them.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inspan script set setup 'npm ci' 'npm run build'\n  inspan script set run 'npm start -- --port $INSPAN_PORT' --workspace login"
)]
pub struct Args {
    /// The script
    #[arg(value_parser = build_script_parser())]
    script: Script,
    /// Each is one quoted line for `sh -c`; they run in turn until one fails
    #[arg(value_name = "COMMAND", required = true)]
    commands: Vec<String>,
    #[command(flatten)]
    layer: LayerArgs,
}

pub fn run_command(context: &CliContext, Args { script, commands, layer }: Args) -> Result<()> {
    let definition = set_script(context, SetScriptRequest { workspace: layer.workspace, script, commands })?;
    let command_line = definition.commands.join(" && ");
    ui::print_status(format_args!("Set the {script} script of {}: {command_line}", definition.scope));
    context.print_if_json(&definition)
}
