//! Closes the caller's own pane after the last output of a request that closed its tab or its workspace.

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::tab::SessionSpec;
use crate::tab::close::CallerPane;

/// The caller's own pane, if the request closed the tab that it came from. Pass it to [`close_caller_pane`].
#[must_use]
#[derive(Default)]
pub struct DeferredClose {
    pub(super) caller_pane: CallerPane,
    pub(super) fallback_session: Option<SessionSpec>,
}

/// Closes the caller's pane, if there is one. That closes the terminal, so a front end calls it after all its output.
pub fn close_caller_pane(context: &RequestContext, deferred_close: DeferredClose) -> Result<()> {
    deferred_close.caller_pane.close_pane(context.get_app()?, deferred_close.fallback_session.as_ref())
}
