//! Runs the check on the commit of a card's workspace, and records the result as evidence.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::board::{AuditContext, Card, CardId, CardStatus, log};
use crate::check;
use crate::check::results::CheckRecord;
use crate::check::{CheckCommand, CheckLocation, CheckRequest, RecordingOutcome, ResultRecording, results};
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::text::{format_excerpt, format_path_list};
use crate::common::time::Time;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::service::authorization::UserOnlyOperation;
use crate::service::board::evidence;
use crate::service::context::RequestContext;

define_error_codes! {
    /// A card's workspace has no `check` script, and no command was given.
    CARD_CHECK_SCRIPT_MISSING: Failed,
    /// A card's workspace has uncommitted changes, so a check would not be of one commit.
    CARD_CHECK_UNCOMMITTED_CHANGES: Refused,
    /// A card's check changed tracked files, so the result was discarded.
    CARD_CHECK_WORKSPACE_CHANGED: Refused,
}

const CARD_CHECK_TIMEOUT: Duration = Duration::from_hours(2);
const MAX_LOGGED_SCRIPT_LENGTH: usize = 200;

/// The input of [`check_card`].
#[derive(Debug, Serialize, Deserialize)]
pub struct CheckCardRequest {
    pub id: CardId,
    /// A shell command to run instead of the `check` script. Only the user may set it.
    pub command: Option<String>,
}

/// Runs the check on the commit of the card's workspace. A check that fails is a result, not an error.
pub fn check_card(context: &RequestContext, request: CheckCardRequest) -> Result<CheckRecord> {
    let command = request.command.as_deref();
    if let Some(command) = command {
        context.require_user(UserOnlyOperation::ChooseCheckCommand)?;
        if command.is_empty() {
            return Err(Diagnostic::new(INVALID_ARGUMENT, "the check command is empty").into());
        }
    }
    let audit = context.build_audit_context();
    let id = &request.id;
    let record = match run_card_check(context, id, command, CARD_CHECK_TIMEOUT, &audit)? {
        CardCheckOutcome::Recorded(record) => record,
        CardCheckOutcome::ChangedFiles(paths) => {
            let paths = format_path_list(&paths);
            let message =
                format!("the check changed tracked files ({paths}), so its result does not apply to the commit");
            let hint = format!("commit those changes in the workspace, then run `inspan board check {id}` again");
            return Err(Diagnostic::new(CARD_CHECK_WORKSPACE_CHANGED, message).with_hint(hint).into());
        }
    };
    context.ensure_watchdog_after_write()?;
    Ok(record)
}

/// How the check of a card ended.
pub enum CardCheckOutcome {
    /// The check passed or failed, and the result is stored.
    Recorded(CheckRecord),
    /// The check changed these tracked files in its scratch checkout, so it has no result.
    ChangedFiles(Vec<PathBuf>),
}

/// Runs `command`, or else the `check` script, in a scratch checkout of a card's commit.
///
/// The caller has authorized `command`.
pub fn run_card_check(
    context: &RequestContext,
    id: &CardId,
    command: Option<&str>,
    timeout: Duration,
    audit: &AuditContext,
) -> Result<CardCheckOutcome> {
    let db = context.get_project_db()?;
    let card = Card::load_by_id(db, id)?;
    let app = context.get_app()?;
    let project = context.load_store_project()?;
    let workspace = evidence::require_card_workspace(context, &card)?;
    let name = &workspace.name;
    let script = match command {
        Some(command) => command.into(),
        None => check::find_check_script(app, &workspace)?.ok_or_else(|| {
            Diagnostic::new(CARD_CHECK_SCRIPT_MISSING, format!("workspace `{name}` has no check script"))
                .with_hint("set `check` under `[scripts]` in .inspan/config.toml, or pass `--command COMMAND`")
        })?,
    };
    let checkout = workspace.open_checkout(&project.open_git(app)?)?;
    let commit = get_head_if_clean(&checkout)?.ok_or_else(|| {
        let message = format!("workspace `{name}` has uncommitted changes, and a check applies to one commit");
        Diagnostic::new(CARD_CHECK_UNCOMMITTED_CHANGES, message)
            .with_hint(format!("commit them with `inspan workspace commit {name} -m MESSAGE`"))
    })?;
    let recording = ResultRecording {
        commit: &commit,
        command_text: &script,
        started_at: audit.timestamp,
        on_start: Box::new(|| {
            evidence::record_card_commit(context, &card, &workspace, Some(commit.clone()), audit).map(drop)
        }),
    };
    let request = CheckRequest {
        location: CheckLocation::Commit(&commit),
        timeout: Some(timeout),
        recording: Some(recording),
        ..CheckRequest::new(&workspace, CheckCommand::from_shell_command(command))
    };
    let report = check::run_check(app, request, &mut |_| {})?.require_report(&workspace)?;
    let RecordingOutcome::Recorded(record) = report.recording else {
        return Ok(CardCheckOutcome::ChangedFiles(report.changed_files));
    };
    let exit_status = record.exit_status;
    let outcome = if exit_status == 0 { "passed".into() } else { format!("failed with status {exit_status}") };
    let excerpt = format_excerpt(&script, MAX_LOGGED_SCRIPT_LENGTH);
    let log_text = format!("check {outcome} at {}: {excerpt}", commit.as_abbreviated());
    log::record_card_event(db, id, &AuditContext { timestamp: Time::now(), ..audit.clone() }, "checked", &log_text)?;
    Ok(CardCheckOutcome::Recorded(record))
}

/// Returns the `HEAD` commit, or `None` if the files of `checkout` differ from it.
fn get_head_if_clean(checkout: &Git) -> Result<Option<CommitId>> {
    let status = checkout.get_status()?;
    let is_clean = status.changes.is_empty() && checkout.list_hidden_edits()?.is_empty();
    Ok(status.head.filter(|_| is_clean))
}

/// Lists the cards in review whose commit is checked out and was never checked, if `check-on-review` is enabled.
pub fn list_cards_pending_check(context: &RequestContext) -> Result<Vec<CardId>> {
    let app = context.get_app()?;
    let project = context.load_store_project()?;
    let mut ids = Vec::new();
    if !app.config.board.check_on_review {
        return Ok(ids);
    }
    for card in Card::list_in_column(context.get_project_db()?, &CardStatus::Review)? {
        if let Some(work) = card.work.as_ref().filter(|work| work.own)
            && !results::was_check_started(app, &project.id, &work.commit)?
            && let Some(workspace) = evidence::find_card_workspace(context, &card)?
            && check::find_check_script(app, &workspace)?.is_some()
            && get_head_if_clean(&workspace.open_checkout(&project.open_git(app)?)?)?.as_ref() == Some(&work.commit)
        {
            ids.push(card.id);
        }
    }
    Ok(ids)
}
