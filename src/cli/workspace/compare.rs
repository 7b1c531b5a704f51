//! `workspace compare`: shows the metrics of a group's attempts in a table.

use std::time::Duration;

use crate::cli::context::CliContext;
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::common::time::parse_duration;
use crate::script::record::ScriptRunState;
use crate::service::attempts::compare::{AttemptMetrics, CompareAttemptsRequest, CompareEvent, compare_attempts};
use crate::ui;
use crate::ui::progress::format_step_message;
use crate::ui::table::{Color, Table, build_cell};

/// Show attempts at one task side by side: check result, size of the diff, time and tokens
///
/// The check script, if there is one, runs in each attempt in turn. Uncommitted work counts. TIME is from the first
/// prompt to the end of the last turn. TOKENS leaves out what was read from a cache.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace compare parser --check \"cargo test\"")]
pub struct Args {
    /// The name that was given to `workspace new`, or that of one attempt
    name: String,
    /// Run this shell command in place of the check script
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Run no check
    #[arg(long, conflicts_with_all = ["check", "timeout"])]
    no_check: bool,
    /// Fail a check that takes longer, such as 20m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = CompareAttemptsRequest {
        name: args.name,
        check_command: args.check,
        check_timeout: args.timeout,
        skip_check: args.no_check,
    };
    let mut spinner = StepSpinner::default();
    let attempts = compare_attempts(context, request, &mut |event| match event {
        CompareEvent::Measuring { name, index, total } => {
            spinner.start_step(format_step_message(index, total, &format!("Checking {name}")));
        }
        CompareEvent::Measured => spinner.finish_step(),
    })?;
    if context.is_json {
        return ui::print_json(&attempts);
    }
    let mut table = Table::new(&["NAME", "ASSISTANT", "STATE", "CHECK", "FILES", "LINES", "TIME", "TOKENS"]);
    for metrics in &attempts {
        add_metrics_row(&mut table, metrics);
    }
    table.print_table(1)?;
    ui::print_hint("read one with `inspan workspace diff NAME`, and merge it with `inspan workspace pick NAME`");
    Ok(())
}

fn add_metrics_row(table: &mut Table, metrics: &AttemptMetrics) {
    let build_metric_cell = |text: Option<String>| build_cell(text.as_deref().unwrap_or("unknown"));
    let check_cell = match metrics.check_state {
        Some(ScriptRunState::Succeeded) => build_cell("passed").fg(Color::Green),
        Some(state) => build_cell(state).fg(Color::Red),
        None => build_cell("not run"),
    };
    let line_counts = metrics.added_line_count.zip(metrics.removed_line_count);
    table.add_row([
        build_cell(&metrics.name),
        build_cell(&metrics.assistant),
        build_cell(&metrics.state),
        check_cell,
        build_metric_cell(metrics.changed_file_count.map(|count| count.to_string())),
        build_metric_cell(line_counts.map(|(added, removed)| format!("+{added} -{removed}"))),
        build_metric_cell(metrics.elapsed_seconds.map(|seconds| format!("{}m{:02}s", seconds / 60, seconds % 60))),
        build_metric_cell(metrics.token_usage.map(|usage| usage.input.saturating_add(usage.output).to_string())),
    ]);
}
