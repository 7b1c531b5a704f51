//! The addresses of senders and recipients.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::common::text::{find_closest_match, format_list};
use crate::context::caller;

define_error_codes! {
    /// A recipient or an inbox is named that is neither the user nor an agent of the project.
    MAIL_ADDRESS_NOT_FOUND: Failed,
}

/// The maximum number of valid names in the error for an unknown name.
const MAX_LISTED_NAME_COUNT: usize = 200;

/// Identifies a sender or a recipient.
///
/// A new agent can reuse the name of a removed one, so an address includes the agent's workspace.
#[derive(Clone, Debug)]
pub struct Address {
    pub name: Name,
    /// `None` unless the address is an agent's.
    pub workspace: Option<WorkspaceId>,
}

impl PartialEq for Address {
    fn eq(&self, other: &Self) -> bool {
        self.name.matches_ignore_case(other.name.as_str()) && self.workspace == other.workspace
    }
}

impl Address {
    /// Reads an address from the first two columns of `row`: the name and the workspace.
    pub(super) fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self { name: row.get(0)?, workspace: row.get(1)? })
    }

    /// Creates the address of the agent `name` in `workspace`.
    pub fn from_agent(name: Name, workspace: WorkspaceId) -> Self {
        Self { name, workspace: Some(workspace) }
    }

    /// Creates the user's address.
    pub fn from_user() -> Self {
        Self { name: caller::get_human_name(), workspace: None }
    }

    /// Creates the sender address of inspan's own notifications.
    pub fn from_watchdog() -> Self {
        Self { name: caller::get_watchdog_name(), workspace: None }
    }

    /// Returns whether the address is an agent's.
    pub fn is_agent(&self) -> bool {
        self.workspace.is_some()
    }
}

/// The addresses that can receive mail: the user and the project's agents, including stopped ones.
pub struct AddressBook(Vec<Address>);

impl AddressBook {
    /// Creates an address book of the user and `agents`.
    pub fn new(agents: impl IntoIterator<Item = Address>) -> Self {
        Self(std::iter::once(Address::from_user()).chain(agents).collect())
    }

    /// Finds the address of `name`, ignoring case.
    pub fn find_address(&self, name: &str) -> Option<&Address> {
        self.0.iter().find(|address| address.name.matches_ignore_case(name))
    }

    /// Returns the address of `name`, or an error that lists the valid names.
    pub fn require_address(&self, name: &str) -> Result<&Address> {
        self.find_address(name).ok_or_else(|| self.build_unknown_name_error(name).into())
    }

    /// Returns the sender address of `name`. A script may send under a name that no agent has.
    pub fn resolve_sender(&self, name: &Name) -> Address {
        self.find_address(name.as_str()).cloned().unwrap_or_else(|| Address { name: name.clone(), workspace: None })
    }

    fn build_unknown_name_error(&self, name: &str) -> Diagnostic {
        let valid_names: Vec<&str> = self.0.iter().map(|address| address.name.as_str()).collect();
        let name_list = format_list(&valid_names, MAX_LISTED_NAME_COUNT);
        let message = format!("no recipient is named `{name}`; the valid names are: {name_list}");
        let hint = match find_closest_match(name, valid_names) {
            Some(closest_name) => format!("did you mean `{closest_name}`?"),
            None => "list the agents with `inspan agent list`".into(),
        };
        Diagnostic::new(MAIL_ADDRESS_NOT_FOUND, message).with_hint(hint)
    }
}
