//! Sends one request through the `api` verb of `gh`, `glab` or `tea`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::common::error::{Context, Diagnostic, INTERRUPTED, Result, get_error_code};
use crate::common::text::format_excerpt;
use crate::forge::api::request::ApiRequest;
use crate::forge::api::response::{ApiResponse, MAX_ERROR_TEXT_WIDTH};
use crate::forge::interface::{FORGE_LOGIN_REQUIRED, FORGE_UNAVAILABLE};
use crate::forge::login::list_logins;
use crate::forge::types::ForgeKind;
use crate::process::requirement::{PROGRAM_NOT_FOUND, PROGRAM_TOO_OLD};
use crate::process::{Command, CommandOutput, Environment};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const GH_AUTHENTICATION_EXIT_CODE: i32 = 4;
const GH_RAW_OUTPUT_OPTION: &str = "--allow-escape-sequences";
/// The variables that select another repository, or that add colors or debug output.
const REMOVED_VARIABLES: [&str; 9] = [
    "CLICOLOR_FORCE",
    "DEBUG",
    "GH_DEBUG",
    "GH_FORCE_TTY",
    "GH_REPO",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GLAB_DEBUG",
    "GLAB_DEBUG_HTTP",
];
/// The variables that disable prompts, colors, update checks and usage reports.
const ADDED_VARIABLES: [(&str, &str); 6] = [
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_PROMPT_DISABLED", "1"),
    ("GLAB_CHECK_UPDATE", "false"),
    ("GLAB_NO_PROMPT", "true"),
    ("GLAB_SEND_TELEMETRY", "false"),
    ("NO_COLOR", "1"),
];

/// The program of a forge, with its login for one host.
#[derive(Clone, Debug)]
pub struct ForgeProgram {
    kind: ForgeKind,
    host: String,
    executable: PathBuf,
    login_name: String,
}

impl ForgeProgram {
    /// Finds the program of `kind` on `PATH`, and its login for `host`.
    pub fn find_for_host(kind: ForgeKind, host: &str) -> Result<Self> {
        let name = get_program_name(kind);
        let executable = which::which(name).map_err(|_| {
            Diagnostic::new(PROGRAM_NOT_FOUND, format!("{name} is not on PATH; inspan needs it to reach {host}"))
                .with_hint(format!("install it, for example with `brew install {name}`, and log in"))
        })?;
        let program = Self { kind, host: host.into(), executable, login_name: host.into() };
        match list_logins(kind).into_iter().find(|login| login.web_url.format_web_host() == host) {
            Some(login) if kind != ForgeKind::GitHub => Ok(Self { login_name: login.name, ..program }),
            None if kind == ForgeKind::Gitea => Err(program.build_missing_login_error().into()),
            // gh and glab also take a token from the environment.
            _ => Ok(program),
        }
    }

    /// Runs the program once. Any HTTP status is a response, and the lack of one is an error.
    pub fn send_request(&self, request: &ApiRequest) -> Result<ApiResponse> {
        let mut field_files = Vec::new();
        let command = self.build_command(request, &mut field_files)?;
        let mut output = self.capture_output(command.clone())?;
        // gh withholds a log that has colors. Older versions print it, and lack the option.
        if request.is_read_only && output.stderr.contains(GH_RAW_OUTPUT_OPTION) {
            output = self.capture_output(command.with_arg(GH_RAW_OUTPUT_OPTION))?;
        }
        let origin = format!("{} answered {}", self.host, request.format_summary());
        let response = match self.kind {
            ForgeKind::Gitea => ApiResponse::parse_output(output.stderr.as_bytes(), origin)
                .map(|response| response.with_body(std::mem::take(&mut output.stdout))),
            _ => ApiResponse::parse_output(&output.stdout, origin),
        };
        // The programs also fail for a whole JSON body that has GraphQL errors, but otherwise for a truncated one.
        let is_complete = |response: &ApiResponse| {
            output.status.success() || !response.is_success() || response.parse_json::<Value>().is_ok()
        };
        response.filter(is_complete).ok_or_else(|| self.build_program_error(&output).into())
    }

    /// Adds the command that logs in to the host.
    pub fn add_login_hint(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.with_hint(match self.kind {
            ForgeKind::Gitea => "log in with `tea login add`".into(),
            kind => format!("log in with `{} auth login --hostname {}`", get_program_name(kind), self.host),
        })
    }

    /// Builds the command of `request`. `field_files` receives the files that must exist while it runs.
    fn build_command(&self, request: &ApiRequest, field_files: &mut Vec<NamedTempFile>) -> Result<Command> {
        let mut environment: Environment = std::env::vars_os().collect();
        environment.retain(|name, _| !REMOVED_VARIABLES.iter().any(|removed| name == removed));
        environment.extend(ADDED_VARIABLES.map(|(name, value)| (name.into(), value.into())));
        // In a repository, the programs would run git there, and read settings that an agent can write.
        let mut command = Command::with_environment(&self.executable, environment)
            .with_working_directory(Path::new("/"))
            .with_timeout(REQUEST_TIMEOUT)
            .with_label(format!("{} api", get_program_name(self.kind)))
            .with_args(["api", "--include", "--method", &request.method.to_string()]);
        // `--hostname` accepts no port.
        command = match self.kind {
            ForgeKind::GitHub => command.with_env_variable("GH_HOST", &self.login_name),
            ForgeKind::GitLab => command.with_env_variable("GITLAB_HOST", &self.login_name),
            ForgeKind::Gitea => command.with_args(["--login", &self.login_name]),
        };
        command = match &request.body {
            Some(body) if self.kind == ForgeKind::Gitea => command.with_args(build_tea_fields(body, field_files)?),
            Some(body) => command
                .with_args(["--header", "Content-Type: application/json", "--input", "-"])
                .with_stdin(body.to_string()),
            None => command,
        };
        Ok(command.with_arg(&request.path))
    }

    fn capture_output(&self, command: Command) -> Result<CommandOutput> {
        command.capture_output().map_err(|error| match get_error_code(&error) == INTERRUPTED {
            true => error,
            false => self.build_unreachable_error(&format!("{error:#}")).into(),
        })
    }

    /// Classifies the failure of a program that printed no complete response.
    fn build_program_error(&self, output: &CommandOutput) -> Diagnostic {
        let text = format_excerpt(&output.stderr, MAX_ERROR_TEXT_WIDTH);
        let contains_any = |markers: &[&str]| markers.iter().any(|marker| text.contains(marker));
        if self.kind == ForgeKind::GitHub && output.status.code() == Some(GH_AUTHENTICATION_EXIT_CODE)
            || contains_any(&["Unauthenticated", "invalid_grant", "tea login add", "Login name '"])
        {
            self.build_missing_login_error()
        } else if contains_any(&["No help topic for 'api'", "flag provided but not defined: -include"]) {
            Diagnostic::new(PROGRAM_TOO_OLD, "inspan needs tea 0.12 or later, which has `tea api`")
                .with_hint("upgrade it, for example with `brew upgrade tea`")
        } else {
            let cause = text.trim_start_matches("ERROR ").trim_start_matches("Error: ");
            self.build_unreachable_error(&if cause.is_empty() { output.status.to_string() } else { cause.into() })
        }
    }

    fn build_missing_login_error(&self) -> Diagnostic {
        let message = format!("{} is not logged in to {}", get_program_name(self.kind), self.host);
        self.add_login_hint(Diagnostic::new(FORGE_LOGIN_REQUIRED, message))
    }

    fn build_unreachable_error(&self, cause: &str) -> Diagnostic {
        let message = format!("{} cannot reach {}: {cause}", get_program_name(self.kind), self.host);
        Diagnostic::new(FORGE_UNAVAILABLE, message).with_hint("check the network, and run the command again")
    }
}

fn get_program_name(kind: ForgeKind) -> &'static str {
    match kind {
        ForgeKind::GitHub => "gh",
        ForgeKind::GitLab => "glab",
        ForgeKind::Gitea => "tea",
    }
}

/// Converts a flat JSON object to arguments of tea, which cannot send a whole body.
///
/// Each string goes through a private file, because tea splits an argument at commas and infers its type.
fn build_tea_fields(body: &Value, field_files: &mut Vec<NamedTempFile>) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    for (name, value) in body.as_object().into_iter().flatten() {
        let field = match value {
            Value::String(text) => {
                let mut file = NamedTempFile::new().context("cannot create a temporary file for tea")?;
                // tea removes one final newline.
                writeln!(file, "{text}").context("cannot write a temporary file for tea")?;
                format!("{name}=@{}", field_files.push_mut(file).path().display())
            }
            _ => format!("{name}={value}"),
        };
        arguments.extend(["--Field".into(), field]);
    }
    Ok(arguments)
}
