//! Claims a card for the caller.

use crate::board::{Card, CardId, transition};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_list;
use crate::service::board::move_card::warn_if_blocked;
use crate::service::context::RequestContext;

define_error_codes! {
    /// Warning: after a claim, the agent has more than one card in doing.
    CARD_DOING_LIMIT_EXCEEDED: Failed,
}

/// Moves an unowned card, or the caller's own, from backlog or todo to doing, without its gate.
pub fn claim_card(context: &RequestContext, id: &CardId) -> Result<Card> {
    let db = context.get_project_db()?;
    let card = transition::claim_card(db, id, &context.build_audit_context())?;
    if let Some(owner) = card.get_agent_owner() {
        let ids = transition::list_cards_in_progress(db, owner)?;
        if ids.len() > 1 {
            let message = format!("`{owner}` has more than one card in doing: {}", format_list(&ids, 5));
            context.report_warning(Diagnostic::new(CARD_DOING_LIMIT_EXCEEDED, message));
        }
    }
    warn_if_blocked(context, &card)?;
    context.ensure_watchdog_after_write()?;
    Ok(card)
}
