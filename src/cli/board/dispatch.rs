//! `board dispatch`: parses the options of a dispatch run, and prints its plan, progress and summary.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::board::report::print_job_reports;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::{format_count, format_excerpt, quote_shell_path};
use crate::common::time::{Time, parse_duration};
use crate::dispatch::job::Job;
use crate::dispatch::plan::PlannedCard;
use crate::dispatch::progress::{DispatchEvent, HoldReason, JobTotals};
use crate::dispatch::reported_state::ReportedState;
use crate::dispatch::run::{DispatchPlan, DispatchResponse, execute_dispatch, plan_dispatch};
use crate::dispatch::settings::{DispatchCheck, DispatchLimits, DispatchRequest, MAX_CONCURRENT_JOBS, is_valid_limit};
use crate::ui;
use crate::ui::progress::Spinner;
use crate::ui::table::{Table, build_cell};

/// Give each ready card a workspace and an agent, check its work, and merge it
///
/// A card is ready when it is in todo, has no owner and waits for no other card. A failed check, a rejection or a conflict
/// goes back to the agent, twice at most. A card that cannot finish is tagged needs:you, and keeps its workspace.
///
/// With --pr the work goes through a pull request. Its failed checks, review comments and conflicts go back to the agent.
///
/// Stop it at any time: run again, it carries on. `inspan watchdog pause` holds it. The setting workspace.max-checks
/// limits how many checks run at once. A check runs the agents' code outside any sandbox.
#[derive(clap::Args)]
#[command(after_help = "Example:
  inspan board import plan.md
  inspan board dispatch --jobs 4 --agent claude --check 'cargo test' --merge --until-empty
  inspan board dispatch --check 'cargo test' --pr --merge --commit-message 'feat: {title} ({id})'")]
pub struct Args {
    /// How many cards to work on at once
    #[arg(short, long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u16).range(1..=i64::from(MAX_CONCURRENT_JOBS)))]
    jobs: u16,
    /// The assistant that does the work [default: the setting agent.default]
    #[arg(short, long, value_name = "ASSISTANT")]
    agent: Option<String>,
    /// Have an agent of this assistant approve each commit
    #[arg(long, value_name = "ASSISTANT")]
    reviewer: Option<String>,
    /// The shell command that the work must pass [default: the `check` script]
    #[arg(long, value_name = "COMMAND", value_parser = parse_check_command)]
    check: Option<String>,
    /// Run no check
    #[arg(long, conflicts_with = "check")]
    no_check: bool,
    /// Merge the work, close its card and remove its workspace; else the card stops in review
    #[arg(long)]
    merge: bool,
    /// Push the work and open a pull request; the card is done when the forge has merged that, which --merge requests
    #[arg(long)]
    pr: bool,
    /// The message of each commit that dispatch makes, with {id}, {title} and {type} for those of the card
    #[arg(long, value_name = "TEMPLATE")]
    commit_message: Option<String>,
    /// The branch that work starts from and lands on [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH", value_parser = NonEmptyStringValueParser::new())]
    base: Option<String>,
    /// End when no card is running or can become ready; the exit status is 0 only if all that were taken went through
    #[arg(long)]
    until_empty: bool,
    /// Print the plan, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// The time for all of a card's turns, and for each run of its check
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = parse_limit, help_heading = "Limits")]
    time_limit: Duration,
    /// How long an agent may wait at a dialog, or after an interrupt
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_limit, help_heading = "Limits")]
    dialog_limit: Duration,
    /// The wait after an API error, which doubles at each further one
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_limit, help_heading = "Limits")]
    retry_delay: Duration,
    /// Start no card once this many tokens are spent, as in 500k or 2M; those read from a cache do not count
    #[arg(long, value_name = "TOKENS", value_parser = parse_token_count, help_heading = "Limits")]
    token_budget: Option<u64>,
    /// Arguments for the assistant's program
    #[arg(last = true, value_name = "AGENT_ARGS")]
    agent_args: Vec<String>,
}

fn parse_check_command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty; to run no check, pass `--no-check`") } else { Ok(text.into()) }
}

fn parse_limit(text: &str) -> Result<Duration, String> {
    let limit = parse_duration(text)?;
    if is_valid_limit(limit) { Ok(limit) } else { Err("it must be above zero, and at most a year".into()) }
}

/// Parses a number with the optional suffix `k` or `M`, in either case.
fn parse_token_count(text: &str) -> Result<u64, &'static str> {
    let (number, multiplier) = if let Some(number) = text.strip_suffix(['k', 'K']) {
        (number, 1e3)
    } else if let Some(number) = text.strip_suffix(['m', 'M']) {
        (number, 1e6)
    } else {
        (text, 1.0)
    };
    match number.parse::<f64>().map(|number| number * multiplier) {
        Ok(count) if (1.0..1e18).contains(&count) => Ok(count as u64),
        _ => Err("expected a number above zero, such as 80000, 500k or 2M"),
    }
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = DispatchRequest {
        max_jobs: args.jobs,
        assistant: args.agent,
        agent_args: args.agent_args,
        reviewer: args.reviewer,
        base: args.base,
        check: match args.check {
            Some(command) => DispatchCheck::Command(command),
            None if args.no_check => DispatchCheck::Skip,
            None => DispatchCheck::Script,
        },
        merge: args.merge,
        uses_pull_requests: args.pr,
        commit_message: args.commit_message,
        until_empty: args.until_empty,
        limits: DispatchLimits {
            time_limit: args.time_limit,
            dialog_timeout: args.dialog_limit,
            retry_delay: args.retry_delay,
            token_budget: args.token_budget,
        },
    };
    let plan = plan_dispatch(context, request)?;
    let description = describe_plan(&plan);
    if args.dry_run {
        ui::print_status(format_args!("Would dispatch {description}"));
        return print_planned_cards(context, &plan.cards);
    }
    ui::prompt::require_confirmation(&format!("Dispatch {description}?"), args.yes)?;
    if args.yes {
        ui::print_status(format_args!("Dispatching {description}"));
    }

    let is_interrupted = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
    }
    let response = ui::progress::run_with_spinner("Dispatching", |spinner| {
        execute_dispatch(context, &plan, &is_interrupted, &mut |event| {
            print_event(spinner, event, plan.settings.max_jobs);
        })
    })?;
    print_summary(context, &response)?;
    match response.error {
        Some(error) => Err(error.into()),
        None => Ok(()),
    }
}

/// Describes the run, as in "3 cards to claude, 2 at a time, with no check and left in review".
fn describe_plan(DispatchPlan { settings, cards, .. }: &DispatchPlan) -> String {
    let card_count = cards.iter().filter(|card| card.wave.is_some()).count();
    let cards = match card_count {
        _ if settings.until_empty => format_count(card_count, "card"),
        0 => "each card that becomes ready".into(),
        _ => format!("{}, and any that become ready,", format_count(card_count, "card")),
    };
    let check = match &settings.check_command {
        _ if !settings.checks_enabled => "with no check".into(),
        Some(command) => format!("checked by `{}`", format_excerpt(command, 80)),
        None => "checked by the check script".into(),
    };
    let review = settings.reviewer.as_ref().map(|name| format!(", reviewed by {name}")).unwrap_or_default();
    let base = settings.get_base_name();
    let destination = match (settings.uses_pull_requests, settings.merge) {
        (true, true) => format!("merged into {base} through pull requests"),
        (true, false) => format!("opened as pull requests for {base}"),
        (false, true) => format!("merged into {base}"),
        (false, false) => "left in review".into(),
    };
    format!("{cards} to {}, {} at a time, {check}{review} and {destination}", settings.assistant, settings.max_jobs)
}

fn print_planned_cards(context: &CliContext, cards: &[PlannedCard]) -> Result<()> {
    if context.is_json || cards.is_empty() {
        return context.print_if_json(&cards);
    }
    let mut table = Table::new(&["WAVE", "CARD", "TITLE", "NOTE"]);
    for PlannedCard { id, title, wave, note } in cards {
        let wave_cell = wave.map_or_else(|| build_cell("-"), build_cell);
        table.add_row([wave_cell, build_cell(id), build_cell(title), build_cell(note)]);
    }
    table.print_table(2)
}

fn print_event(spinner: &Spinner, event: DispatchEvent, max_jobs: usize) {
    match event {
        DispatchEvent::JobChanged(job) => print_log_line(spinner, format_job_change(job)),
        DispatchEvent::ReworkRequested { card, reason } => {
            print_log_line(spinner, format_args!("{card} {}: {reason}", ReportedState::Working));
        }
        DispatchEvent::TrustDialogOpened { agent, project_root } => spinner.run_suspended(|| {
            ui::print_warning(format_args!(
                "`{agent}` asks whether to trust its directory. Dispatch never answers that dialog, and starts no card \
                 until you do."
            ));
            ui::print_hint(format_args!(
                "answer in `inspan agent attach {agent}`; to avoid the dialog, start the assistant in {} and trust that",
                quote_shell_path(project_root)
            ));
        }),
        DispatchEvent::HoldChanged(Some(HoldReason::UsageLimit)) => {
            print_log_line(spinner, "No new card starts while an agent is at its usage limit");
        }
        DispatchEvent::HoldChanged(Some(HoldReason::BudgetSpent)) => {
            print_log_line(spinner, "No new card starts: the token budget is spent");
        }
        DispatchEvent::HoldChanged(Some(HoldReason::TrustDialog)) => {} // `TrustDialogOpened` has reported it
        DispatchEvent::HoldChanged(None) => print_log_line(spinner, "New cards start again"),
        DispatchEvent::PauseChanged(true) => print_log_line(spinner, "Paused until `inspan watchdog resume`"),
        DispatchEvent::PauseChanged(false) => print_log_line(spinner, "Resumed"),
        DispatchEvent::PollErrorChanged(Some(error)) => {
            print_log_line(spinner, format_args!("Cannot poll the pull requests, and keeps trying: {}", format_excerpt(error, 300)));
        }
        DispatchEvent::PollErrorChanged(None) => print_log_line(spinner, "The pull requests are polled again"),
        DispatchEvent::Progress { open_jobs, ended_jobs } => {
            spinner.set_message(&format_progress(open_jobs, &ended_jobs, max_jobs));
        }
    }
}

fn print_log_line(spinner: &Spinner, message: impl Display) {
    spinner.run_suspended(|| ui::print_status(format_args!("{}  {message}", Time::now().format_local())));
}

fn format_job_change(job: &Job) -> String {
    let state = ReportedState::from_job(job);
    let detail = if state == ReportedState::Starting { &format_excerpt(&job.title, 80) } else { &job.detail };
    let separator = if detail.is_empty() { "" } else { ": " };
    format!("{} {state}{separator}{detail}", job.card)
}

fn format_progress(open_jobs: &[Job], ended_jobs: &JobTotals, max_jobs: usize) -> String {
    let activity = if open_jobs.is_empty() {
        "waiting for a ready card".into()
    } else {
        let states: Vec<String> =
            open_jobs.iter().map(|job| format!("{} {}", job.card, ReportedState::from_job(job))).collect();
        format!("{}/{max_jobs}: {}", open_jobs.iter().filter(|job| job.holds_slot()).count(), states.join(", "))
    };
    match format_totals(ended_jobs) {
        Some(totals) => format!("{totals} | {activity}"),
        None => activity,
    }
}

fn print_summary(context: &CliContext, response: &DispatchResponse) -> Result<()> {
    print_job_reports(context, &response.jobs)?;
    ui::print_status(format_totals(&response.totals).as_deref().unwrap_or("No card was started"));
    if response.unstarted_card_count > 0 {
        let cards = format_count(response.unstarted_card_count, "card");
        ui::print_status(format_args!("{cards} not started; `inspan board dispatch --dry-run` shows the reasons"));
    }
    Ok(())
}

/// Formats the nonzero totals, as in "3 landed, 1 tagged needs:you, 52000 tokens". Returns `None` if all are zero.
fn format_totals(totals: &JobTotals) -> Option<String> {
    let labeled_counts = [
        (totals.landed_count, "landed"),
        (totals.review_count, "in review"),
        (totals.needs_you_count, "tagged needs:you"),
        (totals.withdrawn_count, "withdrawn"),
        (totals.open_count, "in progress"),
        (totals.spent_tokens, "tokens"),
    ];
    let parts: Vec<String> = labeled_counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, label)| format!("{count} {label}"))
        .collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
