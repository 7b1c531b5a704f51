//! Stores the feedback of one open pull request.

use crate::common::error::Result;
use crate::config::forge::FeedbackAuthors;
use crate::context::app::AppContext;
use crate::forge::interface::is_transient_error;
use crate::pull_request::feedback::item::{
    FeedbackCategory, FeedbackItem, delete_obsolete_feedback, is_feedback_known,
};
use crate::pull_request::feedback::text::{build_check_item, build_comment_item, build_conflict_item, format_check_id};
use crate::pull_request::feedback::watch::PullRequestWatch;
use crate::pull_request::record::PullRequestRecord;
use crate::workspace::Workspace;

/// Stores the new feedback of `record`. It queries the forge only for new comments and the logs of new failures.
pub fn collect_feedback(app: &AppContext, workspace: &Workspace, record: &PullRequestRecord) -> Result<()> {
    collect_failures(app, workspace, record)?;
    let status = &record.status;
    let has_same_comments = PullRequestWatch::find_by_workspace(app, &workspace.id)?.is_some_and(|watch| {
        (watch.status.number, watch.status.review, &watch.status.comments_version)
            == (status.number, status.review, &status.comments_version)
    });
    if has_same_comments { Ok(()) } else { collect_comments(app, workspace, record) }
}

fn collect_failures(app: &AppContext, workspace: &Workspace, record: &PullRequestRecord) -> Result<()> {
    let status = &record.status;
    let mut current_ids = Vec::new();
    for check in &status.failed_checks {
        let id = format_check_id(status, check);
        if !is_feedback_known(app, &workspace.id, &id)? {
            let log = match record.open_forge()?.fetch_check_log(check) {
                Ok(log) => log,
                Err(error) if is_transient_error(&error) => return Err(error),
                Err(error) => {
                    log::warn!("cannot fetch the log of a check of {}: {error:#}", status.url);
                    None
                }
            };
            build_check_item(status, check, log.as_deref()).insert_if_new(app, &workspace.id)?;
        }
        current_ids.push(id);
    }
    if status.has_conflicts {
        let item = build_conflict_item(status, &workspace.name);
        if !is_feedback_known(app, &workspace.id, &item.id)? && confirm_conflict(app, workspace, record)? {
            item.insert_if_new(app, &workspace.id)?;
        }
        current_ids.push(item.id);
    }
    delete_obsolete_feedback(app, &workspace.id, FeedbackCategory::Failures, &current_ids)
}

/// Repeats the merge locally, because Gitea also reports a conflict while it is still testing.
///
/// The forge's answer stands if the repository lacks the head, or may not fetch.
fn confirm_conflict(app: &AppContext, workspace: &Workspace, record: &PullRequestRecord) -> Result<bool> {
    let git = workspace.project.open_git(app)?;
    let head = &record.status.head_commit;
    if git.resolve_commit(head.as_str())?.is_none() || git.ensure_transport_approved().is_err() {
        return Ok(true);
    }
    match git.fetch_branch_if_present(&record.get_remote_base())? {
        Some(base_tip) => Ok(git.simulate_merge(head, &base_tip)?.has_conflicts),
        None => Ok(false),
    }
}

fn collect_comments(app: &AppContext, workspace: &Workspace, record: &PullRequestRecord) -> Result<()> {
    let accepts_anyone = app.config.forge.feedback_from == FeedbackAuthors::Anyone;
    let comments = record.open_forge()?.list_comments(record.status.number)?;
    let accepted_comments = comments.iter().filter(|comment| comment.has_write_access || accepts_anyone);
    let items: Vec<FeedbackItem> = accepted_comments.filter_map(build_comment_item).collect();
    let current_ids: Vec<String> = items.iter().map(|item| item.id.clone()).collect();
    app.state_db.run_transaction(|| {
        items.iter().try_for_each(|item| item.insert_if_new(app, &workspace.id))?;
        delete_obsolete_feedback(app, &workspace.id, FeedbackCategory::Comments, &current_ids)
    })
}
