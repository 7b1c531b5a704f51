//! Resolves the agent names and the workspace selector in a board request.

use crate::board::OwnerType;
use crate::board::patch::{CardPatch, FieldUpdate};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::service::context::RequestContext;
use crate::service::mail::address_book::load_address_book;
use crate::workspace::Workspace;

define_error_codes! {
    /// Warning: a card or a gate names an agent that does not exist yet.
    BOARD_AGENT_UNKNOWN: Failed,
}

/// Returns `patch` with `workspace`, and with the agents' names in their own case.
pub fn resolve_patch(context: &RequestContext, patch: CardPatch, workspace: FieldUpdate<Name>) -> Result<CardPatch> {
    let is_owner_agent = patch.owner_type != Some(OwnerType::Human);
    let owner = patch.owner.try_map(|name| resolve_agent_name(context, name, is_owner_agent))?;
    let reviewer = patch.reviewer.try_map(|name| resolve_agent_name(context, name, true))?;
    Ok(CardPatch { owner, reviewer, workspace, ..patch })
}

/// Replaces the workspace selector in `update` with the name of the workspace that it selects.
pub fn resolve_workspace_update(context: &RequestContext, update: FieldUpdate<String>) -> Result<FieldUpdate<Name>> {
    update.try_map(|selector| {
        let app = context.get_app()?;
        let project = context.load_store_project()?;
        Ok(Workspace::resolve_selector(app, &project, &selector, context.get_working_directory()?)?.name)
    })
}

/// Returns `name` in the letter case of the agent that has it.
///
/// A card may name an agent that starts later, so an unknown name is returned unchanged, with a warning if
/// `warn_if_unknown` is set.
pub fn resolve_agent_name(context: &RequestContext, name: Name, warn_if_unknown: bool) -> Result<Name> {
    if let Some(address) = load_address_book(context.get_project_db()?)?.find_address(name.as_str()) {
        return Ok(address.name.clone());
    }
    if warn_if_unknown {
        context.report_warning(Diagnostic::new(BOARD_AGENT_UNKNOWN, format!("no agent is named `{name}` yet")));
    }
    Ok(name)
}
