//! The environment that agents, scripts and background workers inherit from the caller.

use std::ffi::OsStr;
use std::path::Path;

use crate::git::isolation::remove_foreign_paths;
use crate::process::Environment;

/// The variable that lists a workspace's private variables, so that a workspace created from it does not inherit them.
pub const PRIVATE_NAMES_VARIABLE: &str = "INSPAN_PRIVATE";

/// Variables that describe the pane. They come from tmux, never from the caller.
pub const PANE_VARIABLES: [&str; 5] = ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE"];

/// Variables that describe the caller's shell, make or agent. An agent that inherits another agent's marker behaves as
/// its subprocess.
const CALLER_VARIABLES: [&str; 23] = [
    "_",
    "COLUMNS",
    "LINES",
    "OLDPWD",
    "SHLVL",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "OPENCODE",
];

/// Variables that Codex sets for the commands that it runs. Inside Codex they are not the user's values.
const CODEX_TOOL_VARIABLES: [&str; 5] = ["NO_COLOR", "COLORTERM", "PAGER", "GIT_PAGER", "GH_PAGER"];

/// Returns this process's environment after [`strip_identity_variables`].
pub fn get_inherited_environment() -> Environment {
    strip_identity_variables(std::env::vars_os().collect())
}

/// Returns [`get_inherited_environment`] without what points into a checkout other than the one at `directory`.
pub fn get_isolated_environment(directory: &Path) -> Environment {
    let mut environment = get_inherited_environment();
    remove_foreign_paths(&mut environment, directory);
    environment
}

/// Removes the variables that describe the process, pane or workspace that `environment` came from.
pub fn strip_identity_variables(environment: Environment) -> Environment {
    let is_inside_codex = environment.contains_key(OsStr::new("CODEX_THREAD_ID"));
    let describes_caller = |name: &str| {
        CALLER_VARIABLES.contains(&name)
            || is_inside_codex && CODEX_TOOL_VARIABLES.contains(&name)
            || PANE_VARIABLES.contains(&name)
            || name.starts_with("INSPAN_")
            || crate::git::is_repository_variable(name)
    };
    let private_names = environment
        .get(OsStr::new(PRIVATE_NAMES_VARIABLE))
        .map(|names| names.to_string_lossy().into_owned())
        .unwrap_or_default();
    let should_remove = |name: &str| {
        describes_caller(name) || private_names.split(' ').any(|private_name| private_name == name && name != "PATH")
    };
    environment.into_iter().filter(|(name, _)| !name.to_str().is_some_and(should_remove)).collect()
}
