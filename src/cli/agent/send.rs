//! `inspan agent send`.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::agent::failures::{ensure_no_failures, print_failure};
use crate::cli::agent::render::build_progress_printer;
use crate::cli::context::CliContext;
use crate::cli::prompt_args::read_prompt;
use crate::common::error::{Context, Diagnostic, INVALID_ARGUMENT, Result};
use crate::common::time::parse_duration;
use crate::service::agent::selection::AgentSelection;
use crate::service::agent::send::{SendPromptRequest, SendResult, send_prompt, validate_prompt_recipients};
use crate::ui;
use crate::ui::progress;

/// Give agents a prompt, and confirm that it arrived
///
/// A starting or working agent is waited for, so that the prompt begins a turn of its own. At a dialog, a draft or a
/// dead pane nothing is typed, and the exit status is 3.
///
/// Several agents are served at once, and one that fails stops no other. Then --json prints a list.
#[derive(clap::Args)]
#[command(
    override_usage = "inspan agent send [OPTIONS] <NAME>... <TEXT>\n       inspan agent send [OPTIONS] --all <TEXT>"
)]
#[command(after_help = "Examples:
  inspan agent send login \"Add a regression test\" --wait
  inspan agent send login \"Summarise your changes\" --queue --wait --timeout 10m
  inspan agent send login docs \"Rebase on main\"
  git log -3 | inspan agent send login - --queue")]
pub struct Args {
    /// The agent, or several with commas between them
    #[arg(value_name = "NAME", allow_hyphen_values = true)]
    first: Option<String>,
    /// The prompt, after the last name; `-` reads stdin
    #[arg(value_name = "TEXT", allow_hyphen_values = true)]
    second: Option<String>,
    #[arg(hide = true)]
    more: Vec<String>,
    /// Every running agent of the project, except the caller
    #[arg(short, long)]
    all: bool,
    /// Read the prompt from a file
    #[arg(short, long, alias = "prompt-file")]
    file: Option<PathBuf>,
    /// Wait for the turn that this prompt begins, and print the reply
    #[arg(short, long)]
    wait: bool,
    /// Store the prompt, to be typed when that is safe; without --wait, return at once
    #[arg(short, long)]
    queue: bool,
    /// Give up waiting after this long, with exit status 4; a stored prompt stays stored
    #[arg(short, long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Let the agent run a prompt that starts with `/` or `!` as a command
    #[arg(long)]
    raw: bool,
    /// Make no card of this prompt
    #[arg(long)]
    no_board: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = build_request(context, args)?;
    let single_name = match &request.recipients {
        AgentSelection::Named(names) if let [name] = &names[..] => Some(name.clone()),
        _ => None,
    };
    let (message, wait_label) = match &single_name {
        Some(name) if request.wait_for_reply => (format!("Sending to {name}"), "waiting for its reply"),
        Some(name) => (format!("Sending to {name}"), "the prompt is typed when it is idle"),
        None => ("Sending".to_owned(), "waiting"),
    };
    let mut results = progress::run_with_spinner(&message, |spinner| {
        send_prompt(context, request, &build_progress_printer(spinner, wait_label))
    })?;
    if single_name.is_some() {
        print_single_result(context, results.swap_remove(0))
    } else {
        print_result_list(context, &results)
    }
}

/// Splits the positional arguments into names and the prompt, and reads the prompt.
fn build_request(context: &CliContext, args: Args) -> Result<SendPromptRequest> {
    let mut positionals: Vec<String> = args.first.into_iter().chain(args.second).chain(args.more).collect();
    let text = if args.file.is_none() { positionals.pop() } else { None };
    if positionals.is_empty() != args.all || text.is_none() && args.file.is_none() {
        return Err(Diagnostic::new(
            INVALID_ARGUMENT,
            "name the agents or give `--all`, and then one prompt or `--file`",
        )
        .with_hint("as in `inspan agent send login \"Add a test\"`")
        .into());
    }
    let recipients = if args.all {
        AgentSelection::Running
    } else {
        AgentSelection::Named(positionals.iter().flat_map(|names| names.split(',')).map(Into::into).collect())
    };
    let validate_target = || validate_prompt_recipients(context, &recipients);
    let prompt = read_prompt(text.as_deref(), args.file.as_deref(), args.raw, validate_target)?;
    Ok(SendPromptRequest {
        recipients,
        prompt: prompt.context("a prompt is required")?,
        is_prompt_positional: text.is_some_and(|text| text != "-"),
        use_queue: args.queue,
        wait_for_reply: args.wait,
        skip_card: args.no_board,
        timeout: args.timeout,
    })
}

/// Prints the result for one named agent, whose error becomes the command's error.
fn print_single_result(context: &CliContext, mut result: SendResult) -> Result<()> {
    let error = result.error.take();
    if error.is_none() || result.outcome.is_some() {
        context.print_if_json(&result)?;
    }
    match error {
        Some(error) => Err(error.into()),
        None => print_success(context, &result, ""),
    }
}

fn print_result_list(context: &CliContext, results: &[SendResult]) -> Result<()> {
    for result in results {
        match &result.error {
            Some(error) => print_failure(error, results.len()),
            None => print_success(context, result, &format!("== {} ==\n", result.name))?,
        }
    }
    context.print_if_json(&results)?;
    ensure_no_failures(results.iter().map(|result| (&result.name, result.error.as_ref())))
}

/// Prints the reply after `heading`, or else the status of the delivery.
fn print_success(context: &CliContext, result: &SendResult, heading: &str) -> Result<()> {
    let name = &result.name;
    match (&result.reply, &result.state_description) {
        (Some(reply), _) if context.is_json || reply.is_empty() => {}
        (Some(reply), _) => ui::print_output(format_args!("{heading}{reply}"))?,
        (None, Some(state)) => ui::print_status(format_args!("Queued for `{name}`, which is {state}")),
        (None, None) => ui::print_status(format_args!("Delivered to `{name}`")),
    }
    Ok(())
}
