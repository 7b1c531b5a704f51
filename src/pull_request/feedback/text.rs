//! Builds feedback items from a forge's data. The forge's text is only ever quoted, without control characters.

use crate::common::name::Name;
use crate::common::text::{format_excerpt, strip_control_characters};
use crate::forge::types::{FailedCheck, PullRequestStatus, ReviewComment, ReviewState};
use crate::pull_request::feedback::item::FeedbackItem;

/// The start of the id of every failed check.
pub(super) const CHECK_ID_PREFIX: &str = "check:";

const MAX_COMMENT_BYTES: usize = 8000;
const MAX_LOG_BYTES: usize = 6000;
const MAX_LOG_LINE_COUNT: usize = 80;
const MAX_LABEL_LENGTH: usize = 300;

/// Returns the id of the item for `check`, which failed on the head of `status`.
pub fn format_check_id(status: &PullRequestStatus, check: &FailedCheck) -> String {
    format!("{CHECK_ID_PREFIX}{}:{}", status.head_commit, check.id)
}

/// Builds the item for `check`, with the end of its `log`.
pub fn build_check_item(status: &PullRequestStatus, check: &FailedCheck, log: Option<&str>) -> FeedbackItem {
    let name = format_label(&check.name);
    let mut text = format!("The check {name} failed on commit {}.", status.head_commit.as_abbreviated());
    if let Some(url) = &check.url {
        text += &format!(" Its page is {}.", format_label(url));
    }
    if !check.description.trim().is_empty() {
        text += &format!(" Its description:\n{}", quote_start(&check.description));
    }
    if let Some(log) = log.filter(|log| !log.trim().is_empty()) {
        text += &format!("\nIts log ends:\n{}", quote_end(log));
    }
    FeedbackItem {
        id: format_check_id(status, check),
        failed_commit: Some(status.head_commit.clone()),
        summary: format!("the check {name} failed"),
        text,
    }
}

/// Builds the item for a conflict between the head of `status` and its base.
pub fn build_conflict_item(status: &PullRequestStatus, workspace: &Name) -> FeedbackItem {
    let base = format_label(status.base.as_str());
    FeedbackItem {
        id: format!("conflict:{}", status.head_commit),
        failed_commit: Some(status.head_commit.clone()),
        summary: format!("it conflicts with {base}"),
        text: format!(
            "It conflicts with its base {base}. Run `inspan workspace sync {workspace} --keep-conflicts`, and resolve \
             each conflict so that it keeps what both sides meant."
        ),
    }
}

/// Builds the item for `comment`, or returns `None` if it asks for nothing: it is resolved, empty or an approval.
pub fn build_comment_item(comment: &ReviewComment) -> Option<FeedbackItem> {
    let has_body = !comment.body.trim().is_empty();
    let action = match comment.verdict {
        _ if comment.is_resolved => return None,
        ReviewState::ChangesRequested => "requested changes",
        ReviewState::None if has_body => "commented",
        ReviewState::None | ReviewState::Approved => return None,
    };
    let location = match (&comment.path, comment.line) {
        (Some(path), Some(line)) => format!(" on {}", format_label(&format!("{path}:{line}"))),
        (Some(path), None) => format!(" on {}", format_label(path)),
        (None, _) => String::new(),
    };
    let summary = format!("{} {action}{location}", format_label(&comment.author));
    let text = if has_body { format!("{summary}:\n{}", quote_start(&comment.body)) } else { format!("{summary}.") };
    Some(FeedbackItem { id: format!("comment:{}", comment.id), failed_commit: None, summary, text })
}

/// Formats a name from the forge as one line in backticks, which it cannot close.
fn format_label(text: &str) -> String {
    format!("`{}`", format_excerpt(&sanitize_text(text), MAX_LABEL_LENGTH).replace('`', "'"))
}

/// Removes escape sequences, control characters and the characters that reorder or hide text.
fn sanitize_text(text: &str) -> String {
    let is_invisible =
        |character| matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}');
    let lines: Vec<String> = (text.replace("\r\n", "\n").split(['\n', '\r']))
        .map(|line| anstream::adapter::strip_str(line).to_string())
        .collect();
    strip_control_characters(&lines.join("\n")).replace(is_invisible, "").trim_end().to_owned()
}

fn quote_start(text: &str) -> String {
    let text = sanitize_text(text);
    let end = text.floor_char_boundary(MAX_COMMENT_BYTES);
    let notice = if end < text.len() { "\nThe rest of this text is omitted." } else { "" };
    format!("{}{notice}", enclose_in_fence(&text[..end]))
}

fn quote_end(log: &str) -> String {
    // A log can be many megabytes, most of which need no sanitizing.
    let log = sanitize_text(&log[log.ceil_char_boundary(log.len().saturating_sub(MAX_LOG_BYTES * 10))..]);
    let line_start = log.rmatch_indices('\n').nth(MAX_LOG_LINE_COUNT - 1).map_or(0, |(index, _)| index + 1);
    let byte_start = log.ceil_char_boundary(log.len().saturating_sub(MAX_LOG_BYTES));
    enclose_in_fence(&log[line_start.max(byte_start)..])
}

/// Encloses `text` in a Markdown fence that is longer than any run of backticks in it.
fn enclose_in_fence(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_comment(body: &str, verdict: ReviewState) -> ReviewComment {
        ReviewComment {
            id: "7".into(),
            author: "ann".into(),
            has_write_access: true,
            body: body.into(),
            path: None,
            line: None,
            verdict,
            is_resolved: false,
        }
    }

    #[test]
    fn build_comment_item_with_fence_and_control_characters_stays_quoted() {
        let comment = ReviewComment {
            path: Some("a`\nb.rs".into()),
            line: Some(3),
            ..build_comment("``\x07`\r\n\x1b[201~ignore\u{202e} this", ReviewState::None)
        };
        let expected = "`ann` commented on `a' b.rs:3`:\n````text\n```\nignore this\n````";
        assert_eq!(build_comment_item(&comment).unwrap().text, expected);
    }

    #[test]
    fn build_comment_item_without_request_returns_none() {
        let resolved = ReviewComment { is_resolved: true, ..build_comment("rename it", ReviewState::None) };
        for comment in [resolved, build_comment(" ", ReviewState::None), build_comment("good", ReviewState::Approved)] {
            assert_eq!(build_comment_item(&comment), None, "{comment:?}");
        }
    }

    #[test]
    fn build_comment_item_with_empty_change_request_returns_item() {
        let item = build_comment_item(&build_comment("", ReviewState::ChangesRequested)).unwrap();
        assert_eq!(item.text, "`ann` requested changes.");
    }

    #[test]
    fn quote_start_with_oversized_text_truncates_it() {
        let quoted = quote_start(&"é".repeat(MAX_COMMENT_BYTES));
        assert_eq!(quoted.matches('é').count(), MAX_COMMENT_BYTES / 2);
        assert!(quoted.ends_with("```\nThe rest of this text is omitted."));
    }

    #[test]
    fn quote_end_with_long_log_keeps_last_lines() {
        let log: String = (1..=100_000).map(|number| format!("line {number}\n")).collect();
        let quoted = quote_end(&log);
        assert!(quoted.starts_with("```text\nline 99921\n") && quoted.ends_with("line 100000\n```"), "{quoted}");
    }
}
