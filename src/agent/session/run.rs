//! Stores the phase and the conversation of an agent's current launch, and updates them from hook reports.

use std::collections::HashMap;

use rusqlite::{Params, Row, params};

use crate::agent::Agent;
use crate::agent::session::conversation::{Conversation, ConversationId};
use crate::agent::session::turn::{TurnOutcome, begin_turn, end_turns};
use crate::common::error::Result;
use crate::common::id::LaunchId;
use crate::common::name::Name;
use crate::common::sql::{JsonColumn, text_column};
use crate::common::time::Time;
use crate::db::ProjectDb;

const SELECT_RUNS_SQL: &str = "SELECT launch, phase, phase_at, conversation, restarts_quietly FROM runs";

/// The content of one hook call, independent of the assistant.
pub struct HookReport {
    pub event: HookEvent,
    /// The report shows that the conversation has received a prompt.
    pub has_history: bool,
    /// The conversation ID, not yet validated.
    pub conversation: Option<String>,
    pub transcript_path: Option<String>,
}

impl HookReport {
    /// Creates a report for an `event` that inspan observed on an agent without hooks.
    pub fn from_observed_event(event: HookEvent) -> Self {
        Self { event, has_history: true, conversation: None, transcript_path: None }
    }
}

/// An event in an agent's conversation.
#[derive(Debug, PartialEq, Eq)]
pub enum HookEvent {
    ConversationStarted {
        /// `false` if the conversation was cleared, resumed or compacted.
        is_startup: bool,
    },
    PromptSubmitted(String),
    ToolStarted,
    PermissionRequested,
    ToolEnded,
    TurnEnded {
        outcome: TurnOutcome,
        reply: Option<String>,
    },
}

/// The progress of a launch's latest turn, according to its hook reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum RunPhase {
    /// No turn has started.
    Fresh,
    Working,
    /// The agent has requested a permission.
    Asking,
    Finished,
    Interrupted,
    Error,
}
text_column!(RunPhase);

impl From<TurnOutcome> for RunPhase {
    fn from(outcome: TurnOutcome) -> Self {
        match outcome {
            TurnOutcome::Finished => Self::Finished,
            TurnOutcome::Interrupted => Self::Interrupted,
            TurnOutcome::Error => Self::Error,
        }
    }
}

impl RunPhase {
    /// Returns whether a turn is open.
    pub fn is_in_turn(self) -> bool {
        matches!(self, Self::Working | Self::Asking)
    }
}

/// The record of an agent's current launch: one row of the `runs` table.
#[derive(Clone, Debug)]
pub struct AgentRun {
    pub launch: LaunchId,
    pub phase: RunPhase,
    pub phase_changed_at: Time,
    /// The conversation ID, not yet validated.
    pub conversation: Option<String>,
    /// The assistant reports a cleared conversation as a startup.
    pub is_reset_reported_as_startup: bool,
}

/// The conversation columns of an agent's run.
pub struct RecordedConversation {
    pub conversation: Conversation,
    /// The conversation is known to have received a prompt.
    pub has_history: bool,
}

impl AgentRun {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            launch: row.get(0)?,
            phase: row.get(1)?,
            phase_changed_at: row.get(2)?,
            conversation: row.get(3)?,
            is_reset_reported_as_startup: row.get(4)?,
        })
    }

    /// Returns the runs that `sql` selects, keyed by launch. An agent can write these rows, so invalid rows are skipped.
    fn query_runs(db: &ProjectDb, sql: &str, params: impl Params) -> Result<HashMap<LaunchId, Self>> {
        let runs = db.query_rows(sql, params, |row| Ok(Self::from_row(row).ok()))?;
        Ok(runs.into_iter().flatten().map(|run| (run.launch.clone(), run)).collect())
    }

    /// Loads the runs of `agents` with one query, keyed by launch.
    pub fn load_for_agents<'a>(
        db: &ProjectDb,
        agents: impl IntoIterator<Item = &'a Agent>,
    ) -> Result<HashMap<LaunchId, Self>> {
        let names: Vec<&Name> = agents.into_iter().map(|agent| &agent.name).collect();
        if let [name] = names[..] {
            return Self::query_runs(db, &format!("{SELECT_RUNS_SQL} WHERE agent = ?"), [name]);
        }
        let sql = format!("{SELECT_RUNS_SQL} WHERE agent IN (SELECT value FROM json_each(?))");
        Self::query_runs(db, &sql, [JsonColumn(&names)])
    }

    /// Loads the run of the current launch of `agent`.
    pub fn load_for_agent(db: &ProjectDb, agent: &Agent) -> Result<Option<Self>> {
        Ok(Self::load_for_agents(db, [agent])?.remove(&agent.launch))
    }

    /// Starts the run of `launch`. Afterwards, reports from the agent's earlier launches are ignored.
    pub fn record_launch(
        db: &ProjectDb,
        agent: &Name,
        launch: &LaunchId,
        is_reset_reported_as_startup: bool,
    ) -> Result<()> {
        let sql = "REPLACE INTO runs (agent, launch, phase, phase_at, restarts_quietly) VALUES (?, ?, ?, ?, ?)";
        db.execute_statement(sql, params![agent, launch, RunPhase::Fresh, Time::now(), is_reset_reported_as_startup])?;
        Ok(())
    }

    /// Loads the conversation of `agent`. An agent can write the row, so an invalid ID is an error.
    pub fn load_recorded_conversation(db: &ProjectDb, agent: &Name) -> Result<Option<RecordedConversation>> {
        let sql = "SELECT conversation, transcript, has_history FROM runs WHERE agent = ? AND conversation IS NOT NULL";
        let row: Option<(String, Option<String>, bool)> = db.query_optional_row(sql, [agent], |row| row.try_into())?;
        let Some((id, transcript_path, has_history)) = row else { return Ok(None) };
        let conversation = Conversation { id: id.try_into()?, transcript_path };
        Ok(Some(RecordedConversation { conversation, has_history }))
    }

    /// Records a `conversation` that is known before the first hook report of a launch.
    pub fn set_conversation(
        db: &ProjectDb,
        agent: &Name,
        conversation: &Conversation,
        has_history: bool,
    ) -> Result<()> {
        let sql = "UPDATE runs SET conversation = ?, transcript = ?, has_history = ? WHERE agent = ?";
        db.execute_statement(sql, params![conversation.id, conversation.transcript_path, has_history, agent])?;
        Ok(())
    }

    /// Sets the conversation ID of the current launch of `agent` to `new_id`, if it is still `old_id`.
    pub fn replace_conversation_id(
        db: &ProjectDb,
        agent: &Agent,
        old_id: &ConversationId,
        new_id: &ConversationId,
    ) -> Result<()> {
        let sql = "UPDATE runs SET conversation = ? WHERE agent = ? AND launch = ? AND conversation = ?";
        db.execute_statement(sql, params![new_id, agent.name, agent.launch, old_id])?;
        Ok(())
    }

    /// Returns whether `report` is from the agent's own conversation, not from a child session that it started.
    fn is_own_report(&self, report: &HookReport) -> bool {
        let (Some(current_id), Some(reported_id)) = (&self.conversation, &report.conversation) else { return true };
        match report.event {
            _ if current_id == reported_id => true,
            HookEvent::ConversationStarted { is_startup } => {
                !is_startup || (self.is_reset_reported_as_startup && !self.phase.is_in_turn())
            }
            _ => false,
        }
    }

    /// Returns the phase after `event`, or `None` if the phase and its timestamp do not change.
    fn compute_next_phase(&self, event: &HookEvent) -> Option<RunPhase> {
        match event {
            // A compaction reports this event during a turn.
            HookEvent::ConversationStarted { .. } => None,
            HookEvent::PromptSubmitted(_) | HookEvent::ToolStarted => Some(RunPhase::Working),
            HookEvent::PermissionRequested => Some(RunPhase::Asking),
            // This event can arrive after an interrupt has ended the turn.
            HookEvent::ToolEnded => self.phase.is_in_turn().then_some(RunPhase::Working),
            HookEvent::TurnEnded { outcome, .. } => Some((*outcome).into()),
        }
    }
}

/// Applies `report` to the run and the turns of `agent`.
///
/// Returns `false`, and changes nothing, if the report is from an earlier launch or from a child session.
pub fn record_hook_report(
    db: &ProjectDb,
    agent: &Name,
    launch: &LaunchId,
    report: &HookReport,
    now: Time,
) -> Result<bool> {
    const UPDATE_RUN_SQL: &str = "
        UPDATE runs SET phase = ?1, phase_at = ?2,
            conversation = coalesce(?3, conversation), transcript = coalesce(?4, transcript),
            has_history = ?5 OR has_history AND conversation IS coalesce(?3, conversation)
        WHERE agent = ?6";

    db.run_transaction(|| {
        let sql = format!("{SELECT_RUNS_SQL} WHERE agent = ? AND launch = ?");
        let run = db.query_optional_row(&sql, params![agent, launch], AgentRun::from_row)?;
        let Some(run) = run.filter(|run| run.is_own_report(report)) else { return Ok(false) };
        let (phase, phase_changed_at) = match run.compute_next_phase(&report.event) {
            Some(phase) => (phase, now),
            None => (run.phase, run.phase_changed_at),
        };
        db.execute_statement(
            UPDATE_RUN_SQL,
            params![phase, phase_changed_at, report.conversation, report.transcript_path, report.has_history, agent],
        )?;
        match &report.event {
            HookEvent::PromptSubmitted(prompt) => begin_turn(db, agent, launch, prompt, now)?,
            HookEvent::TurnEnded { outcome, reply } => end_turns(db, agent, *outcome, reply.as_deref())?,
            _ => {}
        }
        Ok(true)
    })
}

/// Ends a turn whose end no hook reported. Does nothing if a hook has changed the phase since `run` was loaded.
pub fn record_unreported_turn_end(db: &ProjectDb, agent: &Name, run: &AgentRun, outcome: TurnOutcome) -> Result<()> {
    db.run_transaction(|| {
        let row_count = db.execute_statement(
            "UPDATE runs SET phase = ?, phase_at = ? WHERE agent = ? AND launch = ? AND phase = ? AND phase_at = ?",
            params![RunPhase::from(outcome), Time::now(), agent, run.launch, run.phase, run.phase_changed_at],
        )?;
        if row_count > 0 {
            end_turns(db, agent, outcome, None)?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::session::turn::Turn;

    /// A project database with the run of one agent.
    struct Fixture {
        db: ProjectDb,
        agent: Name,
        launch: LaunchId,
        _directory: tempfile::TempDir,
    }

    impl Fixture {
        fn new(is_reset_reported_as_startup: bool) -> Self {
            let directory = tempfile::tempdir().unwrap();
            let db = ProjectDb::open_in_directory(directory.path()).unwrap();
            let agent = "a".parse().unwrap();
            let launch = LaunchId::generate_random();
            AgentRun::record_launch(&db, &agent, &launch, is_reset_reported_as_startup).unwrap();
            assert!(directory.path().join("project.db").exists());
            Self { db, agent, launch, _directory: directory }
        }

        fn record_event(&self, conversation: &str, event: HookEvent) -> AgentRun {
            let report =
                HookReport { conversation: Some(conversation.into()), ..HookReport::from_observed_event(event) };
            record_hook_report(&self.db, &self.agent, &self.launch, &report, Time::now()).unwrap();
            self.load_run()
        }

        fn load_run(&self) -> AgentRun {
            AgentRun::query_runs(&self.db, SELECT_RUNS_SQL, []).unwrap().remove(&self.launch).unwrap()
        }
    }

    fn build_stop_event(reply: &str) -> HookEvent {
        HookEvent::TurnEnded { outcome: TurnOutcome::Finished, reply: Some(reply.into()) }
    }

    #[test]
    fn record_hook_report_child_session_is_ignored() {
        for is_reset_reported_as_startup in [false, true] {
            let fixture = Fixture::new(is_reset_reported_as_startup);
            fixture.record_event("own", HookEvent::PromptSubmitted("go".into()));
            fixture.record_event("child", HookEvent::ConversationStarted { is_startup: true });
            let run = fixture.record_event("child", build_stop_event("done"));
            assert_eq!((run.phase, run.conversation.as_deref()), (RunPhase::Working, Some("own")));
        }
    }

    #[test]
    fn record_hook_report_after_clear_accepts_new_conversation() {
        let fixture = Fixture::new(false);
        fixture.record_event("old", HookEvent::ConversationStarted { is_startup: true });
        fixture.record_event("new", HookEvent::ConversationStarted { is_startup: false });
        assert_eq!(fixture.record_event("new", HookEvent::PromptSubmitted("go".into())).phase, RunPhase::Working);
    }

    #[test]
    fn record_hook_report_earlier_launch_is_ignored() {
        let fixture = Fixture::new(false);
        let report = HookReport::from_observed_event(HookEvent::PromptSubmitted("go".into()));
        record_hook_report(&fixture.db, &fixture.agent, &LaunchId::generate_random(), &report, Time::now()).unwrap();
        assert_eq!(fixture.load_run().phase, RunPhase::Fresh);
    }

    #[test]
    fn record_unreported_turn_end_after_hook_report_keeps_outcome() {
        let fixture = Fixture::new(false);
        let stale_run = fixture.record_event("own", HookEvent::PromptSubmitted("go".into()));
        fixture.record_event("own", build_stop_event("done"));
        record_unreported_turn_end(&fixture.db, &fixture.agent, &stale_run, TurnOutcome::Interrupted).unwrap();
        let turn = Turn::find_latest(&fixture.db, &fixture.agent, &fixture.launch).unwrap().unwrap();
        assert_eq!((turn.outcome, turn.reply.as_deref()), (Some(TurnOutcome::Finished), Some("done")));
    }
}
