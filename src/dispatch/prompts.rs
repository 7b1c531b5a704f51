//! The text of the prompts that dispatch sends to its agents.

use crate::board::{Card, CardId, NEEDS_YOU_TAG};
use crate::check::results::CheckRecord;
use crate::common::error::Diagnostic;
use crate::common::text::{format_excerpt, format_list, quote_shell_word};
use crate::forge::types::PullRequestStatus;
use crate::git::refs::CommitId;

/// The prefix of every prompt. It prevents the creation of a card for the prompt, however it is delivered.
pub const NO_BOARD_PREFIX: &str = "[no-board]";

/// The prompt for an agent whose turn ended with an error or a crash.
pub const CONTINUE_PROMPT: &str =
    "Your last turn was cut short. Check where your work stands, then go on until it is finished.";

const END_TURN_INSTRUCTION: &str = "Then end your turn; inspan commits your changes and checks them again.";

/// The end of a prompt with the feedback on a pull request.
pub const END_TURN_AND_PUSH_INSTRUCTION: &str =
    "Then end your turn; inspan commits your changes, checks them and pushes them.";

/// Formats the first prompt for the agent that works on a card.
pub fn format_task_prompt(Card { id, title, description, .. }: &Card) -> String {
    format!(
        "Your card is {id}: {title}\n\n{}\
         Do it in this directory, which is a git worktree of your own. Nobody is there to answer questions. When you end \
         your turn, inspan commits your changes, checks them and moves the card, so leave the branch and the card as they are. \
         If you cannot do it, say why with `inspan board status-update {id} \"TEXT\"` and run \
         `inspan board edit {id} --tag {NEEDS_YOU_TAG}`.",
        format_paragraph(description)
    )
}

/// Formats the paragraph that follows the task prompt if a previous attempt stopped for `reason`.
pub fn format_previous_attempt_notice(base: &str, reason: &str) -> String {
    format!(
        "This is not the first attempt at the card, and what was done before is still in this directory. Read \
         `git status` and `git log {}..HEAD` first, and do only what is missing. The last attempt stopped at this: {}",
        quote_shell_word(base),
        format_excerpt(reason, 1000)
    )
}

/// Formats the rework prompt for a failed `check`.
pub fn format_check_failed_prompt(check: &CheckRecord) -> String {
    format!(
        "The check `{}` failed on your work, with exit status {}. Its output ends:\n\n{}\
         It ran in a new checkout of your commit, after the setup script, without this directory's ignored files. \
         Fix the cause. {END_TURN_INSTRUCTION}",
        check.command,
        check.exit_status,
        format_paragraph(&check.output)
    )
}

/// Formats the rework prompt for a pull request whose checks fail, although it has no new failure to report.
pub fn format_checks_still_failing_prompt(status: &PullRequestStatus) -> String {
    format!(
        "The checks of your pull request #{} still fail on commit {}, which is your latest. Find the cause and fix it. \
         {END_TURN_AND_PUSH_INSTRUCTION}",
        status.number,
        status.head_commit.as_abbreviated()
    )
}

/// Formats the rework prompt for a check that modified the tracked `changed_files`.
pub fn format_check_changed_files_prompt(changed_files: &[String]) -> String {
    format!(
        "The check changed these tracked files, so its result does not count:\n\n{}\n\n\
         The check runs in a separate checkout of your commit. Run it here to see the changes. Keep those that belong to \
         your work, and see that the check does not make the others. {END_TURN_INSTRUCTION}",
        format_list(changed_files, 100)
    )
}

/// Formats the rework prompt for a commit or a merge that a git hook or the state of a submodule prevented.
pub fn format_commit_rejected_prompt(failure: &Diagnostic) -> String {
    format!(
        "Your work was rejected: {}{}Fix the cause, and do not bypass or change a hook. {END_TURN_INSTRUCTION}",
        format_paragraph(&failure.message),
        format_paragraph(failure.hint.as_deref().unwrap_or_default())
    )
}

/// Formats `failure` as one line, for a job's history.
pub fn format_rejection_summary(failure: &Diagnostic) -> String {
    format_excerpt(&failure.message, 300)
}

/// Formats the rework prompt for a check that failed in the merge queue with `output`.
pub fn format_merge_check_failed_prompt(base: &str, output: &str) -> String {
    format!(
        "Your work passes the check alone, but fails it together with the latest `{base}`, which is now merged into this \
         directory. The output ends:\n\n{}Fix the cause. {END_TURN_INSTRUCTION}",
        format_paragraph(output)
    )
}

/// Formats the rework prompt for `files` that contain conflict markers.
pub fn format_conflict_prompt(base: &str, files: &[String]) -> String {
    format!(
        "Your work conflicts with the latest `{base}`. A merge of it is under way in this directory, and these files hold \
         conflict markers:\n\n{}\n\nEdit each so that it keeps what both sides meant, and has no marker left. Do not commit or \
         abort the merge. {END_TURN_INSTRUCTION}",
        files.join("\n")
    )
}

/// Formats the rework prompt for a `commit` that the reviewer rejected for `reason`.
pub fn format_rejection_prompt(commit: &CommitId, reason: &str) -> String {
    format!(
        "A reviewer rejected your commit {}:\n\n{}Put that right. {END_TURN_INSTRUCTION}",
        commit.as_abbreviated(),
        format_paragraph(reason)
    )
}

/// Formats the first prompt for the reviewer of `commit`.
pub fn format_review_prompt(Card { id, title, description, .. }: &Card, commit: &CommitId, base: &str) -> String {
    format!(
        "Review another agent's work on {id}: {title}\n\n{}\
         This directory holds that work, at commit {commit}. Read it with `git diff {}...HEAD`, and change nothing. {}",
        format_paragraph(description),
        quote_shell_word(base),
        format_verdict_instructions(id, commit)
    )
}

/// Formats the reminder for a reviewer that ended its turn without a verdict.
pub fn format_missing_verdict_prompt(card: &CardId, commit: &CommitId) -> String {
    format!(
        "You ended your turn without a verdict, so the work cannot go on. {}",
        format_verdict_instructions(card, commit)
    )
}

fn format_verdict_instructions(card: &CardId, commit: &CommitId) -> String {
    let commit = commit.as_abbreviated();
    format!(
        "Give your verdict with one of these commands, then end your turn:\n\n\
         inspan board status-update {card} \"approve {commit}\"\n\
         inspan board status-update {card} \"reject {commit}: WHAT MUST CHANGE\""
    )
}

/// Returns `text` followed by an empty line, or nothing if `text` is blank.
fn format_paragraph(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("{}\n\n", text.trim_end()) }
}
