//! Handles the hooks that an assistant runs.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use crate::agent::delivery::wake;
use crate::agent::session::run;
use crate::agent::session::run::{HookEvent, HookReport};
use crate::agent::session::turn::TurnOutcome;
use crate::common::error::{Diagnostic, Result};
use crate::common::id::LaunchId;
use crate::common::time::Time;
use crate::config::Config;
use crate::config::directories::Directories;
use crate::context::caller::Caller;
use crate::db::ProjectDb;
use crate::service::board::prompts;
use crate::service::context::RequestContext;

/// The agent is blocked while its hook runs, so the hook waits only this long for a locked database.
const DATABASE_BUSY_TIMEOUT: Duration = Duration::from_secs(3);

/// An instruction for the assistant, which is serialized in the format of its hook protocol.
#[derive(Serialize)]
#[serde(tag = "decision", rename_all = "kebab-case")]
pub enum HookDecision {
    /// Prevents the end of the turn. The agent continues with `reason` as its prompt.
    Block { reason: &'static str },
}

/// Records a hook event of the calling agent, and updates its card. Outside an agent, it does nothing.
///
/// This runs on every tool call. So it opens only the project's database and starts no process, and only a submitted
/// prompt makes it read the settings.
pub fn record_hook_event(context: &RequestContext, report: &HookReport) -> Result<Option<HookDecision>> {
    let Some((launch, store_directory)) = find_agent_launch(&context.caller) else { return Ok(None) };
    let name = &context.caller.name;
    let db = ProjectDb::open_in_directory(store_directory)?;
    db.busy_timeout(DATABASE_BUSY_TIMEOUT)?;
    let should_continue = db.run_without_sync(|| {
        db.run_transaction(|| {
            let is_own_report = run::record_hook_report(&db, name, launch, report, Time::now())?;
            if !is_own_report {
                return Ok(false);
            }
            let load_config = || Config::load_file(&Directories::from_environment()?.config_file);
            if let Err(error) = prompts::update_captured_cards(&db, name, &report.event, load_config) {
                context.report_warning(Diagnostic::from_error(&error));
            }
            let has_finished = matches!(report.event, HookEvent::TurnEnded { outcome: TurnOutcome::Finished, .. });
            Ok(has_finished && wake::consume_wake_at_stop(&db, name, launch)?)
        })
    })?;
    Ok(should_continue.then_some(HookDecision::Block { reason: wake::NEW_MAIL_PROMPT }))
}

/// Blocks until the calling agent is woken, and returns the prompt.
///
/// Returns `None` outside an agent, after the agent has exited, or if a newer listener has replaced this one.
pub fn listen_for_wake_up(context: &RequestContext) -> Result<Option<String>> {
    let Some((launch, store_directory)) = find_agent_launch(&context.caller) else { return Ok(None) };
    wake::wait_for_wake_up(store_directory, launch)
}

/// Returns the launch and the store directory of `caller`, if it is an agent that inspan started.
fn find_agent_launch(caller: &Caller) -> Option<(&LaunchId, &Path)> {
    if !caller.is_inside_agent {
        return None;
    }
    caller.launch.as_ref().zip(caller.granted_store_directory.as_deref())
}
