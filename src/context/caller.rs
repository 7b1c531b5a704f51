//! The identity of the caller: an agent, identified by the variables of its launch, or the user.
//!
//! Identity prevents mistakes. It is not a security boundary between processes of the same user.

use std::path::PathBuf;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::LaunchId;
use crate::common::name::Name;

define_error_codes! {
    /// An agent used `--as` with another name.
    IDENTITY_MISMATCH: Refused,
    /// `--as` names the watchdog.
    RESERVED_IDENTITY: Usage,
}

/// The variable that holds the agent's name, in the agent and in its child processes.
pub const AGENT_VARIABLE: &str = "INSPAN_AGENT";
/// The variable that holds the store directory of the agent's project.
pub const PROJECT_STORE_VARIABLE: &str = "INSPAN_PROJECT_STORE";
/// The variable that holds the tab's [`LaunchId`]. It marks the launch's hooks, and any processes that outlive it.
pub const LAUNCH_VARIABLE: &str = "INSPAN_LAUNCH";
/// The identity of every caller that is not an agent.
pub const HUMAN_NAME: &str = "human";
/// The identity of inspan's automatic actions. No caller can use it.
pub const WATCHDOG_NAME: &str = "watchdog";

/// The prefix of every prompt that inspan generates.
pub const AUTOMATIC_PROMPT_PREFIX: &str = "[inspan]";

/// The identity on whose behalf a request runs. A front end resolves it once.
#[derive(Clone, Debug)]
pub struct Caller {
    pub name: Name,
    /// The request comes from an agent's own process, not from a script that uses `--as`.
    pub is_inside_agent: bool,
    /// The tab that the request comes from.
    pub launch: Option<LaunchId>,
    /// The store directory of the calling agent's project.
    pub granted_store_directory: Option<PathBuf>,
}

impl Caller {
    /// Resolves the caller from the variables of this process and the value of `--as`.
    pub fn from_environment(acting_as: Option<&str>) -> Result<Self> {
        let read_variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let agent = read_variable(AGENT_VARIABLE);
        Ok(Self {
            launch: read_variable(LAUNCH_VARIABLE).and_then(|id| id.to_str()?.parse().ok()),
            granted_store_directory: read_variable(PROJECT_STORE_VARIABLE).map(PathBuf::from),
            ..Self::resolve_identity(agent.as_ref().map(|name| name.to_string_lossy()).as_deref(), acting_as)?
        })
    }

    /// Creates a caller that runs outside any agent and any tab.
    pub fn from_name(name: Name) -> Self {
        Self { name, is_inside_agent: false, launch: None, granted_store_directory: None }
    }

    fn resolve_identity(agent: Option<&str>, acting_as: Option<&str>) -> Result<Self> {
        let name: Name = match (agent, acting_as) {
            (Some(agent), Some(requested_name)) if !agent.eq_ignore_ascii_case(requested_name) => {
                let message =
                    format!("this command runs inside agent `{agent}`, which cannot act as `{requested_name}`");
                return Err(Diagnostic::new(IDENTITY_MISMATCH, message)
                    .with_hint("run it again without `--as`")
                    .into());
            }
            (Some(agent), _) => agent.parse().with_context(|| format!("cannot use {AGENT_VARIABLE}"))?,
            (None, requested_name) => requested_name.unwrap_or(HUMAN_NAME).parse()?,
        };
        if name.matches_ignore_case(WATCHDOG_NAME) {
            return Err(Diagnostic::new(
                RESERVED_IDENTITY,
                format!("the name `{WATCHDOG_NAME}` is reserved for inspan"),
            )
            .into());
        }
        let name = if name.matches_ignore_case(HUMAN_NAME) { get_human_name() } else { name };
        Ok(Self { is_inside_agent: agent.is_some(), ..Self::from_name(name) })
    }

    /// Returns whether the caller is the user.
    pub fn is_human(&self) -> bool {
        self.name.matches_ignore_case(HUMAN_NAME)
    }
}

/// Returns [`HUMAN_NAME`] as a [`Name`].
pub fn get_human_name() -> Name {
    Name::from_text_lossy(HUMAN_NAME)
}

/// Returns [`WATCHDOG_NAME`] as a [`Name`].
pub fn get_watchdog_name() -> Name {
    Name::from_text_lossy(WATCHDOG_NAME)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolve_identity_as_option_applies_only_outside_agents() {
        let name =
            |agent, acting_as| Caller::resolve_identity(agent, acting_as).ok().map(|caller| caller.name.to_string());
        assert_eq!(name(None, None).unwrap(), "human");
        assert_eq!(name(None, Some("api")).unwrap(), "api");
        assert_eq!(name(Some("api"), Some("API")).unwrap(), "api");
        for (agent, requested_name) in [(Some("api"), "human"), (Some("api"), "web"), (None, "Watchdog"), (None, "a b")]
        {
            assert_eq!(name(agent, Some(requested_name)), None);
        }
    }
}
