//! `inspan tab clean`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::tab::clean::{StaleTabSummary, execute_tab_cleanup, plan_tab_cleanup};
use crate::ui;
use crate::ui::prompt::require_confirmation;

/// Close inspan's stale tabs, in every project
///
/// These are tabs whose program has ended, and running ones that inspan has no record of. It asks about the latter.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab clean --dry-run")]
pub struct Args {
    /// Only list them
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_tab_cleanup(context)?;
    let tabs = if args.dry_run {
        plan.tabs
    } else {
        confirm_running_tabs(&plan.tabs, args.yes)?;
        execute_tab_cleanup(context, plan)?
    };
    if tabs.is_empty() {
        ui::print_status("No stale tab was found");
    }
    let verb = if args.dry_run { "Would close" } else { "Closed" };
    for tab in &tabs {
        ui::print_status(format_args!("{verb} {}", describe_tab(tab)));
    }
    context.print_if_json(&tabs)
}

fn confirm_running_tabs(tabs: &[StaleTabSummary], is_confirmed: bool) -> Result<()> {
    let running_tabs: Vec<String> = tabs.iter().filter(|tab| tab.is_running).map(describe_tab).collect();
    if running_tabs.is_empty() {
        return Ok(());
    }
    require_confirmation(&format!("These still run: {}. Close them too?", running_tabs.join(", ")), is_confirmed)
}

fn describe_tab(tab: &StaleTabSummary) -> String {
    format!("`{}` in {}", tab.name, tab.session_name)
}
