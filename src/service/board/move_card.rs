//! Moves a card to another column: verifies the gate's evidence, records the card's commit and mails the reviewer.
//!
//! A move has two steps, so that a front end can ask the user to acknowledge the gate between them.

use serde::{Deserialize, Serialize};

use crate::board::gate::{Acknowledgement, Gate, VerificationResults};
use crate::board::transition::TransitionMode;
use crate::board::{AuditContext, Card, CardId, CardStatus, WorkCommit, column, dependencies, edit, transition};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_list;
use crate::service::board::{evidence, notify};
use crate::service::context::RequestContext;

define_error_codes! {
    /// A card was not moved, because its evidence cannot be verified, usually inside a sandbox.
    GATE_EVIDENCE_UNVERIFIABLE: Refused,
    /// Warning: a card entered review, but the tip of its branch could not be recorded.
    CARD_COMMIT_NOT_RECORDED: Failed,
    /// Warning: a card entered doing while one of its dependencies is open.
    CARD_BLOCKED: Failed,
}

/// The input of [`plan_card_move`].
#[derive(Debug, Serialize, Deserialize)]
pub struct MoveCardRequest {
    pub id: CardId,
    /// The column to move the card to.
    pub target: CardStatus,
    pub acknowledgement: Acknowledgement,
    /// Skips the gate, the reviewer's approval and the limit. The card's log records the caller.
    #[serde(default)]
    pub force: bool,
    /// Allows the owner a second card in doing.
    #[serde(default)]
    pub override_doing_limit: bool,
}

/// A move whose evidence has been verified. Its fields are private, so that a front end cannot forge the results.
#[derive(Debug)]
pub struct MovePlan {
    request: MoveCardRequest,
    /// The card as it was verified. The move fails if the stored card differs from it.
    card: Card,
    action: MoveAction,
}

#[derive(Debug)]
enum MoveAction {
    AlreadyInTarget,
    Forced,
    Gated { gate: Gate, verification_results: VerificationResults },
}

impl MovePlan {
    /// Returns the card before the move.
    pub fn get_card(&self) -> &Card {
        &self.card
    }

    /// Formats the gate's checklist if the card fails the gate, but would pass after [`Self::acknowledge_all_items`].
    pub fn format_pending_checklist(&self) -> Result<Option<String>> {
        let acknowledgement = &self.request.acknowledgement;
        if let MoveAction::Gated { gate, verification_results } = &self.action
            && !gate.is_passed(acknowledgement, verification_results)?
            && gate.is_passed(&Acknowledgement::All, verification_results)?
        {
            return gate.format_checklist(acknowledgement, verification_results).map(Some);
        }
        Ok(None)
    }

    /// Acknowledges every manual item of the gate.
    pub fn acknowledge_all_items(&mut self) {
        self.request.acknowledgement = Acknowledgement::All;
    }
}

/// The result of [`execute_card_move`].
#[derive(Debug, Serialize)]
pub struct MoveCardResponse {
    pub card: Card,
    /// `false` if the card was in the target column already.
    pub is_moved: bool,
}

/// Checks that the caller may move the card, and verifies the evidence for the gate.
///
/// If the gate needs evidence, this records the tip of the card's branch on the card.
pub fn plan_card_move(context: &RequestContext, request: MoveCardRequest) -> Result<MovePlan> {
    let MoveCardRequest { id, target, .. } = &request;
    let db = context.get_project_db()?;
    let audit = context.build_audit_context();
    let card = Card::load_by_id(db, id)?;
    if !request.force {
        transition::require_available_to_actor(&card, target, &audit)?;
    }
    if card.status == *target {
        return Ok(MovePlan { request, card, action: MoveAction::AlreadyInTarget });
    }
    if request.force {
        return Ok(MovePlan { request, card, action: MoveAction::Forced });
    }
    column::require_column(db, target)?;
    transition::require_reviewer_approval(&card, target, &audit)?;
    let (card, action) = verify_move(context, card, target, &audit).map_err(|error| {
        let message = format!("cannot verify the evidence for {id}, so it was not moved: {error:#}");
        Diagnostic::new(GATE_EVIDENCE_UNVERIFIABLE, message)
            .with_hint(format!("run `inspan board move {id} {target}` outside any sandbox"))
    })?;
    Ok(MovePlan { request, card, action })
}

/// Returns the card with the commit that the gate refers to, and the verified gate.
fn verify_move(
    context: &RequestContext,
    mut card: Card,
    target: &CardStatus,
    audit: &AuditContext,
) -> Result<(Card, MoveAction)> {
    let mut gate = evidence::resolve_card_gate(context, &card, target)?;
    // A commit that was submitted for review stays the card's, because the branch may contain another card's work since.
    let has_submitted_commit =
        *target != CardStatus::Review && card.status >= CardStatus::Review && card.has_own_commit();
    if gate.needs_evidence() && !has_submitted_commit {
        if let Some(workspace) = evidence::find_card_workspace(context, &card)? {
            card = evidence::record_card_commit(context, &card, &workspace, None, audit)?;
        }
        gate = evidence::resolve_card_gate(context, &card, target)?;
    }
    let verification_results = evidence::verify_gate_evidence(context, &card, &gate)?;
    Ok((card, MoveAction::Gated { gate, verification_results }))
}

/// Moves the card as planned, and mails its reviewer if it enters review.
pub fn execute_card_move(context: &RequestContext, plan: MovePlan) -> Result<MoveCardResponse> {
    let MovePlan { request, card, action } = plan;
    let mode = match &action {
        MoveAction::AlreadyInTarget => {
            // Before a retry, the first plan may have recorded a commit on the card.
            context.ensure_watchdog_after_write()?;
            return Ok(MoveCardResponse { card, is_moved: false });
        }
        MoveAction::Forced => TransitionMode::Forced,
        MoveAction::Gated { gate, verification_results } => TransitionMode::Gated {
            gate,
            acknowledgement: &request.acknowledgement,
            verification_results,
            override_doing_limit: request.override_doing_limit,
        },
    };
    let result = apply_card_move(context, &card, &request.target, &mode);
    // Another process, such as the watchdog's pickup, may have moved the card to the target since it was planned.
    if result.is_err() && Card::load_by_id(context.get_project_db()?, &request.id)?.status == request.target {
        return execute_card_move(context, plan_card_move(context, request)?);
    }
    let card = result?;
    warn_if_blocked(context, &card)?;
    context.ensure_watchdog_after_write()?;
    Ok(MoveCardResponse { card, is_moved: true })
}

fn apply_card_move(
    context: &RequestContext,
    expected: &Card,
    target: &CardStatus,
    mode: &TransitionMode,
) -> Result<Card> {
    let db = context.get_project_db()?;
    let audit = context.build_audit_context();
    // The commit that a gate verified stays the card's, even if the branch has moved since.
    let is_commit_verified = matches!(mode, TransitionMode::Gated { gate, .. } if gate.needs_evidence());
    let should_record_tip = *target == CardStatus::Review
        && !expected.captured
        && !is_commit_verified
        && evidence::has_own_branch(db, expected)?;
    // git runs before the transaction, so that it does not hold the write lock.
    let (work, commit_warning) = match should_record_tip.then(|| inspect_branch_tip(context, expected)) {
        None => (None, None),
        Some(Ok(work)) => (work, None),
        Some(Err(error)) => {
            let message = format!("no commit was recorded on {}: {error:#}", expected.id);
            (None, Some(Diagnostic::new(CARD_COMMIT_NOT_RECORDED, message)))
        }
    };
    let (card, reviewer_warning) = db.run_transaction(|| {
        let mut card = transition::apply_transition(db, expected, target, &audit, mode)?;
        if let Some(work) = work {
            card = edit::set_work_commit(db, &card.id, &audit, work)?;
        }
        let warning = notify::notify_reviewer(db, &card, &audit)?;
        Ok((card, warning))
    })?;
    for warning in [commit_warning, reviewer_warning].into_iter().flatten() {
        context.report_warning(warning);
    }
    Ok(card)
}

/// Inspects the tip of the card's branch, or returns `None` if the card's workspace does not exist.
fn inspect_branch_tip(context: &RequestContext, card: &Card) -> Result<Option<WorkCommit>> {
    let Some(workspace) = evidence::find_card_workspace(context, card)? else { return Ok(None) };
    evidence::inspect_card_work(context.get_app()?, card, &workspace, None).map(Some)
}

/// Reports a warning if `card` is in doing and has open dependencies.
pub(super) fn warn_if_blocked(context: &RequestContext, card: &Card) -> Result<()> {
    if card.status != CardStatus::Doing {
        return Ok(());
    }
    let blockers = dependencies::list_card_blockers(context.get_project_db()?, card)?;
    if !blockers.is_empty() {
        let message = format!("{} still waits for {}", card.id, format_list(&blockers, 10));
        context.report_warning(Diagnostic::new(CARD_BLOCKED, message));
    }
    Ok(())
}
