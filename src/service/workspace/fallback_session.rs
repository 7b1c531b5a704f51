//! Selects the session to which tmux clients move when their session closes.

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::project::Project;
use crate::tab::SessionSpec;
use crate::workspace::Workspace;

/// Returns the session of the primary checkout, or `None` in a bare repository.
pub fn find_fallback_session(app: &AppContext, project: &Project) -> Result<Option<SessionSpec>> {
    Workspace::find_primary(app, project)?.map(|primary| primary.get_session_spec(app)).transpose()
}
