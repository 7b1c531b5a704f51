//! `inspan tab transcript`.

use std::path::PathBuf;

use crate::cli::context::CliContext;
use crate::cli::tab::selector_args::TabSelectorArgs;
use crate::common::error::Result;
use crate::common::text::{format_byte_size, format_count};
use crate::common::time::{Time, format_age};
use crate::service::tab::transcript::{
    CaptureTranscriptRequest, TranscriptDestination, capture_transcript, list_transcripts,
};
use crate::ui;
use crate::ui::pager;
use crate::ui::table::{Table, build_cell};

/// Print, copy or save all of a tab's scrollback, or list the saved ones
///
/// A program that takes over the whole screen has no scrollback. For an agent's last answer, use `inspan agent reply`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan tab transcript server --save")]
pub struct Args {
    #[command(flatten)]
    selector: TabSelectorArgs,
    /// Copy it to a tmux buffer, and to the clipboard if tmux can reach that
    #[arg(short, long)]
    copy: bool,
    /// Save it, by default among the saved transcripts
    #[arg(short, long, value_name = "FILE", num_args = 0..=1)]
    save: Option<Option<PathBuf>>,
    /// List the saved transcripts, newest first
    #[arg(short, long, conflicts_with_all = ["tab", "copy", "save"])]
    list: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if args.list {
        return print_saved_transcripts(context);
    }
    let destination =
        args.save.map(|file| file.map_or(TranscriptDestination::TranscriptDirectory, TranscriptDestination::File));
    let request = CaptureTranscriptRequest { selector: args.selector.into(), should_copy: args.copy, destination };
    let response = capture_transcript(context, request)?;
    if args.copy {
        ui::print_status(format_args!("Copied {}", format_count(response.text.lines().count(), "line")));
    }
    if context.is_json {
        return ui::print_json(&response);
    }
    match response.path {
        Some(path) => ui::print_output(path),
        None if args.copy => Ok(()),
        None => pager::show_in_pager(response.text.as_bytes(), None),
    }
}

fn print_saved_transcripts(context: &CliContext) -> Result<()> {
    let response = list_transcripts(context)?;
    if context.is_json {
        return ui::print_json(&response.transcripts);
    }
    let mut table = Table::new(&["AGE", "SIZE", "FILE"]);
    for transcript in &response.transcripts {
        table.add_row([
            build_cell(format_age(Time::now().get_duration_since(transcript.saved_at))),
            build_cell(format_byte_size(transcript.byte_count)),
            build_cell(ui::format_home_relative_path(transcript.path.as_ref(), &response.home_directory)),
        ]);
    }
    table.print_table(2)
}
