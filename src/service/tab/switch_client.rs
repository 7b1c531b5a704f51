//! Switches the user's tmux client to a tab.

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::tab::Tab;

/// Switches the caller's tmux client to `tab`. Outside tmux, it attaches the caller's terminal.
pub fn switch_client_to_tab(context: &RequestContext, tab: &Tab) -> Result<()> {
    tab.get_tmux(context.get_app()?)?.switch_or_attach(tab.pane.as_str())
}

/// Switches a tmux client to `tab` if the caller runs on the same tmux server. Returns whether a client was switched.
pub fn try_switch_enclosing_client(context: &RequestContext, tab: &Tab) -> Result<bool> {
    let tmux = tab.get_tmux(context.get_app()?)?;
    Ok(tmux.is_enclosing_server() && tmux.switch_or_attach(tab.pane.as_str()).is_ok())
}
