//! The output that several `mail` verbs share.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::text::format_list;
use crate::common::time::Time;
use crate::mail::Message;
use crate::mail::render::render_message;
use crate::service::mail::read::DeliveryOutcome;
use crate::ui;

/// Prints `messages` in full, separated by blank lines.
pub fn print_messages(context: &CliContext, messages: &[Message]) -> Result<()> {
    let is_for_agent = !context.caller.is_human();
    let now = Time::now();
    let texts: Vec<String> = messages.iter().map(|message| render_message(message, is_for_agent, now)).collect();
    ui::print_output(texts.join("\n\n"))
}

/// Prints the id and the recipients of a message that was just sent or, with `--json`, the whole message.
pub fn print_sent_message(context: &CliContext, message: &Message) -> Result<()> {
    if context.is_json {
        return ui::print_json(message);
    }
    ui::print_status(format_args!("Sent to {}", format_list(&message.to, 10)));
    ui::print_output(message.id)
}

/// Returns whether stdout accepted everything that has been printed.
pub fn get_delivery_outcome() -> DeliveryOutcome {
    if ui::was_stdout_closed() { DeliveryOutcome::Truncated } else { DeliveryOutcome::Complete }
}
