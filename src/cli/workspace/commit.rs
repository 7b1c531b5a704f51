//! `inspan workspace commit`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::service::workspace::commit::{CommitWorkspaceRequest, CommitWorkspaceResponse, commit_workspace};
use crate::ui;

/// Commit all of a workspace's changes, new files included
///
/// Your git hooks and signing apply, and so do the repository's once `inspan trust allow` has approved them. With nothing to commit it says so, and succeeds. An agent can commit only its own workspace.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace commit login -m \"Fix the login race\"")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// The commit message; each further -m adds a paragraph
    #[arg(short, long, required = true, allow_hyphen_values = true)]
    message: Vec<String>,
    /// Skip the pre-commit and commit-msg hooks, and the repository's unapproved hooks and signing settings
    #[arg(long)]
    no_verify: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request =
        CommitWorkspaceRequest { workspace: args.name, message: args.message.join("\n\n"), no_verify: args.no_verify };
    let CommitWorkspaceResponse { workspace, summary } = commit_workspace(context, request)?;
    match &summary.commit {
        Some(commit) => ui::print_status(format_args!(
            "Committed {} on `{}` as {}",
            format_count(summary.files, "file"),
            summary.branch,
            commit.as_abbreviated()
        )),
        None => ui::print_status(format_args!("Nothing to commit in `{workspace}`")),
    }
    context.print_if_json(&summary)
}
