//! The temporary environment of one test, and the commands that run in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use super::{CommandResult, RunningCommand, get_store_directory, write_file};

pub const INSPAN_EXECUTABLE: &str = env!("CARGO_BIN_EXE_inspan");
pub const MOCK_AGENT_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/mock_agent.py");

/// The interpreter's real path, because a version manager's shim fails with another HOME.
pub static PYTHON_EXECUTABLE: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
});

/// A temporary HOME with a git repository and a tmux server of its own. Commands get only `variables`.
pub struct TestEnvironment {
    pub home: PathBuf,
    /// `~/shop`, on `main`, with a committed `README`.
    pub repo: PathBuf,
    pub variables: BTreeMap<String, String>,
    root: tempfile::TempDir,
}

impl TestEnvironment {
    /// Creates an environment with two mock assistants: `plain`, which has no screen rules, and `hooked`, which
    /// imitates Claude Code.
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("w").tempdir_in("/tmp").unwrap(); // socket paths have a length limit
        let home = root.path().canonicalize().unwrap();
        let path =
            format!("{}:{}", Path::new(INSPAN_EXECUTABLE).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let get_home_path = |name: &str| home.join(name).display().to_string();
        let variables = [
            ("HOME", home.display().to_string()),
            ("PATH", path),
            ("TMUX_TMPDIR", get_home_path("sockets")),
            ("MOCK_DIR", get_home_path("mock")),
            ("SHELL", "/bin/sh".into()),
            ("TERM", "xterm-256color".into()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let env = Self {
            repo: home.join("shop"),
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
            home,
            root,
        };
        for directory in ["sockets", "mock"] {
            fs::create_dir(env.home.join(directory)).unwrap();
        }
        write_file(
            env.home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        let command = format!("command = [{:?}, \"-S\", {MOCK_AGENT_SCRIPT:?}]", *PYTHON_EXECUTABLE);
        env.append_config(&format!(
            "[assistants.plain]\n{command}\n[assistants.hooked]\nextends = \"claude\"\n{command}"
        ));
        env.init_repo(&env.repo);
        env
    }

    pub fn init_repo(&self, directory: &Path) {
        fs::create_dir_all(directory).unwrap();
        self.run_git_in(directory, ["init", "-q"]);
        self.commit_file(directory, "README", "hello\n");
    }

    pub fn get_config_path(&self) -> PathBuf {
        self.home.join(".config/inspan/config.toml")
    }

    /// Appends to the user's config.
    pub fn append_config(&self, toml: &str) {
        write_file(
            self.get_config_path(),
            fs::read_to_string(self.get_config_path()).unwrap_or_default() + toml + "\n",
        );
    }

    pub fn get_state_directory(&self) -> PathBuf {
        self.home.join(".local/state/inspan")
    }

    /// Builds a command that runs in the repository.
    pub fn build_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.repo).stdin(Stdio::null());
        command
    }

    pub fn spawn_command(&self, command: &mut Command) -> RunningCommand {
        RunningCommand::spawn_command(command, &self.home)
    }

    /// Builds an inspan command whose arguments are the shell words of `line`.
    pub fn build_inspan_command(&self, line: &str) -> Command {
        let mut command = self.build_command(INSPAN_EXECUTABLE);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn spawn_inspan(&self, line: &str) -> RunningCommand {
        self.spawn_command(&mut self.build_inspan_command(line))
    }

    pub fn run_inspan(&self, line: &str) -> CommandResult {
        self.spawn_inspan(line).wait_for_exit()
    }

    pub fn run_inspan_in(&self, directory: &Path, line: &str) -> CommandResult {
        self.spawn_command(self.build_inspan_command(line).current_dir(directory)).wait_for_exit()
    }

    #[track_caller]
    pub fn run_successfully(&self, line: &str) -> CommandResult {
        self.run_inspan(line).assert_exit_code(0)
    }

    /// Runs `line` with `--json`, and asserts its exit status and its error code.
    #[track_caller]
    pub fn run_failing(&self, line: &str, exit_code: i32, error_code: &str) -> CommandResult {
        self.run_inspan(&format!("--json {line}")).assert_exit_code(exit_code).assert_error_code(error_code)
    }

    /// Opens `state.db`, for a state that no command produces or shows.
    pub fn open_state_db(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.get_state_directory().join("state.db")).unwrap()
    }

    /// Opens the `project.db` of the only project.
    pub fn open_project_db(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(get_store_directory(self).join("project.db")).unwrap()
    }

    #[track_caller]
    pub fn run_json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run_successfully(&format!("--json {line}")).stdout).unwrap()
    }

    #[track_caller]
    pub fn run_shell(&self, directory: &Path, script: &str) -> String {
        self.spawn_command(self.build_command("sh").args(["-ec", script]).current_dir(directory))
            .wait_for_exit()
            .assert_exit_code(0)
            .stdout
            .trim_end()
            .into()
    }

    #[track_caller]
    pub fn run_git_in<'a>(&self, directory: &Path, args: impl IntoIterator<Item = &'a str>) -> String {
        self.spawn_command(self.build_command("git").args(args).current_dir(directory))
            .wait_for_exit()
            .assert_exit_code(0)
            .stdout
            .trim_end()
            .into()
    }

    #[track_caller]
    pub fn run_git(&self, line: &str) -> String {
        self.run_git_in(&self.repo, shlex::split(line).unwrap().iter().map(String::as_str))
    }

    /// Writes and commits one file, and returns the commit id.
    pub fn commit_file(&self, directory: &Path, file: &str, content: &str) -> String {
        write_file(directory.join(file), content);
        self.run_git_in(directory, ["add", "--force", "--", file]);
        self.run_git_in(directory, ["commit", "-q", "-m", &format!("Change {file}")]);
        self.run_git_in(directory, ["rev-parse", "HEAD"])
    }

    /// Gives the repository a bare `origin` that has its `main`.
    pub fn add_origin(&self) -> PathBuf {
        self.run_shell(
            &self.repo,
            "git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main",
        );
        self.home.join("origin.git")
    }

    pub fn list_branches(&self) -> Vec<String> {
        self.run_git("for-each-ref --format=%(refname:lstrip=2) refs/heads").lines().map(Into::into).collect()
    }

    pub fn try_run_tmux(&self, line: &str) -> CommandResult {
        self.spawn_command(self.build_command("tmux").arg("-u").args(shlex::split(line).unwrap())).wait_for_exit()
    }

    #[track_caller]
    pub fn run_tmux(&self, line: &str) -> String {
        self.try_run_tmux(line).assert_exit_code(0).stdout.trim_end().into()
    }

    /// Creates a workspace, and returns its directory. `options` can be empty.
    #[track_caller]
    pub fn create_workspace(&self, name: &str, options: &str) -> PathBuf {
        self.run_json(&format!("workspace new {name} {options}"))["path"].as_str().unwrap().into()
    }

    pub fn send_signal(&self, signal: &str, pid: impl std::fmt::Display) {
        self.run_shell(&self.home, &format!("kill -{signal} {pid}"));
    }
}

impl Drop for TestEnvironment {
    /// Kills the processes that the test started, which are those that have its HOME.
    fn drop(&mut self) {
        let home_entry = format!("HOME={}", self.home.display());
        for _ in 0..3 {
            for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
                let pid =
                    entry.file_name().to_str().and_then(|name| rustix::process::Pid::from_raw(name.parse().ok()?));
                let environ = fs::read(entry.path().join("environ")).unwrap_or_default();
                if let Some(pid) = pid
                    && environ.split(|&byte| byte == 0).any(|entry| entry == home_entry.as_bytes())
                {
                    let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
                }
            }
        }
        self.root.disable_cleanup(std::env::var_os("KEEP_TEST_DIRECTORY").is_some());
    }
}
