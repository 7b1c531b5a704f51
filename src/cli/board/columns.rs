//! `inspan board columns`.

use crate::board::CardStatus;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::board::columns::{add_column, list_columns, remove_column};
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List the columns, or add or remove one of your own
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board columns --add staging")]
pub struct Args {
    /// Add a column; it comes between review and done
    #[arg(long, value_name = "NAME")]
    add: Option<CardStatus>,
    /// Remove an empty column of your own
    #[arg(long, value_name = "NAME", conflicts_with = "add")]
    remove: Option<CardStatus>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if let Some(status) = &args.add {
        add_column(context, status)?;
    }
    if let Some(status) = &args.remove {
        remove_column(context, status)?;
    }
    let columns = list_columns(context)?;
    if context.is_json {
        return ui::print_json(&columns);
    }
    let mut table = Table::new(&["COLUMN", "CARDS"]);
    for column in &columns {
        table.add_row([build_cell(&column.name), build_cell(column.card_count)]);
    }
    table.print_table(2)
}
