//! `inspan pr list`.

use crate::cli::context::CliContext;
use crate::cli::pr::render::build_status_cell;
use crate::common::error::Result;
use crate::pull_request::summary::PullRequestSummary;
use crate::service::pull_request::list::list_pull_requests;
use crate::ui;
use crate::ui::progress;
use crate::ui::table::{Table, build_cell};

const COLUMN_HEADERS: [&str; 7] = ["WORKSPACE", "PR", "STATE", "CHECKS", "REVIEW", "BASE", "URL"];

/// Ask the forge for the state, the checks and the reviews of each workspace's pull request
///
/// If the forge does not answer, the open ones are listed as `unknown`, and the command fails.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan pr list --json | jq -r '.[] | select(.checks == \"failed\") | .workspace'")]
pub struct Args {}

pub fn run_command(context: &CliContext, _args: Args) -> Result<()> {
    let response = progress::run_with_spinner("Asking the forge", |_| list_pull_requests(context))?;
    if context.is_json {
        ui::print_json(&response.results)?;
    } else if response.results.is_empty() {
        ui::print_status("No workspace has a pull request");
        ui::print_hint("open one with `inspan workspace push NAME --pr`");
    } else {
        print_pull_request_table(&response.results)?;
    }
    response.error.map_or(Ok(()), |error| Err(error.into()))
}

fn print_pull_request_table(summaries: &[PullRequestSummary]) -> Result<()> {
    let mut table = Table::new(&COLUMN_HEADERS);
    for summary in summaries {
        let merge_note = if summary.is_merge_scheduled { ", auto-merge" } else { "" };
        table.add_row([
            build_cell(&summary.workspace),
            build_status_cell(format!("#{}", summary.number), summary),
            build_cell(format!("{}{merge_note}", summary.state)),
            build_cell(summary.checks),
            build_cell(summary.review),
            build_cell(&summary.base),
            build_cell(&summary.url),
        ]);
    }
    table.print_table(COLUMN_HEADERS.len() - 1)
}
