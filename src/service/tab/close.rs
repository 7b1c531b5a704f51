//! Closes a tab, after reporting the work that this would interrupt.

use serde::Serialize;

use crate::agent::AgentState;
use crate::agent::state::observe::Observer;
use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::service::agent::stop::stop_agent;
use crate::service::context::RequestContext;
use crate::service::deferred_close::DeferredClose;
use crate::service::tab::selector::{ResolvedTab, TabSelector};
use crate::service::tab::summary::{TabState, TabSummary};
use crate::service::workspace::fallback_session::find_fallback_session;
use crate::tab::TabKind;
use crate::tab::close::{CloseScope, close_tabs};

/// Work that closing or restarting a tab would interrupt.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TabActivity {
    /// The tab's agent is running, and is not ready for a prompt.
    Agent { state_description: String },
    /// A program other than an idle shell or a workspace script is running.
    Program,
}

/// The result of [`plan_tab_close`].
#[derive(Serialize)]
pub struct TabClosePlan {
    pub tab_name: String,
    /// If set, the front end asks for confirmation.
    pub activity: Option<TabActivity>,
    #[serde(skip)]
    resolved_tab: ResolvedTab,
}

/// The result of [`execute_tab_close`].
#[derive(Serialize)]
pub struct CloseTabResponse {
    pub tab: TabSummary,
    #[serde(skip)]
    pub deferred_close: DeferredClose,
}

/// Resolves the tab to close, and detects its activity. It changes nothing.
pub fn plan_tab_close(context: &RequestContext, selector: TabSelector) -> Result<TabClosePlan> {
    let resolved_tab = selector.resolve_tab(context)?;
    let activity = detect_activity(context.get_app()?, &resolved_tab, &selector)?;
    Ok(TabClosePlan { tab_name: resolved_tab.tab.name.clone(), activity, resolved_tab })
}

/// Closes the planned tab and terminates its processes. An agent in the tab is recorded as stopped.
pub fn execute_tab_close(context: &RequestContext, plan: TabClosePlan) -> Result<CloseTabResponse> {
    let app = context.get_app()?;
    let ResolvedTab { workspace, tab, .. } = &plan.resolved_tab;
    let session = workspace.prepare_session_spec(app)?;
    let fallback_session = find_fallback_session(app, &workspace.project)?;
    let caller_pane = if let Some(agent) = plan.resolved_tab.find_agent(app)? {
        stop_agent(app, &agent)?
    } else {
        let scope = match &tab.record {
            Some(record) => CloseScope::Tab(record),
            None => CloseScope::Window(tab.tmux.get_socket(), &tab.pane.window),
        };
        close_tabs(app, &session, scope, fallback_session.as_ref())?
    };
    Ok(CloseTabResponse {
        tab: TabSummary { state: TabState::Exited, ..plan.resolved_tab.tab.into() },
        deferred_close: DeferredClose { caller_pane, fallback_session },
    })
}

/// Returns the work that terminating the tab's program would interrupt.
pub(super) fn detect_activity(
    app: &AppContext,
    resolved_tab: &ResolvedTab,
    selector: &TabSelector,
) -> Result<Option<TabActivity>> {
    if let Some(agent) = resolved_tab.find_agent(app)? {
        let observation = Observer::new(app).observe_agent(&agent)?;
        let is_busy = observation.get_state() != AgentState::Exited && !observation.inferred.is_ready;
        return Ok(is_busy.then(|| TabActivity::Agent { state_description: observation.describe_state() }));
    }
    let tab = &resolved_tab.tab;
    let is_busy = tab.get_kind() != TabKind::Script && tab.is_busy(selector.caller_pane.as_ref())?;
    Ok(is_busy.then_some(TabActivity::Program))
}
