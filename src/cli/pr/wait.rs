//! `inspan pr wait`.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::time::parse_duration;
use crate::service::pull_request::wait::{WaitCondition, WaitForPullRequestRequest, wait_for_pull_request};
use crate::ui;
use crate::ui::progress;

/// Wait until a workspace's pull request has passed its checks, is approved or is merged
///
/// It fails if a check fails, or if the pull request is closed. It outlasts a forge that is unavailable for a while.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan pr wait login --until checks --timeout 1h")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// The state that ends the wait
    #[arg(short, long, value_name = "STATE", default_value = "checks",
          value_parser = PossibleValuesParser::new(WaitCondition::VARIANTS).try_map(|it| it.parse::<WaitCondition>()))]
    until: WaitCondition,
    /// Give up after this long, with exit status 4
    #[arg(short, long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration)]
    timeout: Duration,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = WaitForPullRequestRequest { name: args.name, condition: args.until, timeout: args.timeout };
    let response = progress::run_with_spinner("Waiting", |spinner| {
        wait_for_pull_request(context, request, |summary| spinner.set_message(&format!("Waiting for {summary}")))
    })?;
    if context.is_json {
        ui::print_json(&response.pull_request)?;
    } else {
        ui::print_output(&response.pull_request)?;
    }
    response.error.map_or(Ok(()), |error| Err(error.into()))
}
