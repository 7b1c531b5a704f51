//! The wording of the errors of the mail rules.

use std::fmt::Debug;

use insta::assert_snapshot;

use crate::common::error::{Diagnostic, Result};
use crate::service::mail::archive::ArchiveAction::Archive;
use crate::service::mail::tests::fixture::MailFixture;

fn format_error(result: Result<impl Debug>) -> String {
    match Diagnostic::from_error(&result.unwrap_err()) {
        Diagnostic { message, hint: Some(hint), .. } => format!("{message}\nhint: {hint}"),
        Diagnostic { message, .. } => message,
    }
}

#[test]
fn send_message_with_invalid_draft_matches_snapshots() {
    let fixture = MailFixture::with_agents(&["builder"]);
    assert_snapshot!(format_error(fixture.send_text("human", &["human", "bilder"], "hello")), @"
    no recipient is named `bilder`; the valid names are: human, builder
    hint: did you mean `builder`?
    ");
    assert_snapshot!(format_error(fixture.send_text("human", &[], "hello")), @"the message has no recipient");
    assert_snapshot!(format_error(fixture.send_text("human", &["human"], " ")), @"the message is empty");
    assert_snapshot!(format_error(fixture.send_text("builder", &["builder"], "hello")), @"`builder` cannot mail itself");
}

#[test]
fn send_message_against_team_policy_matches_snapshots() {
    let fixture = MailFixture::with_team();
    assert_snapshot!(format_error(fixture.send_text("builder", &["reviewer"], "hello")), @"
    `builder` is a team worker, and mails only its lead
    hint: write to the lead with `inspan mail send lead TEXT`
    ");
    assert_snapshot!(format_error(fixture.send_text("human", &["builder"], "hello")), @"
    `builder` is a team worker, and receives mail only from its lead
    hint: write to the lead with `inspan mail send lead TEXT`, or prompt the worker with `inspan agent send builder TEXT`
    ");
}

#[test]
fn reply_to_message_without_recipient_matches_snapshots() {
    let fixture = MailFixture::with_agents(&["api"]);
    let [agent_message_id, script_message_id] =
        ["api", "nobody"].map(|sender| fixture.send_text(sender, &["human"], "hello").unwrap().id);
    fixture.register_agent("api");
    assert_snapshot!(format_error(fixture.send_reply("human", agent_message_id, "thanks")), @"
    the `api` of message 1 was removed, and another agent has its name
    hint: write to the new agent with `inspan mail send api TEXT`
    ");
    assert_snapshot!(format_error(fixture.send_reply("human", script_message_id, "thanks")), @"
    message 2 was sent with `--as nobody`, and no agent has that name
    hint: mark it as read with `inspan mail archive 2`
    ");
}

#[test]
fn archive_messages_with_invalid_id_matches_snapshots() {
    let fixture = MailFixture::with_agents(&["login"]);
    let id = fixture.send_text("human", &["login"], "hello").unwrap().id;
    assert_snapshot!(format_error(fixture.change_inbox("human", "human", Archive(vec![id]))), @"
    message 1 was not sent to `human`, but to login
    hint: name the inbox, as with `--inbox login`
    ");
    assert_snapshot!(format_error(fixture.change_inbox("human", "human", Archive(vec!["7".parse().unwrap()]))), @"
    message 7 does not exist
    hint: list the messages with `inspan mail log`
    ");
}
