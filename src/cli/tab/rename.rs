//! `inspan tab rename`.

use crate::cli::context::CliContext;
use crate::cli::tab::selector_args::{TabSelectorArgs, WorkspaceArgs};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::tab::rename::{RenameTabRequest, rename_tab};
use crate::ui;

/// Change the name that a tab shows
///
/// An agent keeps its own name.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab rename shell server")]
pub struct Args {
    /// The tab's name, number or pane id
    tab: String,
    /// The new name
    name: Name,
    #[command(flatten)]
    scope: WorkspaceArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let selector = TabSelectorArgs { tab: Some(args.tab), scope: args.scope }.into();
    let response = rename_tab(context, RenameTabRequest { selector, new_name: args.name })?;
    ui::print_status(format_args!("Renamed tab `{}` to `{}`", response.previous_name, response.tab.name));
    context.print_if_json(&response.tab)
}
