//! Limits the number of concurrent setups, and of concurrent checks, across all of the user's processes.

use std::time::Duration;

use crate::common::error::Result;
use crate::common::lock::FileLock;
use crate::common::time::PollBackoff;
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::process::interrupt;
use crate::script::record::{ScriptRun, ScriptRunState};

const MAX_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// A slot, which is occupied until `lock` is dropped.
pub struct ScriptSlot {
    pub index: usize,
    pub lock: FileLock,
}

/// Waits for a free slot and returns it. While it waits, `run` is queued, which it reports to `on_output`.
///
/// Returns `None` if the run was stopped in the meantime, and so must not start.
pub fn acquire_script_slot(
    app: &AppContext,
    run: &ScriptRun,
    on_output: &mut dyn FnMut(&[u8]),
) -> Result<Option<ScriptSlot>> {
    let script = run.script;
    let settings = &app.config.workspace;
    let slot_count = if script == Script::Setup { settings.max_setups } else { settings.max_checks };
    let backoff = PollBackoff::with_max_interval(MAX_POLL_INTERVAL);
    let mut is_queued = false;
    loop {
        for index in 0..slot_count.get() {
            if let Some(lock) = LockKey::ScriptSlot(script, index.into()).try_acquire_lock(app)? {
                let is_active = run.set_state(app, ScriptRunState::Running, None)?;
                return Ok(is_active.then_some(ScriptSlot { index: index.into(), lock }));
            }
        }
        if !is_queued {
            is_queued = true;
            run.set_state(app, ScriptRunState::Queued, None)?;
            let message =
                format!("Waiting for a turn: at most {slot_count} {script}s run at once (workspace.max-{script}s)\n");
            on_output(message.as_bytes());
        }
        if let Err(error) = interrupt::ensure_not_interrupted() {
            run.set_state(app, ScriptRunState::Stopped, None)?;
            return Err(error);
        }
        if !ScriptRun::load_by_id(app, &run.id)?.state.is_active() {
            return Ok(None);
        }
        backoff.sleep_until_next_poll();
    }
}
