//! The environment of one test inside the rig: a temporary HOME with the rig's settings and the mock model's address.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::*;

const KEY_REPEAT_INTERVAL: Duration = Duration::from_secs(1);

/// Declares a test named `TEST::ASSISTANT` for each assistant, which calls the function `TEST` with a new [`Rig`].
macro_rules! real_tests {
    ($test:ident: $($assistant:ident),*) => {
        mod $test {
            $(#[test]
            #[ignore = "needs the rig: tests/run real"]
            fn $assistant() {
                super::$test(&$crate::rig::Rig::new(stringify!($assistant)));
            })*
        }
    };
}
pub(crate) use real_tests;

/// A [`TestEnvironment`] in which one real assistant can run.
pub struct Rig {
    env: TestEnvironment,
    pub assistant: &'static str,
}

impl std::ops::Deref for Rig {
    type Target = TestEnvironment;

    fn deref(&self) -> &TestEnvironment {
        &self.env
    }
}

impl std::ops::DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut TestEnvironment {
        &mut self.env
    }
}

impl Rig {
    pub fn new(assistant: &'static str) -> Self {
        let root = std::env::var("AGENTS_ROOT").expect("agents run only inside tests/rig/with-agents");
        let mut env = TestEnvironment::new();
        for (name, value) in std::env::vars() {
            if !name.starts_with("CARGO") && !name.starts_with("LD_") {
                env.variables.entry(name).or_insert(value);
            }
        }
        env.run_shell(&env.home, &format!("cp -r '{root}/home/.' ."));
        // Claude Code's default, auto mode, needs a safety check that the mock model does not implement.
        env.append_config("[assistants.claude]\nargs = [\"--permission-mode\", \"manual\"]");
        // OpenCode shows no permission dialog by default.
        env.variables.insert("OPENCODE_CONFIG_CONTENT".into(), r#"{"permission": {"bash": "ask"}}"#.into());
        Self { env, assistant }
    }

    /// Appends a suffix that no other test uses to `text`, because all tests share the mock model's logs.
    pub fn make_unique_text(&self, text: &str) -> String {
        format!("{text} [{}]", self.home.file_name().unwrap().display())
    }

    /// Returns the prompts that the mock model has received and that contain `text`.
    pub fn find_model_prompts(&self, text: &str) -> Vec<String> {
        let log = read_file(std::env::var("AGENTS_PROMPT_LOG").unwrap());
        let entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries
            .filter_map(|entry| entry["prompt"].as_str().map(String::from))
            .filter(|prompt| prompt.contains(text))
            .collect()
    }

    /// Returns the requests that the mock model has received, one per line.
    pub fn read_request_log(&self) -> String {
        read_file(std::env::var("AGENTS_REQUEST_LOG").unwrap())
    }

    /// Returns the model request of the turn whose prompt contains `text`.
    ///
    /// It is the longest match, because a request for a conversation's title also contains the prompt.
    pub fn get_model_request(&self, text: &str) -> String {
        let log = self.read_request_log();
        let longest = log.lines().filter(|request| request.contains(text)).max_by_key(|request| request.len());
        longest.unwrap_or_else(|| panic!("no model request contains {text:?}")).into()
    }

    pub fn capture_screen(&self, agent: &str) -> String {
        self.run_successfully(&format!("agent capture {agent}")).stdout
    }

    /// Passes `keys` to `tmux send-keys` for the agent's pane.
    pub fn press_keys(&self, agent: &str, keys: &str) {
        self.run_tmux(&format!("send-keys -t {} {keys}", self.get_pane_id(agent)));
    }

    /// Presses Enter repeatedly until `condition` holds, because a dialog ignores keys directly after it opens.
    pub fn press_enter_until(&self, agent: &str, condition: impl Fn() -> bool) {
        let mut pressed_at = Instant::now();
        wait_until("Enter to take effect", || {
            let is_met = condition();
            if !is_met && pressed_at.elapsed() > KEY_REPEAT_INTERVAL {
                self.press_keys(agent, "Enter");
                pressed_at = Instant::now();
            }
            is_met
        });
    }

    /// Selects the highlighted option of the agent's dialog.
    pub fn accept_dialog(&self, agent: &str) {
        self.press_enter_until(agent, || self.get_agent_row(agent)["state"] != "waiting");
    }

    /// Accepts the dialog that asks whether to trust the directory. OpenCode has none.
    pub fn accept_trust_dialog(&self, agent: &str) {
        if self.assistant == "opencode" {
            return;
        }
        let row = self.wait_for_state(agent, "waiting");
        assert!(row["reason"].as_str().unwrap().starts_with("trust"), "{row}\n{}", self.capture_screen(agent));
        let option = match self.assistant {
            "claude" => "yes", // its first option is "No"
            _ => "1",
        };
        self.run_successfully(&format!("agent answer {agent} {option}"));
    }

    /// Creates a workspace with an agent of the same name, accepts its trust dialog, and waits until it is idle.
    pub fn create_trusted_agent(&self, name: &str) -> PathBuf {
        let directory = self.create_workspace(name, &format!("--agent {}", self.assistant));
        self.accept_trust_dialog(name);
        self.wait_for_state(name, "idle");
        directory
    }

    #[track_caller]
    pub fn wait_for_reason(&self, agent: &str, reason: &str) {
        self.wait_for_agent(agent, reason, |row| row["reason"] == reason);
    }

    /// Starts a turn of ten minutes, and waits until the screen shows its output.
    #[track_caller]
    pub fn start_long_turn(&self, agent: &str) {
        self.send_prompt(agent, "SLEEP: 600", "");
        wait_until("the turn's output", || self.capture_screen(agent).contains("tick"));
    }

    /// Kills the program of the only pane.
    pub fn kill_agent_process(&self) {
        self.send_signal("KILL", self.run_tmux("list-panes -a -F '#{pane_pid}'"));
    }

    /// Runs `agent send`, asserts that it succeeds, and returns its stdout, which is the reply with `--wait`.
    #[track_caller]
    pub fn send_prompt(&self, agent: &str, text: &str, options: &str) -> String {
        self.run_with_text(&format!("agent send {agent} {options}"), text).assert_exit_code(0).stdout
    }

    /// Runs `agent send`, and asserts that it refuses the prompt with `error_code`.
    #[track_caller]
    pub fn assert_prompt_refused(&self, agent: &str, text: &str, error_code: &str) -> CommandResult {
        let result = self.run_with_text(&format!("--json agent send {agent}"), text);
        result.assert_exit_code(3).assert_error_code(error_code)
    }

    /// Runs `line` with `text` as its last argument, without splitting `text` into words.
    fn run_with_text(&self, line: &str, text: &str) -> CommandResult {
        self.spawn_command(self.build_inspan_command(line).args(["--", text])).wait_for_exit()
    }
}
