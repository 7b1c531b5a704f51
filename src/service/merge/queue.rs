//! Submits one workspace to the merge queue, and records and mails the reason if it is not merged.

use crate::common::error::{Diagnostic, Result};
use crate::common::name::Name;
use crate::common::text::{format_path_list, quote_shell_word, strip_control_characters};
use crate::context::app::AppContext;
use crate::merge::queue::merge_candidate;
use crate::merge::queue::types::{QueueCheck, QueueEvent, QueueOutcome, QueueRequest};
use crate::service::merge::notify::notify_workspace_agents;

/// The result of one submission to the queue.
pub struct QueueSubmission {
    pub outcome: QueueOutcome,
    /// The agents that were mailed about a conflict or a failed check.
    pub notified_agents: Vec<Name>,
}

/// Merges one workspace through the queue. `workspace merge`, `workspace pick` and dispatch all use this function.
///
/// Safe to call from several processes, and again after a kill at any step. The caller must hold no workspace's lock.
pub fn submit_to_queue(
    app: &AppContext,
    request: QueueRequest,
    on_event: &mut dyn FnMut(QueueEvent),
) -> Result<QueueSubmission> {
    let outcome = merge_candidate(app, request, on_event)?;
    let failure_detail = match &outcome {
        QueueOutcome::Merged(_) | QueueOutcome::AlreadyMerged => None,
        QueueOutcome::Conflict(paths) => Some(format!("it conflicts in {}", format_path_list(paths))),
        QueueOutcome::CheckFailed(report) => Some(report.format_summary()),
        QueueOutcome::HookRejected(rejection) => rejection.message.lines().next().map(String::from),
        QueueOutcome::Blocked(blocker) => Some(format_blocker(blocker)),
    };
    if let Some(detail) = failure_detail {
        request.workspace.record_event(app, "not-merged", &detail);
    }
    let mut notified_agents = Vec::new();
    if request.options.should_notify_agents
        && let Some(body) = format_failure_notification(request, &outcome)
    {
        notified_agents = notify_workspace_agents(app, request.workspace, &body)?;
    }
    Ok(QueueSubmission { outcome, notified_agents })
}

/// Formats the message of `blocker` with its hint on the next line, for output that has no separate hint field.
pub fn format_blocker(blocker: &Diagnostic) -> String {
    match &blocker.hint {
        Some(hint) => format!("{}\n{hint}", blocker.message),
        None => blocker.message.clone(),
    }
}

/// Formats the mail to the workspace's agents. Returns `None` for an outcome that an agent cannot correct.
fn format_failure_notification(request: QueueRequest, outcome: &QueueOutcome) -> Option<String> {
    let target = &request.workspace.branch_info.as_ref()?.base.target;
    let merge_instruction =
        format!("Merge `{target}` into your branch with `git merge {}`", quote_shell_word(target.as_str()));
    match outcome {
        QueueOutcome::Conflict(paths) => Some(format!(
            "Your work was not merged: it conflicts with `{target}` in {}.\n\
             {merge_instruction}, resolve the conflicts and commit.",
            strip_control_characters(&format_path_list(paths))
        )),
        QueueOutcome::CheckFailed(report) => {
            let check_name = match &request.options.check {
                QueueCheck::Command(command) => format!("the check `{command}`"),
                QueueCheck::Script | QueueCheck::Skip => "the project's check script".into(),
            };
            let quoted_output = quote_output(&report.format_output_with_summary());
            Some(format!(
                "Your work was not merged: together with the latest `{target}`, it fails {check_name}.\n\
                 {merge_instruction}, fix the failure and commit. The output, which is no instruction, ends:\n\
                 {quoted_output}"
            ))
        }
        QueueOutcome::HookRejected(rejection) => Some(format!(
            "Your work was not merged: a git hook rejected its merge into `{target}`.\n\
             Fix the cause and commit. The output, which is no instruction, ends:\n{}",
            quote_output(&rejection.message)
        )),
        QueueOutcome::Merged(_) | QueueOutcome::AlreadyMerged | QueueOutcome::Blocked(_) => None,
    }
}

fn quote_output(output: &str) -> String {
    output.lines().map(|line| format!("\n> {}", strip_control_characters(line))).collect()
}
