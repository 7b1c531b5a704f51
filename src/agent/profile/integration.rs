//! The values of a profile's `hooks`, `access` and `transcript` settings.
//!
//! Each value selects assistant-specific code in [`crate::agent::adapter`], which defines the methods of these types.

use serde::Deserialize;

/// How inspan's hook is attached to an assistant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookProtocol {
    Claude,
    Codex,
    /// A plugin sends payloads in the format of the other two protocols.
    Opencode,
}

/// How an assistant is given permission to run inspan's commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AccessMethod {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

/// Where and in which format an assistant stores its conversations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TranscriptFormat {
    Claude,
    Codex,
    Gemini,
    Opencode,
}
