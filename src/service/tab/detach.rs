//! Detaches a tab from its workspace's session, and attaches it again.

use crate::common::error::Result;
use crate::service::context::RequestContext;
use crate::service::tab::select::{SelectTabResponse, activate_tab};
use crate::service::tab::selector::{ResolvedTab, TabSelector};
use crate::service::tab::summary::TabSummary;
use crate::tab::listing::list_open_tabs;
use crate::tab::resolve::resolve_tab;

/// Moves a tab out of its workspace's session. Its program keeps running.
pub fn detach_tab(context: &RequestContext, selector: TabSelector) -> Result<TabSummary> {
    let app = context.get_app()?;
    let ResolvedTab { workspace, tab, all_tabs } = selector.resolve_tab(context)?;
    let _workspace_lock = workspace.lock_live(app)?;
    tab.detach_window(app, &workspace.prepare_session_spec(app)?, &all_tabs)?;
    Ok(TabSummary { index: None, is_active: false, is_detached: true, ..tab.into() })
}

/// Moves a tab back to its workspace's session, and selects it. If no tab is named, it takes the first detached one.
pub fn attach_tab(context: &RequestContext, selector: TabSelector) -> Result<SelectTabResponse> {
    let app = context.get_app()?;
    let ResolvedTab { workspace, tab, all_tabs } = selector.resolve_tab(context)?;
    let tab = match selector.tab {
        Some(_) => tab,
        None => all_tabs.into_iter().find(|tab| tab.is_detached).unwrap_or(tab),
    };
    let workspace_lock = workspace.lock_live(app)?;
    tab.attach_window(app, &workspace.prepare_session_spec(app)?)?;
    drop(workspace_lock);

    // The move changed the window's session and index.
    let updated_tabs = list_open_tabs(app, &workspace.id)?;
    activate_tab(resolve_tab(&updated_tabs, tab.pane.id.as_str())?.clone())
}
