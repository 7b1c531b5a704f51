//! Confirms and renders a teardown, for `shelve`, `remove`, `clean` and `merge`.

use crate::cli::context::CliContext;
use crate::cli::workspace::batch::{finish_batch, print_batch_summary, render_batch_event};
use crate::cli::workspace::step_spinner::StepSpinner;
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::service::deferred_close::close_caller_pane;
use crate::service::workspace::batch::BatchOperation;
use crate::service::workspace::teardown_plan::{
    RemovalResult, ShelvingResult, TeardownEffect, TeardownPlan, TeardownResult, execute_teardown,
};
use crate::ui;
use crate::ui::prompt;

/// Asks one question for all workspaces of `plan`, unless `is_confirmed` is set.
pub fn confirm_teardown(plan: &TeardownPlan, is_confirmed: bool) -> Result<()> {
    let verb = if matches!(plan.get_operation(), BatchOperation::Shelve) { "Shelve" } else { "Remove" };
    let descriptions: Vec<String> = plan.effects.iter().map(describe_effect).collect();
    prompt::require_confirmation(&format!("{verb} {}?", descriptions.join(", ")), is_confirmed)
}

/// Executes `plan`, and prints the result for each workspace as soon as it is known.
pub fn run_teardown(context: &CliContext, plan: TeardownPlan) -> Result<()> {
    let operation = plan.get_operation();
    let mut spinner = StepSpinner::default();
    let response =
        execute_teardown(context, plan, |event| render_batch_event(&mut spinner, operation, event, print_result))?;
    spinner.finish_step();
    let workspace_count = response.batch.results.len();
    // After an error the caller's pane stays open, so that the user can read the message.
    finish_batch(context, response.batch)?;
    print_batch_summary(operation, workspace_count);
    close_caller_pane(context, response.deferred_close)
}

fn describe_effect(effect: &TeardownEffect) -> String {
    let mut notes = Vec::new();
    if let Some(summary) = &effect.unsaved_work {
        notes.push(summary.clone());
    }
    if effect.running_agent_count > 0 {
        notes.push(format!("stops {}", format_count(effect.running_agent_count, "agent")));
    }
    notes.extend(effect.paths_to_delete.iter().map(|path| format!("deletes {}", path.display())));
    if notes.is_empty() { format!("`{}`", effect.name) } else { format!("`{}` ({})", effect.name, notes.join("; ")) }
}

fn print_result(result: &TeardownResult) {
    match result {
        TeardownResult::Shelved(ShelvingResult { name, .. }) => {
            ui::print_status(format_args!(
                "Shelved workspace `{name}`; restore it with `inspan workspace restore {name}`"
            ));
        }
        TeardownResult::Removed(removal) => print_removal(removal),
    }
}

fn print_removal(removal: &RemovalResult) {
    let RemovalResult { name, branch, .. } = removal;
    ui::print_status(match &removal.branch_tip {
        Some(tip) if removal.was_branch_deleted => {
            format!("Removed workspace `{name}` and branch `{branch}` (was {tip})")
        }
        Some(_) => format!("Removed workspace `{name}`; branch `{branch}` was kept"),
        None => format!("Removed workspace `{name}`"),
    });
    if let Some(summary) = &removal.unsaved_work {
        let location = match &removal.head {
            Some(head) if removal.head != removal.branch_tip => format!(" at {head}"),
            _ => String::new(),
        };
        ui::print_hint(format_args!("it had {summary}{location}; restore it with `inspan workspace undo {name}`"));
    }
}
