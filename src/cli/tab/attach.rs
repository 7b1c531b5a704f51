//! `inspan tab attach`.

use crate::cli::context::CliContext;
use crate::cli::tab::render::show_selected_tab;
use crate::cli::tab::selector_args::TabSelectorArgs;
use crate::common::error::Result;
use crate::service::tab::detach::attach_tab;

/// Bring a detached tab back into the workspace's session, and go to it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab attach server")]
pub struct Args {
    #[command(flatten)]
    selector: TabSelectorArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    show_selected_tab(context, &attach_tab(context, args.selector.into())?)
}
