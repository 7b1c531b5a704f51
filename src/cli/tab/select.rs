//! `inspan tab select`.

use crate::cli::context::CliContext;
use crate::cli::tab::render::show_selected_tab;
use crate::cli::tab::selector_args::TabSelectorArgs;
use crate::common::error::Result;
use crate::service::tab::select::select_tab;

/// Make a tab the current one, and go to it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab select shell --workspace login")]
pub struct Args {
    #[command(flatten)]
    selector: TabSelectorArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    show_selected_tab(context, &select_tab(context, args.selector.into())?)
}
