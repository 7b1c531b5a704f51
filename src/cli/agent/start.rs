//! `inspan agent start`.

use crate::agent::AgentState;
use crate::cli::context::CliContext;
use crate::cli::prompt_args::StartArgs;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::agent::start::{StartAgentRequest, StartedAgent, start_agent, validate_agent_start};
use crate::ui;
use crate::ui::progress;

/// Start an agent in a new tab of a workspace
///
/// Several agents can share a workspace, and `main` is the primary checkout. The first takes the workspace's name.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inspan agent start login --agent codex --name reviewer --prompt \"Review this branch\""
)]
pub struct Args {
    /// The workspace [default: the current one]
    workspace: Option<String>,
    /// The agent's name
    #[arg(short, long)]
    name: Option<Name>,
    #[command(flatten)]
    start: StartArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let options =
        args.start.read_launch_options(|options| validate_agent_start(context, args.workspace.as_deref(), options))?;
    let request = StartAgentRequest {
        workspace: args.workspace,
        name: args.name,
        options,
        wait_for_startup: !args.start.no_wait,
    };
    let started_agent = progress::run_with_spinner("Starting the agent", |_| start_agent(context, request))?;
    print_started_agent(&started_agent);
    context.print_if_json(&started_agent)
}

/// Prints the state of a new agent to stderr.
pub fn print_started_agent(StartedAgent { summary, state_description, .. }: &StartedAgent) {
    let name = &summary.name;
    ui::print_status(format_args!("Started {} as agent `{name}`: {state_description}", summary.assistant));
    if summary.pending_prompt_count > 0 {
        ui::print_status("Its prompt is pending, and is delivered when the agent is ready");
    }
    if summary.state == AgentState::Waiting {
        ui::print_hint(format_args!("it needs your answer: `inspan agent attach {name}`"));
    }
}
