//! The request context of a command, together with its output format.

use std::io::IsTerminal;
use std::ops::Deref;

use serde::Serialize;

use crate::cli::global_options::GlobalOptions;
use crate::common::error::{Diagnostic, Result};
use crate::context::caller::Caller;
use crate::service::context::{RequestContext, RequestScope};
use crate::ui;

/// What every command receives. It dereferences to the [`RequestContext`] that use cases take.
pub struct CliContext {
    request_context: RequestContext<'static>,
    /// `--json` was given.
    pub is_json: bool,
}

impl CliContext {
    /// Resolves the caller and the scope from `options` and the environment. Warnings go to stderr.
    pub fn new(options: GlobalOptions) -> Result<Self> {
        Self::with_warning_handler(options, |warning| ui::print_diagnostic_warning(&warning))
    }

    /// Creates a context that discards warnings, for shell completion and for `doctor`, which reports them itself.
    pub fn without_warnings(options: GlobalOptions) -> Result<Self> {
        Self::with_warning_handler(options, drop)
    }

    fn with_warning_handler(options: GlobalOptions, warning_handler: fn(Diagnostic)) -> Result<Self> {
        let caller = Caller::from_environment(options.acting_as.as_deref())?;
        let scope = RequestScope {
            current_directory: std::env::current_dir().ok(),
            explicit_directory: options.directory,
            project_name: options.project,
        };
        let request_context = RequestContext::new(caller, scope, warning_handler);
        Ok(Self { request_context, is_json: options.json })
    }

    /// Prints `value` if `--json` was given. It is for commands that have no other output on stdout.
    pub fn print_if_json(&self, value: &impl Serialize) -> Result<()> {
        if self.is_json { ui::print_json(value) } else { Ok(()) }
    }

    /// Returns whether the command may switch the user's terminal to a tmux session. An agent's commands never do.
    pub fn can_switch_client(&self) -> bool {
        ui::is_interactive() && std::io::stdout().is_terminal() && !self.caller.is_inside_agent
    }
}

impl Deref for CliContext {
    type Target = RequestContext<'static>;
    fn deref(&self) -> &Self::Target {
        &self.request_context
    }
}
