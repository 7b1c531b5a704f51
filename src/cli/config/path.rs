//! `inspan config path`.

use crate::common::error::Result;
use crate::service::config::settings::{ConfigContext, get_config_path};
use crate::ui;

/// Print where your settings file is, or would be
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cat \"$(inspan config path)\"")]
pub struct Args {}

pub fn run_command(context: &ConfigContext, is_json: bool) -> Result<()> {
    let response = get_config_path(context);
    if is_json { ui::print_json(&response) } else { ui::print_output(response.path.display()) }
}
