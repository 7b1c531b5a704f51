//! Stores an agent's turns: each prompt, with its outcome and its reply.

use rusqlite::params;
use serde::Serialize;

use crate::common::error::Result;
use crate::common::id::LaunchId;
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::common::time::Time;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::db::ProjectDb;

const MAX_RETAINED_TURNS: i64 = 50;
const MAX_STORED_PROMPT_LENGTH: usize = 4000;
const MAX_COMPARED_PROMPT_LENGTH: usize = 200;

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TurnOutcome {
    Finished,
    Interrupted,
    Error,
}
text_column!(TurnOutcome);

/// One prompt, and the agent's response to it.
pub struct Turn {
    pub id: i64,
    pub started_at: Time,
    /// The first `MAX_STORED_PROMPT_LENGTH` bytes of the prompt.
    pub prompt: String,
    /// `None` while the turn is open.
    pub outcome: Option<TurnOutcome>,
    pub reply: Option<String>,
}

impl Turn {
    fn query_turn(
        db: &ProjectDb,
        agent: &Name,
        launch: &LaunchId,
        after_id: i64,
        sort_order: &str,
    ) -> Result<Option<Self>> {
        let sql = format!(
            "SELECT id, prompt, outcome, reply, started_at FROM turns
             WHERE agent = ? AND launch = ? AND id > ? ORDER BY id {sort_order}"
        );
        db.query_optional_row(&sql, params![agent, launch, after_id], |row| {
            Ok(Self {
                id: row.get(0)?,
                prompt: row.get(1)?,
                outcome: row.get(2)?,
                reply: row.get(3)?,
                started_at: row.get(4)?,
            })
        })
    }

    /// Finds the latest turn of `launch`.
    pub fn find_latest(db: &ProjectDb, agent: &Name, launch: &LaunchId) -> Result<Option<Self>> {
        Self::query_turn(db, agent, launch, 0, "DESC")
    }

    /// Finds the first turn of `launch` whose ID is greater than `turn_id`.
    pub fn find_first_after(db: &ProjectDb, agent: &Name, launch: &LaunchId, turn_id: i64) -> Result<Option<Self>> {
        Self::query_turn(db, agent, launch, turn_id, "ASC")
    }

    /// Returns whether the prompt `text` started this turn. The assistant may have wrapped it or changed its whitespace.
    pub fn matches_prompt(&self, text: &str) -> bool {
        let normalize_text = |text: &str, max_length| -> String {
            text.chars().filter(|character| !character.is_whitespace()).take(max_length).collect()
        };
        !self.is_unrelated_wake_up(text)
            && normalize_text(&self.prompt, MAX_STORED_PROMPT_LENGTH)
                .contains(&normalize_text(text, MAX_COMPARED_PROMPT_LENGTH))
    }

    /// Returns whether an automatic prompt started this turn, and `text` is not an automatic prompt.
    pub fn is_unrelated_wake_up(&self, text: &str) -> bool {
        self.prompt.contains(AUTOMATIC_PROMPT_PREFIX) && !text.contains(AUTOMATIC_PROMPT_PREFIX)
    }
}

/// Inserts an open turn, and deletes the turns beyond the retention limit.
pub(super) fn begin_turn(db: &ProjectDb, agent: &Name, launch: &LaunchId, prompt: &str, now: Time) -> Result<()> {
    let stored_prompt = &prompt[..prompt.floor_char_boundary(MAX_STORED_PROMPT_LENGTH)];
    let sql = "INSERT INTO turns (agent, launch, started_at, prompt) VALUES (?, ?, ?, ?)";
    db.execute_statement(sql, params![agent, launch, now, stored_prompt])?;
    trim_turns(db, agent, MAX_RETAINED_TURNS)
}

/// Deletes the turns of `agent`, except the latest one and the `earlier_turn_count` turns before it.
pub fn trim_turns(db: &ProjectDb, agent: &Name, earlier_turn_count: i64) -> Result<()> {
    let sql = "DELETE FROM turns
               WHERE agent = ?1 AND id < (SELECT id FROM turns WHERE agent = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
    db.execute_statement(sql, params![agent, earlier_turn_count])?;
    Ok(())
}

/// Sets `outcome` and `reply` on every open turn of `agent`, and on its latest turn.
///
/// Several turns can be open, because a prompt that is submitted during a turn joins that turn. The latest turn can end
/// twice, because one of the user's `Stop` hooks can make the agent continue.
pub(super) fn end_turns(db: &ProjectDb, agent: &Name, outcome: TurnOutcome, reply: Option<&str>) -> Result<()> {
    let sql = "UPDATE turns SET outcome = ?2, reply = ?3
               WHERE agent = ?1 AND (outcome IS NULL OR id = (SELECT max(id) FROM turns WHERE agent = ?1))";
    db.execute_statement(sql, params![agent, outcome, reply])?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::delivery::wake::NEW_MAIL_PROMPT;

    fn build_turn(prompt: &str) -> Turn {
        Turn { id: 1, started_at: Time(0), prompt: prompt.into(), outcome: None, reply: None }
    }

    #[test]
    fn matches_prompt_wrapped_or_truncated_prompt_returns_true() {
        assert!(build_turn("<pasted>\nfix\n    it\n</pasted>").matches_prompt("fix\n\tit "));
        assert!(build_turn(&"long ".repeat(800)).matches_prompt(&"long ".repeat(8000)));
    }

    #[test]
    fn matches_prompt_unrelated_turn_returns_false() {
        assert!(!build_turn("A background task has ended").matches_prompt("fix it"));
        assert!(!build_turn(NEW_MAIL_PROMPT).matches_prompt("mail"));
    }
}
