//! A temporary project store, and requests to it.

use std::cell::RefCell;
use std::fmt::Debug;

use rusqlite::params;
use tempfile::TempDir;

use crate::common::error::{Diagnostic, ErrorCode, Result, get_error_code};
use crate::common::id::WorkspaceId;
use crate::context::caller::Caller;
use crate::db::ProjectDb;
use crate::mail::{Message, MessageId, MessageKind};
use crate::service::context::{RequestContext, RequestScope};
use crate::service::mail::address_book::load_address_book;
use crate::service::mail::archive::{ArchiveAction, ArchiveMessagesRequest, archive_messages};
use crate::service::mail::log::{ListMessagesRequest, list_messages};
use crate::service::mail::read::{DeliveryOutcome, ReadInboxRequest, read_inbox};
use crate::service::mail::reply::{ReplyToMessageRequest, reply_to_message};
use crate::service::mail::send::{MessageContent, SendMessageRequest, send_message};
use crate::team::Role;
use crate::team::roster::{TeamRosterEntry, replace_team_roster};

pub struct MailFixture {
    pub db: ProjectDb,
    /// The warnings of all requests so far.
    pub warnings: RefCell<Vec<Diagnostic>>,
    pub directory: TempDir,
}

impl MailFixture {
    pub fn with_agents(names: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let db = ProjectDb::open_in_directory(directory.path()).unwrap();
        let fixture = Self { db, warnings: RefCell::default(), directory };
        for name in names {
            fixture.register_agent(name);
        }
        fixture
    }

    /// Creates a team of `lead`, `builder` and `reviewer`, and the agent `outsider`, which is not a member.
    pub fn with_team() -> Self {
        let fixture = Self::with_agents(&["lead", "builder", "reviewer", "outsider"]);
        let address_book = load_address_book(&fixture.db).unwrap();
        let entries = [Role::Lead, Role::Builder, Role::Reviewer].map(|role| TeamRosterEntry {
            address: address_book.require_address(&role.to_string()).unwrap().clone(),
            role,
        });
        replace_team_roster(&fixture.db, entries).unwrap();
        fixture
    }

    /// Adds an agent in a new workspace. It replaces an agent of the same name.
    pub fn register_agent(&self, name: &str) {
        let sql = "INSERT OR REPLACE INTO roster VALUES (?1, ?2, ?1, 0)";
        self.db.execute_statement(sql, params![name, WorkspaceId::generate_random()]).unwrap();
    }

    /// Builds the context of a request by `caller_name`.
    ///
    /// `is_inside_agent` is set even for the user. Without it, a write would open the state database in the real home
    /// directory to check the watchdog.
    pub fn build_context(&self, caller_name: &str) -> RequestContext<'_> {
        let caller = Caller {
            is_inside_agent: true,
            granted_store_directory: Some(self.directory.path().into()),
            ..Caller::from_name(caller_name.parse().unwrap())
        };
        RequestContext::new(caller, RequestScope::default(), |warning| self.warnings.borrow_mut().push(warning))
    }

    pub fn send_content(&self, sender: &str, recipients: &[&str], content: MessageContent) -> Result<Message> {
        let recipients = recipients.iter().map(ToString::to_string).collect();
        send_message(&self.build_context(sender), SendMessageRequest { recipients, content })
    }

    pub fn send_text(&self, sender: &str, recipients: &[&str], body: &str) -> Result<Message> {
        self.send_content(sender, recipients, build_content(body))
    }

    pub fn send_assignment(&self, sender: &str, recipients: &[&str]) -> Result<Message> {
        self.send_content(sender, recipients, MessageContent { kind: MessageKind::Assignment, ..build_content("Do") })
    }

    pub fn send_reply(&self, sender: &str, id: MessageId, body: &str) -> Result<Message> {
        let request = ReplyToMessageRequest { id, should_reply_to_all: false, content: build_content(body) };
        reply_to_message(&self.build_context(sender), request)
    }

    /// Reads the inbox of `owner` as `caller_name`, with a delivery that succeeds.
    pub fn read_inbox(&self, caller_name: &str, owner: &str, should_archive: bool) -> Result<Vec<Message>> {
        let request = ReadInboxRequest { owner: Some(owner.into()), should_archive };
        Ok(read_inbox(&self.build_context(caller_name), request, |_| Ok(DeliveryOutcome::Complete))?.messages)
    }

    pub fn list_unread_bodies(&self, owner: &str) -> Vec<String> {
        collect_bodies(self.read_inbox(owner, owner, false).unwrap())
    }

    /// Applies `action` to the inbox of `owner` as `caller_name`.
    pub fn change_inbox(&self, caller_name: &str, owner: &str, action: ArchiveAction) -> Result<Vec<MessageId>> {
        let request = ArchiveMessagesRequest { owner: Some(owner.into()), action };
        Ok(archive_messages(&self.build_context(caller_name), request)?.ids)
    }

    pub fn list_all_messages(&self) -> Vec<Message> {
        let request = ListMessagesRequest { sender: None, recipient: None, limit: u32::MAX };
        list_messages(&self.build_context("human"), request).unwrap().messages
    }

    pub fn list_warning_codes(&self) -> Vec<ErrorCode> {
        self.warnings.borrow().iter().map(|warning| warning.code.clone()).collect()
    }
}

pub fn build_content(body: &str) -> MessageContent {
    MessageContent { body: body.into(), ..MessageContent::default() }
}

pub fn collect_bodies(messages: Vec<Message>) -> Vec<String> {
    messages.into_iter().map(|message| message.body).collect()
}

pub fn list_recipient_names(message: &Message) -> Vec<&str> {
    message.to.iter().map(|name| name.as_str()).collect()
}

/// Asserts that `result` is an error with the code `expected` and the exit status `exit_status`.
#[track_caller]
pub fn assert_failure(result: Result<impl Debug>, exit_status: u8, expected: ErrorCode) {
    let code = get_error_code(&result.unwrap_err());
    assert_eq!(code, expected);
    assert_eq!(code.kind as u8, exit_status);
}
