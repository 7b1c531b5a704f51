//! Runs child processes, each in its own process group, with a timeout and an output limit, and logs their duration.

mod capture;
pub mod interrupt;
mod output;
pub mod requirement;
pub mod stream;
pub mod system;
pub mod table;
pub mod terminate;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

pub use self::capture::PROCESS_TIMED_OUT;
pub use self::output::{CommandOutput, PROCESS_FAILED};
use crate::common::error::{Context, Diagnostic, Error, Result};
use crate::common::time::Deadline;

/// Environment variables by name.
pub type Environment = BTreeMap<OsString, OsString>;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_MAX_OUTPUT_BYTES: usize = 256 << 20;

/// A builder for one child process.
#[derive(Clone)]
#[must_use]
pub struct Command {
    program: PathBuf,
    args: Vec<OsString>,
    working_directory: Option<PathBuf>,
    environment: Environment,
    stdin: Option<Vec<u8>>,
    timeout: Duration,
    max_output_bytes: usize,
    label: Option<String>,
    has_terminal_access: bool,
    known_failure: Option<Box<(&'static str, Diagnostic)>>,
}

impl Command {
    /// Creates a command that inherits this process's environment.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self::with_environment(program, std::env::vars_os().collect())
    }

    /// Creates a command that has exactly the variables of `environment`.
    pub fn with_environment(program: impl Into<PathBuf>, environment: Environment) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            working_directory: None,
            environment,
            stdin: None,
            timeout: DEFAULT_TIMEOUT,
            max_output_bytes: DEFAULT_MAX_OUTPUT_BYTES,
            label: None,
            has_terminal_access: false,
            known_failure: None,
        }
    }

    /// Appends one argument.
    pub fn with_arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.with_args([arg])
    }

    /// Appends arguments.
    pub fn with_args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets the child's working directory.
    pub fn with_working_directory(mut self, directory: &Path) -> Self {
        self.working_directory = Some(directory.to_owned());
        self
    }

    /// Sets one environment variable.
    pub fn with_env_variable(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    /// Sets the child's stdin. By default, the stdin of a child whose output is captured is empty.
    pub fn with_stdin(mut self, content: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(content.into());
        self
    }

    /// Sets the time after which the child's process group is terminated. The default is 60 s.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the limit on captured stdout. The default is 256 MiB.
    pub fn with_max_output_bytes(mut self, max_bytes: usize) -> Self {
        self.max_output_bytes = max_bytes;
        self
    }

    /// Sets the command's name in errors and in the log. Arguments are never logged, because they can hold secrets.
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Lets a child whose output is captured prompt on the terminal, if this process is in its foreground. The child then
    /// stays in this process's group.
    pub fn with_terminal_access(mut self) -> Self {
        let terminal = std::fs::File::open("/dev/tty");
        let foreground_group = terminal.ok().and_then(|terminal| rustix::termios::tcgetpgrp(&terminal).ok());
        self.has_terminal_access =
            foreground_group.is_some_and(|group| group.as_raw_pid() == nix::unistd::getpgrp().as_raw());
        self
    }

    /// Makes [`Self::capture_output`] fail with `error` if the child fails and its stderr contains `marker`.
    pub fn with_known_failure(mut self, marker: &'static str, error: Diagnostic) -> Self {
        self.known_failure = Some(Box::new((marker, error)));
        self
    }

    /// Returns a command that runs the `sh` `script`, with this program and its arguments as `"$@"`.
    pub fn wrap_in_shell_script(mut self, script: &str) -> Self {
        let program = std::mem::replace(&mut self.program, "/bin/sh".into());
        self.args.splice(..0, ["-c".into(), script.into(), "sh".into(), program.into()]);
        self
    }

    /// Runs the child to completion, and returns its output for any exit status. Exceeding a limit is an error.
    pub fn capture_output(self) -> Result<CommandOutput> {
        let label = self.get_label();
        let started_at = Instant::now();
        let result = capture::capture_output(
            self.build_process_group_expression(),
            &label,
            Deadline::from_timeout(self.timeout),
            self.max_output_bytes,
        );
        let elapsed_ms = started_at.elapsed().as_secs_f64() * 1000.0;
        match &result {
            Ok(output) => log::debug!("{label}: {} in {elapsed_ms:.1} ms", output.status),
            Err(error) => log::warn!("{error:#} ({elapsed_ms:.1} ms)"),
        }
        let output = result?;
        match self.known_failure {
            Some(failure) if !output.status.success() && output.stderr.contains(failure.0) => Err(failure.1.into()),
            _ => Ok(output),
        }
    }

    /// Runs the child to completion, and returns its stdout. A non-zero exit status is an error.
    pub fn capture_bytes(self) -> Result<Vec<u8>> {
        self.capture_output()?.require_success().map(|output| output.stdout)
    }

    /// Returns the result of [`Self::capture_bytes`] as text, without the final newline.
    pub fn capture_text(self) -> Result<String> {
        self.capture_output()?.require_success().map(|output| output.get_stdout_text())
    }

    /// Runs the child to completion, and discards its output. A non-zero exit status is an error.
    pub fn run_checked(self) -> Result<()> {
        self.capture_bytes().map(drop)
    }

    /// Runs a child that uses the terminal, such as a pager or a tmux client, without a timeout. The child handles
    /// Ctrl-C.
    pub fn run_interactively(self) -> Result<ExitStatus> {
        let _interrupt_guard = interrupt::install_interrupt_guard()?;
        let started_at = Instant::now();
        let status = self
            .build_foreground_expression()
            .run()
            .with_context(|| format!("cannot run {}", self.get_label()))?
            .status;
        log::debug!("{}: {status} in {:.1} s", self.get_label(), started_at.elapsed().as_secs_f64());
        Ok(status)
    }

    /// Starts a child that outlives this process. The child should call [`detach_from_terminal`] first.
    pub fn spawn_detached(self) -> Result<()> {
        self.spawn_detached_with_pid().map(drop)
    }

    /// Starts a child as [`Self::spawn_detached`] does, and returns its process id.
    pub fn spawn_detached_with_pid(self) -> Result<u32> {
        log::debug!("{}: detached", self.get_label());
        set_descriptors_close_on_exec();
        let expression = self.build_base_expression().stdin_null().stdout_null().stderr_null();
        expression.start().map(|child| child.pids()[0]).with_context(|| format!("cannot start {}", self.get_label()))
    }

    /// Replaces this process with the program. It returns only on failure.
    pub fn replace_process(self) -> Error {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.environment);
        if let Some(directory) = &self.working_directory {
            command.current_dir(directory);
        }
        Error::new(command.exec()).context(format!("cannot run {}", self.program.display()))
    }

    fn get_label(&self) -> String {
        self.label.clone().unwrap_or_else(|| self.program.file_name().unwrap_or_default().display().to_string())
    }

    fn build_base_expression(&self) -> duct::Expression {
        // As an `OsStr`, a bare name is looked up on PATH; duct would take a `Path` as relative.
        let expression = duct::cmd(self.program.as_os_str(), &self.args).full_env(&self.environment).unchecked();
        match &self.working_directory {
            Some(directory) => expression.dir(directory),
            None => expression,
        }
    }

    fn build_foreground_expression(&self) -> duct::Expression {
        match &self.stdin {
            Some(content) => self.build_base_expression().stdin_bytes(content.clone()),
            None => self.build_base_expression(),
        }
    }

    fn build_process_group_expression(&self) -> duct::Expression {
        let has_terminal_access = self.has_terminal_access;
        let expression = self.build_base_expression().before_spawn(move |command| {
            if !has_terminal_access {
                command.process_group(0);
            }
            Ok(())
        });
        match &self.stdin {
            Some(content) => expression.stdin_bytes(content.clone()),
            None => expression.stdin_null(),
        }
    }
}

/// Runs `background` on a new thread and `foreground` on this one, and returns both results.
///
/// It does not use rayon, where waiting for a child would block a thread of the pool. The new thread may not be
/// scheduled until this one blocks, so start child processes in `foreground`.
pub fn run_concurrently<A: Send, B>(background: impl FnOnce() -> A + Send, foreground: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = scope.spawn(background);
        let foreground_result = foreground();
        (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), foreground_result)
    })
}

/// Marks inherited file descriptors close-on-exec.
///
/// Call it before starting a process that outlives this one, which would otherwise keep the caller's pipes open and
/// hold its `flock`.
pub fn set_descriptors_close_on_exec() {
    close_fds::set_fds_cloexec(3, &[]);
}

/// Calls `setsid`, so that the process no longer receives signals from its parent's controlling terminal.
pub fn detach_from_terminal() {
    let _ = rustix::process::setsid(); // fails only for a process group leader, such as a shell job
}

/// Lowers the scheduling priority of this process and of the children that it starts afterwards.
pub fn lower_priority() {
    // About a tenth of the default CPU share. At 19, busy agents would starve a process that may hold locks.
    const NICENESS: i32 = 10;
    let _ = rustix::process::setpriority_process(None, NICENESS);
    system::lower_session_priority(NICENESS);
}

/// Returns the path of this executable, for hooks, tabs and workers to run.
pub fn get_current_executable() -> Result<PathBuf> {
    let path = std::env::current_exe().context("cannot find inspan's own executable")?;
    // Linux appends this suffix after an upgrade has replaced the file.
    Ok(path.to_str().and_then(|text| text.strip_suffix(" (deleted)")).map_or(path.clone(), PathBuf::from))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::error::get_error_code;

    fn build_shell_command(script: &str) -> Command {
        Command::new("sh").with_args(["-c", script])
    }

    #[test]
    fn run_checked_timeout_terminates_process_group() {
        let directory = tempfile::tempdir().unwrap();
        let script = "trap '' TERM; sleep 600 & echo $! > pid; wait";
        let error = build_shell_command(script)
            .with_working_directory(directory.path())
            .with_timeout(Duration::from_secs(1))
            .run_checked()
            .unwrap_err();
        assert_eq!(get_error_code(&error), PROCESS_TIMED_OUT);
        let pid = std::fs::read_to_string(directory.path().join("pid")).unwrap().trim().parse().unwrap();
        let deadline = Deadline::from_timeout(Duration::from_secs(20));
        while system::read_process(pid).is_some() {
            assert!(!deadline.has_expired(), "the grandchild survived");
        }
    }

    #[test]
    fn run_checked_infinite_output_fails_at_limit() {
        let error = build_shell_command("yes").with_max_output_bytes(1 << 20).run_checked().unwrap_err();
        assert_eq!(error.to_string(), "sh printed more than the limit of 1 MiB");
    }

    #[test]
    fn capture_text_grandchild_holding_pipe_does_not_block() {
        let pid: i32 = build_shell_command("sleep 600 & echo $!").capture_text().unwrap().parse().unwrap();
        assert!(system::read_process(pid as u32).is_some());
        rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), rustix::process::Signal::KILL)
            .unwrap();
    }

    #[test]
    fn run_checked_nonzero_status_includes_stderr() {
        let error = build_shell_command("cat >&2; exit 3")
            .with_stdin("fatal: no luck\n")
            .with_label("it")
            .run_checked()
            .unwrap_err();
        assert_eq!(error.to_string(), "it failed: no luck");
    }
}
