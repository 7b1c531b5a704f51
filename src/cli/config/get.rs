//! `inspan config get`.

use serde_json::Value;

use crate::common::error::Result;
use crate::service::config::settings::{ConfigContext, get_setting};
use crate::ui;

/// Print one setting, or its default
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan config get ports.base")]
pub struct Args {
    /// A key from `inspan config show`
    key: String,
}

pub fn run_command(context: &ConfigContext, args: Args, is_json: bool) -> Result<()> {
    match get_setting(context, &args.key)? {
        value if is_json => ui::print_json(&value),
        Value::Null => Ok(()),
        Value::String(text) => ui::print_output(text),
        value => ui::print_output(value),
    }
}
