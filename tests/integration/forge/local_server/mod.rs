//! Runs inspan with the real `gh` or `glab` against a local server. `http.mjs` describes the server's files.

mod common_behavior;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use serde_json::{Value, json};

use crate::support::*;

pub const VALID_TOKEN: &str = "valid-token";

static GITHUB_SERVER: LazyLock<Mutex<ServerProcess>> = LazyLock::new(|| ServerProcess::spawn_server("github"));
static GITLAB_SERVER: LazyLock<Mutex<ServerProcess>> = LazyLock::new(|| ServerProcess::spawn_server("gitlab"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LocalForgeKind {
    GitHub,
    GitLab,
}

/// The server that all tests of one forge share. It exits when this process closes its stdin.
struct ServerProcess {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

/// An environment whose `origin` is on a local forge, with the workspace `login`, which has one commit.
pub struct LocalForge {
    pub env: TestEnvironment,
    pub kind: LocalForgeKind,
    pub workspace: PathBuf,
    pub server_address: String,
    directory: PathBuf,
}

/// Returns the directory of the npm packages that `tests/run` installs.
fn get_node_modules_directory() -> PathBuf {
    let get_path = |variable| std::env::var_os(variable).map(PathBuf::from);
    let cache_directory = get_path("XDG_CACHE_HOME").unwrap_or_else(|| get_path("HOME").unwrap().join(".cache"));
    cache_directory.join("inspan-tests/node/node_modules")
}

impl ServerProcess {
    fn spawn_server(forge_name: &str) -> Mutex<Self> {
        let mut child = Command::new("node")
            .arg(format!("{}/tests/integration/forge/{forge_name}/server.mjs", env!("CARGO_MANIFEST_DIR")))
            .env("NODE_PATH", get_node_modules_directory())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Mutex::new(Self { child, stdout })
    }

    /// Starts a listener for `directory`, and returns its address.
    fn serve_directory(&mut self, directory: &Path) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", directory.display()).unwrap();
        let mut address = String::new();
        self.stdout.read_line(&mut address).unwrap();
        assert!(!address.is_empty(), "the server has exited; `tests/run` installs its packages");
        address.trim_end().into()
    }
}

impl LocalForge {
    pub fn new(kind: LocalForgeKind) -> Self {
        let mut env = TestEnvironment::new();
        env.variables.insert("GH_TELEMETRY".into(), "false".into());
        let directory = env.home.join("forge");
        write_file(directory.join("state.json"), "{}");
        write_file(directory.join("requests.jsonl"), "");
        let (server, program, repository_path) = match kind {
            LocalForgeKind::GitHub => (&GITHUB_SERVER, "gh", "acme/shop"),
            LocalForgeKind::GitLab => (&GITLAB_SERVER, "glab", "acme/web/shop"),
        };
        let path = format!("{}:{}", env.variables["PATH"], find_test_program(program).parent().unwrap().display());
        env.variables.insert("PATH".into(), path);
        let server_address = server.lock().unwrap().serve_directory(&directory);
        let mut forge = Self { env, kind, workspace: PathBuf::new(), server_address, directory };
        forge.write_login(&forge.server_address, VALID_TOKEN);
        let rewrite_key = format!("url.{}/.insteadOf", forge.directory.display());
        forge.env.run_git(&format!("config --global {rewrite_key} https://{}/", forge.get_host()));
        forge.add_remote("origin", repository_path);
        forge.workspace = forge.env.create_workspace("login", "");
        forge.env.commit_file(&forge.workspace, "login.txt", "form\n");
        forge
    }

    /// Creates the environment, and the pull request 1 for `login`.
    pub fn with_pull_request(kind: LocalForgeKind) -> Self {
        let forge = Self::new(kind);
        forge.env.run_successfully("workspace push login --pr");
        forge
    }

    pub fn get_host(&self) -> &'static str {
        match self.kind {
            LocalForgeKind::GitHub => "github.test",
            LocalForgeKind::GitLab => "gitlab.test",
        }
    }

    /// Creates the repository `path` on the forge with the current `main`, and adds it as the remote `name`.
    pub fn add_remote(&self, name: &str, path: &str) {
        let (directory, host) = (self.directory.display(), self.get_host());
        let script = format!(
            "git init -q --bare {directory}/{path}.git; git remote add {name} https://{host}/{path}.git; git push -q {name} main"
        );
        self.env.run_shell(&self.env.repo, &script);
    }

    /// Configures the forge's program to send every request to `address` with `token`.
    pub fn write_login(&self, address: &str, token: &str) {
        let host = self.get_host();
        let files = match self.kind {
            LocalForgeKind::GitHub => vec![
                ("gh/config.yml", format!("version: \"1\"\nhttp_unix_socket: {address}\n")),
                ("gh/hosts.yml", format!("{host}:\n  user: me\n  oauth_token: {token}\n")),
            ],
            LocalForgeKind::GitLab => vec![(
                "glab-cli/config.yml",
                format!("hosts:\n  {host}:\n    token: {token}\n    api_host: {address}\n    api_protocol: http\n"),
            )],
        };
        for (name, content) in files {
            let path = self.env.home.join(".config").join(name);
            write_file(&path, content);
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o600)).unwrap();
        }
    }

    pub fn read_state(&self) -> Value {
        serde_json::from_str(&std::fs::read_to_string(self.directory.join("state.json")).unwrap()).unwrap()
    }

    pub fn update_state(&self, update: impl FnOnce(&mut Value)) {
        let mut state = self.read_state();
        update(&mut state);
        write_file(self.directory.join("state.json.test"), state.to_string());
        std::fs::rename(self.directory.join("state.json.test"), self.directory.join("state.json")).unwrap();
    }

    /// Sets the keys of `fields` in the state. The key `pullRequest` sets fields of the first pull request.
    pub fn set_fields(&self, fields: &Value) {
        self.update_state(|state| {
            for (key, value) in fields.as_object().unwrap() {
                match key.as_str() {
                    "pullRequest" => {
                        state["pullRequests"][0].as_object_mut().unwrap().extend(value.as_object().unwrap().clone());
                    }
                    _ => state[key] = value.clone(),
                }
            }
        });
    }

    /// Runs `action` with `fields` set, and restores the state.
    pub fn run_with_fields<T>(&self, fields: &Value, action: impl FnOnce() -> T) -> T {
        let original_state = self.read_state();
        self.set_fields(fields);
        let result = action();
        self.update_state(|state| *state = original_state);
        result
    }

    /// Returns the forge's record of the first pull request.
    pub fn get_record(&self) -> Value {
        self.read_state()["pullRequests"][0].take()
    }

    /// Asserts the value of `key` in `pr list` for each case, which has the fields to set and the expected value.
    #[track_caller]
    pub fn assert_listed_values(&self, key: &str, cases: &[(Value, &str)]) {
        for (fields, expected) in cases {
            let rows = self.run_with_fields(fields, || self.env.run_json("pr list"));
            assert_eq!(rows[0][key], json!(expected), "{fields}");
        }
    }

    /// Runs `pr merge` with `options` while `fields` are set, and returns its result and the forge's record after it.
    pub fn run_merge(&self, fields: &Value, options: &str) -> (CommandResult, Value) {
        let command_line = format!("--json pr merge login --yes {options}");
        self.run_with_fields(fields, || (self.env.run_inspan(&command_line), self.get_record()))
    }

    /// Asserts that `pr merge` is refused with `error_code` and `expected_text`, and that the pull request stays open.
    #[track_caller]
    pub fn assert_merge_refused(&self, fields: &Value, options: &str, error_code: &str, expected_text: &str) {
        let open_state = self.get_record()["state"].take();
        let (result, record) = self.run_merge(fields, options);
        result.assert_exit_code(3).assert_error_code(error_code).assert_stderr_contains(expected_text);
        assert_eq!(record["state"], open_state, "{fields}");
    }

    /// Sets `fields`, starts an agent in `login`, and returns the feedback that the watchdog sends to it.
    pub fn wait_for_feedback(&self, fields: &Value) -> String {
        self.set_fields(fields);
        self.env.append_config("[forge]\npoll-seconds = 1");
        self.env.run_successfully("agent start login --agent hooked --name coder");
        wait_for("the feedback", || self.env.get_received_prompts("coder").pop())
    }

    /// Returns the requests since the last call.
    pub fn take_requests(&self) -> Vec<Value> {
        let path = self.directory.join("requests.jsonl");
        let text = std::fs::read_to_string(&path).unwrap();
        write_file(path, "");
        let requests: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        for request in &requests {
            assert!(request["violation"].is_null(), "the server received an invalid request: {request}");
        }
        requests
    }
}

impl Drop for LocalForge {
    /// Fails the test if a request was invalid, even if inspan recovered from the error.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.take_requests();
        }
    }
}
