//! Resolves names to the addresses of a project, and decides who may modify an inbox.

use crate::agent::lifecycle::roster;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::db::ProjectDb;
use crate::mail::{Address, AddressBook};
use crate::service::context::RequestContext;

define_error_codes! {
    /// An agent tried to archive or restore the messages of another recipient.
    MAIL_INBOX_NOT_OWNED: Refused,
}

/// Loads the addresses of the user and of the project's agents.
pub fn load_address_book(db: &ProjectDb) -> Result<AddressBook> {
    let agents = roster::load_roster(db)?.into_iter().map(|entry| Address::from_agent(entry.name, entry.workspace));
    Ok(AddressBook::new(agents))
}

/// Resolves the address of the inbox `name`. `None` selects the caller's inbox.
pub(super) fn resolve_inbox_owner(context: &RequestContext, name: Option<&str>) -> Result<Address> {
    let name = name.unwrap_or(context.caller.name.as_str());
    load_address_book(context.get_project_db()?)?.require_address(name).cloned()
}

/// Fails unless the caller is `owner` or the user. An agent could otherwise hide another recipient's messages.
pub(super) fn authorize_inbox_change(context: &RequestContext, owner: &Address) -> Result<()> {
    let caller = &context.caller;
    if caller.is_human() || caller.name.matches_ignore_case(owner.name.as_str()) {
        return Ok(());
    }
    let message = format!("`{}` cannot archive the mail of `{}`", caller.name, owner.name);
    let hint = "read your own with `inspan mail inbox --archive`";
    Err(Diagnostic::new(MAIL_INBOX_NOT_OWNED, message).with_hint(hint).into())
}
