//! `inspan board show`.

use crate::board::CardId;
use crate::board::details::CardDetails;
use crate::cli::board::render;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::{format_excerpt, format_list};
use crate::common::time::Time;
use crate::service::board::query::{ShowCardResponse, show_card};
use crate::ui;

/// Print a card: its fields, description, last check and log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan board show card-3")]
pub struct Args {
    /// The card, in any letter case
    id: CardId,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let response = show_card(context, &args.id)?;
    if context.is_json { ui::print_json(&response) } else { ui::print_output(format_card(&response)) }
}

/// Formats the card's fields, its description, the output of a failed check, and its log.
fn format_card(response: &ShowCardResponse) -> String {
    let CardDetails { card, log, .. } = &response.details;
    let mut sections =
        vec![format!("{}  {}{}", card.id, card.title, format_fields(response)), format_indented(&card.description)];
    if let Some(check) = &response.check
        && check.exit_status != 0
    {
        sections.push(format_indented(&check.output));
    }
    sections.push(render::format_card_log(log));
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}

/// Formats each field that has a value, with a newline before it.
fn format_fields(response: &ShowCardResponse) -> String {
    let CardDetails { card, blocked_by, is_stalled, is_priority_implied, .. } = &response.details;
    let format_ids = |ids: &[CardId]| (!ids.is_empty()).then(|| format_list(ids, usize::MAX));
    let fields = [
        ("status", Some(format!("{}{}", card.status, if card.archived_at.is_some() { ", archived" } else { "" }))),
        ("rotting", is_stalled.then(|| "no update or evidence for three days".into())),
        ("type", Some(card.kind.to_string())),
        ("owner", card.owner.as_ref().map(ToString::to_string)),
        ("reviewer", card.reviewer.as_ref().map(ToString::to_string)),
        ("workspace", card.workspace.as_ref().map(ToString::to_string)),
        ("issue", card.issue.as_deref().map(|url| format_excerpt(url, usize::MAX))),
        ("priority", card.priority.filter(|_| !is_priority_implied).map(|priority| priority.to_string())),
        ("tags", (!card.tags.is_empty()).then(|| card.tags.join(", "))),
        ("depends on", format_ids(&card.depends_on)),
        ("blocked by", format_ids(blocked_by)),
        ("no pickup", response.find_pickup_skip_reason(Time::now()).map(Into::into)),
        ("commit", card.work.as_ref().map(|work| format!("{} in {}", work.commit.as_abbreviated(), work.workspace))),
        ("check", response.check.as_ref().map(|check| format!("exit status {}: {}", check.exit_status, check.command))),
    ];
    fields.into_iter().filter_map(|(name, value)| Some(format!("\n{name:12}{}", value?))).collect()
}

fn format_indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
