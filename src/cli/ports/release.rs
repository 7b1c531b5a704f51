//! `inspan ports release`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::{format_count, format_list};
use crate::service::project::ports::{execute_port_release, plan_port_release};
use crate::ui;
use crate::ui::prompt::require_confirmation;

const MAX_LISTED_RANGES: usize = 20;

/// Free the ranges of workspaces that no longer exist
///
/// Each is checked again after you confirm, and one that has a listener stays reserved.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan ports release")]
pub struct Args {
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_port_release(context)?;
    if !plan.ranges.is_empty() {
        require_confirmation(&format!("Release {}?", format_list(&plan.ranges, MAX_LISTED_RANGES)), args.yes)?;
    }
    let released_ranges = execute_port_release(context, plan)?;
    ui::print_status(format_args!("Released {}", format_count(released_ranges.len(), "range")));
    context.print_if_json(&released_ranges)
}
