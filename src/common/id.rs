//! Random identifiers, with one type for each kind of record.
//!
//! Unlike a pane id, a process id or a name, none is ever reused. Each is safe in a path, a ref and a tmux command.

use crate::common::error::{Diagnostic, define_error_codes};
use crate::common::name::validated_string;

define_error_codes! {
    /// An internal identifier is malformed.
    INVALID_ID: Usage,
}

macro_rules! define_id_types {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        validated_string!($(#[$doc])* $name, validate_id);

        impl $name {
            /// Generates a new identifier.
            pub fn generate_random() -> Self {
                Self(generate_id_text())
            }
        }
    )*};
}

define_id_types! {
    /// Identifies a registered repository.
    ProjectId,
    /// Identifies a workspace, across renames.
    WorkspaceId,
    /// Identifies an agent, across restarts.
    AgentId,
    /// Identifies a tab and the one program that was launched in it.
    LaunchId,
    /// Identifies one run of a script.
    RunId,
    /// Identifies a sandboxed agent's request to the broker.
    RequestId,
    /// Identifies one `board dispatch` process.
    DispatcherId,
    /// Identifies a group of workspaces that attempt the same task.
    AttemptGroupId,
    /// A unique word that names no record: a temporary file name, or a delimiter in a program's output.
    Nonce,
}

fn generate_id_text() -> String {
    // The letter keeps tmux from parsing the identifier as a window index.
    format!("t{}", &uuid::Uuid::new_v4().simple().to_string()[17..])
}

fn validate_id(text: &str) -> Result<(), Diagnostic> {
    let is_valid = (8..=32).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if is_valid { Ok(()) } else { Err(Diagnostic::new(INVALID_ID, format!("`{text}` is not an inspan id"))) }
}

/// Returns the last characters of an identifier, which distinguish records that share a name.
pub fn abbreviate_id(id: &str) -> &str {
    &id[id.len() - 4..]
}

impl ProjectId {
    /// Returns the id of the project's primary checkout, which has the same text.
    pub fn to_primary_workspace_id(&self) -> WorkspaceId {
        WorkspaceId(self.0.clone())
    }
}

impl RunId {
    /// Returns the id of the tab in which the script runs, which has the same text.
    pub fn to_launch_id(&self) -> LaunchId {
        LaunchId(self.0.clone())
    }
}
