//! `inspan agent usage`.

use serde::Serialize;

use crate::agent::adapter::transcript::summary::TokenUsage;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::dispatch::card_usage::list_card_usage;
use crate::service::agent::selection::AgentSelection;
use crate::service::agent::usage::{list_agent_usage, list_workspace_usage};
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// Show the tokens that each agent's current conversation has used, from its own transcript
///
/// INPUT leaves out what was read from a cache, and OUTPUT includes reasoning. With --json, unknown is null.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  inspan agent usage --by workspace
  inspan agent usage --json | jq 'map(.tokens.output) | add'")]
pub struct Args {
    /// The agents [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// What a row stands for. A sum is unknown if any part of it is.
    #[arg(long, value_enum, default_value_t = Grouping::Agent)]
    by: Grouping,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Agent,
    Workspace,
    /// Each card that dispatch took, with all its agents and reviewers
    Card,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let selection = if args.names.is_empty() { AgentSelection::All } else { AgentSelection::Named(args.names) };
    match args.by {
        Grouping::Agent => print_usage(context, ["NAME", "ASSISTANT"], &list_agent_usage(context, selection)?, |row| {
            ([row.name.to_string(), row.assistant.to_string()], row.tokens)
        }),
        Grouping::Workspace => {
            print_usage(context, ["WORKSPACE", "AGENTS"], &list_workspace_usage(context, selection)?, |row| {
                ([row.name.to_string(), format_list(&row.agents, 3)], row.tokens)
            })
        }
        Grouping::Card => print_usage(context, ["CARD", "WORKSPACE"], &list_card_usage(context, selection)?, |row| {
            ([row.name.to_string(), row.workspace.to_string()], row.tokens)
        }),
    }
}

/// Prints `rows` as JSON or as a table. `get_columns` returns a row's two labels and its token counts.
fn print_usage<Row: Serialize>(
    context: &CliContext,
    label_headers: [&str; 2],
    rows: &[Row],
    get_columns: impl Fn(&Row) -> ([String; 2], Option<TokenUsage>),
) -> Result<()> {
    if context.is_json {
        return ui::print_json(&rows);
    }
    let mut table = Table::new(&[label_headers[0], label_headers[1], "INPUT", "CACHED", "OUTPUT"]);
    for row in rows {
        let (labels, tokens) = get_columns(row);
        let count_cells = match tokens {
            Some(tokens) => [tokens.input, tokens.cached, tokens.output].map(build_cell),
            None => ["unknown"; 3].map(build_cell),
        };
        table.add_row(labels.map(build_cell).into_iter().chain(count_cells));
    }
    table.print_table(5)
}
