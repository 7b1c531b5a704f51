//! `inspan workspace logs`.

use crate::cli::context::CliContext;
use crate::cli::script::value_parsers::build_script_parser;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result};
use crate::common::text::strip_control_characters;
use crate::common::time::{Time, format_age};
use crate::config::scripts::Script;
use crate::script::record::ScriptRun;
use crate::service::script::logs::{LogSelector, ReadScriptLogsRequest, follow_script_log, read_script_logs};
use crate::ui;

/// Show the last or live output of a workspace's scripts
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan workspace logs login\n  inspan workspace logs login run --follow")]
pub struct Args {
    /// The workspace [default: the current one]
    name: Option<String>,
    /// The script [default: each that has run]
    #[arg(value_parser = build_script_parser())]
    script: Option<Script>,
    /// The workspace, in place of NAME
    #[arg(short, long, value_name = "NAME", conflicts_with = "script")]
    workspace: Option<String>,
    /// Keep showing new output until the script ends; with no script named, of the one that started last
    #[arg(short, long, conflicts_with = "all")]
    follow: bool,
    /// Earlier and overlapping runs too, up to ten of each
    #[arg(short, long)]
    all: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if args.follow && context.is_json {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "`--follow` cannot be used with `--json`").into());
    }
    let selector = match (args.workspace, args.name, args.script) {
        // With `--workspace`, the first positional argument is the script.
        (workspace @ Some(_), script_name, _) => {
            LogSelector::Explicit { workspace, script: script_name.as_deref().map(parse_script_name).transpose()? }
        }
        (None, Some(name), None) => LogSelector::WorkspaceOrScript(name),
        (None, workspace, script) => LogSelector::Explicit { workspace, script },
    };
    if args.follow {
        let finished_run = follow_script_log(context, selector, &mut print_log_text)?;
        print_run_heading(&finished_run);
        return Ok(());
    }
    let request = ReadScriptLogsRequest { selector, include_earlier_runs: args.all, is_run_required: !context.is_json };
    let entries = read_script_logs(context, request)?;
    if context.is_json {
        return ui::print_json(&entries);
    }
    for entry in &entries {
        print_run_heading(&entry.run);
        print_log_text(&entry.output)?;
    }
    Ok(())
}

fn parse_script_name(name: &str) -> Result<Script, Diagnostic> {
    name.parse().map_err(|_| {
        Diagnostic::new(INVALID_ARGUMENT, format!("`{name}` is not a script"))
            .with_hint("list the scripts with `inspan script list`")
    })
}

fn print_run_heading(run: &ScriptRun) {
    let age = format_age(Time::now().get_duration_since(run.started_at));
    ui::print_status(format_args!("── {} {}; it started {age} ago ──", run.script, run.describe_state()));
}

fn print_log_text(text: &str) -> Result<()> {
    ui::print_bytes(strip_control_characters(text).as_bytes())
}
