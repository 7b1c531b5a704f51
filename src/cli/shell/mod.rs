//! Shell integration and generated documentation: completion, `cd`, man pages and the command reference.

pub mod candidates;
pub mod cd;
pub mod completions;
pub mod init;
pub mod man;

/// A supported shell.
#[derive(Clone, Copy, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}
