//! `inspan mail inbox`.

use crate::cli::context::CliContext;
use crate::cli::mail::output::{get_delivery_outcome, print_messages};
use crate::common::error::Result;
use crate::service::mail::read::{ReadInboxRequest, read_inbox};
use crate::ui;

/// Print unread mail, oldest first. It stays unread unless --archive
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan mail inbox --archive")]
pub struct Args {
    /// Whose inbox [default: your own]
    name: Option<String>,
    /// Archive what is printed
    #[arg(short, long)]
    archive: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = ReadInboxRequest { owner: args.name, should_archive: args.archive };
    let inbox = read_inbox(context, request, |inbox| {
        if context.is_json {
            ui::print_json(&inbox.messages)?;
        } else if inbox.messages.is_empty() {
            ui::print_status(format_args!("No unread mail for `{}`", inbox.owner));
        } else {
            print_messages(context, &inbox.messages)?;
        }
        Ok(get_delivery_outcome())
    })?;
    let is_own_inbox = context.caller.name.matches_ignore_case(inbox.owner.as_str());
    if is_own_inbox && !args.archive && !context.is_json && !inbox.messages.is_empty() {
        ui::print_hint("answer with `inspan mail reply ID TEXT`; mark as read with `inspan mail archive ID`");
    }
    Ok(())
}
