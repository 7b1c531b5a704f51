//! The command line: a directory for each noun and a file for each verb, which parses, calls one use case, and renders.

mod agent;
mod board;
mod config;
mod context;
mod doctor;
mod env;
mod events;
mod follow;
mod global_options;
mod guide;
mod internal;
mod lazy;
mod mail;
mod plugin;
mod ports;
mod pr;
mod project;
mod prompt_args;
mod script;
mod shell;
mod status;
mod tab;
mod team;
mod text_argument;
mod trust;
mod update;
mod verbs;
mod watchdog;
mod workspace;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::CompleteEnv;

use self::context::CliContext;
use self::global_options::GlobalOptions;
use self::lazy::Lazy;
use self::verbs::verbs;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result};
use crate::{git, ui};

/// Run many coding agents at once, in tmux and git worktrees
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "\
Example:
  inspan workspace new login --agent claude --prompt \"Fix the flaky login test\"
  inspan agent list
  inspan workspace diff login

Exit status: 0 done, 1 failed, 2 usage, 3 refused by a guard, 4 timed out or unconfirmed."
)]
pub struct Cli {
    #[command(subcommand)]
    noun: Option<Noun>,
    #[command(flatten)]
    global: GlobalOptions,
}

// A variant without a doc comment takes its help from its `Args`.
#[derive(Subcommand)]
enum Noun {
    Status(Lazy<status::Args>),
    /// Create, inspect, merge and remove workspaces: a git worktree, a branch and a tmux session each
    #[command(subcommand, visible_alias = "ws")]
    Workspace(Lazy<workspace::Verb>),
    /// List, wait for and merge the pull requests of workspaces
    #[command(subcommand)]
    Pr(Lazy<pr::Verb>),
    /// Start, watch, prompt and stop coding agents
    #[command(subcommand)]
    Agent(Lazy<agent::Verb>),
    /// Open, arrange and close a workspace's tabs: its tmux windows
    #[command(subcommand)]
    Tab(Lazy<tab::Verb>),
    Events(Lazy<events::Args>),
    Guide(Lazy<guide::Args>),
    /// Control the background process that delivers mail, resumes crashed agents and keeps badges current
    #[command(subcommand)]
    Watchdog(Lazy<watchdog::Verb>),
    /// Load the tmux plugin: badges in the status line, and keys
    #[command(subcommand)]
    Plugin(Lazy<plugin::Verb>),
    /// Send and read messages between agents and you
    #[command(subcommand)]
    Mail(Lazy<mail::Verb>),
    Board(Lazy<board::Args>),
    /// Run a lead, builders and reviewers that share rules and notes
    #[command(subcommand)]
    Team(Lazy<team::Verb>),
    /// Add, list and forget projects: the git repositories that inspan knows
    #[command(subcommand)]
    Project(Lazy<project::Verb>),
    /// Set your own environment variables for a workspace or a project
    #[command(subcommand)]
    Env(Lazy<env::Verb>),
    /// Set your own setup, run and other scripts for a workspace or a project
    #[command(subcommand)]
    Script(Lazy<script::Verb>),
    /// Show and release the port ranges that workspaces hold
    #[command(subcommand)]
    Ports(Lazy<ports::Verb>),
    /// Decide whether a repository's own scripts and git hooks may run
    #[command(subcommand)]
    Trust(Lazy<trust::Verb>),
    /// Read and change your settings
    #[command(subcommand)]
    Config(Lazy<config::Verb>),
    Doctor(Lazy<doctor::Args>),
    Update(Lazy<update::Args>),
    Cd(Lazy<shell::cd::Args>),
    ShellInit(Lazy<shell::init::Args>),
    Completions(Lazy<shell::completions::Args>),
    Man(Lazy<shell::man::Args>),
    #[command(subcommand, hide = true)]
    WorkspaceJob(Lazy<workspace::job::Verb>),
    #[command(subcommand, hide = true)]
    Internal(Lazy<internal::Verb>),
}

/// Parses the process's arguments, runs the command, prints any error, and returns the exit status.
pub fn main() -> ExitCode {
    // The completion variable has a generic name, so it is honored only with the `--` that a completion script passes.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == "--") {
        CompleteEnv::with_factory(|| shell::candidates::attach_candidates(Cli::command()))
            .var(shell::completions::COMPLETION_VARIABLE)
            .complete();
    }
    let cli: Cli = match lazy::parse_arguments() {
        Ok(cli) => cli,
        Err(error) => return report_parse_error(&error),
    };
    let is_json = cli.global.json;
    git::hooks::set_warning_handler(ui::print_diagnostic_warning);
    let Err(error) = dispatch_command(cli) else { return ExitCode::SUCCESS };
    log::warn!("{error:#}");
    ui::print_error(&error);
    let diagnostic = Diagnostic::from_error(&error);
    if is_json {
        ui::print_json_error(&diagnostic);
    }
    ExitCode::from(diagnostic.code.kind as u8)
}

/// Prints a usage error, or the help or version text that clap also reports as an error.
fn report_parse_error(error: &clap::Error) -> ExitCode {
    let _ = error.print(); // a closed stdout or stderr does not change the exit status
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json") {
        let text = error.render().to_string();
        let summary = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        ui::print_json_error(&Diagnostic::new(INVALID_ARGUMENT, summary));
    }
    ExitCode::from(INVALID_ARGUMENT.kind as u8)
}

/// Runs the command that `noun` selects, or `status` if there is none.
fn dispatch_command(Cli { noun, global }: Cli) -> Result<()> {
    ui::hint_options::set_hint_options(
        global.directory.as_deref(),
        global.project.as_deref(),
        global.acting_as.as_deref(),
    );
    match noun.unwrap_or(Noun::Status(Lazy(status::Args {}))) {
        Noun::Status(Lazy(args)) => status::run_command(&CliContext::new(global)?, args),
        Noun::Workspace(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Pr(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Agent(Lazy(verb)) => verb.run_command(global),
        Noun::Tab(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Events(Lazy(args)) => events::run_command(&CliContext::new(global)?, args),
        Noun::Guide(_) => guide::run_command(global.json),
        Noun::Watchdog(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Plugin(Lazy(verb)) => verb.run_command(),
        Noun::Mail(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Board(Lazy(args)) => board::run_command(&CliContext::new(global)?, args),
        Noun::Team(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Project(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Env(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Script(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Ports(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Trust(Lazy(verb)) => verb.run_command(&CliContext::new(global)?),
        Noun::Config(Lazy(verb)) => verb.run_command(global),
        Noun::Doctor(_) => doctor::run_command(global),
        Noun::Update(Lazy(args)) => update::run_command(args, global.json),
        Noun::Cd(_) => shell::cd::run_command(),
        Noun::ShellInit(Lazy(args)) => shell::init::run_command(args),
        Noun::Completions(Lazy(args)) => shell::completions::run_command(args),
        Noun::Man(Lazy(args)) => shell::man::run_command(Cli::command(), args),
        Noun::WorkspaceJob(Lazy(verb)) => verb.run_command(),
        Noun::Internal(Lazy(verb)) => verb.run_command(),
    }
}
