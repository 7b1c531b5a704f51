//! `inspan tab list`.

use crate::cli::context::CliContext;
use crate::cli::tab::selector_args::WorkspaceArgs;
use crate::common::error::Result;
use crate::service::tab::list::list_tabs;
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List a workspace's tabs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab list login")]
pub struct Args {
    /// The workspace [default: the current one]
    #[arg(conflicts_with = "workspace")]
    name: Option<String>,
    #[command(flatten)]
    scope: WorkspaceArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let response = list_tabs(context, args.name.or(args.scope.workspace).as_deref())?;
    if context.is_json {
        return ui::print_json(&response.tabs);
    }
    if response.tabs.is_empty() {
        ui::print_status(format_args!("Workspace `{}` has no open tab", response.workspace_name));
        return Ok(());
    }
    let mut table = Table::new(&["#", "NAME", "KIND", "STATE", "PANE"]);
    for tab in response.tabs {
        let index_text = match tab.index {
            Some(index) if tab.is_active => format!("{index}*"),
            Some(index) => index.to_string(),
            None => "detached".into(),
        };
        table.add_row([
            build_cell(index_text),
            build_cell(tab.name),
            build_cell(tab.kind),
            build_cell(tab.state),
            build_cell(tab.pane),
        ]);
    }
    table.print_table(1)
}
