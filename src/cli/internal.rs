//! The hidden commands that tmux, assistants and inspan itself run.
//!
//! Running agents keep using these command lines after an upgrade, so their spellings do not change.

use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;

use crate::agent::adapter::hooks::parse_hook_payload;
use crate::common::error::Result;
use crate::common::id::{AgentId, ProjectId};
use crate::context::caller::Caller;
use crate::dispatch::pull_request::unattended::{run_follow_up_worker, run_poll_worker};
use crate::git::hooks::run_hook_proxy;
use crate::service::agent::hook::{listen_for_wake_up, record_hook_event};
use crate::service::agent::queue::deliver_held_prompts;
use crate::service::context::{RequestContext, RequestScope};
use crate::tab::launch;
use crate::{process, ui};

/// When a background hook exits with this status, Claude Code starts a turn with the hook's stderr as the prompt.
const WAKE_UP_EXIT_STATUS: i32 = 2;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Execute the program that a launch file describes
    Launch { file: PathBuf },
    /// Record the hook event on stdin
    Hook {
        /// Wait in the background for a wake-up instead
        #[arg(long)]
        listen: bool,
    },
    /// Run the approved git hooks for which git called a wrapper
    GitHook { wrapper: PathBuf, args: Vec<OsString> },
    /// Type an agent's held prompts
    #[command(name = "courier")]
    DeliverPrompts { agent: AgentId },
    /// Poll a project's pull requests once
    PollPullRequests { project_id: ProjectId },
    /// Answer the feedback on the pull requests that a finished dispatch run left in review
    FollowUp { project_id: ProjectId },
}

impl Verb {
    pub fn run_command(self) -> Result<()> {
        match self {
            Self::Launch { file } => Err(launch::exec_launch_file(&file)),
            Self::Hook { listen } => {
                // A failing hook can block the agent, so an error is printed but does not change the exit status.
                if let Err(error) = if listen { run_listener() } else { run_hook() } {
                    ui::print_error(&error);
                }
                Ok(())
            }
            Self::GitHook { wrapper, args } => {
                let mut stdin = Vec::new();
                std::io::stdin().read_to_end(&mut stdin)?;
                run_hook_proxy(&wrapper, &args, &stdin)
            }
            Self::DeliverPrompts { agent } => {
                process::detach_from_terminal();
                deliver_held_prompts(&build_unscoped_context()?, &agent)
            }
            Self::PollPullRequests { project_id } => {
                process::detach_from_terminal();
                run_poll_worker(&project_id)
            }
            Self::FollowUp { project_id } => {
                process::detach_from_terminal();
                run_follow_up_worker(&project_id)
            }
        }
    }
}

/// Creates a context that ignores the working directory and the global options, and opens nothing.
pub(super) fn build_unscoped_context() -> Result<RequestContext<'static>> {
    let caller = Caller::from_environment(None)?;
    Ok(RequestContext::new(caller, RequestScope::default(), |warning| ui::print_diagnostic_warning(&warning)))
}

fn run_hook() -> Result<()> {
    if let Some(report) = parse_hook_payload(std::io::stdin())?
        && let Some(decision) = record_hook_event(&build_unscoped_context()?, &report)?
    {
        ui::print_json(&decision)?;
    }
    Ok(())
}

fn run_listener() -> Result<()> {
    if let Some(prompt) = listen_for_wake_up(&build_unscoped_context()?)? {
        ui::print_status(prompt);
        std::process::exit(WAKE_UP_EXIT_STATUS);
    }
    Ok(())
}
