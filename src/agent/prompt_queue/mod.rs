//! The stored queue of each agent's undelivered prompts.
//!
//! A prompt stays in the queue until its delivery is confirmed, and is typed at most once. Only a [`PromptEvent`]
//! changes its status.

pub mod receipt;
pub mod status;

use std::collections::HashMap;

use rusqlite::{Params, params};
use serde::Serialize;

use self::status::{PromptEvent, PromptStatus, Transition};
use crate::agent::Agent;
use crate::agent::profile::prompt::Prompt;
use crate::common::error::Result;
use crate::common::id::AgentId;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::context::worker::WorkerCommand;
use crate::db::StateDb;

/// A row of the `prompts` table.
#[derive(Serialize)]
pub struct QueuedPrompt {
    pub id: i64,
    pub status: PromptStatus,
    pub text: String,
    /// See [`Prompt::is_raw`].
    #[serde(skip)]
    pub is_raw: bool,
    pub created_at: Time,
}

/// The numbers of one agent's queued prompts, by status.
#[derive(Clone, Copy, Debug, Default)]
pub struct PromptCounts {
    /// Includes a prompt that is being typed.
    pub held_count: usize,
    pub passed_count: usize,
    pub failed_count: usize,
}

impl PromptCounts {
    /// Returns the number of prompts that can still be delivered.
    pub fn count_pending(self) -> usize {
        self.held_count + self.passed_count
    }
}

/// Enqueues `prompt` to be typed, and returns its id. Call [`spawn_delivery_worker`] after the transaction commits.
pub fn enqueue_held_prompt(app: &AppContext, agent: &AgentId, prompt: &Prompt) -> Result<i64> {
    insert_prompt(&app.state_db, agent, prompt, PromptStatus::Held)
}

/// Records that `prompt` was passed to the agent's program as an argument, and returns its id.
pub fn record_passed_prompt(app: &AppContext, agent: &AgentId, prompt: &Prompt) -> Result<i64> {
    insert_prompt(&app.state_db, agent, prompt, PromptStatus::Passed)
}

fn insert_prompt(db: &StateDb, agent: &AgentId, prompt: &Prompt, status: PromptStatus) -> Result<i64> {
    let sql = "INSERT INTO prompts (agent, text, raw, status, created_at) VALUES (?, ?, ?, ?, ?)";
    db.execute_statement(sql, params![agent, prompt.as_str(), prompt.is_raw, status, Time::now()])?;
    Ok(db.last_insert_rowid())
}

/// Applies `event` to one prompt. Returns `false` if the prompt is gone, or the event does not apply to its status.
pub fn apply_event_to_prompt(app: &AppContext, prompt_id: i64, event: PromptEvent) -> Result<bool> {
    Ok(apply_event(&app.state_db, event, "id = ?", [prompt_id])? > 0)
}

/// Applies `event` to all prompts of `agent`, and returns the number that it changed or removed.
pub fn apply_event_to_queue(app: &AppContext, agent: &AgentId, event: PromptEvent) -> Result<usize> {
    apply_event(&app.state_db, event, "agent = ?", [agent])
}

/// Cancels the undelivered prompts that inspan generated. The watchdog sends a new one if it is still needed.
pub fn cancel_automatic_prompts(app: &AppContext, agent: &Agent) -> Result<()> {
    let condition = "agent = ? AND instr(text, ?) = 1";
    apply_event(&app.state_db, PromptEvent::Cancelled, condition, params![agent.id, AUTOMATIC_PROMPT_PREFIX])?;
    Ok(())
}

/// Performs the transition of `event` on the rows that match `condition`, and returns the number of affected rows.
///
/// One statement tests and changes the status, so concurrent events cannot overwrite each other.
fn apply_event(db: &StateDb, event: PromptEvent, condition: &str, params: impl Params) -> Result<usize> {
    let Transition { sources, target } = event.get_transition();
    let action = match target {
        Some(status) => format!("UPDATE prompts SET status = '{status}'"),
        None => "DELETE FROM prompts".into(),
    };
    let sources: Vec<String> = sources.iter().map(|status| format!("'{status}'")).collect();
    db.execute_statement(&format!("{action} WHERE {condition} AND status IN ({})", sources.join(", ")), params)
}

/// Lists the prompts of `agent`, oldest first.
pub fn list_queued_prompts(app: &AppContext, agent: &Agent) -> Result<Vec<QueuedPrompt>> {
    let sql = "SELECT id, status, text, raw, created_at FROM prompts WHERE agent = ? ORDER BY id";
    app.state_db.query_rows(sql, [&agent.id], |row| {
        Ok(QueuedPrompt {
            id: row.get(0)?,
            status: row.get(1)?,
            text: row.get(2)?,
            is_raw: row.get(3)?,
            created_at: row.get(4)?,
        })
    })
}

/// Counts the prompts of every agent that has any.
pub fn count_prompts_by_agent(app: &AppContext) -> Result<HashMap<AgentId, PromptCounts>> {
    let sql = "SELECT agent, sum(status IN ('held', 'typing')), sum(status = 'passed'), sum(status = 'failed')
               FROM prompts GROUP BY agent";
    let rows = app.state_db.query_rows(sql, [], |row| {
        let get_count = |index| row.get::<_, u32>(index).map(|count| count as usize);
        let counts =
            PromptCounts { held_count: get_count(1)?, passed_count: get_count(2)?, failed_count: get_count(3)? };
        Ok((row.get(0)?, counts))
    })?;
    Ok(rows.into_iter().collect())
}

/// Returns whether `agent` has a prompt that is held or being typed.
pub fn has_held_prompts(app: &AppContext, agent: &AgentId) -> Result<bool> {
    let sql = "SELECT 1 FROM prompts WHERE agent = ? AND status IN ('held', 'typing')";
    Ok(app.state_db.query_optional_row(sql, [agent], |_| Ok(()))?.is_some())
}

/// Returns whether a queued prompt of `agent` is being typed.
pub fn is_typing_in_progress(app: &AppContext, agent: &Agent) -> Result<bool> {
    let sql = "SELECT 1 FROM prompts WHERE agent = ? AND status = 'typing'";
    Ok(app.state_db.query_optional_row(sql, [&agent.id], |_| Ok(()))?.is_some())
}

/// Returns the status of a prompt, or `None` if it was delivered or cancelled.
pub(super) fn get_prompt_status(db: &StateDb, prompt_id: i64) -> Result<Option<PromptStatus>> {
    db.query_optional_row("SELECT status FROM prompts WHERE id = ?", [prompt_id], |row| row.get(0))
}

/// Starts a background process that runs [`crate::agent::delivery::worker::drain_prompt_queue`] for `agent`.
pub fn spawn_delivery_worker(agent: &AgentId) -> Result<()> {
    WorkerCommand::DeliverPrompts { agent }.spawn_detached()
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    /// Each column is an initial status, and `-` means that the event leaves the prompt unchanged.
    #[test]
    fn apply_event_for_every_event_and_status_matches_table() {
        let directory = tempfile::tempdir().unwrap();
        let db = StateDb::open_in_directory(directory.path()).unwrap();
        db.pragma_update(None, "foreign_keys", false).unwrap();
        let agent = AgentId::generate_random();
        let prompt = Prompt::new("hello", false).unwrap();
        let describe_result = |event, status| {
            let id = insert_prompt(&db, &agent, &prompt, status).unwrap();
            let row_count = apply_event(&db, event, "id = ?", [id]).unwrap();
            let next_status = get_prompt_status(&db, id).unwrap();
            assert_eq!(row_count, usize::from(next_status != Some(status)));
            match next_status {
                None => "removed".to_owned(),
                Some(next_status) if next_status == status => "-".to_owned(),
                Some(next_status) => next_status.to_string(),
            }
        };
        let format_row = |label: String, cells: Vec<String>| {
            let cells: String = cells.iter().map(|cell| format!("{cell:9}")).collect();
            format!("{label:21}{}", cells.trim_end())
        };
        let mut rows =
            vec![format_row("event".into(), PromptStatus::VARIANTS.iter().map(ToString::to_string).collect())];
        for &event in PromptEvent::VARIANTS {
            let cells = PromptStatus::VARIANTS.iter().map(|&status| describe_result(event, status)).collect();
            rows.push(format_row(format!("{event:?}"), cells));
        }
        insta::assert_snapshot!(rows.join("\n"), @"
        event                held     passed   typing   failed
        TypingStarted        typing   -        -        -
        TextInvalid          failed   -        -        -
        PasteRejected        -        -        held     -
        DeliveryConfirmed    -        -        removed  -
        DeliveryUnconfirmed  -        -        failed   -
        SenderDied           -        -        failed   -
        ArgumentConfirmed    -        removed  -        -
        ArgumentLost         -        failed   -        -
        AgentStopped         failed   -        -        -
        AgentReplaced        failed   -        -        -
        Cancelled            removed  -        -        removed
        Superseded           removed  removed  -        removed
        ");
    }
}
