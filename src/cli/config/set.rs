//! `inspan config set`.

use crate::common::error::Result;
use crate::service::config::settings::{ConfigContext, SetSettingRequest, get_setting, set_setting};
use crate::ui;

/// Change one setting, and keep the file's comments
///
/// A file that cannot be read is never overwritten.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inspan config set workspace.branch-prefix me/\n  inspan config set workspace.copy '[\".env*\"]'"
)]
pub struct Args {
    /// A key from `inspan config show`
    key: String,
    /// Text, a number, true, false, or a TOML list
    #[arg(allow_hyphen_values = true)]
    value: String,
}

pub fn run_command(context: &ConfigContext, Args { key, value }: Args, is_json: bool) -> Result<()> {
    set_setting(context, SetSettingRequest { key: key.clone(), value })?;
    let path = ui::format_home_relative_path(&context.directories.config_file, &context.directories.home);
    ui::print_status(format_args!("Set `{key}` in {path}"));
    if is_json { ui::print_json(&get_setting(context, &key)?) } else { Ok(()) }
}
