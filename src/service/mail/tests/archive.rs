//! Tests of `archive_messages`.

use crate::common::time::Time;
use crate::mail::Address;
use crate::mail::inbox::MAIL_MESSAGE_NOT_IN_INBOX;
use crate::mail::message::MAIL_MESSAGE_NOT_FOUND;
use crate::mail::notification::{list_unannounced_messages, mark_announced};
use crate::service::mail::address_book::MAIL_INBOX_NOT_OWNED;
use crate::service::mail::archive::ArchiveAction::{Archive, ArchiveAll, Unarchive};
use crate::service::mail::tests::fixture::{MailFixture, assert_failure};

#[test]
fn archive_messages_with_archive_all_returns_ids_in_order() {
    let fixture = MailFixture::with_agents(&["api"]);
    let ids = ["one", "two"].map(|body| fixture.send_text("human", &["api"], body).unwrap().id);
    assert_eq!(fixture.change_inbox("api", "api", ArchiveAll).unwrap(), ids);
    assert!(fixture.list_unread_bodies("api").is_empty());
}

#[test]
fn archive_messages_with_one_unknown_id_archives_nothing() {
    let fixture = MailFixture::with_agents(&["web"]);
    let id = fixture.send_text("human", &["web"], "hello").unwrap().id;
    assert_failure(
        fixture.change_inbox("web", "web", Archive(vec![id, "7".parse().unwrap()])),
        1,
        MAIL_MESSAGE_NOT_FOUND,
    );
    assert_eq!(fixture.list_unread_bodies("web"), ["hello"]);
}

#[test]
fn archive_messages_with_message_to_other_recipient_fails() {
    let fixture = MailFixture::with_agents(&["api"]);
    let id = fixture.send_text("human", &["api"], "hello").unwrap().id;
    assert_failure(fixture.change_inbox("human", "human", Archive(vec![id])), 1, MAIL_MESSAGE_NOT_IN_INBOX);
}

#[test]
fn archive_messages_in_inbox_of_other_agent_fails() {
    let fixture = MailFixture::with_agents(&["api", "web"]);
    let id = fixture.send_text("human", &["web"], "hello").unwrap().id;
    for action in [Archive(vec![id]), ArchiveAll, Unarchive(vec![id])] {
        assert_failure(fixture.change_inbox("api", "web", action), 3, MAIL_INBOX_NOT_OWNED);
    }
    assert_eq!(fixture.list_unread_bodies("web"), ["hello"]);
}

#[test]
fn archive_messages_with_unarchive_makes_message_unread_and_unannounced() {
    let fixture = MailFixture::with_agents(&[]);
    let ids = ["one", "two", "three"].map(|body| fixture.send_text("script", &["human"], body).unwrap().id);
    mark_announced(&fixture.db, &Address::from_user(), Time(i64::MAX)).unwrap();
    fixture.change_inbox("human", "human", Archive(vec![ids[0], ids[1]])).unwrap();
    fixture.change_inbox("human", "human", Unarchive(vec![ids[1]])).unwrap();
    assert_eq!(fixture.list_unread_bodies("human"), ["two", "three"]);
    let unannounced = list_unannounced_messages(&fixture.db, &Address::from_user()).unwrap();
    assert_eq!(unannounced.iter().map(|message| message.id).collect::<Vec<_>>(), [2]);
}
