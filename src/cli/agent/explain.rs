//! `inspan agent explain`.

use std::path::{Path, PathBuf};

use crate::cli::context::CliContext;
use crate::common::error::{Context, Result};
use crate::common::text;
use crate::service::agent::inspect::{ExplainScreenRequest, explain_agent, explain_screen, validate_screen_assistant};
use crate::ui;

const MAX_SCREEN_BYTES: usize = 4 << 20;

/// Say why an agent, or a saved screen, has its state, and whether a prompt may be typed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  inspan agent explain login
  tmux capture-pane -pe -t %3 | inspan agent explain --assistant claude --screen -")]
pub struct Args {
    /// The agent
    #[arg(required_unless_present = "screen", conflicts_with_all = ["screen", "assistant", "title", "cursor"])]
    name: Option<String>,
    /// The assistant whose rules read the screen
    #[arg(short, long, alias = "agent", requires = "screen")]
    assistant: Option<String>,
    /// The output of `tmux capture-pane -p`, best with `-e`; `-` reads stdin
    #[arg(short, long, value_name = "FILE", requires = "assistant")]
    screen: Option<PathBuf>,
    /// The pane's title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// The cursor's column and row, from 0
    #[arg(long, value_name = "X,Y", value_parser = parse_cursor)]
    cursor: Option<(usize, usize)>,
}

fn parse_cursor(text: &str) -> Result<(usize, usize), &'static str> {
    text.split_once(',')
        .and_then(|(column, row)| column.trim().parse().ok().zip(row.trim().parse().ok()))
        .ok_or("expected a column and a row, such as 2,20")
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let explanation = if let Some((assistant, path)) = args.assistant.zip(args.screen) {
        let capture = read_screen(context, &assistant, &path)?;
        explain_screen(context, ExplainScreenRequest { assistant, capture, title: args.title, cursor: args.cursor })?
    } else {
        explain_agent(context, &args.name.context("an agent name or `--screen` is required")?)?
    };
    if context.is_json {
        return ui::print_json(&explanation);
    }
    let evidence: String = explanation.evidence.iter().map(|line| format!("\n  {line}")).collect();
    let safety = if explanation.safe_to_type { "safe" } else { "not safe" };
    ui::print_output(format_args!("{} ({}), {safety} to type{evidence}", explanation.state, explanation.reason))
}

fn read_screen(context: &CliContext, assistant: &str, path: &Path) -> Result<String> {
    if path == Path::new("-") {
        validate_screen_assistant(context, assistant)?;
        text::read_text(std::io::stdin(), "the screen on stdin", MAX_SCREEN_BYTES)
    } else {
        text::read_text_file(path, MAX_SCREEN_BYTES)
    }
}
