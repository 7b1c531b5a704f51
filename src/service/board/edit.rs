//! Creates and edits cards.

use serde::{Deserialize, Serialize};

use crate::board::patch::{CardPatch, FieldUpdate};
use crate::board::{Card, CardId, CardStatus, WorkCommit, edit};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::service::board::names::{resolve_patch, resolve_workspace_update};
use crate::service::board::{evidence, notify};
use crate::service::context::RequestContext;

define_error_codes! {
    /// An agent tried to create a card in a column after doing, which would skip that column's gate.
    CARD_CREATION_SKIPS_GATE: Refused,
}

/// The input of [`add_card`].
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AddCardRequest {
    pub title: String,
    /// The column that the card starts in.
    pub status: CardStatus,
    /// The fields that differ from those of a new card.
    pub patch: CardPatch,
    /// The selector of the workspace that contains the work, if it is not the owner's.
    pub workspace: FieldUpdate<String>,
    /// Allows the owner a second card in doing.
    pub override_doing_limit: bool,
}

/// Fails unless the caller may add a card in `status` to the project. Returns the resolved `workspace`.
pub fn validate_card_addition(
    context: &RequestContext,
    status: &CardStatus,
    workspace: FieldUpdate<String>,
) -> Result<FieldUpdate<Name>> {
    context.get_project_db()?;
    let workspace = resolve_workspace_update(context, workspace)?;
    if context.build_audit_context().is_by_agent() && !status.allows_creation_by_agent() {
        let message = format!("an agent's card can enter {status} only through the gate");
        let hint = format!("add it without --status, then run `inspan board move ID {status}`");
        return Err(Diagnostic::new(CARD_CREATION_SKIPS_GATE, message).with_hint(hint).into());
    }
    Ok(workspace)
}

/// Creates a card, and mails its reviewer if it starts in review. An agent owns its new card by default.
pub fn add_card(context: &RequestContext, request: AddCardRequest) -> Result<Card> {
    let AddCardRequest { title, status, patch, workspace, override_doing_limit } = request;
    let workspace = validate_card_addition(context, &status, workspace)?;
    let db = context.get_project_db()?;
    let patch = resolve_patch(context, patch, workspace)?;
    let audit = context.build_audit_context();
    let owner = audit.is_by_agent().then(|| audit.actor.clone());
    let mut card = Card { status, owner, ..Card::new(CardId::create_placeholder(), &title, audit.timestamp) };
    patch.apply_to(&mut card);
    let (card, warning) = db.run_transaction(|| {
        let card = edit::add_card(db, card, &audit, override_doing_limit)?;
        let warning = notify::notify_reviewer(db, &card, &audit)?;
        Ok((card, warning))
    })?;
    if let Some(warning) = warning {
        context.report_warning(warning);
    }
    context.ensure_watchdog_after_write()?;
    Ok(card)
}

/// The input of [`edit_card`].
#[derive(Debug, Serialize, Deserialize)]
pub struct EditCardRequest {
    pub id: CardId,
    #[serde(default)]
    pub patch: CardPatch,
    /// The selector of the workspace that contains the work. Clearing it selects the owner's workspace.
    #[serde(default)]
    pub workspace: FieldUpdate<String>,
    /// The git revision to record as the commit that the card's evidence refers to.
    pub revision: Option<String>,
}

/// The result of [`edit_card`].
#[derive(Debug, Serialize)]
pub struct EditCardResponse {
    pub card: Card,
    pub is_changed: bool,
}

/// Fails unless the card `id` and the selected `workspace` exist. It changes nothing.
pub fn validate_card_edit(context: &RequestContext, id: &CardId, workspace: FieldUpdate<String>) -> Result<()> {
    Card::load_by_id(context.get_project_db()?, id)?;
    resolve_workspace_update(context, workspace).map(drop)
}

/// Edits a card, and mails a new reviewer if the card is in review.
pub fn edit_card(context: &RequestContext, request: EditCardRequest) -> Result<EditCardResponse> {
    let EditCardRequest { id, patch, workspace, revision } = request;
    let db = context.get_project_db()?;
    let patch = resolve_patch(context, patch, resolve_workspace_update(context, workspace)?)?;
    let audit = context.build_audit_context();
    // git runs before the transaction, so that it does not hold the write lock.
    let work = revision.map(|revision| inspect_revision(context, &id, &patch, &revision)).transpose()?;
    let (response, warning) = db.run_transaction(|| {
        let original = Card::load_by_id(db, &id)?;
        let mut card = edit::edit_card(db, &id, &audit, patch)?;
        if let Some(work) = work {
            card = edit::set_work_commit(db, &id, &audit, work)?;
        }
        let warning =
            if card.reviewer == original.reviewer { None } else { notify::notify_reviewer(db, &card, &audit)? };
        Ok((EditCardResponse { is_changed: card != original, card }, warning))
    })?;
    if let Some(warning) = warning {
        context.report_warning(warning);
    }
    context.ensure_watchdog_after_write()?;
    Ok(response)
}

/// Inspects `revision` in the workspace that the card will have after `patch` is applied.
fn inspect_revision(context: &RequestContext, id: &CardId, patch: &CardPatch, revision: &str) -> Result<WorkCommit> {
    let commit = context.resolve_commit(revision)?;
    let mut card = Card::load_by_id(context.get_project_db()?, id)?;
    patch.clone().apply_to(&mut card);
    let workspace = evidence::require_card_workspace(context, &card)?;
    evidence::inspect_card_work(context.get_app()?, &card, &workspace, Some(commit))
}
