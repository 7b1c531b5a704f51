//! The tmux options that describe a pane that inspan launched.

use sha2::{Digest, Sha256};

use crate::context::app::AppContext;

/// Holds the result of [`compute_store_id`].
pub const STORE_OPTION: &str = "@inspan_store";
/// Holds the tab's kind.
pub const KIND_OPTION: &str = "@inspan_kind";
/// Holds the tab's name at launch.
pub const NAME_OPTION: &str = "@inspan_name";
/// Holds the workspace's name.
pub const WORKSPACE_OPTION: &str = "@inspan_workspace";
/// Holds the project's name.
pub const PROJECT_OPTION: &str = "@inspan_project";

/// Computes a digest of the state directory's path, which distinguishes installations that share a tmux server.
pub fn compute_store_id(app: &AppContext) -> String {
    hex::encode(&Sha256::digest(app.directories.state.as_os_str().as_encoded_bytes())[..6])
}
