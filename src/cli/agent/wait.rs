//! `inspan agent wait`.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::agent::AgentState;
use crate::cli::agent::render::build_progress_printer;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::time::parse_duration;
use crate::service::agent::selection::AgentSelection;
use crate::service::agent::wait::{WaitForAgentsRequest, wait_for_agents};
use crate::ui;
use crate::ui::progress;

/// Wait until each agent reaches a state
///
/// It fails if an agent exits instead, and without --until also if an agent's last turn ended in an error.
/// A dialog does not end the wait, unless you wait for `waiting` too.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent wait login docs --until idle,waiting --timeout 30m")]
pub struct Args {
    /// The agents
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,
    /// Every running agent of the project, except the caller
    #[arg(short, long, conflicts_with = "names")]
    all: bool,
    /// The states that end the wait [default: idle]
    #[arg(short, long, value_name = "STATE", value_delimiter = ',', ignore_case = true,
          value_parser = PossibleValuesParser::new(AgentState::VARIANTS).try_map(|state| state.parse::<AgentState>()))]
    until: Vec<AgentState>,
    /// Give up after this long, with exit status 4
    #[arg(short, long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = WaitForAgentsRequest {
        agents: if args.all { AgentSelection::Running } else { AgentSelection::Named(args.names) },
        target_states: args.until,
        timeout: args.timeout,
        should_count_unread_mail: context.is_json,
    };
    let response = progress::run_with_spinner("Waiting", |spinner| {
        wait_for_agents(context, request, &build_progress_printer(spinner, "waiting"))
    })?;
    if context.is_json {
        ui::print_json(&response.agents)?;
    } else {
        for agent in &response.agents {
            ui::print_output(format_args!("{} {}", agent.summary.name, agent.state_description))?;
        }
    }
    response.error.map_or(Ok(()), |error| Err(error.into()))
}
