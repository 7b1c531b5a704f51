//! `inspan mail log`.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::text::{format_excerpt, format_list};
use crate::common::time::{Time, format_age};
use crate::mail::Message;
use crate::service::mail::log::{ListMessagesRequest, list_messages};
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// List the project's mail, read or not, oldest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan mail log --from builder -n 10")]
pub struct Args {
    /// Only mail from this name
    #[arg(long, value_name = "NAME")]
    from: Option<Name>,
    /// Only mail to this name
    #[arg(long, value_name = "NAME")]
    to: Option<Name>,
    /// How many of the newest to list
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 50)]
    limit: u32,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let response =
        list_messages(context, ListMessagesRequest { sender: args.from, recipient: args.to, limit: args.limit })?;
    if response.has_older_messages {
        ui::print_hint("there is older mail; list more with `--limit COUNT`");
    }
    if context.is_json {
        return ui::print_json(&response.messages);
    }
    if response.messages.is_empty() {
        ui::print_status("No mail");
        return Ok(());
    }
    print_message_table(&response.messages)
}

fn print_message_table(messages: &[Message]) -> Result<()> {
    let now = Time::now();
    let mut table = Table::new(&["ID", "AGE", "FROM", "TO", "KIND", "STATE", "TEXT"]);
    for message in messages {
        table.add_row([
            build_cell(message.id),
            build_cell(format_age(now.get_duration_since(message.sent_at))),
            build_cell(&message.from),
            build_cell(format_list(&message.to, 3)),
            build_cell(format!("{}{}", message.kind, if message.is_urgent { "!" } else { "" })),
            build_cell(if message.unread_by.is_empty() { "read" } else { "unread" }),
            build_cell(format_excerpt(&message.body, 120)),
        ]);
    }
    table.print_table(6)
}
