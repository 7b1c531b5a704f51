//! Identifies the session that a Gemini CLI process has switched to, as after `/clear`.
//!
//! All processes in one working directory share `tmp/PROJECT/`, and a transcript does not identify its process. The
//! input log, `logs.json`, does: it records each input under the session ID that the process was launched with, even
//! after a switch. Its entries are correlated with the transcripts by text and timestamp. An ambiguous match is rejected.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::agent::adapter::transcript::jsonl::extract_text;
use crate::agent::adapter::transcript::summary::{MAX_MTIME_LAG, get_modified_time};
use crate::agent::session::conversation::ConversationId;
use crate::agent::session::turn::Turn;
use crate::common::text::read_text_file;
use crate::common::time::Time;

/// Maximum delay between an input log entry and the transcript record that it causes.
const MAX_WRITE_DELAY: Duration = Duration::from_secs(30);
const MAX_READ_BYTES: usize = 64 << 20;

/// What is known about the Gemini CLI process whose session is searched for.
pub struct SessionQuery<'a> {
    /// The session ID on the process's command line.
    pub launch_session_id: &'a str,
    pub launched_at: Time,
    /// The transcript of the last known session, if it exists.
    pub current_transcript: Option<&'a Path>,
    /// The latest prompt that inspan sent to the process.
    pub turn: &'a Turn,
    /// Whether the process has had time to write `turn` to its transcript.
    pub is_turn_written: bool,
}

/// One input in `logs.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LogEntry {
    session_id: String,
    message: String,
    timestamp: Time,
}

/// The first line of a transcript.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TranscriptHeader {
    session_id: String,
    start_time: Time,
}

/// Returns the session that received `query.turn`, or `None` if nothing indicates a switch or the match is ambiguous.
pub fn find_new_session(gemini_home: &Path, query: &SessionQuery) -> Option<ConversationId> {
    if let Some(transcript) = query.current_transcript {
        return search_project(transcript.parent()?.parent()?, query);
    }
    gemini_home.join("tmp").read_dir().ok()?.flatten().find_map(|project| search_project(&project.path(), query))
}

fn search_project(project_directory: &Path, query: &SessionQuery) -> Option<ConversationId> {
    let log_path = project_directory.join("logs.json");
    if !is_modified_since(&log_path, query.turn.started_at) {
        return None;
    }
    let log: Vec<LogEntry> = serde_json::from_str(&read_text_file(&log_path, MAX_READ_BYTES).ok()?).ok()?;
    let iter_own_entries = || log.iter().filter(|entry| entry.session_id == query.launch_session_id);
    let prompted_at = iter_own_entries()
        .find(|entry| entry.timestamp >= query.turn.started_at && matches_prompt(&entry.message, query.turn))?
        .timestamp;

    // A `/clear` that precedes the start of the current session has already been followed.
    let current_start = query.current_transcript.and_then(read_header).map(|header| header.start_time);
    let earliest_clear =
        current_start.unwrap_or_default().get_later_by(Duration::from_millis(1)).max(query.launched_at);
    let cleared_at = iter_own_entries()
        .filter(|entry| matches!(entry.message.split_whitespace().next(), Some("/clear" | "/new")))
        .map(|entry| entry.timestamp)
        .rfind(|timestamp| (earliest_clear..prompted_at).contains(timestamp));
    if cleared_at.is_none() && query.current_transcript.is_some_and(|path| is_modified_since(path, prompted_at)) {
        return None;
    }

    let transcripts = list_transcripts(project_directory, cleared_at.unwrap_or(prompted_at));
    let has_prompt = |path: &Path| contains_prompt(path, query.turn, prompted_at);
    // `/clear` creates its transcript immediately, so a single transcript created in this interval is the process's own.
    if let Some(cleared_at) = cleared_at {
        let interval = cleared_at..=prompted_at.min(cleared_at.get_later_by(MAX_WRITE_DELAY));
        let created = transcripts.iter().filter(|(_, header)| interval.contains(&header.start_time));
        if let Some((_, header)) = take_single(created).filter(|(path, _)| has_prompt(path)) {
            return header.session_id.parse().ok();
        }
    }

    // Otherwise only the prompt identifies the transcript, so no other process may have received the same text.
    let interval = prompted_at.get_earlier_by(MAX_WRITE_DELAY)..=prompted_at.get_later_by(MAX_WRITE_DELAY);
    let is_prompt_shared = log.iter().any(|entry| {
        entry.session_id != query.launch_session_id
            && interval.contains(&entry.timestamp)
            && matches_prompt(&entry.message, query.turn)
    });
    if is_prompt_shared || !query.is_turn_written {
        return None;
    }
    take_single(transcripts.iter().filter(|(path, _)| has_prompt(path)))?.1.session_id.parse().ok()
}

/// Returns the only item, or `None` if there are zero or several.
fn take_single<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Returns whether `path` is a regular file that was modified at or after `time`.
fn is_modified_since(path: &Path, time: Time) -> bool {
    path.metadata().is_ok_and(|metadata| {
        metadata.is_file() && time.get_duration_since(get_modified_time(&metadata)) <= MAX_MTIME_LAG
    })
}

/// Lists the top-level transcripts modified since `time`. Subagent transcripts are in subdirectories.
fn list_transcripts(project_directory: &Path, time: Time) -> Vec<(PathBuf, TranscriptHeader)> {
    let entries = project_directory.join("chats").read_dir().into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "jsonl") && is_modified_since(path, time))
        .filter_map(|path| read_header(&path).map(|header| (path, header)))
        .collect()
}

fn read_lines(path: &Path) -> impl Iterator<Item = String> {
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    file.into_iter().flat_map(|file| BufReader::new(file.take(MAX_READ_BYTES as u64)).lines().map_while(Result::ok))
}

fn read_header(path: &Path) -> Option<TranscriptHeader> {
    serde_json::from_str(&read_lines(path).next()?).ok()
}

/// Returns whether the transcript at `path` recorded the prompt of `turn` within `MAX_WRITE_DELAY` after `prompted_at`.
fn contains_prompt(path: &Path, turn: &Turn, prompted_at: Time) -> bool {
    let interval = prompted_at..=prompted_at.get_later_by(MAX_WRITE_DELAY);
    read_lines(path).filter_map(|line| serde_json::from_str::<Value>(&line).ok()).any(|record| {
        record["type"] == "user"
            && Time::deserialize(&record["timestamp"]).is_ok_and(|timestamp| interval.contains(&timestamp))
            && extract_text(&record["content"]).is_some_and(|text| matches_prompt(&text, turn))
    })
}

/// Compares by prefix, ignoring whitespace: `turn.prompt` is truncated, and Gemini CLI appends referenced files.
fn matches_prompt(text: &str, turn: &Turn) -> bool {
    let mut characters = text.split_whitespace().flat_map(str::chars);
    turn.prompt.split_whitespace().flat_map(str::chars).all(|expected| characters.next() == Some(expected))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const OWN_ID: &str = "own-launch";
    const OTHER_ID: &str = "other-launch";
    const PROMPT: &str = "fix the test";

    /// A Gemini CLI home. Times are in seconds since the epoch; the process under test gets `PROMPT` at 100.
    struct Fixture {
        home: tempfile::TempDir,
        log: Vec<Value>,
    }

    impl Fixture {
        fn new() -> Self {
            let mut fixture = Self { home: tempfile::tempdir().unwrap(), log: Vec::new() };
            std::fs::create_dir_all(fixture.get_transcript_path(OWN_ID).parent().unwrap()).unwrap();
            fixture.write_transcript(OWN_ID, 10, "hello", 20);
            fixture.log_input(OWN_ID, PROMPT, 100);
            fixture
        }

        fn get_transcript_path(&self, session_id: &str) -> PathBuf {
            self.home.path().join(format!("tmp/shop/chats/session-{session_id}.jsonl"))
        }

        fn log_input(&mut self, session_id: &str, message: &str, time: i64) {
            self.log.push(json!({"sessionId": session_id, "message": message, "timestamp": Time(time * 1000)}));
            std::fs::write(self.home.path().join("tmp/shop/logs.json"), json!(self.log).to_string()).unwrap();
        }

        fn write_transcript(&self, session_id: &str, start_time: i64, prompt: &str, prompt_time: i64) {
            let header = json!({"sessionId": session_id, "startTime": Time(start_time * 1000)});
            let record = json!({"type": "user", "timestamp": Time(prompt_time * 1000), "content": [{"text": prompt}]});
            std::fs::write(self.get_transcript_path(session_id), format!("{header}\n{record}\n")).unwrap();
            self.set_modified_time(session_id, prompt_time);
        }

        fn set_modified_time(&self, session_id: &str, time: i64) {
            let file = File::open(self.get_transcript_path(session_id)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(time.unsigned_abs())).unwrap();
        }

        fn find_session(&self, is_turn_written: bool) -> Option<String> {
            let path = self.get_transcript_path(OWN_ID);
            let query = SessionQuery {
                launch_session_id: OWN_ID,
                launched_at: Time(5_000),
                current_transcript: path.exists().then_some(&path),
                turn: &Turn { id: 1, started_at: Time(99_900), prompt: PROMPT.into(), outcome: None, reply: None },
                is_turn_written,
            };
            find_new_session(self.home.path(), &query).map(|id| id.to_string())
        }
    }

    #[test]
    fn find_new_session_after_clear_ignores_previous_transcript() {
        let mut fixture = Fixture::new();
        fixture.log_input(OWN_ID, "/clear", 50);
        fixture.write_transcript("own-cleared", 51, PROMPT, 101);
        assert_eq!(fixture.find_session(false).as_deref(), Some("own-cleared"));
        // Another process appends a summary to the previous transcript when it starts.
        fixture.set_modified_time(OWN_ID, 200);
        assert_eq!(fixture.find_session(false).as_deref(), Some("own-cleared"));
        std::fs::remove_file(fixture.get_transcript_path(OWN_ID)).unwrap();
        assert_eq!(fixture.find_session(false).as_deref(), Some("own-cleared"));
    }

    #[test]
    fn find_new_session_identical_prompts_matches_by_clear_time() {
        let mut fixture = Fixture::new();
        fixture.log_input(OWN_ID, "/new", 50);
        fixture.log_input(OTHER_ID, PROMPT, 100);
        fixture.write_transcript("other-cleared", 49, PROMPT, 100);
        fixture.write_transcript("own-cleared", 51, PROMPT, 101);
        assert_eq!(fixture.find_session(true).as_deref(), Some("own-cleared"));
    }

    #[test]
    fn find_new_session_simultaneous_clears_matches_by_prompt() {
        let mut fixture = Fixture::new();
        fixture.log_input(OWN_ID, "/clear", 50);
        fixture.write_transcript("other-cleared", 50, "write the docs", 102);
        fixture.write_transcript("other-earlier", 50, PROMPT, 60);
        fixture.write_transcript("other-later", 50, PROMPT, 200);
        fixture.write_transcript("own-cleared", 51, PROMPT, 101);
        assert_eq!(fixture.find_session(true).as_deref(), Some("own-cleared"));
    }

    #[test]
    fn find_new_session_identical_clears_and_prompts_returns_none() {
        let mut fixture = Fixture::new();
        fixture.log_input(OWN_ID, "/clear", 50);
        fixture.write_transcript("other-cleared", 50, PROMPT, 100);
        fixture.write_transcript("own-cleared", 51, PROMPT, 101);
        assert_eq!(fixture.find_session(true), None);

        // Only the other process has written the prompt so far.
        fixture.write_transcript("own-cleared", 51, "<session_context>", 51);
        assert_eq!(fixture.find_session(false), None);
        fixture.log_input(OTHER_ID, PROMPT, 100);
        assert_eq!(fixture.find_session(true), None);
    }

    #[test]
    fn find_new_session_clear_by_another_process_is_ignored() {
        // The second process has the same launch ID if the user resumed the agent's session in it.
        for (session_id, prompt) in [(OTHER_ID, PROMPT), (OWN_ID, "write the docs")] {
            let mut fixture = Fixture::new();
            fixture.write_transcript(OWN_ID, 10, PROMPT, 101);
            fixture.log_input(session_id, "/clear", 50);
            fixture.log_input(session_id, prompt, 100);
            fixture.write_transcript("other-cleared", 51, prompt, 101);
            assert_eq!(fixture.find_session(true).filter(|id| id != OWN_ID), None);
        }
    }

    #[test]
    fn find_new_session_switch_without_clear_matches_by_prompt() {
        let fixture = Fixture::new();
        fixture.write_transcript("own-resumed", 1, PROMPT, 101);
        assert_eq!(fixture.find_session(true).as_deref(), Some("own-resumed"));
    }
}
