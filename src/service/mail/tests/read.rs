//! Tests of `read_inbox` and `read_message`.

use crate::common::error::{Diagnostic, INTERRUPTED};
use crate::service::mail::address_book::MAIL_INBOX_NOT_OWNED;
use crate::service::mail::read::{
    DeliveryOutcome, MAIL_DELIVERY_TRUNCATED, MAIL_MESSAGES_ORPHANED, ReadInboxRequest, ReadMessageRequest, read_inbox,
    read_message,
};
use crate::service::mail::tests::fixture::{MailFixture, assert_failure, collect_bodies};

const ARCHIVE_OWN_INBOX: ReadInboxRequest = ReadInboxRequest { owner: None, should_archive: true };

/// Creates a fixture in which `api` and `web` have the unread message `hello`.
fn create_fixture_with_message() -> MailFixture {
    let fixture = MailFixture::with_agents(&["api", "web"]);
    fixture.send_text("human", &["api", "web"], "hello").unwrap();
    fixture
}

#[test]
fn read_inbox_without_archive_keeps_messages_unread() {
    let fixture = create_fixture_with_message();
    assert_eq!(collect_bodies(fixture.read_inbox("api", "api", false).unwrap()), ["hello"]);
    assert_eq!(fixture.list_unread_bodies("api"), ["hello"]);
}

#[test]
fn read_inbox_with_archive_affects_only_that_recipient() {
    let fixture = create_fixture_with_message();
    assert_eq!(collect_bodies(fixture.read_inbox("human", "api", true).unwrap()), ["hello"]);
    assert!(fixture.list_unread_bodies("api").is_empty());
    assert_eq!(fixture.list_all_messages()[0].unread_by, ["web".parse().unwrap()]);
}

#[test]
fn read_inbox_with_archive_by_other_agent_fails() {
    let fixture = create_fixture_with_message();
    assert_failure(fixture.read_inbox("api", "web", true), 3, MAIL_INBOX_NOT_OWNED);
    assert_eq!(fixture.list_unread_bodies("web"), ["hello"]);
}

#[test]
fn read_inbox_with_failed_delivery_keeps_messages_unread() {
    let fixture = create_fixture_with_message();
    let context = fixture.build_context("api");
    let result = read_inbox(&context, ARCHIVE_OWN_INBOX, |_| Err(Diagnostic::new(INTERRUPTED, "interrupted").into()));
    assert_failure(result, 130, INTERRUPTED);
    assert_eq!(fixture.list_unread_bodies("api"), ["hello"]);
}

#[test]
fn read_inbox_with_truncated_delivery_keeps_messages_unread() {
    let fixture = create_fixture_with_message();
    read_inbox(&fixture.build_context("api"), ARCHIVE_OWN_INBOX, |_| Ok(DeliveryOutcome::Truncated)).unwrap();
    assert_eq!(fixture.list_warning_codes(), [MAIL_DELIVERY_TRUNCATED]);
    assert_eq!(fixture.list_unread_bodies("api"), ["hello"]);
}

#[test]
fn read_inbox_with_message_sent_during_delivery_keeps_it_unread() {
    let fixture = create_fixture_with_message();
    read_inbox(&fixture.build_context("api"), ARCHIVE_OWN_INBOX, |_| {
        fixture.send_text("web", &["api"], "later")?;
        Ok(DeliveryOutcome::Complete)
    })
    .unwrap();
    assert_eq!(fixture.list_unread_bodies("api"), ["later"]);
}

#[test]
fn read_inbox_with_symlink_at_lock_path_does_not_follow_it() {
    let fixture = create_fixture_with_message();
    let target = fixture.directory.path().join("target");
    std::os::unix::fs::symlink(&target, fixture.directory.path().join("inbox-api.lock")).unwrap();
    assert!(fixture.read_inbox("api", "api", true).is_err());
    assert!(!target.exists());
}

#[test]
fn read_inbox_of_replacement_agent_omits_earlier_messages() {
    let fixture = create_fixture_with_message();
    fixture.register_agent("api");
    assert!(fixture.list_unread_bodies("api").is_empty());
    assert_eq!(fixture.list_warning_codes(), [MAIL_MESSAGES_ORPHANED]);
}

#[test]
fn read_message_with_archive_archives_only_that_message() {
    let fixture = create_fixture_with_message();
    let id = fixture.send_text("human", &["web"], "second").unwrap().id;
    let request = ReadMessageRequest { id, should_include_thread: false, should_archive: true };
    let messages = read_message(&fixture.build_context("web"), request, |_| Ok(DeliveryOutcome::Complete)).unwrap();
    assert_eq!(collect_bodies(messages), ["second"]);
    assert_eq!(fixture.list_unread_bodies("web"), ["hello"]);
}
