//! `inspan config show`.

use crate::common::error::Result;
use crate::config::keys::list_dotted_settings;
use crate::service::config::settings::{ConfigContext, load_settings};
use crate::ui;

/// Show every setting, with the defaults filled in
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan config show")]
pub struct Args {}

pub fn run_command(context: &ConfigContext, is_json: bool) -> Result<()> {
    let config = load_settings(context)?;
    if is_json {
        return ui::print_json(&config);
    }
    for (key, value) in list_dotted_settings(&config) {
        if value.is_null() {
            ui::print_output(format_args!("# {key} is not set"))?;
        } else {
            ui::print_output(format_args!("{key} = {value}"))?;
        }
    }
    Ok(())
}
