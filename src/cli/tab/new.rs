//! `inspan tab new`.

use crate::cli::agent::start::print_started_agent;
use crate::cli::context::CliContext;
use crate::cli::prompt_args;
use crate::cli::tab::render::show_created_tab;
use crate::cli::tab::selector_args::WorkspaceArgs;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::tab::create::{CreateTabRequest, TabProgram, create_tab, validate_agent_tab};
use crate::ui::progress;

/// Open a shell, a command or an agent in a new tab
///
/// On a terminal you are taken there, unless you gave a prompt. A command's tab closes when it ends.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab new login --name server -- npm start")]
pub struct Args {
    /// The workspace [default: the current one]
    #[arg(value_name = "WORKSPACE", conflicts_with = "workspace")]
    positional_workspace: Option<String>,
    #[command(flatten)]
    scope: WorkspaceArgs,
    /// The name of the tab, or of the agent
    #[arg(short, long)]
    name: Option<Name>,
    /// Start this assistant; the words after `--` are then its arguments
    #[arg(short, long, value_name = "ASSISTANT")]
    agent: Option<String>,
    /// The agent's first prompt
    #[arg(short, long, value_name = "TEXT", requires = "agent", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Make it the session's current tab, even without a terminal
    #[arg(long)]
    select: bool,
    /// Stay where you are
    #[arg(short = 'd', long, conflicts_with = "select")]
    no_switch: bool,
    /// A program and its arguments [default: your shell]
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let has_prompt = args.prompt.is_some();
    let can_switch = context.can_switch_client();
    let should_select = args.select || (can_switch && !args.no_switch && !has_prompt);
    // A user who is switched to the tab sees the agent start, but the loss of a prompt must always be reported.
    let should_watch_start = has_prompt || !(should_select && can_switch);

    let workspace = args.positional_workspace.or(args.scope.workspace);
    let program = match args.agent {
        Some(assistant) => {
            let validate_target = || validate_agent_tab(context, workspace.as_deref(), &assistant);
            let prompt = prompt_args::read_prompt(args.prompt.as_deref(), None, false, validate_target)?;
            TabProgram::Agent { assistant, prompt, wait_for_startup: should_watch_start, arguments: args.command }
        }
        None => TabProgram::Command { argv: args.command },
    };
    let request = CreateTabRequest { workspace, name: args.name, program, should_select };
    let response =
        progress::run_with_spinner("Opening the tab", |_| create_tab(context, request, print_started_agent))?;
    show_created_tab(context, &response)
}
