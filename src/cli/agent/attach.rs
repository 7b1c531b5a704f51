//! `inspan agent attach`.

use crate::agent::Agent;
use crate::cli::context::CliContext;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::service::agent::inspect::{LocateAgentPaneResponse, locate_agent_pane};
use crate::tmux::PaneId;
use crate::watchdog::navigation::record_agent_view;

define_error_codes! {
    /// `agent attach` ran without a terminal, or inside an agent.
    AGENT_ATTACH_WITHOUT_TERMINAL: Failed,
}

/// Go to an agent's pane
///
/// Inside tmux it switches your client. Outside, it attaches until you detach (prefix, then d).
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent attach login")]
pub struct Args {
    /// The agent
    name: String,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let LocateAgentPaneResponse { agent, pane } = locate_agent_pane(context, &args.name)?;
    if !context.can_switch_client() {
        return Err(Diagnostic::new(AGENT_ATTACH_WITHOUT_TERMINAL, "there is no terminal to attach")
            .with_hint(format!("read its screen with `inspan agent capture {}`", agent.name))
            .into());
    }
    switch_to_pane(context, &agent, &pane)
}

/// Shows `pane` in the user's terminal, and tells the watchdog that the user has viewed `agent`.
pub(super) fn switch_to_pane(context: &CliContext, agent: &Agent, pane: &PaneId) -> Result<()> {
    record_agent_view(context, agent)?.switch_or_attach(pane.as_str())
}
