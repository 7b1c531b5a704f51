//! `inspan config unset`.

use crate::common::error::Result;
use crate::service::config::settings::{ConfigContext, unset_setting};
use crate::ui;

/// Take a setting out of the file, so that its default holds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan config unset ports.base")]
pub struct Args {
    /// A key from `inspan config show`
    key: String,
}

pub fn run_command(context: &ConfigContext, args: Args, is_json: bool) -> Result<()> {
    let response = unset_setting(context, args.key)?;
    let path = ui::format_home_relative_path(&context.directories.config_file, &context.directories.home);
    ui::print_status(format_args!("Unset `{}` in {path}", response.key));
    if is_json { ui::print_json(&response) } else { Ok(()) }
}
