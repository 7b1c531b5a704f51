//! Delivery receipts, which the process that types a queued prompt passes to the process that waits for its reply.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::common::error::Result;
use crate::common::id::LaunchId;
use crate::common::sql::JsonColumn;
use crate::context::app::AppContext;
use crate::process::table;

/// The confirmation that an agent received a prompt, with the data that identifies its reply.
#[derive(Serialize, Deserialize)]
pub struct DeliveryReceipt {
    /// The launch that received the prompt.
    pub launch: LaunchId,
    /// The id of the turn that the prompt started, if a hook reported it.
    pub turn: Option<i64>,
    /// The pane's text before the paste. Without hooks, the reply is the text that is added to it.
    #[serde(rename = "earlier_output")]
    pub previous_output: String,
    /// The text that was pasted.
    #[serde(rename = "typed")]
    pub typed_text: String,
}

/// This process's subscription to the receipt of a queued prompt. Keep it until the reply has been read.
pub struct ReceiptSubscription<'a> {
    app: &'a AppContext,
    pub prompt_id: i64,
}

impl<'a> ReceiptSubscription<'a> {
    /// Subscribes to the receipt of `prompt_id`, and deletes the subscriptions of processes that were killed.
    ///
    /// Call it in the transaction that enqueues the prompt.
    pub fn subscribe_to_prompt(app: &'a AppContext, agent: &Agent, prompt_id: i64) -> Result<Self> {
        let subscriber_pids =
            app.state_db.query_rows("SELECT DISTINCT waiter FROM receipts", [], |row| row.get::<_, u32>(0))?;
        for dead_pid in subscriber_pids.into_iter().filter(|&pid| !table::is_pid_in_use(pid)) {
            app.state_db.execute_statement("DELETE FROM receipts WHERE waiter = ?", [dead_pid])?;
        }
        app.state_db.execute_statement(
            "INSERT INTO receipts VALUES (?, ?, ?, NULL)",
            params![prompt_id, agent.id, std::process::id()],
        )?;
        Ok(Self { app, prompt_id })
    }

    /// Loads the receipt, or returns `None` if the prompt has not been delivered.
    pub fn load_receipt(&self) -> Result<Option<DeliveryReceipt>> {
        let sql = "SELECT receipt FROM receipts WHERE prompt = ? AND receipt IS NOT NULL";
        self.app
            .state_db
            .query_optional_row(sql, [self.prompt_id], |row| Ok(row.get::<_, JsonColumn<DeliveryReceipt>>(0)?.0))
    }
}

impl Drop for ReceiptSubscription<'_> {
    fn drop(&mut self) {
        let db = &self.app.state_db;
        // If this fails, a later subscriber deletes the row.
        let _ = db.run_without_sync(|| db.execute_statement("DELETE FROM receipts WHERE prompt = ?", [self.prompt_id]));
    }
}

/// Stores `receipt` for the subscriber of `prompt_id`. Without a subscriber, it stores nothing.
pub fn store_receipt(app: &AppContext, prompt_id: i64, receipt: &DeliveryReceipt) -> Result<()> {
    let sql = "UPDATE receipts SET receipt = ? WHERE prompt = ?";
    app.state_db.execute_statement(sql, params![JsonColumn(receipt), prompt_id])?;
    Ok(())
}

/// Returns whether a running subscriber has not yet read the reply to a prompt that `agent` received.
pub fn is_reply_awaited(app: &AppContext, agent: &Agent) -> Result<bool> {
    let sql = "SELECT waiter FROM receipts WHERE agent = ? AND receipt IS NOT NULL";
    Ok(app.state_db.query_rows(sql, [&agent.id], |row| row.get(0))?.into_iter().any(table::is_pid_in_use))
}
