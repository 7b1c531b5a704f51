//! Starts mock agents, and inspects their state and their input.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::Value;

use super::{TestEnvironment, WAIT_TIMEOUT, wait_for, wait_until, write_file};

impl TestEnvironment {
    /// Creates a workspace with an agent, and waits until it is idle. `options` are passed to the assistant's program.
    #[track_caller]
    pub fn create_idle_agent(&self, name: &str, assistant: &str, options: &str) -> PathBuf {
        let directory = self.create_workspace(name, &format!("--agent {assistant} -- {options}"));
        self.wait_for_state(name, "idle");
        directory
    }

    /// Returns the row with `name` from the JSON output of `list_command`, such as `workspace list`.
    #[track_caller]
    pub fn get_list_row(&self, list_command: &str, name: &str) -> Value {
        let rows = self.run_json(list_command);
        rows.as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap_or_else(|| panic!("no {name} in {rows}"))
            .clone()
    }

    #[track_caller]
    pub fn get_agent_row(&self, name: &str) -> Value {
        self.get_list_row("agent list", name)
    }

    #[track_caller]
    pub fn get_pane_id(&self, agent: &str) -> String {
        self.get_agent_row(agent)["pane"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn wait_for_agent(&self, name: &str, description: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let started_at = Instant::now();
        wait_for(description, || {
            let row = self.get_agent_row(name);
            let capture_screen = || self.run_inspan(&format!("agent capture {name}")).stdout;
            assert!(
                started_at.elapsed() < WAIT_TIMEOUT / if row["state"] == "exited" { 6 } else { 2 },
                "{name} did not become {description}: {row}\n{}",
                capture_screen()
            );
            Some(row).filter(&condition)
        })
    }

    #[track_caller]
    pub fn wait_for_state(&self, name: &str, state: &str) -> Value {
        self.wait_for_agent(name, state, |row| row["state"] == state)
    }

    fn read_mock_file(&self, agent: &str, kind: &str) -> String {
        fs::read_to_string(self.home.join(format!("mock/{agent}.{kind}"))).unwrap_or_default()
    }

    fn read_mock_json_lines<T: serde::de::DeserializeOwned>(&self, agent: &str, kind: &str) -> Vec<T> {
        let content = self.read_mock_file(agent, kind);
        content
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Returns all input that the mock has read from its terminal.
    pub fn get_received_bytes(&self, agent: &str) -> String {
        self.read_mock_file(agent, "bytes")
    }

    pub fn get_received_prompts(&self, agent: &str) -> Vec<String> {
        self.read_mock_json_lines(agent, "prompts")
    }

    /// Returns the `argv`, `env`, `pid` and `session` of the mock's latest launch.
    pub fn wait_for_mock_launch(&self, agent: &str) -> Value {
        wait_for("the mock to start", || self.read_mock_json_lines(agent, "launch").pop())
    }

    /// Returns the kinds of the events about `subject`, in order.
    pub fn list_event_kinds(&self, subject: &str) -> Vec<String> {
        let events = self.run_json("events");
        let subject_events = events.as_array().unwrap().iter().filter(|event| event["subject"] == subject);
        subject_events.map(|event| event["kind"].as_str().unwrap().into()).collect()
    }

    /// Waits until the watchdog has written this badge for the agent.
    #[track_caller]
    pub fn wait_for_badge(&self, agent: &str, badge: &str) {
        let show_command = format!("show -pqv -t {} @inspan_state", self.get_pane_id(agent));
        wait_until(&format!("{agent} to be marked {badge}"), || self.run_tmux(&show_command) == badge);
    }

    pub fn wait_for_watchdog_pid(&self) -> u64 {
        wait_for("the watchdog", || self.run_json("watchdog status")["pid"].as_u64())
    }

    /// Resumes a mock that waits in an `UNTIL: name` directive.
    pub fn resume_mock(&self, name: &str) {
        write_file(self.home.join("mock").join(name), "");
    }
}
