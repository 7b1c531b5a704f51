//! Tests of the team's mail policy, as `send_message` and `reply_to_message` apply it.

use crate::service::mail::tests::fixture::{MailFixture, assert_failure};
use crate::team::mail_rules::{
    TEAM_ASSIGNMENT_HAS_MULTIPLE_RECIPIENTS, TEAM_ASSIGNMENT_NOT_ALLOWED, TEAM_MAIL_RECIPIENT_NOT_LEAD,
    TEAM_MAIL_SENDER_NOT_LEAD,
};

#[test]
fn send_message_between_lead_and_worker_succeeds() {
    let fixture = MailFixture::with_team();
    fixture.send_text("lead", &["builder", "reviewer"], "question").unwrap();
    fixture.send_text("builder", &["lead"], "answer").unwrap();
    assert_eq!(fixture.list_unread_bodies("builder"), ["question"]);
    assert_eq!(fixture.list_unread_bodies("lead"), ["answer"]);
}

#[test]
fn send_message_from_worker_to_non_lead_stores_nothing() {
    let fixture = MailFixture::with_team();
    for recipients in [&["reviewer"][..], &["lead", "human"]] {
        assert_failure(fixture.send_text("builder", recipients, "hello"), 3, TEAM_MAIL_RECIPIENT_NOT_LEAD);
    }
    assert!(fixture.list_all_messages().is_empty());
}

#[test]
fn send_message_from_non_lead_to_worker_stores_nothing() {
    let fixture = MailFixture::with_team();
    for sender in ["human", "outsider"] {
        assert_failure(fixture.send_text(sender, &["builder"], "hello"), 3, TEAM_MAIL_SENDER_NOT_LEAD);
    }
    assert!(fixture.list_all_messages().is_empty());
}

#[test]
fn send_message_with_assignment_from_worker_stores_nothing() {
    let fixture = MailFixture::with_team();
    assert_failure(fixture.send_assignment("builder", &["lead"]), 3, TEAM_ASSIGNMENT_NOT_ALLOWED);
    assert!(fixture.list_all_messages().is_empty());
}

#[test]
fn send_message_with_assignment_to_two_workers_stores_nothing() {
    let fixture = MailFixture::with_team();
    assert_failure(
        fixture.send_assignment("lead", &["builder", "reviewer"]),
        2,
        TEAM_ASSIGNMENT_HAS_MULTIPLE_RECIPIENTS,
    );
    assert!(fixture.list_all_messages().is_empty());
}

#[test]
fn reply_to_message_from_worker_to_non_lead_fails() {
    let fixture = MailFixture::with_team();
    let id = fixture.send_text("outsider", &["human"], "hello").unwrap().id;
    assert_failure(fixture.send_reply("builder", id, "hello"), 3, TEAM_MAIL_RECIPIENT_NOT_LEAD);
}
