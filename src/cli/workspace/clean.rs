//! `inspan workspace clean`.

use crate::cli::context::CliContext;
use crate::cli::workspace::teardown::run_teardown;
use crate::common::error::Result;
use crate::common::text::{format_byte_size, format_count};
use crate::service::workspace::clean::{CleanupDecision, plan_cleanup};
use crate::service::workspace::teardown_plan::TeardownResult;
use crate::ui;
use crate::ui::table::{Table, build_cell};
use crate::ui::{progress, prompt};

/// Remove the workspaces that are merged
///
/// It skips those with a live agent, with no commits yet, or with work that is not on the base, and says why.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan workspace clean --dry-run")]
pub struct Args {
    /// Only show what would go and what would stay
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let plan = progress::run_with_spinner("Checking workspaces", |_| plan_cleanup(context))?;
    if args.dry_run {
        return if context.is_json { ui::print_json(&plan.decisions) } else { print_decisions(&plan.decisions) };
    }
    if !context.is_json && !plan.decisions.is_empty() {
        print_decisions(&plan.decisions)?;
    }
    let removals: Vec<&CleanupDecision> = plan.decisions.iter().filter(|decision| decision.should_remove).collect();
    if removals.is_empty() {
        ui::print_status("No workspace is ready to be removed");
        return context.print_if_json(&Vec::<TeardownResult>::new());
    }
    prompt::require_confirmation(&format_question(&removals), args.yes)?;
    run_teardown(context, plan.teardown)
}

fn print_decisions(decisions: &[CleanupDecision]) -> Result<()> {
    let mut table = Table::new(&["NAME", "SIZE", "VERDICT"]);
    for decision in decisions {
        let action = match &decision.retention_reason {
            Some(reason) => format!("keep: {reason}"),
            None => "remove: merged".into(),
        };
        table.add_row([build_cell(&decision.name), build_cell(format_byte_size(decision.bytes)), build_cell(action)]);
    }
    table.print_table(2)
}

fn format_question(removals: &[&CleanupDecision]) -> String {
    let workspace_count = format_count(removals.len(), "workspace");
    let total_size = format_byte_size(removals.iter().map(|decision| decision.bytes).sum());
    let names: Vec<String> = removals.iter().map(|decision| format!("`{}`", decision.name)).collect();
    format!("Move {workspace_count} ({total_size}) to the trash: {}?", names.join(", "))
}
