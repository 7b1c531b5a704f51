//! Restarts a tab's program, after reporting the work that this would interrupt.

use serde::Serialize;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::script::tabs::restart_script;
use crate::service::agent::resume::restart_resolved_agent;
use crate::service::context::RequestContext;
use crate::service::deferred_close::DeferredClose;
use crate::service::tab::close::{TabActivity, detect_activity};
use crate::service::tab::create::{NewTab, finish_launch};
use crate::service::tab::selector::{ResolvedTab, TabSelector};
use crate::tab::close::{CloseScope, close_tabs};
use crate::tab::{Tab, TabKind};

/// The result of [`plan_tab_restart`].
#[derive(Serialize)]
pub struct TabRestartPlan {
    pub tab_name: String,
    /// If set, the front end asks for confirmation.
    pub activity: Option<TabActivity>,
    #[serde(skip)]
    resolved_tab: ResolvedTab,
    #[serde(skip)]
    record: Tab,
}

/// The result of [`execute_tab_restart`].
#[derive(Serialize)]
pub struct RestartTabResponse {
    /// The window's name before the restart.
    pub tab_name: String,
    pub new_tab: NewTab,
    #[serde(skip)]
    pub deferred_close: DeferredClose,
}

/// Resolves the tab to restart, and detects its activity. It fails for a window that the user opened.
pub fn plan_tab_restart(context: &RequestContext, selector: TabSelector) -> Result<TabRestartPlan> {
    let resolved_tab = selector.resolve_tab(context)?;
    let tab = &resolved_tab.tab;
    let record = tab.require_record().map_err(|error| error.with_hint("restart it with `tmux respawn-pane -k`"))?;
    let activity = detect_activity(context.get_app()?, &resolved_tab, &selector)?;
    Ok(TabRestartPlan { tab_name: tab.name.clone(), activity, record: record.clone(), resolved_tab })
}

/// Replaces the planned tab with a new one, which is selected if a client showed the old one.
///
/// An agent resumes its conversation.
pub fn execute_tab_restart(context: &RequestContext, plan: TabRestartPlan) -> Result<RestartTabResponse> {
    let app = context.get_app()?;
    let (tab, deferred_close) = match restart_supervised_tab(context, &plan)? {
        Some(tab) => (tab, DeferredClose::default()),
        None => restart_command_tab(app, &plan)?,
    };
    let new_tab = finish_launch(app, &tab, plan.resolved_tab.tab.pane.is_visible)?;
    Ok(RestartTabResponse { tab_name: plan.tab_name, new_tab, deferred_close })
}

/// Restarts the tab's agent or script, and returns its new tab. Returns `None` for any other tab.
fn restart_supervised_tab(context: &RequestContext, plan: &TabRestartPlan) -> Result<Option<Tab>> {
    let app = context.get_app()?;
    if let Some(agent) = plan.resolved_tab.find_agent(app)? {
        return Ok(restart_resolved_agent(app, &context.caller, &agent, false)?.agent.tab);
    }
    if plan.record.kind == TabKind::Script {
        let run = restart_script(app, &plan.record)?;
        return Tab::find_by_token(app, &run.id.to_launch_id());
    }
    Ok(None)
}

fn restart_command_tab(app: &AppContext, plan: &TabRestartPlan) -> Result<(Tab, DeferredClose)> {
    let workspace = &plan.resolved_tab.workspace;
    let _workspace_lock = workspace.lock_live(app)?;
    let session = workspace.prepare_session_spec(app)?;
    let argv = plan.record.load_command(app)?;
    // The old program is terminated first, because it may hold a port or a lock that the new one needs.
    let caller_pane = close_tabs(app, &session, CloseScope::Tab(&plan.record), Some(&session))?;
    let tab = Tab::open_command(app, &session, plan.record.kind, &Name::from_text_lossy(&plan.tab_name), argv)?;
    Ok((tab, DeferredClose { caller_pane, fallback_session: Some(session) }))
}
