//! `inspan agent queue`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::{format_count, format_excerpt};
use crate::common::time::{Time, format_age};
use crate::service::agent::queue::{ListPromptQueueResponse, clear_prompt_queue, list_prompt_queue};
use crate::ui;
use crate::ui::table::{Table, build_cell};

const MAX_EXCERPT_LENGTH: usize = 200;

/// List the prompts that have not reached an agent: those that wait, and those that failed
///
/// A failed prompt is never typed again by itself. --json has each one's whole text.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan agent queue login --json | jq -r '.[0].text' | inspan agent send login -")]
pub struct Args {
    /// The agent
    name: String,
    /// Drop them
    #[arg(long)]
    clear: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if args.clear {
        let response = clear_prompt_queue(context, &args.name)?;
        ui::print_status(format_args!("Dropped {}", format_count(response.removed_count, "prompt")));
        return context.print_if_json(&response.prompts);
    }
    let ListPromptQueueResponse { name, prompts } = list_prompt_queue(context, &args.name)?;
    if context.is_json {
        return ui::print_json(&prompts);
    }
    if prompts.is_empty() {
        ui::print_status(format_args!("No prompts are queued for `{name}`"));
        return Ok(());
    }
    let mut table = Table::new(&["STATUS", "AGE", "PROMPT"]);
    for prompt in &prompts {
        table.add_row([
            build_cell(prompt.status),
            build_cell(format_age(Time::now().get_duration_since(prompt.created_at))),
            build_cell(format_excerpt(&prompt.text, MAX_EXCERPT_LENGTH)),
        ]);
    }
    table.print_table(2)
}
