//! `inspan agent check-in`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::agent::session::check_in::CheckInState;
use crate::cli::internal::build_unscoped_context;
use crate::common::error::Result;
use crate::service::agent::check_in::{SubmitCheckInRequest, submit_check_in};
use crate::ui;

/// As an agent, say how your work stands
///
/// `agent list` shows it beside the state that inspan observes. It works inside a sandbox.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent check-in blocked \"The staging database refuses my login\"")]
pub struct Args {
    /// How it stands
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(CheckInState::VARIANTS).try_map(|state| state.parse::<CheckInState>()))]
    state: CheckInState,
    /// One line on what you are doing, have done or need
    #[arg(allow_hyphen_values = true)]
    summary: String,
}

pub fn run_command(args: Args, is_json: bool) -> Result<()> {
    let request = SubmitCheckInRequest { state: args.state, summary: args.summary };
    let check_in = submit_check_in(&build_unscoped_context()?, request)?;
    ui::print_status(format_args!("Checked in as {}", check_in.state));
    if is_json { ui::print_json(&check_in) } else { Ok(()) }
}
