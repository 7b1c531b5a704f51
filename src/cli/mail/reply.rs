//! `inspan mail reply`.

use crate::cli::context::CliContext;
use crate::cli::mail::content_args::ContentArgs;
use crate::cli::mail::output::print_sent_message;
use crate::common::error::Result;
use crate::mail::MessageId;
use crate::service::mail::reply::{ReplyToMessageRequest, reply_to_message, validate_reply_target};

/// Answer a message in its thread, and print the answer's id
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan mail reply 12 \"Use the second schema\"")]
pub struct Args {
    /// The message to answer; an answer to your own goes to its recipients
    id: MessageId,
    #[command(flatten)]
    content: ContentArgs,
    /// Also send it to the message's other recipients
    #[arg(short, long)]
    all: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let content = args.content.read_content(|| validate_reply_target(context, args.id, args.all))?;
    let request = ReplyToMessageRequest { id: args.id, should_reply_to_all: args.all, content };
    print_sent_message(context, &reply_to_message(context, request)?)
}
