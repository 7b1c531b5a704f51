//! Tests of `reply_to_message`.

use crate::common::time::Time;
use crate::mail::send::MessageDraft;
use crate::mail::{Address, send};
use crate::service::mail::read::{DeliveryOutcome, ReadMessageRequest, read_message};
use crate::service::mail::reply::{
    MAIL_REPLY_RECIPIENT_REPLACED, MAIL_REPLY_TO_SCRIPT, MAIL_REPLY_TO_WATCHDOG, ReplyToMessageRequest,
    reply_to_message,
};
use crate::service::mail::tests::fixture::{
    MailFixture, assert_failure, build_content, collect_bodies, list_recipient_names,
};

#[test]
fn reply_to_message_by_recipient_goes_to_sender_only() {
    let fixture = MailFixture::with_agents(&["api", "web"]);
    let question = fixture.send_text("human", &["api", "web"], "question").unwrap();
    let answer = fixture.send_reply("api", question.id, "answer").unwrap();
    assert_eq!(list_recipient_names(&answer), ["human"]);
    assert_eq!(list_recipient_names(&fixture.send_reply("human", answer.id, "thanks").unwrap()), ["api"]);
}

#[test]
fn reply_to_message_with_reply_to_all_includes_other_recipients() {
    let fixture = MailFixture::with_agents(&["api", "web"]);
    let id = fixture.send_text("human", &["api", "web"], "question").unwrap().id;
    let request = ReplyToMessageRequest { id, should_reply_to_all: true, content: build_content("answer") };
    let answer = reply_to_message(&fixture.build_context("web"), request).unwrap();
    assert_eq!(list_recipient_names(&answer), ["api", "human"]);
}

#[test]
fn reply_to_message_by_its_sender_goes_to_its_recipients() {
    let fixture = MailFixture::with_agents(&["api", "web"]);
    let id = fixture.send_text("human", &["api", "web"], "question").unwrap().id;
    assert_eq!(list_recipient_names(&fixture.send_reply("human", id, "addition").unwrap()), ["api", "web"]);
}

#[test]
fn reply_to_message_with_nested_replies_forms_one_thread() {
    let fixture = MailFixture::with_agents(&["api", "web"]);
    let first_id = fixture.send_text("human", &["api", "web"], "one").unwrap().id;
    fixture.send_text("human", &["api"], "unrelated").unwrap();
    let second_id = fixture.send_reply("api", first_id, "two").unwrap().id;
    fixture.send_reply("web", first_id, "three").unwrap();
    let id = fixture.send_reply("human", second_id, "four").unwrap().id;
    fixture.send_reply("human", first_id, "five").unwrap();
    let request = ReadMessageRequest { id, should_include_thread: true, should_archive: false };
    let thread = read_message(&fixture.build_context("human"), request, |_| Ok(DeliveryOutcome::Complete)).unwrap();
    assert_eq!(collect_bodies(thread), ["one", "two", "three", "four", "five"]);
}

#[test]
fn reply_to_message_from_watchdog_fails() {
    let fixture = MailFixture::with_agents(&[]);
    let draft = MessageDraft::from_watchdog(vec![Address::from_user()], "notification");
    let id = send::store_message(&fixture.db, &draft, Time::now()).unwrap().id;
    assert_failure(fixture.send_reply("human", id, "thanks"), 1, MAIL_REPLY_TO_WATCHDOG);
}

#[test]
fn reply_to_message_from_script_fails() {
    let fixture = MailFixture::with_agents(&[]);
    let id = fixture.send_text("script", &["human"], "hello").unwrap().id;
    assert_failure(fixture.send_reply("human", id, "thanks"), 1, MAIL_REPLY_TO_SCRIPT);
}

#[test]
fn reply_to_message_from_replaced_agent_fails() {
    let fixture = MailFixture::with_agents(&["api"]);
    let id = fixture.send_text("api", &["human"], "hello").unwrap().id;
    fixture.register_agent("api");
    assert_failure(fixture.send_reply("human", id, "thanks"), 1, MAIL_REPLY_RECIPIENT_REPLACED);
}
