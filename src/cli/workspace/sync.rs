//! `workspace sync`: updates workspaces with the new commits of their base.

use crate::cli::context::CliContext;
use crate::cli::workspace::batch::{finish_batch, print_batch_summary, render_batch_event};
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::merge::sync::SyncOptions;
use crate::merge::types::ConflictPolicy;
use crate::service::merge::sync::{SyncEvent, SyncReport, SyncWorkspacesRequest, sync_workspaces};
use crate::service::workspace::batch::BatchOperation;
use crate::ui;

/// Bring the base's new commits into workspaces
///
/// A base on a remote is fetched first, and the commits that others have added to a pushed branch are brought in.
/// A workspace that conflicts is left as it was, unless you say otherwise.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inspan workspace sync --all --rebase\n  inspan workspace sync hotfix --onto origin/release"
)]
pub struct Args {
    /// The workspaces [default: the current one]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Every live workspace
    #[arg(short, long, conflicts_with = "names")]
    all: bool,
    /// Bring in the local branch that it merges into, also if it started from a remote branch, a tag or a commit
    #[arg(long)]
    target: bool,
    /// Replay the workspace's own commits on this branch, tag or commit, which becomes its base
    #[arg(long, value_name = "REF", conflicts_with = "target")]
    onto: Option<String>,
    /// Rebase the workspace's commits, in place of a merge
    #[arg(long)]
    rebase: bool,
    /// Leave conflicts in the workspace, to be resolved there
    #[arg(long)]
    keep_conflicts: bool,
    /// Take a remote base as it was last fetched
    #[arg(long)]
    no_fetch: bool,
    /// Skip the git hooks that could reject the merge or the rebase
    #[arg(long)]
    no_verify: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let options = SyncOptions {
        use_target_branch: args.target,
        use_rebase: args.rebase,
        on_conflict: if args.keep_conflicts { ConflictPolicy::Keep } else { ConflictPolicy::Abort },
        verification: context.resolve_verification(args.no_verify)?,
        merge_message: None,
    };
    let request = SyncWorkspacesRequest {
        names: args.names,
        select_all: args.all,
        skip_fetch: args.no_fetch,
        new_base: args.onto,
        options,
    };
    let mut spinner = StepSpinner::default();
    let response = sync_workspaces(context, request, &mut |event| print_sync_event(&mut spinner, event))?;
    spinner.finish_step();
    let workspace_count = response.results.len();
    finish_batch(context, response)?;
    print_batch_summary(BatchOperation::Sync, workspace_count);
    Ok(())
}

fn print_sync_event(spinner: &mut StepSpinner, event: SyncEvent) {
    match event {
        SyncEvent::Fetching { remote_branch } => spinner.start_step(format!("Fetching {remote_branch}")),
        SyncEvent::Batch(event) => render_batch_event(spinner, BatchOperation::Sync, event, print_sync_report),
    }
}

fn print_sync_report(SyncReport { name, base, commit, remote_branch }: &SyncReport) {
    if let Some(remote_branch) = remote_branch {
        ui::print_status(format_args!("Brought `{remote_branch}` into `{name}`"));
    }
    match commit {
        Some(commit) => {
            let commit = commit.as_abbreviated();
            ui::print_status(format_args!("Brought `{base}` into `{name}`, which is now at {commit}"));
        }
        None => ui::print_status(format_args!("`{name}` already has all of `{base}`")),
    }
}
