//! `inspan agent resume`, and the output that it shares with `inspan agent restart`.

use crate::cli::agent::failures::{ensure_no_failures, print_failure};
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::agent::resume::{ResumeProgress, ResumeResult, ResumeStatus, resume_agents};
use crate::service::agent::selection::AgentSelection;
use crate::ui;
use crate::ui::progress;
use crate::ui::progress::Spinner;

/// Bring back agents that have exited, as after a restart of tmux or the machine
///
/// Each returns to its own conversation with its own arguments, role and held prompts, or says why it cannot. A turn
/// that was interrupted is not continued. Agents that are running are left alone.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent resume --all")]
pub struct Args {
    /// The agents
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,
    /// All of the project's, except those that were stopped; outside a repository, those of every project
    #[arg(short, long, conflicts_with = "names")]
    all: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let selection = if args.all { AgentSelection::NotStopped } else { AgentSelection::Named(args.names) };
    let results = progress::run_with_spinner("Resuming", |spinner| {
        resume_agents(context, selection, |event| print_resume_progress(spinner, event))
    })?;
    if results.is_empty() {
        ui::print_status("No agents to resume");
    }
    finish_resume(context, &results)
}

/// Updates `spinner`, or prints one agent's result.
pub(super) fn print_resume_progress(spinner: &Spinner, event: ResumeProgress) {
    match event {
        ResumeProgress::Restarting(name) => spinner.set_message(&format!("Restarting {name}")),
        ResumeProgress::Finished { result, agent_count } => spinner.run_suspended(|| print_result(result, agent_count)),
    }
}

/// Prints the JSON output, and fails if any agent failed.
pub(super) fn finish_resume(context: &CliContext, results: &[ResumeResult]) -> Result<()> {
    context.print_if_json(&results)?;
    ensure_no_failures(results.iter().map(|result| (&result.name, result.error.as_ref())))
}

fn print_result(result: &ResumeResult, agent_count: usize) {
    let ResumeResult { name, reason, .. } = result;
    match result.outcome {
        ResumeStatus::Running => ui::print_status(format_args!("`{name}` is running already")),
        ResumeStatus::Resumed => ui::print_status(format_args!("`{name}` is back in its conversation")),
        ResumeStatus::NewConversation => {
            ui::print_status(format_args!("`{name}` is back, in a new conversation: {reason}"))
        }
        ResumeStatus::Failed => {}
    }
    if let Some(error) = &result.error {
        print_failure(error, agent_count);
    }
    if result.is_waiting {
        ui::print_hint(format_args!("it needs your answer: `inspan agent answer {name}`"));
    }
    if result.has_failed_prompts {
        ui::print_hint(format_args!("some prompts were not delivered: `inspan agent queue {name}`"));
    }
}
