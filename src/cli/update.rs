//! `inspan update`.

use crate::common::error::Result;
use crate::config::directories::Directories;
use crate::service::self_update::{UpdateExecutableRequest, UpdateExecutableResponse, update_executable};
use crate::ui;
use crate::ui::progress::run_with_spinner;

/// Install the latest release from the location in your settings
///
/// It checks the release's signature and checksum, and keeps the current executable as `inspan.previous`. Running
/// agents are not disturbed.
#[derive(clap::Args)]
#[command(after_help = "Example:
  inspan config set update.location /srv/releases/inspan
  inspan config set update.public-key \"$(tail -n 1 minisign.pub)\"
  inspan update")]
pub struct Args {
    /// Only report whether there is a newer release
    #[arg(long)]
    check: bool,
    /// Skip the signature check; checksums alone do not show who made a release
    #[arg(long)]
    checksum_only: bool,
}

pub fn run_command(args: Args, is_json: bool) -> Result<()> {
    let directories = Directories::from_environment()?;
    let request = UpdateExecutableRequest { is_dry_run: args.check, skip_signature: args.checksum_only };
    let spinner_message = if args.check { "Checking for a newer release" } else { "Updating" };
    let response = run_with_spinner(spinner_message, |_| update_executable(&directories, request))?;
    if is_json { ui::print_json(&response) } else { ui::print_output(format_response(&response)) }
}

fn format_response(response: &UpdateExecutableResponse) -> String {
    let UpdateExecutableResponse { current, latest, .. } = response;
    match &response.backup_path {
        Some(path) => format!("Updated from {current} to {latest}; the previous executable is {}", path.display()),
        None if response.available => format!("{latest} is available; this is {current}"),
        None => format!("{current} is the latest"),
    }
}
