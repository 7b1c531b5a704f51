//! The names of the environment variables that describe a workspace to its scripts, agents and shells.

/// The prefix of every variable that inspan sets.
pub const VARIABLE_PREFIX: &str = "INSPAN_";
/// Holds the workspace's name.
pub const WORKSPACE_NAME_VARIABLE: &str = "INSPAN_WORKSPACE_NAME";
/// Holds the path of the workspace's checkout.
pub const WORKSPACE_ROOT_VARIABLE: &str = "INSPAN_WORKSPACE_ROOT";
/// Holds the workspace's branch.
pub const WORKSPACE_BRANCH_VARIABLE: &str = "INSPAN_WORKSPACE_BRANCH";
/// Holds the path of the primary checkout.
pub const PROJECT_ROOT_VARIABLE: &str = "INSPAN_PROJECT_ROOT";
/// Holds the first port of the workspace's range.
pub const PORT_VARIABLE: &str = "INSPAN_PORT";
/// Holds the workspace's port range, as `FIRST-LAST`.
pub const PORT_RANGE_VARIABLE: &str = "INSPAN_PORT_RANGE";
/// Holds the name of the agent whose turn ended, in an on-done script.
pub const DONE_AGENT_VARIABLE: &str = "INSPAN_DONE_AGENT";
/// Holds the name of that agent's tmux session, in an on-done script.
pub const SESSION_VARIABLE: &str = "INSPAN_SESSION";
/// Holds the workspace's id in every process that its scripts start, so that teardown can find those processes.
pub const SCRIPT_MARKER_VARIABLE: &str = "INSPAN_SCRIPT_OF";
