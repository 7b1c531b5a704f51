//! The command lines with which inspan runs itself: in the background, or in a tab.
//!
//! `cli` parses these arguments. Running processes use the spellings across an upgrade, so they do not change.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::common::error::Result;
use crate::common::id::{AgentId, ProjectId, RequestId, RunId, WorkspaceId};
use crate::common::name::Name;
use crate::context::environment::get_inherited_environment;
use crate::process;
use crate::process::{Command, Environment};

/// A task that inspan performs in a process of its own.
#[derive(Clone, Copy, Debug)]
pub enum WorkerCommand<'a> {
    /// Supervises all agents.
    Watchdog,
    /// Follows the watchdog's journal of a project, in a tab.
    FollowJournal { project: &'a Name },
    /// Replaces itself with the program that a launch file describes, in a tab.
    Launch { file: &'a Path },
    /// Delivers an agent's queued prompts.
    DeliverPrompts { agent: &'a AgentId },
    /// Resumes an agent that crashed.
    ResumeAgent { project: &'a Name, agent: &'a Name },
    /// Serves one request of a sandboxed agent.
    ServeBrokerRequest { project: &'a ProjectId, request: &'a RequestId },
    /// Runs a setup or run script, in a tab.
    RunScriptInTab { run: &'a RunId },
    /// Runs an on-done script.
    RunOnDoneScript { run: &'a RunId, agent: &'a Name, session: &'a str },
    /// Deletes the trash entries that exceed the limits.
    EvictTrash { project: &'a ProjectId },
    /// Deletes expired cached checkouts, and prepares one that matches the `template` workspace.
    RefreshCheckoutCache { template: Option<&'a WorkspaceId> },
    /// Computes a project's conflict forecast.
    RefreshForecast { project: &'a ProjectId },
    /// Runs the next steps of a dispatch job.
    RunDispatchStep { project: &'a Name, card: &'a str },
    /// Polls a project's pull requests once.
    PollPullRequests { project: &'a ProjectId },
    /// Answers the feedback on the pull requests that a finished dispatch run left in review.
    FollowUpPullRequests { project: &'a ProjectId },
    /// Runs the check of a card.
    CheckCard { project: &'a Name, card: &'a str },
}

impl WorkerCommand<'_> {
    /// Starts the worker in the background, and does not wait for it.
    pub fn spawn_detached(self) -> Result<()> {
        self.build_command()?.spawn_detached()
    }

    /// Builds the worker's command, with the working directory `/`.
    pub fn build_command(self) -> Result<Command> {
        let environment = match self {
            // These must outlive the agent that starts them, so they do not carry the variables that mark its processes.
            Self::Watchdog
            | Self::DeliverPrompts { .. }
            | Self::ServeBrokerRequest { .. }
            | Self::RunOnDoneScript { .. } => get_inherited_environment(),
            _ => std::env::vars_os().collect(),
        };
        self.build_command_with_environment(environment)
    }

    /// Builds the worker's command with exactly the variables of `environment`.
    pub fn build_command_with_environment(self, environment: Environment) -> Result<Command> {
        let command = Command::with_environment(process::get_current_executable()?, environment);
        Ok(command.with_args(self.build_arguments()).with_working_directory(Path::new("/")))
    }

    /// Builds the executable's path and the arguments, for a tab to run.
    pub fn build_argv(self) -> Result<Vec<OsString>> {
        let mut argv = vec![process::get_current_executable()?.into()];
        argv.extend(self.build_arguments());
        Ok(argv)
    }

    /// Builds the arguments that follow the executable's path.
    pub fn build_arguments(self) -> Vec<OsString> {
        let words: &[&str] = match self {
            Self::Launch { file } => {
                return [OsStr::new("internal"), OsStr::new("launch"), file.as_os_str()].map(Into::into).into();
            }
            Self::Watchdog => &["watchdog", "run"],
            Self::FollowJournal { project } => &["watchdog", "journal", "--follow", "--project", project.as_str()],
            Self::DeliverPrompts { agent } => &["internal", "courier", agent.as_str()],
            Self::ResumeAgent { project, agent } => &["--project", project.as_str(), "agent", "resume", agent.as_str()],
            Self::ServeBrokerRequest { project, request } => &["team", "serve", project.as_str(), request.as_str()],
            Self::RunScriptInTab { run } => &["workspace-job", "tab", run.as_str()],
            Self::RunOnDoneScript { run, agent, session } => {
                &["workspace-job", "on-done", "--", run.as_str(), agent.as_str(), session]
            }
            Self::EvictTrash { project } => &["workspace-job", "sweep", project.as_str()],
            Self::RefreshCheckoutCache { template: None } => &["workspace-job", "spare"],
            Self::RefreshCheckoutCache { template: Some(workspace) } => &["workspace-job", "spare", workspace.as_str()],
            Self::RefreshForecast { project } => &["workspace-job", "forecast", project.as_str()],
            Self::RunDispatchStep { project, card } => &["--project", project.as_str(), "board", "dispatch-step", card],
            Self::PollPullRequests { project } => &["internal", "poll-pull-requests", project.as_str()],
            Self::FollowUpPullRequests { project } => &["internal", "follow-up", project.as_str()],
            Self::CheckCard { project, card } => &["--project", project.as_str(), "board", "check", card],
        };
        words.iter().map(Into::into).collect()
    }
}
