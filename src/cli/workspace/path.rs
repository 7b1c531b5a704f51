//! `inspan workspace path`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::workspace::path::get_workspace_path;
use crate::ui;

/// Print a workspace's directory
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cd \"$(inspan workspace path login)\"")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let location = get_workspace_path(context, args.name.as_deref())?;
    if context.is_json {
        return ui::print_json(&location);
    }
    ui::print_bytes(&[location.path.as_os_str().as_encoded_bytes(), b"\n"].concat())
}
