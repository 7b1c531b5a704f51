//! `board report`: prints the state of each dispatch job.

use crate::board::CardId;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::time::format_age;
use crate::dispatch::report::{JobReport, report_jobs};
use crate::dispatch::reported_state::ReportedState;
use crate::ui;
use crate::ui::table::{Color, Table, build_cell};

/// Show how each card that dispatch took has fared, with its time and its tokens
///
/// A card ends as landed, review, needs-you, or withdrawn if you have taken it over. One that you have untagged is retry
/// until dispatch takes it again. One whose finished work you have merged yourself is closed first.
///
/// TOKENS is input and output without what was read from a cache, for the card's agents and reviewers in all its
/// attempts. It stays when the workspace is removed. With --json, unknown is null.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board report --json | jq '.[] | select(.state == \"needs-you\")'")]
pub struct Args {
    /// The cards [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<CardId>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let reports = report_jobs(context, &args.ids, &mut |closed_job| {
        ui::print_status(format_args!("Closed {}: {}", closed_job.id, closed_job.detail));
    })?;
    if reports.is_empty() {
        ui::print_status("No card has been dispatched yet");
    }
    print_job_reports(context, &reports)
}

/// Prints `reports` as JSON, or as a table followed by the details of the jobs that did not land.
pub fn print_job_reports(context: &CliContext, reports: &[JobReport]) -> Result<()> {
    if context.is_json || reports.is_empty() {
        return context.print_if_json(&reports);
    }
    let has_pull_requests = reports.iter().any(|report| report.pull_request.is_some());
    let mut headers = vec!["CARD", "STATE", "TIME", "TOKENS"];
    headers.extend(has_pull_requests.then_some("PR"));
    headers.push("TITLE");
    let mut table = Table::new(&headers);
    for report in reports {
        let state_cell = match report.state {
            ReportedState::Landed => build_cell(report.state).fg(Color::Green),
            ReportedState::NeedsYou => build_cell(report.state).fg(Color::Yellow),
            _ => build_cell(report.state),
        };
        let mut cells = vec![
            build_cell(&report.id),
            state_cell,
            build_cell(format_age(report.duration)),
            report.count_spent_tokens().map_or_else(|| build_cell("unknown"), build_cell),
        ];
        if has_pull_requests {
            cells.push(report.pull_request.as_ref().map_or_else(|| build_cell("-"), build_cell));
        }
        cells.push(build_cell(&report.title));
        table.add_row(cells);
    }
    table.print_table(headers.len() - 1)?;
    // The details are not a column, because the table truncates its cells.
    let details: String = reports
        .iter()
        .filter(|report| report.state != ReportedState::Landed && !report.detail.is_empty())
        .map(|report| format!("\n{}: {}", report.id, report.detail))
        .collect();
    if details.is_empty() { Ok(()) } else { ui::print_output(details) }
}
