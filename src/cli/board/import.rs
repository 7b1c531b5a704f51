//! `inspan board import`.

use std::path::PathBuf;

use crate::board::limits::MAX_IMPORT_FILE_BYTES;
use crate::cli::context::CliContext;
use crate::cli::text_argument::read_text_argument;
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::service::board::transfer::{import_cards, import_issues, validate_card_import};
use crate::ui;

/// Add cards from a Markdown checklist, JSON Lines or the forge's issues, all or none, and print their ids
///
/// Each `- [ ] item` becomes an unowned todo card. An item depends on the items nested under it, and other indented
/// text is its description. JSON Lines has the fields of `board show --json`, of which only `title` is required.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inspan board import plan.md\n  inspan board import --issues --label ready")]
pub struct Args {
    /// The file; `-` reads stdin
    #[arg(required_unless_present = "issues")]
    file: Option<PathBuf>,
    /// Add a card for each open issue of the forge that has none; its pull request closes the issue
    #[arg(long, conflicts_with = "file")]
    issues: bool,
    /// Only the issues that have this label
    #[arg(long, requires = "issues", conflicts_with = "file", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    label: Option<String>,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let cards = if args.issues {
        import_issues(context, args.label.as_deref())?
    } else {
        let validate = || validate_card_import(context);
        let source = read_text_argument(None, args.file.as_deref(), MAX_IMPORT_FILE_BYTES, validate)?;
        import_cards(context, &source.unwrap_or_default())?
    };
    ui::print_status(format_args!("Imported {}", format_count(cards.len(), "card")));
    if context.is_json {
        return ui::print_json(&cards);
    }
    let id_lines: String = cards.iter().flat_map(|card| [card.id.as_str(), "\n"]).collect();
    ui::print_bytes(id_lines.as_bytes())
}
