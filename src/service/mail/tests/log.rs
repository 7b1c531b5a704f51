//! Tests of `list_messages`.

use crate::mail::address::MAIL_ADDRESS_NOT_FOUND;
use crate::service::mail::archive::ArchiveAction;
use crate::service::mail::log::{ListMessagesRequest, ListMessagesResponse, list_messages};
use crate::service::mail::tests::fixture::{MailFixture, collect_bodies};

fn list_newest_three(fixture: &MailFixture, sender: Option<&str>, recipient: Option<&str>) -> ListMessagesResponse {
    let request = ListMessagesRequest {
        sender: sender.map(|name| name.parse().unwrap()),
        recipient: recipient.map(|name| name.parse().unwrap()),
        limit: 3,
    };
    list_messages(&fixture.build_context("human"), request).unwrap()
}

#[test]
fn list_messages_with_filters_returns_newest_archived_or_not() {
    let fixture = MailFixture::with_agents(&["api"]);
    let ids = [
        ("script", "human", "1"),
        ("script", "api", "2"),
        ("script", "human", "3"),
        ("script", "human", "4"),
        ("api", "human", "5"),
    ]
    .map(|(sender, recipient, body)| fixture.send_text(sender, &[recipient], body).unwrap().id);
    fixture.change_inbox("human", "human", ArchiveAction::Archive(vec![ids[0], ids[3], ids[4]])).unwrap();
    for (sender, recipient, expected_bodies, has_older_messages) in [
        (None, Some("HUMAN"), ["3", "4", "5"], true),
        (Some("script"), None, ["2", "3", "4"], true),
        (Some("script"), Some("human"), ["1", "3", "4"], false),
    ] {
        let response = list_newest_three(&fixture, sender, recipient);
        assert_eq!(collect_bodies(response.messages), expected_bodies);
        assert_eq!(response.has_older_messages, has_older_messages);
    }
}

#[test]
fn list_messages_with_unknown_name_warns_except_for_watchdog() {
    let fixture = MailFixture::with_agents(&["login"]);
    assert!(list_newest_three(&fixture, Some("watchdog"), Some("lgin")).messages.is_empty());
    assert_eq!(fixture.list_warning_codes(), [MAIL_ADDRESS_NOT_FOUND]);
}
