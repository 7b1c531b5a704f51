//! Tests of `send_message`.

use crate::mail::address::MAIL_ADDRESS_NOT_FOUND;
use crate::mail::send::{
    MAIL_BODY_EMPTY, MAIL_BODY_TOO_LARGE, MAIL_RECIPIENT_IS_SENDER, MAIL_RECIPIENT_MISSING, MAX_BODY_BYTES,
};
use crate::service::mail::tests::fixture::{MailFixture, assert_failure, list_recipient_names};

#[test]
fn send_message_with_repeated_recipient_delivers_once() {
    let fixture = MailFixture::with_agents(&["api", "web"]);
    let message = fixture.send_text("human", &["API", "web", "api"], "hello").unwrap();
    assert_eq!(list_recipient_names(&message), ["api", "web"]);
    assert_eq!(fixture.list_unread_bodies("api"), ["hello"]);
}

#[test]
fn send_message_with_one_unknown_recipient_stores_nothing() {
    let fixture = MailFixture::with_agents(&["builder"]);
    assert_failure(fixture.send_text("human", &["human", "bilder"], "hello"), 1, MAIL_ADDRESS_NOT_FOUND);
    assert!(fixture.list_all_messages().is_empty());
}

#[test]
fn send_message_from_agent_to_itself_stores_nothing() {
    let fixture = MailFixture::with_agents(&["api"]);
    assert_failure(fixture.send_text("api", &["api"], "hello"), 2, MAIL_RECIPIENT_IS_SENDER);
    assert!(fixture.list_all_messages().is_empty());
}

#[test]
fn send_message_without_recipient_fails() {
    assert_failure(MailFixture::with_agents(&[]).send_text("human", &[], "hello"), 2, MAIL_RECIPIENT_MISSING);
}

#[test]
fn send_message_with_blank_body_stores_nothing() {
    let fixture = MailFixture::with_agents(&[]);
    assert_failure(fixture.send_text("human", &["human"], " "), 2, MAIL_BODY_EMPTY);
    assert!(fixture.list_all_messages().is_empty());
}

#[test]
fn send_message_with_body_above_limit_fails() {
    let fixture = MailFixture::with_agents(&[]);
    fixture.send_text("human", &["human"], &"x".repeat(MAX_BODY_BYTES)).unwrap();
    assert_failure(fixture.send_text("human", &["human"], &"x".repeat(MAX_BODY_BYTES + 1)), 1, MAIL_BODY_TOO_LARGE);
}
