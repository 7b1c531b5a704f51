//! `workspace merge`: merges workspaces into their base, or undoes the last merge.

use std::env;
use std::path::{Path, PathBuf};

use crate::cli::context::CliContext;
use crate::cli::workspace::merge_options::MergeStrategyArgs;
use crate::cli::workspace::merge_progress::{describe_plan, print_merge_event};
use crate::cli::workspace::teardown::run_teardown;
use crate::common::error::Result;
use crate::merge::plan::MergePlan;
use crate::merge::types::ConflictPolicy;
use crate::service::merge::execute::{ConflictCallback, execute_merges};
use crate::service::merge::plan::{MergeWorkspacesRequest, plan_merges};
use crate::service::merge::undo::{execute_merge_undo, plan_merge_undo};
use crate::service::workspace::teardown_plan::plan_teardown;
use crate::ui;
use crate::ui::prompt;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::teardown_intent::TeardownMode;

/// Merge workspaces into their base, with a merge commit each unless you squash or rebase
///
/// The base need not be checked out. The command stops at the first workspace that conflicts, and without a terminal
/// it then changes nothing. Nothing is pushed. On a terminal it then offers to shelve or remove them.
///
/// With a check, each is first merged onto the base in a scratch worktree and checked there, and the base moves only to
/// a commit that passed. One that fails or conflicts is mailed to its agents, and the rest go on.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  inspan workspace merge login --squash
  inspan workspace merge login cart docs --check \"cargo test\"
  inspan workspace merge --undo")]
pub struct Args {
    /// The workspaces [default: the current one]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    strategy: MergeStrategyArgs,
    /// Undo inspan's last merge, if the base has neither moved nor been pushed since
    #[arg(long, group = "method", conflicts_with = "checking")]
    undo: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if args.undo { run_undo(context, &args) } else { run_merge(context, args) }
}

fn run_merge(context: &CliContext, args: Args) -> Result<()> {
    let batch = plan_merges(context, MergeWorkspacesRequest { names: args.names, options: args.strategy.into() })?;
    let descriptions: Vec<String> =
        batch.plans.iter().filter(|plan| plan.commit_count > 0).map(describe_plan).collect();
    let has_commits = !descriptions.is_empty();
    if has_commits {
        prompt::require_confirmation(&format!("Merge {}?", descriptions.join(", ")), args.yes)?;
    }
    let can_ask = !args.yes && ui::is_interactive();
    let on_conflict = can_ask.then_some::<ConflictCallback>(&ask_conflict_policy);
    let response = execute_merges(context, &batch, on_conflict, &mut print_merge_event)?;
    context.print_if_json(&response.merges)?;
    if let Some(error) = response.error {
        return Err(error.into());
    }
    if can_ask && has_commits && !context.is_json {
        let workspaces: Vec<Workspace> = batch.plans.into_iter().map(|plan| plan.workspace).collect();
        prompt_for_teardown(context, workspaces)?;
    }
    Ok(())
}

fn ask_conflict_policy(
    plan: &MergePlan,
    conflicting_paths: &[PathBuf],
    checkout_path: &Path,
) -> Result<ConflictPolicy> {
    ui::print_status(format_args!("`{}` conflicts with `{}` in:", plan.branch, plan.target));
    for path in conflicting_paths {
        ui::print_status(format_args!("  {}", path.display()));
    }
    let checkout_path = match env::home_dir() {
        Some(home_directory) => ui::format_home_relative_path(checkout_path, &home_directory),
        None => checkout_path.display().to_string(),
    };
    let question = format!("Abort the merge? If not, you resolve the conflicts in {checkout_path}.");
    Ok(if prompt::ask_yes_or_no(&question, true)? { ConflictPolicy::Abort } else { ConflictPolicy::Keep })
}

/// Asks whether to keep, shelve or remove the merged `workspaces`, and applies the answer.
fn prompt_for_teardown(context: &CliContext, workspaces: Vec<Workspace>) -> Result<()> {
    let quoted_names: Vec<String> = workspaces.iter().map(|workspace| format!("`{}`", workspace.name)).collect();
    let question = format!("What now for {}?", quoted_names.join(", "));
    let mode = match prompt::ask_choice(&question, &["keep", "shelve", "remove"])? {
        "shelve" => TeardownMode::Shelve,
        "remove" => TeardownMode::Remove,
        _ => return Ok(()),
    };
    run_teardown(context, plan_teardown(context, mode, workspaces)?)
}

fn run_undo(context: &CliContext, args: &Args) -> Result<()> {
    let plan = plan_merge_undo(context, &args.names)?;
    let question = format!("Undo the merge of `{}` into `{}`?", plan.record.workspace_name, plan.record.target);
    prompt::require_confirmation(&question, args.yes)?;
    let record = execute_merge_undo(context, plan)?;
    ui::print_status(format_args!(
        "Undid the merge of `{}` ({}); `{}` is at {} again",
        record.workspace_name,
        record.new_tip.as_abbreviated(),
        record.target,
        record.old_tip.as_abbreviated()
    ));
    context.print_if_json(&[record])
}
