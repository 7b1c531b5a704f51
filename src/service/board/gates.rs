//! Lists and sets gates.

use serde::{Deserialize, Serialize};

use crate::board::gate::{Acknowledgement, Gate, GateSource};
use crate::board::gate_settings::{GateScope, GateSetting};
use crate::board::{Card, CardId, CardStatus, CardType, GateItem, column, edit, gate_settings};
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result};
use crate::common::name::Name;
use crate::service::authorization::UserOnlyOperation;
use crate::service::board::evidence;
use crate::service::board::names::resolve_agent_name;
use crate::service::context::RequestContext;

/// The cards that a gate is set for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateTarget {
    /// One card.
    Card(CardId),
    /// The cards of this type.
    Type(CardType),
    /// The cards of this owner.
    Worker(Name),
    /// Every card.
    Column,
}

/// The input of [`set_gate`].
#[derive(Debug, Serialize, Deserialize)]
pub struct SetGateRequest {
    /// The column that the gate leads into.
    pub status: CardStatus,
    pub target: GateTarget,
    /// The gate's items, or `None` to remove the gate. Every card passes an empty gate.
    pub items: Option<Vec<GateItem>>,
}

/// Sets or removes a gate. Only the user may do this.
pub fn set_gate(context: &RequestContext, request: SetGateRequest) -> Result<()> {
    let SetGateRequest { status, target, items } = request;
    let db = context.get_project_db()?;
    column::require_column(db, &status)?;
    if items.iter().flatten().any(|item| item.as_str().is_empty()) {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "a gate item is empty").into());
    }
    context.require_user(UserOnlyOperation::SetGates)?;
    let scope = match target {
        GateTarget::Card(id) => {
            edit::set_card_gate(db, &id, &context.build_audit_context(), status, items)?;
            return context.ensure_watchdog_after_write();
        }
        GateTarget::Type(kind) => GateScope::Type(kind),
        GateTarget::Worker(name) => GateScope::Worker(resolve_agent_name(context, name, items.is_some())?),
        GateTarget::Column => GateScope::Column,
    };
    gate_settings::set_gate(db, &scope, &status, items.as_deref())?;
    context.ensure_watchdog_after_write()
}

/// Lists the gates that the user has set for columns, card types and workers. `status` selects one column.
pub fn list_gate_settings(context: &RequestContext, status: Option<&CardStatus>) -> Result<Vec<GateSetting>> {
    let db = context.get_project_db()?;
    let mut settings = gate_settings::list_gate_settings(db)?;
    if let Some(status) = status {
        column::require_column(db, status)?;
        settings.retain(|setting| setting.status == *status);
    }
    Ok(settings)
}

/// The input of [`list_card_gates`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ListCardGatesRequest {
    pub id: CardId,
    /// Selects the gate into one column. `None` selects every gate except the empty built-in ones.
    pub status: Option<CardStatus>,
    /// Verifies the evidence, which can run git, and fills in [`CardGate::checklist`].
    #[serde(default)]
    pub include_checklist: bool,
}

/// A gate that applies to a card.
#[derive(Debug, Serialize)]
pub struct CardGate {
    #[serde(flatten)]
    pub gate: Gate,
    /// One line for each item, with the result of its verification.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checklist: Option<String>,
}

/// Lists the gates that apply to a card, in the board's order.
pub fn list_card_gates(context: &RequestContext, request: ListCardGatesRequest) -> Result<Vec<CardGate>> {
    let db = context.get_project_db()?;
    let is_single_column = request.status.is_some();
    let statuses = match request.status {
        Some(status) => {
            column::require_column(db, &status)?;
            vec![status]
        }
        None => column::list_columns(db)?,
    };
    let card = Card::load_by_id(db, &request.id)?;
    let mut gates = Vec::new();
    for status in &statuses {
        let gate = evidence::resolve_card_gate(context, &card, status)?;
        if !is_single_column && gate.items.is_empty() && gate.source == GateSource::BuiltIn {
            continue;
        }
        let checklist = if request.include_checklist {
            let results = evidence::verify_gate_evidence(context, &card, &gate)?;
            Some(gate.format_checklist(&Acknowledgement::NONE, &results)?)
        } else {
            None
        };
        gates.push(CardGate { gate, checklist });
    }
    Ok(gates)
}
