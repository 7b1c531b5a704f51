//! Requests a status update from a card's owner, and adds one to a card's log.

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::board::limits::MAX_STATUS_UPDATE_LENGTH;
use crate::board::{Card, CardId, edit, log};
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::name::Name;
use crate::mail::Message;
use crate::mail::send::{MessageDraft, store_message};
use crate::service::context::RequestContext;
use crate::service::mail::address_book::load_address_book;
use crate::team::mail_rules;

define_error_codes! {
    /// The status of a card without an owner was requested.
    CARD_HAS_NO_OWNER: Refused,
    /// The status of a card whose owner is stopped was requested.
    CARD_OWNER_STOPPED: Refused,
    /// Warning: a status update exceeded the length limit, and was truncated.
    CARD_STATUS_UPDATE_TRUNCATED: Failed,
}

const MAX_QUESTION_LENGTH: usize = 400;
const DEFAULT_QUESTION: &str = "How is it going?";

/// The input of [`request_card_status`].
#[derive(Debug, Serialize, Deserialize)]
pub struct CardStatusRequest {
    pub id: CardId,
    /// What to ask. A missing or blank question is replaced by a general one.
    pub question: Option<String>,
}

/// Mails a question to the card's owner, and logs it on the card.
///
/// Fails if the owner is stopped, because the question would be out of date when the agent resumes.
pub fn request_card_status(context: &RequestContext, request: CardStatusRequest) -> Result<Message> {
    let id = &request.id;
    let question =
        request.question.as_deref().map(str::trim).filter(|text| !text.is_empty()).unwrap_or(DEFAULT_QUESTION);
    if question.chars().count() > MAX_QUESTION_LENGTH {
        let message = format!("a question has at most {MAX_QUESTION_LENGTH} characters");
        return Err(Diagnostic::new(INVALID_ARGUMENT, message).into());
    }
    let db = context.get_project_db()?;
    let audit = context.build_audit_context();
    let card = Card::load_by_id(db, id)?;
    let Some(owner) = &card.owner else {
        let hint = format!("set one with `inspan board edit {id} --owner NAME`");
        return Err(Diagnostic::new(CARD_HAS_NO_OWNER, format!("{id} has no owner to ask")).with_hint(hint).into());
    };
    let address_book = load_address_book(db)?;
    let recipient = address_book.require_address(owner.as_str())?.clone();
    if is_agent_stopped(context, owner) {
        let message = format!("`{owner}` is stopped, so the request was not sent");
        let hint = format!("resume it with `inspan agent resume {owner}`");
        return Err(Diagnostic::new(CARD_OWNER_STOPPED, message).with_hint(hint).into());
    }
    let body = format!(
        "Status request for {id}: {}\n{question}\nAnswer with `inspan board status-update {id} TEXT`.",
        card.title
    );
    let draft = MessageDraft::new(address_book.resolve_sender(&audit.actor), vec![recipient], body);
    // The answer goes to the card and not to the user's inbox, so the user may also ask a team's worker.
    if !context.caller.is_human() {
        mail_rules::authorize_team_mail(db, &draft)?;
    }
    let message = db.run_transaction(|| {
        log::record_card_event(db, id, &audit, "status-requested", &format!("asked {owner}: {question}"))?;
        store_message(db, &draft, audit.timestamp)
    })?;
    context.ensure_watchdog_after_write()?;
    Ok(message)
}

/// Returns `false` also if `name` is not an agent, or if a sandbox makes the state database unreadable.
fn is_agent_stopped(context: &RequestContext, name: &Name) -> bool {
    context
        .load_store_project()
        .and_then(|project| Agent::resolve_name(context.get_app()?, Some(&project.id), name.as_str()))
        .is_ok_and(|agent| agent.is_stopped)
}

/// The input of [`add_status_update`].
#[derive(Debug, Serialize, Deserialize)]
pub struct AddStatusUpdateRequest {
    pub id: CardId,
    pub text: String,
}

/// The result of [`add_status_update`].
#[derive(Debug, Serialize)]
pub struct AddStatusUpdateResponse {
    pub id: CardId,
    #[serde(rename = "truncated")]
    pub is_truncated: bool,
}

/// Fails unless the card `id` exists. It changes nothing.
pub fn validate_status_update(context: &RequestContext, id: &CardId) -> Result<()> {
    Card::load_by_id(context.get_project_db()?, id).map(drop)
}

/// Appends a status update to a card's log, truncated to [`MAX_STATUS_UPDATE_LENGTH`] characters.
pub fn add_status_update(context: &RequestContext, request: AddStatusUpdateRequest) -> Result<AddStatusUpdateResponse> {
    let AddStatusUpdateRequest { id, text } = request;
    let truncated_count =
        edit::add_status_update(context.get_project_db()?, &id, &context.build_audit_context(), &text)?;
    let is_truncated = truncated_count > 0;
    if is_truncated {
        let message =
            format!("only the first {MAX_STATUS_UPDATE_LENGTH} characters were kept; {truncated_count} were truncated");
        context.report_warning(Diagnostic::new(CARD_STATUS_UPDATE_TRUNCATED, message));
    }
    context.ensure_watchdog_after_write()?;
    Ok(AddStatusUpdateResponse { id, is_truncated })
}
