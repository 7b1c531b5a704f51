//! Runs tmux, with only the features of tmux 3.2.

pub mod activity;
pub mod clients;
pub mod input;
pub mod output_format;
pub mod pane_state;
pub mod panes;
pub mod window_management;
pub mod windows;

#[cfg(test)]
mod fuzz_tests;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::common::error::{Diagnostic, OPERATION_FAILED, Result, define_error_codes};
use crate::common::name::validated_string;
use crate::process::requirement::ProgramRequirement;
use crate::process::{Command, CommandOutput, Environment};

define_error_codes! {
    /// The tmux server closed the connection, usually because it is of another version than the client.
    TMUX_CONNECTION_LOST: Failed,
}

/// The minimum supported version of tmux.
pub const REQUIREMENT: ProgramRequirement =
    ProgramRequirement { name: "tmux", version_flag: "-V", minimum_version: (3, 2) };

const COMMAND_TIMEOUT: Duration = Duration::from_secs(5);

/// The variables that tmux commands receive; a trailing `_` marks a prefix. A server that a command starts passes its
/// environment to every later pane, so it must get no secrets.
const FORWARDED_VARIABLES: [&str; 23] = [
    "COLORTERM",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "EDITOR",
    "HOME",
    "LANG",
    "LC_",
    "LD_LIBRARY_PATH",
    "LOCALE_ARCHIVE",
    "LOGNAME",
    "PATH",
    "SHELL",
    "SSH_AUTH_SOCK",
    "SSH_CONNECTION",
    "TERM",
    "TERMINFO",
    "TMPDIR",
    "TMUX_TMPDIR",
    "TZ",
    "USER",
    "VISUAL",
    "WAYLAND_DISPLAY",
    "XDG_",
];

// These are validated because tmux resolves an empty or malformed target to some other pane.
validated_string!(
    /// A pane id, such as `%3`.
    PaneId,
    |text| validate_tmux_id('%', text)
);
validated_string!(
    /// A window id, such as `@3`.
    WindowId,
    |text| validate_tmux_id('@', text)
);
validated_string!(
    /// A session id, such as `$3`.
    SessionId,
    |text| validate_tmux_id('$', text)
);

fn validate_tmux_id(sigil: char, text: &str) -> Result<(), Diagnostic> {
    match text.strip_prefix(sigil) {
        Some(digits) if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) => Ok(()),
        _ => Err(Diagnostic::new(OPERATION_FAILED, format!("`{text}` is not a tmux id"))),
    }
}

/// One tmux server, which need not be running.
#[derive(Clone, Debug)]
pub struct Tmux {
    program: PathBuf,
    socket: PathBuf,
    /// Set if the socket is in tmux's own directory, which only `-L` creates and checks.
    socket_name: Option<String>,
}

/// Several tmux commands for one process. The first that fails cancels the rest.
#[derive(Default)]
pub struct CommandChain(Vec<OsString>);

impl CommandChain {
    /// Creates a chain of one command.
    pub fn from_command(command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut chain = Self::default();
        chain.add_command(command);
        chain
    }

    /// Appends a command, and escapes any argument that ends with `;`.
    pub fn add_command(&mut self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        if !self.0.is_empty() {
            self.0.push(";".into());
        }
        self.0.extend(command.into_iter().map(|arg| match arg.as_ref().as_bytes().strip_suffix(b";") {
            Some(prefix) => OsString::from_vec([prefix, b"\\;"].concat()), // unescaped, it would end the command
            None => arg.as_ref().to_owned(),
        }));
        self
    }

    /// Appends all commands of `other`.
    pub fn append_chain(&mut self, other: Self) {
        if !self.is_empty() && !other.is_empty() {
            self.0.push(";".into());
        }
        self.0.extend(other.0);
    }

    /// Returns the size of the arguments. tmux rejects more than 16 KB.
    pub fn count_bytes(&self) -> usize {
        self.0.iter().map(|arg| arg.len() + 1).sum()
    }

    /// Returns whether the chain has no command.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Escapes `text` for an argument in which tmux expands formats, where it would run `#(command)`.
pub fn escape_format(text: &str) -> String {
    text.replace('#', "##")
}

impl Tmux {
    /// Selects the configured server, or else the one that this process runs in, or else the default one.
    pub fn resolve_server(program: PathBuf, configured_socket: Option<&str>, home: &Path) -> Self {
        match (configured_socket, get_enclosing_socket()) {
            (Some(path), _) if path.contains('/') => {
                Self::from_socket(program, home.join(path.strip_prefix("~/").unwrap_or(path)))
            }
            (None, Some(socket)) => Self::from_socket(program, socket),
            (socket_name, _) => {
                let socket_name = socket_name.unwrap_or("default");
                let directory =
                    std::env::var_os("TMUX_TMPDIR").and_then(|directory| Path::new(&directory).canonicalize().ok());
                let directory = directory.or_else(|| Path::new("/tmp").canonicalize().ok()).unwrap_or_default();
                let socket = directory.join(format!("tmux-{}", rustix::process::getuid().as_raw())).join(socket_name);
                Self { program, socket, socket_name: Some(socket_name.into()) }
            }
        }
    }

    /// Selects the server that listens on `socket`.
    pub fn from_socket(program: PathBuf, socket: PathBuf) -> Self {
        Self { program, socket, socket_name: None }
    }

    /// Returns the server that this process runs in, regardless of the settings.
    pub fn find_enclosing_server(program: PathBuf) -> Option<Self> {
        get_enclosing_socket().map(|socket| Self::from_socket(program, socket))
    }

    /// Returns the path of the server's socket.
    pub fn get_socket(&self) -> &Path {
        &self.socket
    }

    /// Returns whether this process runs in one of this server's panes, popups or key bindings.
    pub fn is_enclosing_server(&self) -> bool {
        get_enclosing_socket().is_some_and(|socket| socket == self.socket)
    }

    /// Builds the process that runs `chain`, with only the [`FORWARDED_VARIABLES`].
    pub fn build_command(&self, chain: &CommandChain) -> Command {
        let is_forwarded = |name: &str| {
            FORWARDED_VARIABLES
                .iter()
                .any(|&forwarded| name == forwarded || forwarded.ends_with('_') && name.starts_with(forwarded))
        };
        let environment = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_forwarded)).collect();
        self.build_command_with_environment(environment, chain)
    }

    fn build_command_with_environment(&self, environment: Environment, chain: &CommandChain) -> Command {
        // Without -u, tmux prints `_` for every non-ASCII character unless the locale is UTF-8.
        let command = Command::with_environment(&self.program, environment).with_arg("-u");
        let command = match &self.socket_name {
            Some(socket_name) => command.with_args(["-L", socket_name]),
            None => command.with_arg("-S").with_arg(&self.socket),
        };
        let verb = chain.0.first().map(|verb| verb.display().to_string()).unwrap_or_default();
        command
            .with_args(&chain.0)
            .with_label(format!("tmux {verb}"))
            .with_working_directory(Path::new("/"))
            .with_timeout(COMMAND_TIMEOUT)
    }

    /// Runs `chain`, and returns its output. It fails if no server is running.
    pub fn run_chain(&self, chain: &CommandChain) -> Result<String> {
        Ok(check_output(self.build_command(chain).capture_output()?)?.get_stdout_text())
    }

    /// Runs `chain`, and returns its output, or `None` if no server answers or the server has no session.
    ///
    /// `None` does not prove that its panes are gone: only the socket may have been deleted.
    pub fn query_server(&self, chain: &CommandChain) -> Result<Option<String>> {
        const NO_SERVER_MESSAGES: [&str; 4] =
            ["no server running", "No such file or directory", "no current target", "no sessions"];
        if !self.socket.exists() {
            return Ok(None);
        }
        let mut output = self.build_command(chain).capture_output()?;
        if output.stderr.contains("server exited") {
            output = self.build_command(chain).capture_output()?; // it may have just closed its last session
        }
        if !output.status.success() && NO_SERVER_MESSAGES.iter().any(|message| output.stderr.contains(message)) {
            return Ok(None);
        }
        Ok(Some(check_output(output)?.get_stdout_text()))
    }
}

fn check_output(output: CommandOutput) -> Result<CommandOutput> {
    if output.stderr.contains("server exited unexpectedly") {
        return Err(Diagnostic::new(
            TMUX_CONNECTION_LOST,
            "the tmux server dropped the connection; it may be of another version than the tmux on PATH",
        )
        .with_hint("compare `tmux -V` with the tmux that started the server")
        .into());
    }
    output.require_success()
}

fn get_enclosing_socket() -> Option<PathBuf> {
    // The value is SOCKET,PID,SESSION.
    let value = std::env::var_os("TMUX")?;
    let socket = value.as_bytes().rsplitn(3, |&byte| byte == b',').last().filter(|socket| !socket.is_empty())?;
    Some(OsStr::from_bytes(socket).into())
}
