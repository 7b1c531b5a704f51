//! The hidden `inspan workspace-job`, with which inspan runs itself in a script's tab or in the background.

use crate::common::error::Result;
use crate::common::id::{ProjectId, RunId, WorkspaceId};
use crate::common::name::Name;
use crate::script::record::ScriptRunState;
use crate::service::script::runs::ScriptRunResponse;
use crate::service::workers;
use crate::{process, ui};

const TERMINAL_BELL: &[u8] = b"\x07";

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Run a setup or run script in this tab
    Tab { run: RunId },
    /// Run an on-done script
    OnDone { run: RunId, agent: Name, session: String },
    /// Keep a project's trash within its limits
    // An argument named `project` would conflict with the global --project.
    #[command(name = "sweep")]
    EvictTrash { project_id: ProjectId },
    /// Delete expired cached checkouts, and prepare one that matches the template workspace
    #[command(name = "spare")]
    RefreshCheckoutCache { template: Option<WorkspaceId> },
    /// Refresh a project's conflict forecast
    Forecast { project_id: ProjectId },
}

impl Verb {
    pub fn run_command(self) -> Result<()> {
        if !matches!(self, Self::Tab { .. }) {
            process::detach_from_terminal();
        }
        if matches!(self, Self::EvictTrash { .. } | Self::RefreshCheckoutCache { .. } | Self::Forecast { .. }) {
            process::lower_priority(); // before any thread starts, because Linux has a priority for each thread
        }
        match self {
            Self::Tab { run } => run_script_in_tab(&run),
            Self::OnDone { run, agent, session } => workers::run_on_done_worker(&run, &agent, &session),
            Self::EvictTrash { project_id } => workers::run_eviction_worker(&project_id),
            Self::RefreshCheckoutCache { template } => workers::run_checkout_cache_worker(template.as_ref()),
            Self::Forecast { project_id } => workers::run_forecast_worker(&project_id),
        }
    }
}

fn run_script_in_tab(run_id: &RunId) -> Result<()> {
    // The tab is the script's own terminal, so escape sequences are not removed.
    let ScriptRunResponse { workspace, run } = workers::run_tab_worker(run_id, &mut |bytes| {
        let _ = ui::print_bytes(bytes); // a closed terminal does not stop the script
    })?;
    if run.state == ScriptRunState::Failed {
        ui::print_bytes(TERMINAL_BELL)?; // tmux then flags the window, for a user who is viewing another one
    }
    run.require_success(&workspace)?;
    ui::print_status(format_args!("The {} script succeeded", run.script));
    Ok(())
}
