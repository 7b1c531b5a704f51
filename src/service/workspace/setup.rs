//! Reports or awaits the setup script of a workspace that was created or restored.

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::name::Name;
use crate::script::record::ScriptRun;
use crate::service::context::RequestContext;
use crate::service::script::runs::{ScriptProgress, wait_for_script};
use crate::workspace::Workspace;

/// What a request does with the setup script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SetupMode {
    /// Does not run the script.
    Skip,
    /// Starts the script in a tab.
    Start,
    /// Starts the script, waits until it ends, and fails unless it succeeds.
    Wait,
}

/// The progress of the setup script.
pub enum SetupEvent<'a> {
    /// The script of this workspace has started, and the request does not wait for it.
    Started(&'a Name),
    Progress(ScriptProgress<'a>),
    /// The script of this workspace has succeeded.
    Succeeded(&'a Name),
}

/// Reports that `run` has started, or with [`SetupMode::Wait`], reports its output and fails unless it succeeds.
pub(super) fn track_setup_run(
    context: &RequestContext,
    workspace: &Workspace,
    run: &ScriptRun,
    mode: SetupMode,
    on_event: &mut dyn FnMut(SetupEvent),
) -> Result<()> {
    if mode == SetupMode::Wait {
        wait_for_script(context, workspace, run, &mut |progress| on_event(SetupEvent::Progress(progress)))?;
        on_event(SetupEvent::Succeeded(&workspace.name));
    } else {
        on_event(SetupEvent::Started(&workspace.name));
    }
    Ok(())
}
