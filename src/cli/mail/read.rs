//! `inspan mail read`.

use crate::cli::context::CliContext;
use crate::cli::mail::output::{get_delivery_outcome, print_messages};
use crate::common::error::Result;
use crate::mail::MessageId;
use crate::service::mail::read::{ReadMessageRequest, read_message};
use crate::ui;

/// Print one message, or its whole thread. It stays unread unless --archive
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan mail read 12 --thread")]
pub struct Args {
    /// The message
    id: MessageId,
    /// Print every message of its thread
    #[arg(short, long)]
    thread: bool,
    /// Archive what is printed, where it is in your inbox
    #[arg(short, long)]
    archive: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let request = ReadMessageRequest { id: args.id, should_include_thread: args.thread, should_archive: args.archive };
    read_message(context, request, |messages| {
        match messages {
            _ if !context.is_json => print_messages(context, messages)?,
            [message] if !args.thread => ui::print_json(message)?,
            _ => ui::print_json(&messages)?,
        }
        Ok(get_delivery_outcome())
    })?;
    Ok(())
}
