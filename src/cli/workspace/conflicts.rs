//! `workspace conflicts`: shows the conflict forecast and the suggested merge order.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::service::merge::forecast::{ConflictForecastResponse, get_conflict_forecast};
use crate::ui;
use crate::ui::progress;
use crate::ui::table::{Table, build_cell};

const MAX_LISTED_FILE_COUNT: usize = 20;

/// Tell which workspaces will conflict with each other or with their base, and suggest a merge order
///
/// Uncommitted edits and new files count. Separate edits to one file are no conflict. No index or worktree is touched.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  inspan workspace conflicts
  inspan workspace conflicts --order | xargs -r inspan workspace merge --check \"cargo test\" --yes")]
pub struct Args {
    /// Print only the suggested order, one workspace a line
    #[arg(long)]
    order: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let forecast = progress::run_with_spinner("Comparing", |_| get_conflict_forecast(context))?;
    match (args.order, context.is_json) {
        (true, true) => ui::print_json(&forecast.merge_order)?,
        (true, false) => forecast.merge_order.iter().try_for_each(ui::print_output)?,
        (false, true) => ui::print_json(&forecast.conflicts)?,
        (false, false) => print_forecast(&forecast)?,
    }
    for omission in &forecast.omissions {
        ui::print_diagnostic_warning(omission);
    }
    Ok(())
}

fn print_forecast(forecast: &ConflictForecastResponse) -> Result<()> {
    if forecast.conflicts.is_empty() {
        ui::print_status("No conflicts found");
        return Ok(());
    }
    let mut table = Table::new(&["WORKSPACE", "CONFLICTS WITH", "FILES"]);
    for conflict in &forecast.conflicts {
        let suffix = if conflict.is_with_target { " (base)" } else { "" };
        table.add_row([
            build_cell(&conflict.workspace_name),
            build_cell(format!("{}{suffix}", conflict.other_name)),
            build_cell(format_list(&conflict.files, MAX_LISTED_FILE_COUNT)),
        ]);
    }
    table.print_table(2)?;
    if forecast.merge_order.len() > 1 {
        ui::print_output(format_args!("\nSuggested order: {}", format_list(&forecast.merge_order, usize::MAX)))?;
    }
    Ok(())
}
