//! `inspan workspace new`.

use std::num::NonZeroUsize;
use std::path::Path;

use crate::cli::agent::start::print_started_agent;
use crate::cli::context::CliContext;
use crate::cli::prompt_args::StartArgs;
use crate::cli::workspace::scripts::print_setup_event;
use crate::cli::workspace::setup_options::SetupModeArgs;
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::git::refs::Branch;
use crate::service::attempts::create::{CreateAttemptsRequest, create_attempts};
use crate::service::tab::switch_client::switch_client_to_tab;
use crate::service::workspace::new::{CreationEvent, CreationSummary, create_single_workspace};
use crate::service::workspace::new_request::{BaseFetch, NewWorkspaceRequest, RemoteSource, validate_new_workspace};
use crate::service::workspace::path::get_home_directory;
use crate::ui;

/// Create a workspace, and start an agent in it if you ask for one
///
/// It gets a branch of its own name, which starts at the base. If that branch exists, the workspace uses it unchanged.
/// Its setup script starts in a tab, and a first prompt waits for that.
/// On a terminal you are switched to the workspace, unless you gave a prompt.
///
/// With several assistants (`--agent claude,codex`) or a count, it creates a workspace for each attempt at the prompt, all
/// from one commit. Follow with `workspace compare NAME` and `workspace pick`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  inspan workspace new login --agent claude --prompt \"Fix the flaky login test\"
  inspan workspace new hotfix --base origin/release -- --model opus
  inspan workspace new parser --agent claude,codex --count 2 --prompt \"Speed up the parser\"
  inspan workspace new --pr 128
  inspan workspace new --from origin/fix-cart")]
pub struct Args {
    /// Letters, digits, `.`, `_` and `-` [default with --pr or --from: derived from that]
    #[arg(required_unless_present_any = ["pr", "from"])]
    name: Option<String>,
    /// Fetch this pull request, and start at its head
    #[arg(long, value_name = "N", conflicts_with = "from")]
    pr: Option<u64>,
    /// The remote that has the pull request
    #[arg(long, default_value = "origin", requires = "pr")]
    remote: String,
    /// Fetch this remote branch, and continue it under the same name
    #[arg(long, value_name = "REMOTE/BRANCH")]
    from: Option<Branch>,
    #[command(flatten)]
    setup: SetupModeArgs,
    /// The branch, tag or commit to start from; a remote branch is fetched first [default: the default branch]
    #[arg(short, long, value_name = "REF")]
    base: Option<String>,
    /// Fetch the upstream of the base, and start there if the base is only behind it
    #[arg(long)]
    fetch: bool,
    /// Take a remote base as it was last fetched
    #[arg(long, conflicts_with = "fetch")]
    no_fetch: bool,
    /// The branch to create or use [default: NAME]
    #[arg(long)]
    branch: Option<Branch>,
    /// Attempts for each assistant; 1 of one assistant is an ordinary workspace
    #[arg(long, value_name = "N", default_value = "1")]
    count: NonZeroUsize,
    /// Do not switch to the workspace
    #[arg(short = 'd', long)]
    no_switch: bool,
    #[command(flatten)]
    start: StartArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let count_per_assistant = args.count;
    if count_per_assistant.get() > 1 || args.start.has_multiple_assistants() {
        run_attempts(context, CreateAttemptsRequest { workspace: read_request(context, args)?, count_per_assistant })
    } else {
        let should_switch = context.can_switch_client() && !args.no_switch && !args.start.has_prompt();
        run_single_workspace(context, read_request(context, args)?, should_switch)
    }
}

/// Converts `args` to a request. It reads the prompt and the role, and so can consume stdin.
fn read_request(context: &CliContext, args: Args) -> Result<NewWorkspaceRequest> {
    let source = match args.pr {
        Some(number) => Some(RemoteSource::PullRequest { remote: args.remote, number }),
        None => args.from.map(RemoteSource::Branch),
    };
    let mut request = NewWorkspaceRequest {
        name: args.name,
        source,
        base: args.base,
        base_fetch: match (args.fetch, args.no_fetch) {
            (true, _) => BaseFetch::Always,
            (_, true) => BaseFetch::Never,
            _ => BaseFetch::IfRemote,
        },
        branch: args.branch,
        setup_mode: args.setup.into(),
        launch_options: None,
        wait_for_startup: !args.start.no_wait,
    };
    if args.start.requires_agent() {
        let options =
            args.start.read_launch_options(|options| validate_new_workspace(context, &request, Some(options)))?;
        request.launch_options = Some(options);
    }
    Ok(request)
}

fn run_single_workspace(context: &CliContext, mut request: NewWorkspaceRequest, should_switch: bool) -> Result<()> {
    if should_switch {
        // The user sees the agent's start in its tab.
        request.wait_for_startup = false;
    }
    let home_directory = get_home_directory(context)?;
    let mut spinner = StepSpinner::default();
    let workspace =
        create_single_workspace(context, request, &mut |event| print_event(&mut spinner, event, home_directory))?;
    spinner.finish_step();
    context.print_if_json(&workspace)?;
    match &workspace.tab {
        Some(tab) if should_switch => switch_client_to_tab(context, tab),
        _ => Ok(()),
    }
}

fn run_attempts(context: &CliContext, request: CreateAttemptsRequest) -> Result<()> {
    let home_directory = get_home_directory(context)?;
    let mut spinner = StepSpinner::default();
    let response = create_attempts(context, request, &mut |event| print_event(&mut spinner, event, home_directory))?;
    spinner.finish_step();
    context.print_if_json(&response.attempts)?;
    if response.is_group_complete {
        ui::print_hint(format_args!("compare them with `inspan workspace compare {}`", response.group_name));
    }
    match response.error {
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}

fn print_event(spinner: &mut StepSpinner, event: CreationEvent, home_directory: &Path) {
    spinner.finish_step();
    match event {
        CreationEvent::Fetching => spinner.start_step("Fetching".into()),
        CreationEvent::Creating(name) => spinner.start_step(format!("Creating {name}")),
        CreationEvent::Created(summary) => print_creation_summary(&summary, home_directory),
        CreationEvent::Setup(event) => print_setup_event(event),
        CreationEvent::AgentStarting(agent) => spinner.start_step(format!("Starting {}", agent.assistant)),
        CreationEvent::AgentStarted(started_agent) => print_started_agent(started_agent),
        CreationEvent::AttemptFailed(error) => ui::print_error(&error.clone().into()),
    }
}

fn print_creation_summary(summary: &CreationSummary, home_directory: &Path) {
    let name = &summary.workspace.name;
    let path = ui::format_home_relative_path(&summary.workspace.path, home_directory);
    let branch = &summary.branch_info.branch;
    let base = summary.branch_info.base.get_name();
    let head = summary.head.as_abbreviated();
    if summary.branch_info.is_owned {
        let source = match summary.source {
            Some(RemoteSource::PullRequest { number, .. }) => format!("pull request {number}"),
            Some(RemoteSource::Branch(remote_branch)) => format!("`{remote_branch}`"),
            None => format!("`{base}`"),
        };
        ui::print_status(format_args!(
            "Created workspace `{name}` on branch `{branch}` from {source} ({head}) at {path}"
        ));
    } else {
        ui::print_status(format_args!(
            "Created workspace `{name}` on the existing branch `{branch}` ({head}), with base `{base}`, at {path}"
        ));
    }
    if summary.copied_file_count > 0 {
        let file_count = format_count(summary.copied_file_count, "ignored file");
        ui::print_status(format_args!("Copied {file_count} from the primary checkout"));
    }
}
