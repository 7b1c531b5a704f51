//! `inspan script mode`.

use crate::cli::context::CliContext;
use crate::cli::env::layer::LayerArgs;
use crate::cli::script::value_parsers::build_run_mode_parser;
use crate::common::error::Result;
use crate::config::scripts::RunMode;
use crate::service::script::definitions::{SetRunModeRequest, set_run_mode};
use crate::ui;

/// Choose whether a new `workspace run` stops the one before
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan script mode concurrent --workspace login")]
pub struct Args {
    /// The run mode
    #[arg(value_parser = build_run_mode_parser())]
    mode: RunMode,
    #[command(flatten)]
    layer: LayerArgs,
}

pub fn run_command(context: &CliContext, Args { mode, layer }: Args) -> Result<()> {
    let response = set_run_mode(context, SetRunModeRequest { workspace: layer.workspace, run_mode: mode })?;
    ui::print_status(format_args!("Runs of {} are now {mode}", response.scope));
    context.print_if_json(&response)
}
