//! Runs a program in one or all workspaces, with each workspace's environment.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::context::app::AppContext;
use crate::process::Command;
use crate::process::stream::{ProcessGroup, to_shell_exit_code};
use crate::script::output::strip_terminal_escapes;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;
use crate::workspace::env::VariableLayers;

define_error_codes! {
    /// The program of `workspace exec` does not exist.
    EXEC_PROGRAM_NOT_FOUND: Failed,
    /// The command of `workspace exec` failed or did not start in at least one workspace.
    EXEC_COMMAND_FAILED: Failed,
}

/// The number of bytes that are retained from the end of each workspace's captured output.
const RETAINED_OUTPUT_BYTES: usize = 8 << 20;
const MAX_LISTED_WORKSPACES: usize = 20;

/// A program and its arguments, which no shell interprets.
#[derive(Serialize, Deserialize)]
pub struct ProgramInvocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

/// The request of [`exec_in_workspace`].
#[derive(Serialize, Deserialize)]
pub struct ExecInWorkspaceRequest {
    /// `None` selects the current workspace.
    pub workspace: Option<String>,
    pub invocation: ProgramInvocation,
}

/// Replaces this process with the program, which inherits its terminal. Returns only on failure.
pub fn exec_in_workspace(context: &RequestContext, request: ExecInWorkspaceRequest) -> Result<Infallible> {
    let workspace = context.resolve_workspace(request.workspace.as_deref())?;
    let error = build_workspace_command(context.get_app()?, &workspace, &request.invocation)?.replace_process();
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::NotFound) {
        let message = format!("the program `{}` was not found", request.invocation.program.display());
        let hint = "for shell syntax, run it through `sh -c`";
        return Err(Diagnostic::new(EXEC_PROGRAM_NOT_FOUND, message).with_hint(hint).into());
    }
    Err(error)
}

/// Selects the workspaces of [`run_in_workspaces`].
#[derive(Serialize, Deserialize)]
pub enum ExecTarget {
    /// One workspace. `None` selects the current one.
    Workspace(Option<String>),
    /// Every live workspace except the primary checkout.
    AllWorkspaces,
}

/// The request of [`run_in_workspaces`].
#[derive(Serialize, Deserialize)]
pub struct RunInWorkspacesRequest {
    pub target: ExecTarget,
    pub invocation: ProgramInvocation,
    pub max_concurrency: NonZeroUsize,
}

/// The outcome of the program in one workspace.
#[derive(Serialize)]
pub struct ExecResult {
    /// The workspace's name.
    pub name: Name,
    /// The exit status, or `None` if the program did not start.
    pub status: Option<i32>,
    /// The end of stdout and stderr, or the reason that the program did not start.
    pub output: String,
}

/// The response of [`run_in_workspaces`].
#[derive(Serialize)]
pub struct RunInWorkspacesResponse {
    pub results: Vec<ExecResult>,
}

impl RunInWorkspacesResponse {
    /// Fails with [`EXEC_COMMAND_FAILED`] unless the program exited with status 0 in every workspace.
    pub fn require_success(&self) -> Result<()> {
        let failed_names: Vec<&Name> =
            self.results.iter().filter(|result| result.status != Some(0)).map(|result| &result.name).collect();
        if failed_names.is_empty() {
            return Ok(());
        }
        let name_list = format_list(&failed_names, MAX_LISTED_WORKSPACES);
        let message = format!("the command failed in {} of {}: {name_list}", failed_names.len(), self.results.len());
        Err(Diagnostic::new(EXEC_COMMAND_FAILED, message).into())
    }
}

/// Runs the program in the selected workspaces concurrently, and captures its output.
///
/// `on_result` receives each result as soon as it is available, on a thread of the pool.
pub fn run_in_workspaces(
    context: &RequestContext,
    request: RunInWorkspacesRequest,
    on_result: impl Fn(&ExecResult) -> Result<()> + Sync,
) -> Result<RunInWorkspacesResponse> {
    let app = context.get_app()?;
    let workspaces = match &request.target {
        ExecTarget::Workspace(name) => vec![context.resolve_workspace(name.as_deref())?],
        ExecTarget::AllWorkspaces => context.list_branch_workspaces()?,
    };
    let commands: Vec<_> = workspaces
        .iter()
        .map(|workspace| (workspace.name.clone(), build_workspace_command(app, workspace, &request.invocation)))
        .collect();
    let thread_count = commands.len().clamp(1, request.max_concurrency.get());
    let pool = ThreadPoolBuilder::new().num_threads(thread_count).build()?;
    let run_command = |(name, command)| {
        let result = capture_command_output(name, command);
        on_result(&result)?;
        Ok(result)
    };
    let results = pool.install(|| commands.into_par_iter().with_max_len(1).map(run_command).collect::<Result<_>>())?;
    Ok(RunInWorkspacesResponse { results })
}

fn build_workspace_command(app: &AppContext, workspace: &Workspace, invocation: &ProgramInvocation) -> Result<Command> {
    // Building the environment reserves ports, which must not overlap with a teardown.
    let _workspace_lock = workspace.lock_live(app)?;
    let directory = workspace.require_directory()?;
    Ok(Command::with_environment(
        &invocation.program,
        workspace.build_environment(app, VariableLayers::User)?.variables,
    )
    .with_args(&invocation.arguments)
    .with_working_directory(directory)
    .with_env_variable("PWD", directory)
    .with_timeout(Duration::MAX))
}

fn capture_command_output(name: Name, command: Result<Command>) -> ExecResult {
    let mut output = Vec::new();
    let mut append_output = |bytes: &[u8]| {
        output.extend_from_slice(bytes);
        // Truncating only at twice the limit amortizes the cost of moving the buffer.
        if output.len() > 2 * RETAINED_OUTPUT_BYTES {
            output.splice(..output.len() - RETAINED_OUTPUT_BYTES, *b"[earlier output dropped]\n");
        }
    };
    match command.and_then(|command| command.with_stdin("").stream_output(ProcessGroup::Inherited, &mut append_output))
    {
        Ok(status) => {
            ExecResult { name, status: Some(to_shell_exit_code(status)), output: strip_terminal_escapes(&output) }
        }
        Err(error) => ExecResult { name, status: None, output: format!("{error:#}") },
    }
}
