//! Runs a script's commands in sequence, and records their output and outcome.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::common::error::{Error, INTERRUPTED, Result, get_error_code};
use crate::common::text::{format_list, strip_control_characters};
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::process::Environment;
use crate::process::stream::{ProcessGroup, to_shell_exit_code};
use crate::script::build_command;
use crate::script::layers::ScriptLayers;
use crate::script::output::ScriptLog;
use crate::script::record::{ScriptRun, ScriptRunState};
use crate::workspace::Workspace;
use crate::workspace::env::VariableLayers;
use crate::workspace::scratch::ScratchCheckout;

const MAX_LISTED_VARIABLE_COUNT: usize = 10;

/// The parameters of one run of a script.
pub struct ScriptExecution<'a> {
    pub workspace: &'a Workspace,
    pub run: &'a ScriptRun,
    /// If `None`, the script's commands are resolved, and their trust is verified, immediately before they run.
    pub commands: Option<Vec<String>>,
    /// The checkout in which the commands run, with its ports. `None` selects the workspace's.
    pub scratch: Option<&'a ScratchCheckout>,
    /// Variables that are added to the workspace's environment.
    pub extra_environment: Environment,
    /// The timeout for all commands together.
    pub timeout: Duration,
    pub process_group: ProcessGroup,
    /// Called with the index of each command before it starts.
    pub on_command_start: &'a dyn Fn(usize) -> Result<()>,
}

/// How a sequence of commands ended.
enum CommandsOutcome {
    /// Holds the exit status of the first command that failed, or 0.
    Exited(i32),
    TimedOut,
}

impl<'a> ScriptExecution<'a> {
    /// Creates an execution in the workspace's directory, in a new process group and without a timeout.
    pub fn new(workspace: &'a Workspace, run: &'a ScriptRun) -> Self {
        Self {
            workspace,
            run,
            commands: None,
            scratch: None,
            extra_environment: Environment::new(),
            timeout: Duration::MAX,
            process_group: ProcessGroup::New,
            on_command_start: &|_| Ok(()),
        }
    }

    /// Runs the commands until one fails, and returns the finished run. `on_output` receives a copy of the output.
    ///
    /// An error of the script itself is recorded in the run. An interruption is recorded, and also returned.
    pub fn execute_and_record(self, app: &AppContext, on_output: &mut dyn FnMut(&[u8])) -> Result<ScriptRun> {
        let mut log = ScriptLog::from_run(app, self.run);
        let mut write_output = |bytes: &[u8]| {
            log.append_output(bytes);
            on_output(bytes);
        };
        match self.run_commands(app, &mut write_output) {
            Ok(CommandsOutcome::Exited(0)) => self.record_end(app, ScriptRunState::Succeeded, Some(0)),
            Ok(CommandsOutcome::Exited(status)) => self.record_end(app, ScriptRunState::Failed, Some(status)),
            Ok(CommandsOutcome::TimedOut) => {
                let message = format!("inspan: the {} script timed out after {:?}\n", self.run.script, self.timeout);
                write_output(message.as_bytes());
                self.record_end(app, ScriptRunState::TimedOut, None)
            }
            Err(error) => {
                write_output(format!("inspan: {error:#}\n").as_bytes());
                if is_interruption(&error) {
                    self.record_end(app, ScriptRunState::Stopped, None)?;
                    return Err(error);
                }
                self.record_end(app, ScriptRunState::Failed, None)
            }
        }
    }

    fn get_directory(&self) -> &Path {
        self.scratch.map_or(&self.workspace.path, ScratchCheckout::get_path)
    }

    fn run_commands(&self, app: &AppContext, write_output: &mut dyn FnMut(&[u8])) -> Result<CommandsOutcome> {
        let workspace = self.workspace;
        let command_lines = match &self.commands {
            Some(commands) => commands,
            None => &ScriptLayers::load_for_workspace(app, workspace)?
                .require_trusted_commands(self.run.script, self.get_directory())?,
        };
        let mut environment = match self.scratch {
            Some(scratch) => workspace.build_scratch_environment(app, scratch.get_path())?,
            None => workspace.build_environment(app, VariableLayers::UserAndRepository)?,
        };
        environment.variables.extend(self.extra_environment.clone());

        let mut recording_checkout = None;
        if self.run.script == Script::Setup {
            let checkout = workspace.open_checkout(&workspace.project.open_git(app)?)?;
            checkout.begin_setup_recording(command_lines, &workspace.project.root, &app.directories.home)?;
            recording_checkout = Some(checkout);
        }
        let outcome = self.run_command_lines(command_lines, &environment.variables, write_output);
        if let Some(Err(error)) = recording_checkout
            .map(|checkout| checkout.finish_setup_recording(ScriptRun::load_by_id(app, &self.run.id)?.is_acknowledged))
        {
            log::warn!("cannot record the outputs of the setup script: {error:#}");
        }

        if matches!(outcome, Ok(CommandsOutcome::Exited(status)) if status != 0)
            && !environment.filtered_names.is_empty()
        {
            let names = format_list(&environment.filtered_names, MAX_LISTED_VARIABLE_COUNT);
            write_output(
                format!("inspan: paths that lead into another checkout were removed from {names}\n").as_bytes(),
            );
        }
        outcome
    }

    fn run_command_lines(
        &self,
        command_lines: &[String],
        environment: &Environment,
        write_output: &mut dyn FnMut(&[u8]),
    ) -> Result<CommandsOutcome> {
        let started_at = Instant::now();
        for (index, command_line) in command_lines.iter().enumerate() {
            (self.on_command_start)(index)?;
            if command_lines.len() > 1 {
                write_output(format!("$ {}\n", strip_control_characters(command_line)).as_bytes());
            }
            let command = build_command(self.run.script, command_line, self.get_directory(), environment.clone())
                .with_timeout(self.timeout.saturating_sub(started_at.elapsed()));
            match command.stream_output(self.process_group, write_output).map(to_shell_exit_code) {
                Ok(0) => {}
                Ok(status) => return Ok(CommandsOutcome::Exited(status)),
                Err(error) if is_interruption(&error) || started_at.elapsed() < self.timeout => return Err(error),
                Err(_) => return Ok(CommandsOutcome::TimedOut),
            }
        }
        Ok(CommandsOutcome::Exited(0))
    }

    /// Records the final `state` and its event, unless another process has ended the run, and reloads the run.
    fn record_end(&self, app: &AppContext, state: ScriptRunState, exit_status: Option<i32>) -> Result<ScriptRun> {
        let is_recorded = self.run.set_state(app, state, exit_status)?;
        let run = ScriptRun::load_by_id(app, &self.run.id)?;
        if is_recorded {
            let event = if state == ScriptRunState::Succeeded { "script-succeeded" } else { "script-failed" };
            self.workspace.record_event(app, event, &format!("{} {}", run.script, run.describe_state()));
        }
        Ok(run)
    }
}

fn is_interruption(error: &Error) -> bool {
    get_error_code(error) == INTERRUPTED
}
