//! `inspan tab close`.

use crate::cli::context::CliContext;
use crate::cli::tab::render::describe_activity;
use crate::cli::tab::selector_args::TabSelectorArgs;
use crate::common::error::Result;
use crate::service::deferred_close::close_caller_pane;
use crate::service::tab::close::{execute_tab_close, plan_tab_close};
use crate::ui;
use crate::ui::prompt::require_confirmation;

/// Close a tab, and end all that it started
///
/// It asks first if that would interrupt an agent's turn, or a program that is not one of the workspace's scripts.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab close server")]
pub struct Args {
    #[command(flatten)]
    selector: TabSelectorArgs,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_tab_close(context, args.selector.into())?;
    if let Some(activity) = &plan.activity {
        require_confirmation(&format!("Close tab `{}`? {}", plan.tab_name, describe_activity(activity)), args.yes)?;
    }
    let response = execute_tab_close(context, plan)?;
    ui::print_status(format_args!("Closed tab `{}`", response.tab.name));
    context.print_if_json(&response.tab)?;
    close_caller_pane(context, response.deferred_close)
}
