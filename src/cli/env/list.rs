//! `inspan env list`.

use crate::cli::context::CliContext;
use crate::cli::env::layer::WorkspaceSelectorArgs;
use crate::common::error::Result;
use crate::service::variables::list_variables;
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List a workspace's variables, each with the layer that sets it; values are never shown
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan env list login")]
pub struct Args {
    #[command(flatten)]
    selector: WorkspaceSelectorArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let variables = list_variables(context, args.selector.get_name())?;
    if context.is_json {
        return ui::print_json(&variables);
    }
    let mut table = Table::new(&["NAME", "LAYER"]);
    for variable in &variables {
        table.add_row([build_cell(&variable.name), build_cell(variable.layer)]);
    }
    table.print_table(2)
}
