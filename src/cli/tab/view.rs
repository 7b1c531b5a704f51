//! `inspan tab view`.

use std::path::PathBuf;

use crate::cli::context::CliContext;
use crate::cli::tab::render::show_created_tab;
use crate::cli::tab::selector_args::WorkspaceArgs;
use crate::common::error::Result;
use crate::service::tab::create::{ViewFileRequest, view_file};

/// Open a file of the workspace in your editor, in a new tab
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab view src/main.rs --workspace login")]
pub struct Args {
    /// A regular file, from the current directory if that is in the workspace, else from its root
    file: PathBuf,
    /// Use your pager
    #[arg(short, long)]
    pager: bool,
    #[command(flatten)]
    scope: WorkspaceArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let viewer_command = if args.pager {
        read_command_variable("PAGER").unwrap_or_else(|| "less".into())
    } else {
        read_command_variable("VISUAL").or_else(|| read_command_variable("EDITOR")).unwrap_or_else(|| "vi".into())
    };
    let request = ViewFileRequest {
        workspace: args.scope.workspace,
        file: args.file,
        viewer_command,
        should_select: context.can_switch_client(),
    };
    show_created_tab(context, &view_file(context, request)?)
}

/// Returns the value of the environment variable `name`, unless it is blank.
fn read_command_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|command| !command.trim().is_empty())
}
