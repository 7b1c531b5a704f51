//! `inspan trust list`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::time::{Time, format_age};
use crate::service::project::trust::list_approvals;
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List the projects that you have approved, and whether each approval still holds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan trust list")]
pub struct Args {}

pub fn run_command(context: &CliContext, _: Args) -> Result<()> {
    let approvals = list_approvals(context)?;
    if context.is_json {
        return ui::print_json(&approvals);
    }
    let mut table = Table::new(&["PROJECT", "VERDICT", "APPROVED", "FILE"]);
    for approval in &approvals {
        let age = format_age(Time::now().get_duration_since(approval.approved_at));
        table.add_row([
            build_cell(&approval.trust.project),
            build_cell(approval.status),
            build_cell(format!("{age} ago")),
            build_cell(&approval.file),
        ]);
    }
    table.print_table(3)
}
