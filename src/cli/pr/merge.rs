//! `inspan pr merge`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::forge::types::ForgeMergeMethod;
use crate::pull_request::merge::PullRequestMergeOptions;
use crate::pull_request::summary::PullRequestSummary;
use crate::service::pull_request::merge::{
    MergePullRequestRequest, execute_pull_request_merge, plan_pull_request_merge,
};
use crate::ui;
use crate::ui::progress;
use crate::ui::prompt::require_confirmation;

/// Merge a workspace's pull request through the forge
///
/// Only a commit whose checks have passed is merged, and only within the forge's rules. A refusal has exit status 3.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan pr merge login --squash\n  inspan pr merge login --auto --yes")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// Make one commit of its commits [default: a method that the repository allows]
    #[arg(long, conflicts_with = "rebase")]
    squash: bool,
    /// Replay its commits on the base
    #[arg(long)]
    rebase: bool,
    /// Merge its current commit later, once the checks and the reviews allow that
    #[arg(long)]
    auto: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let method = args.squash.then_some(ForgeMergeMethod::Squash).or(args.rebase.then_some(ForgeMergeMethod::Rebase));
    let options = PullRequestMergeOptions { method, is_automatic: args.auto, expected_commit: None };
    let plan = plan_pull_request_merge(context, MergePullRequestRequest { name: args.name, options })?;
    let PullRequestSummary { workspace, number, base, .. } = &plan.pull_request;
    require_confirmation(&format!("Merge pull request #{number} of `{workspace}` into `{base}`?"), args.yes)?;

    let summary = progress::run_with_spinner("Merging", |_| execute_pull_request_merge(context, plan))?;
    let PullRequestSummary { workspace, number, base, .. } = &summary;
    if summary.is_merge_scheduled {
        ui::print_status(format_args!("Pull request #{number} will be merged into `{base}` once the rules allow that"));
        ui::print_hint(format_args!("wait for it with `inspan pr wait {workspace} --until merged`"));
    } else {
        ui::print_status(format_args!("Pull request #{number} is merged into `{base}`"));
        ui::print_hint(format_args!("remove its workspace with `inspan workspace remove {workspace}`"));
    }
    context.print_if_json(&summary)
}
