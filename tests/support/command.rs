//! A running command under test, and its result.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

pub struct RunningCommand {
    pub child: Child,
    command_line: String,
    home: String,
    output_files: [File; 2],
}

/// Displays as its output and status, with HOME as `~` and commit ids as `<commit>`, for snapshots.
pub struct CommandResult {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    command_line: String,
    home: String,
}

impl RunningCommand {
    pub fn spawn_command(command: &mut Command, home: &Path) -> Self {
        // Output goes to files, because a daemon that the command starts could hold a pipe open.
        let output_files = [tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap()];
        let child = command
            .stdout(output_files[0].try_clone().unwrap())
            .stderr(output_files[1].try_clone().unwrap())
            .spawn()
            .unwrap();
        let command_line = format!("{:.300}", format!("{:?}", command.get_args().collect::<Vec<_>>()));
        Self { child, command_line, home: home.display().to_string(), output_files }
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn wait_for_exit(mut self) -> CommandResult {
        let started_at = Instant::now();
        while !self.has_exited() {
            if started_at.elapsed() > super::WAIT_TIMEOUT {
                self.child.kill().unwrap();
            }
            std::thread::sleep((started_at.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
        }
        let [stdout, stderr] = self.output_files.map(|mut file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        CommandResult {
            exit_code: self.child.wait().unwrap().code().unwrap_or(-1),
            stdout,
            stderr,
            command_line: self.command_line,
            home: self.home,
        }
    }
}

impl CommandResult {
    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> Self {
        assert_eq!(self.exit_code, expected, "{}\n{self}", self.command_line);
        self
    }

    /// Asserts that a command that was run with `--json` failed with the error code `expected`.
    #[track_caller]
    pub fn assert_error_code(self, expected: &str) -> Self {
        let last_line = self.stderr.lines().last().unwrap_or_default();
        let error: serde_json::Value = serde_json::from_str(last_line).unwrap_or_default();
        assert_eq!(error["code"], expected, "{}\n{self}", self.command_line);
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, expected: &str) -> Self {
        assert!(self.stderr.contains(expected), "{} did not print {expected:?} to stderr:\n{self}", self.command_line);
        self
    }

    #[track_caller]
    pub fn assert_stdout_contains(self, expected: &str) -> Self {
        assert!(self.stdout.contains(expected), "{} did not print {expected:?} to stdout:\n{self}", self.command_line);
        self
    }
}

impl fmt::Display for CommandResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        static COMMIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b([0-9a-f]{40}|[0-9a-f]{10})\b").unwrap());
        let text = format!("{}{}", self.stdout, self.stderr).replace(&self.home, "~");
        formatter.write_str(&COMMIT.replace_all(&text, "<commit>"))?;
        if self.exit_code == 0 { Ok(()) } else { write!(formatter, "[exit {}]", self.exit_code) }
    }
}
