//! `workspace pick`: merges one attempt of a group, and shelves the others.

use crate::cli::context::CliContext;
use crate::cli::workspace::merge_options::MergeStrategyArgs;
use crate::cli::workspace::merge_progress::print_merge_event;
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::common::text::{format_count, format_list};
use crate::service::attempts::pick::{
    PickAttemptRequest, PickEvent, PickPlan, close_caller_pane, execute_pick, plan_pick,
};
use crate::ui;
use crate::ui::prompt;

const MAX_LISTED_ATTEMPT_COUNT: usize = 40;

/// Merge the best of several attempts, and shelve the rest
///
/// What the winner left uncommitted is committed first. If it is not merged, nothing is shelved.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace pick parser-codex-2 --squash --check \"cargo test\"")]
pub struct Args {
    /// The winner, as `inspan workspace compare` names it [default: the current workspace]
    #[arg(value_name = "ATTEMPT")]
    name: Option<String>,
    #[command(flatten)]
    strategy: MergeStrategyArgs,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = plan_pick(context, PickAttemptRequest { name: args.name, merge_options: args.strategy.into() })?;
    prompt::require_confirmation(&format_question(&plan), args.yes)?;
    let mut spinner = StepSpinner::default();
    let response = execute_pick(context, &plan, &mut |event| print_pick_event(&mut spinner, event))?;
    spinner.finish_step();
    context.print_if_json(&response.report)?;
    match response.error {
        // The caller's pane stays open, so that the error can be read.
        Some(error) => Err(error.into()),
        None => close_caller_pane(context, response),
    }
}

fn format_question(plan: &PickPlan) -> String {
    let mut question = format!("Merge `{}`", plan.winner.name);
    if plan.uncommitted_file_count > 0 {
        question += &format!(", with {},", format_count(plan.uncommitted_file_count, "uncommitted file"));
    }
    question += &format!(" into `{}`", plan.target);
    if !plan.rejected_attempts.is_empty() {
        let quoted_names: Vec<String> =
            plan.rejected_attempts.iter().map(|workspace| format!("`{}`", workspace.name)).collect();
        question += &format!(" and shelve {}", format_list(&quoted_names, MAX_LISTED_ATTEMPT_COUNT));
    }
    question + "?"
}

fn print_pick_event(spinner: &mut StepSpinner, event: PickEvent) {
    spinner.finish_step();
    match event {
        PickEvent::Committed { name, file_count } => {
            ui::print_status(format_args!("Committed {} in `{name}`", format_count(file_count, "file")));
        }
        PickEvent::Merge(event) => print_merge_event(event),
        PickEvent::Shelving(name) => spinner.start_step(format!("Shelving {name}")),
        PickEvent::Shelved(name) => {
            ui::print_status(format_args!("Shelved `{name}`; restore it with `inspan workspace restore {name}`"));
        }
    }
}
