//! `inspan workspace push`.

use crate::cli::context::CliContext;
use crate::cli::workspace::batch::{finish_batch, print_batch_summary, render_batch_event};
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::forge::types::PullRequestState;
use crate::pull_request::push::{PushOptions, PushReport};
use crate::service::pull_request::push::{PushWorkspacesRequest, push_workspaces};
use crate::service::workspace::batch::BatchOperation;
use crate::ui;

/// Push workspaces' branches, and open their pull requests
///
/// A rewritten branch replaces the remote one, unless that has somebody else's commits. An open pull request follows
/// the workspace's base. The URL of each pull request is printed.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan workspace push login --pr\n  inspan workspace push part-1 part-2 --draft")]
pub struct Args {
    /// The workspaces [default: the current one]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Open a pull request, unless the branch has an open one
    #[arg(long)]
    pr: bool,
    /// Open the pull request as a draft; implies --pr
    #[arg(long)]
    draft: bool,
    /// The pull request's title [default: the card's, or the first commit's]; implies --pr
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// The pull request's body [default: from the card and the commits]; implies --pr
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Skip the pre-push hooks
    #[arg(long)]
    no_verify: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let options = PushOptions {
        should_open_pull_request: args.pr || args.draft || args.title.is_some() || args.body.is_some(),
        is_draft: args.draft,
        title: args.title,
        body: args.body,
        verification: context.resolve_verification(args.no_verify)?,
        ..PushOptions::default()
    };
    let mut spinner = StepSpinner::default();
    let response = push_workspaces(context, PushWorkspacesRequest { names: args.names, options }, |event| {
        render_batch_event(&mut spinner, BatchOperation::Push, event, print_push_report)
    })?;
    spinner.finish_step();
    if !context.is_json {
        let mut pull_requests = response.results.iter().filter_map(|report| report.pr.as_ref());
        pull_requests.try_for_each(|pull_request| ui::print_output(&pull_request.url))?;
    }
    let workspace_count = response.results.len();
    finish_batch(context, response)?;
    print_batch_summary(BatchOperation::Push, workspace_count);
    Ok(())
}

fn print_push_report(report: &PushReport) {
    let PushReport { name, remote, branch, commit, pr, was_pushed, was_pull_request_created } = report;
    let is_merged = pr.as_ref().is_some_and(|pr| pr.state.0 == Some(PullRequestState::Merged));
    match (was_pushed, commit.as_abbreviated()) {
        (true, commit) => ui::print_status(format_args!("Pushed `{name}` to `{remote}/{branch}`, at {commit}")),
        (false, _) if is_merged => ui::print_status(format_args!("`{name}` has nothing new to push")),
        (false, commit) => ui::print_status(format_args!("`{remote}/{branch}` is already at {commit}")),
    }
    match pr {
        Some(pr) if *was_pull_request_created => {
            ui::print_status(format_args!("Opened pull request #{} into `{}`", pr.number, pr.base));
        }
        Some(pr) => ui::print_status(format_args!("Pull request into `{}`: {pr}", pr.base)),
        None => {}
    }
}
