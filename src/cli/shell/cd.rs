//! `inspan cd`, which the shell function of `inspan shell-init` implements. This module has its help and its error.

use crate::common::error::{Diagnostic, Result, define_error_codes};

define_error_codes! {
    /// `inspan cd` was run without the shell function that `inspan shell-init` defines.
    SHELL_INTEGRATION_MISSING: Failed,
}

/// Go to a workspace's directory; it needs `inspan shell-init`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan cd login")]
pub struct Args {
    /// The workspace [default: the current one]
    workspace: Option<String>,
}

/// Always fails, because it runs only if the shell function is not defined.
pub fn run_command() -> Result<()> {
    let message = "a program cannot change its shell's directory";
    let hint = "add `eval \"$(inspan shell-init bash)\"` to ~/.bashrc; `inspan shell-init --help` has the other shells";
    Err(Diagnostic::new(SHELL_INTEGRATION_MISSING, message).with_hint(hint).into())
}
