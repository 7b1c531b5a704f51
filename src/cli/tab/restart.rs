//! `inspan tab restart`.

use crate::cli::context::CliContext;
use crate::cli::tab::render::{describe_activity, show_new_tab};
use crate::cli::tab::selector_args::TabSelectorArgs;
use crate::common::error::Result;
use crate::service::deferred_close::close_caller_pane;
use crate::service::tab::restart::{execute_tab_restart, plan_tab_restart};
use crate::ui;
use crate::ui::prompt::require_confirmation;

/// End a tab's program and start it again; an agent returns to its conversation
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab restart server")]
pub struct Args {
    #[command(flatten)]
    selector: TabSelectorArgs,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_tab_restart(context, args.selector.into())?;
    if let Some(activity) = &plan.activity {
        require_confirmation(&format!("Restart tab `{}`? {}", plan.tab_name, describe_activity(activity)), args.yes)?;
    }
    let response = execute_tab_restart(context, plan)?;
    ui::print_status(format_args!("Restarted tab `{}`", response.tab_name));
    show_new_tab(context, &response.new_tab)?;
    close_caller_pane(context, response.deferred_close)
}
