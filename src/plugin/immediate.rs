//! The actions that read no input, and so need no popup.

use anyhow::bail;

use crate::common::error::{Context, Result};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::plugin::action::PluginAction;
use crate::plugin::origin::Origin;
use crate::watchdog::{attention, persistence};

/// Performs an `action` for which [`PluginAction::needs_popup`] is false. Returns the line to display, if any.
pub fn perform_immediate_action(app: &AppContext, origin: &Origin, action: PluginAction) -> Result<Option<String>> {
    match action {
        PluginAction::Next => switch_to_next_agent(app, origin),
        PluginAction::NewShell => {
            run_captured(origin, &["tab", "new", "--select"])?;
            Ok(None)
        }
        PluginAction::CopyTranscript => {
            Ok(Some(run_captured(origin, &["tab", "transcript", origin.get_tab_selector(), "--copy"])?))
        }
        PluginAction::SaveTranscript => {
            let path = run_captured(origin, &["tab", "transcript", origin.get_tab_selector(), "--save"])?;
            let file_name = path.rsplit('/').next().unwrap_or_default();
            Ok(Some(format!("saved transcripts/{file_name}")))
        }
        _ => bail!("action `{action}` needs a popup"),
    }
}

/// Runs an inspan command, and returns its stderr followed by its stdout. If it fails, that text is the error.
fn run_captured(origin: &Origin, arguments: &[&str]) -> Result<String> {
    let output = origin.build_command(arguments)?.capture_output()?;
    let text = format!("{}{}", output.stderr, output.get_stdout_text());
    if !output.status.success() {
        bail!("{}", text.trim_start_matches("error: "));
    }
    Ok(text)
}

fn switch_to_next_agent(app: &AppContext, origin: &Origin) -> Result<Option<String>> {
    let report = attention::build_attention_report(app)?;
    let Some(overview) = report.find_next_agent() else { return Ok(Some("no agent needs you".into())) };
    let agent = &overview.agent;
    let tab = agent.tab.as_ref().with_context(|| format!("agent `{}` has no tab", agent.name))?;
    origin.switch_client(&tab.get_tmux(app)?, tab.pane.as_str())?;
    persistence::record_view_time(app, agent, Time::now())?;
    Ok(None)
}
