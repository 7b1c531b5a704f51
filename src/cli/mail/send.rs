//! `inspan mail send`.

use crate::cli::context::CliContext;
use crate::cli::mail::content_args::ContentArgs;
use crate::cli::mail::output::print_sent_message;
use crate::common::error::Result;
use crate::service::mail::send::{SendMessageRequest, send_message, validate_message_recipients};

/// Send a message to agents or to `human`, and print its id
///
/// It is on disk when the command ends. Mail for a stopped agent waits for it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  inspan mail send login,api \"The schema changed; rebase on main\"
  inspan mail send lead \"Ready for review\" --kind handoff --base main --head HEAD")]
pub struct Args {
    /// An agent's name or `human`; several with commas between
    to: String,
    #[command(flatten)]
    content: ContentArgs,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let recipients: Vec<String> =
        args.to.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
    let content = args.content.read_content(|| validate_message_recipients(context, &recipients))?;
    let request = SendMessageRequest { recipients, content };
    print_sent_message(context, &send_message(context, request)?)
}
