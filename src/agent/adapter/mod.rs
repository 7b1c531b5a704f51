//! Everything that is specific to one assistant program: arguments, hooks, permissions and transcripts.

pub mod access;
pub mod command_line;
pub mod conversation;
mod gemini_paths;
pub mod hooks;
pub mod transcript;
