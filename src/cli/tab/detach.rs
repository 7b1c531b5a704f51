//! `inspan tab detach`.

use crate::cli::context::CliContext;
use crate::cli::tab::selector_args::TabSelectorArgs;
use crate::common::error::Result;
use crate::service::tab::detach::detach_tab;
use crate::ui;

/// Take a tab out of the workspace's session, and leave its program running
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab detach server")]
pub struct Args {
    #[command(flatten)]
    selector: TabSelectorArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let tab = detach_tab(context, args.selector.into())?;
    ui::print_status(format_args!("Detached tab `{}`; `inspan tab attach` brings it back", tab.name));
    context.print_if_json(&tab)
}
