//! The tab that follows the watchdog's journal while a team runs.

use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::worker::WorkerCommand;
use crate::project::Project;
use crate::tab::{Tab, TabKind, listing};
use crate::workspace::Workspace;

const JOURNAL_TAB_NAME: &str = "journal";

/// Lists the records of the project's journal tabs, each with its workspace. Their panes may no longer exist.
pub(super) fn list_journal_tabs(app: &AppContext, project: &Project) -> Result<Vec<(Workspace, Tab)>> {
    let journal_arguments = WorkerCommand::FollowJournal { project: &project.name }.build_arguments();
    let mut journal_tabs = Vec::new();
    for workspace in Workspace::list_for_project(app, project)? {
        for tab in Tab::list_in_workspace(app, &workspace.id)? {
            if tab.kind == TabKind::Viewer && tab.load_command(app)?.ends_with(&journal_arguments) {
                journal_tabs.push((workspace.clone(), tab));
            }
        }
    }
    Ok(journal_tabs)
}

/// Opens a journal tab in `workspace`, unless one is open there.
pub(super) fn ensure_journal_tab(app: &AppContext, workspace: &Workspace) -> Result<()> {
    let project = &workspace.project;
    let open_tabs = listing::list_open_tabs(app, &workspace.id)?;
    let is_open = |tab: &Tab| open_tabs.iter().any(|open_tab| open_tab.pane.token.as_ref() == Some(&tab.token));
    if list_journal_tabs(app, project)?.iter().any(|(_, tab)| is_open(tab)) {
        return Ok(());
    }
    let argv = WorkerCommand::FollowJournal { project: &project.name }.build_argv()?;
    let session = workspace.prepare_session_spec(app)?;
    Tab::open_command(app, &session, TabKind::Viewer, &Name::from_text_lossy(JOURNAL_TAB_NAME), argv)?;
    Ok(())
}
