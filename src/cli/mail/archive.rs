//! `inspan mail archive`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_count;
use crate::mail::MessageId;
use crate::service::mail::archive::{ArchiveAction, ArchiveMessagesRequest, ArchiveMessagesResponse, archive_messages};
use crate::ui;

/// Mark messages as read. They stay in `mail log`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan mail archive 12 14")]
pub struct Args {
    /// The messages
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<MessageId>,
    /// All unread messages
    #[arg(short, long, conflicts_with = "ids")]
    all: bool,
    /// Whose inbox [default: your own]
    #[arg(long, value_name = "NAME")]
    inbox: Option<String>,
    /// Make them unread again
    #[arg(long, conflicts_with = "all")]
    undo: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let has_explicit_inbox = args.inbox.is_some();
    let action = if args.all {
        ArchiveAction::ArchiveAll
    } else if args.undo {
        ArchiveAction::Unarchive(args.ids)
    } else {
        ArchiveAction::Archive(args.ids)
    };
    let ArchiveMessagesResponse { owner, ids } =
        archive_messages(context, ArchiveMessagesRequest { owner: args.inbox, action })?;
    let verb = if args.undo { "Restored" } else { "Archived" };
    ui::print_status(format_args!("{verb} {}", format_count(ids.len(), "message")));
    if args.all && !ids.is_empty() && context.caller.is_human() {
        let inbox_option = if has_explicit_inbox { format!(" --inbox {owner}") } else { String::new() };
        let id_arguments = ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        ui::print_hint(format_args!("restore them with `inspan mail archive --undo{inbox_option} {id_arguments}`"));
    }
    context.print_if_json(&ids)
}
