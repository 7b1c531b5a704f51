//! Prints the progress of merges, for `workspace merge` and `workspace pick`.

use crate::common::text::format_count;
use crate::merge::plan::MergePlan;
use crate::merge::queue::types::QueueEvent;
use crate::script::output::strip_terminal_escapes;
use crate::service::merge::execute::MergeEvent;
use crate::ui;

/// Formats `plan` as in "`login` (2 commits) into `main`".
pub fn describe_plan(plan: &MergePlan) -> String {
    format!("`{}` ({}) into `{}`", plan.branch, format_count(plan.commit_count, "commit"), plan.target)
}

/// Prints `event` to stderr.
pub fn print_merge_event(event: MergeEvent) {
    match event {
        MergeEvent::Submitted(plan) => {
            ui::print_status(format_args!("Checking `{}` on top of `{}`", plan.branch, plan.target));
        }
        MergeEvent::Queue(_, QueueEvent::WaitingForQueue) => ui::print_status("Waiting for the merge queue"),
        MergeEvent::Queue(_, QueueEvent::CheckOutput(output)) => {
            ui::forward_child_output(&strip_terminal_escapes(output))
        }
        MergeEvent::Queue(MergePlan { workspace, target, .. }, QueueEvent::TargetMoved) => {
            ui::print_status(format_args!("`{target}` has moved, so `{}` is merged and checked again", workspace.name));
        }
        MergeEvent::Merged { plan, commit: Some(commit) } => {
            ui::print_status(format_args!("Merged {} as {}", describe_plan(plan), commit.as_abbreviated()));
        }
        MergeEvent::Merged { plan, commit: None } => {
            ui::print_status(format_args!("`{}` has nothing that `{}` lacks", plan.branch, plan.target));
        }
        MergeEvent::Failed(error) => ui::print_error(&error.clone().into()),
    }
}
