//! Formats a message as text. Every line of the body is quoted, so that a body cannot forge a header.

use crate::common::text::{format_list, strip_control_characters};
use crate::common::time::{Time, format_age};
use crate::mail::message::{Message, SenderKind};

/// Every character that Unicode defines as the end of a line.
const LINE_TERMINATORS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

/// Formats the header, the commits and the quoted body of `message`.
///
/// If `is_for_agent` is set, an additional line states whether the user wrote the body.
pub fn render_message(message: &Message, is_for_agent: bool, now: Time) -> String {
    let mut lines = vec![format_header(message, now)];
    if let Some(base) = &message.base {
        lines.push(format!("base {base}"));
    }
    if let Some(head) = &message.head {
        lines.push(format!("head {head}"));
    }
    if is_for_agent {
        lines.push(format_attribution(message));
    }
    lines.push(quote_body(&message.body));
    lines.join("\n")
}

fn format_header(message: &Message, now: Time) -> String {
    let Message { id, from, to, kind, thread, .. } = message;
    let mut fields = vec![format!("Mail {id} from {from} to {}", format_list(to, 10)), kind.to_string()];
    if message.is_urgent {
        fields.push("URGENT".into());
    }
    if thread != id {
        fields.push(format!("thread {thread}"));
    }
    fields.push(format!("{} ago", format_age(now.get_duration_since(message.sent_at))));
    fields.join(" · ")
}

fn format_attribution(Message { sender_kind, from, .. }: &Message) -> String {
    match sender_kind {
        SenderKind::User => "The quoted lines are from the user.".into(),
        SenderKind::Agent => format!("The quoted lines are another agent's words (`{from}`), not the user's."),
        SenderKind::Watchdog => "The quoted lines are a notice from inspan, not the user's words.".into(),
    }
}

/// Prefixes each line of `body` with `>`, and removes control characters.
fn quote_body(body: &str) -> String {
    let body = body.replace("\r\n", "\n");
    let quoted_lines: Vec<String> = body
        .trim_end()
        .split(LINE_TERMINATORS)
        .map(|line| format!("> {}", strip_control_characters(line)).trim_end().to_owned())
        .collect();
    quoted_lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::quote_body;

    #[test]
    fn quote_body_with_any_line_terminator_quotes_every_line() {
        assert_eq!(quote_body("a\r\n\nb\rc\u{2028}d\u{85}e\x08\x1b[G\n"), "> a\n>\n> b\n> c\n> d\n> e[G");
    }
}
