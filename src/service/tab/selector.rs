//! How a request identifies a tab.

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::service::context::RequestContext;
use crate::tab::listing::{OpenTab, list_open_tabs};
use crate::tab::resolve::{resolve_current_tab, resolve_tab};
use crate::tmux::PaneId;
use crate::workspace::Workspace;

/// Identifies one tab.
#[derive(Serialize, Deserialize)]
pub struct TabSelector {
    /// `None` selects the current workspace, or else the workspace of the agent that `tab` names.
    pub workspace: Option<String>,
    /// A name, a window index or a tmux id. `None` selects the tab of `caller_pane`, or else the session's current tab.
    pub tab: Option<String>,
    /// The pane from which the request comes.
    pub caller_pane: Option<PaneId>,
}

/// The tab that a [`TabSelector`] identifies.
pub(super) struct ResolvedTab {
    pub workspace: Workspace,
    pub tab: OpenTab,
    /// All open tabs of `workspace`.
    pub all_tabs: Vec<OpenTab>,
}

impl TabSelector {
    /// Resolves the selector. An agent's name selects the agent's tab from any workspace of the project.
    pub(super) fn resolve_tab(&self, context: &RequestContext) -> Result<ResolvedTab> {
        let result = self.resolve_in_workspace(context, self.workspace.as_deref());
        if result.is_err()
            && self.workspace.is_none()
            && let Some(name) = &self.tab
            && let Ok(agent) = context.resolve_agent(name)
        {
            return self.resolve_in_workspace(context, Some(agent.workspace_name.as_str()));
        }
        result
    }

    fn resolve_in_workspace(&self, context: &RequestContext, workspace_name: Option<&str>) -> Result<ResolvedTab> {
        let workspace = context.resolve_workspace(workspace_name)?;
        let all_tabs = list_open_tabs(context.get_app()?, &workspace.id)?;
        let tab = match &self.tab {
            Some(selector) => resolve_tab(&all_tabs, selector)?,
            None => resolve_current_tab(&all_tabs, self.caller_pane.as_ref())?,
        };
        Ok(ResolvedTab { workspace, tab: tab.clone(), all_tabs })
    }
}

impl ResolvedTab {
    /// Returns the agent that was launched in the tab, if any.
    pub fn find_agent(&self, app: &AppContext) -> Result<Option<Agent>> {
        let agents = Agent::list_in_workspace(app, &self.workspace.id)?;
        Ok(agents.into_iter().find(|agent| self.tab.pane.token.as_ref() == Some(&agent.launch)))
    }
}
