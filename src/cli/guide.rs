//! `inspan guide`.

use serde::Serialize;

use crate::common::error::Result;
use crate::ui;

/// Print the guide for agents: who they are, and how to use mail and the board
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan guide")]
pub struct Args {}

#[derive(Serialize)]
struct GuideOutput {
    guide: &'static str,
}

pub fn run_command(is_json: bool) -> Result<()> {
    let guide = include_str!("guide.md").trim_end();
    if is_json { ui::print_json(&GuideOutput { guide }) } else { ui::print_output(guide) }
}
