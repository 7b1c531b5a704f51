//! Sends a message, subject to the team's mail policy.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::common::time::Time;
use crate::context::watchdog_process::load_watchdog_flags;
use crate::mail::send::MessageDraft;
use crate::mail::{Address, Message, MessageKind, send};
use crate::service::broker;
use crate::service::broker::protocol::AssignOperation;
use crate::service::context::RequestContext;
use crate::service::mail::address_book::load_address_book;
use crate::team::handoff::verify_handoff;
use crate::team::mail_rules::{MailVerification, authorize_team_mail};

define_error_codes! {
    /// A warning: the sender's name is not an agent's, so the message cannot be answered.
    MAIL_SENDER_HAS_NO_INBOX: Failed,
    /// A warning: the watchdog is stopped or paused, so the message wakes no agent.
    MAIL_WAKEUPS_DISABLED: Failed,
    /// A warning: no checkout contains some submodules, so they are empty in the reviewer's worktree.
    TEAM_REVIEW_SUBMODULES_EMPTY: Failed,
}

/// The fields of a message that its author chooses, other than the recipients.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MessageContent {
    pub body: String,
    pub kind: MessageKind,
    pub is_urgent: bool,
    /// The revision that the work starts from.
    pub base: Option<String>,
    /// The revision that contains the work.
    pub head: Option<String>,
}

impl MessageContent {
    /// Resolves the revisions to commit ids, and addresses the message.
    pub(super) fn into_draft(
        self,
        context: &RequestContext,
        sender: Address,
        recipients: Vec<Address>,
    ) -> Result<MessageDraft> {
        Ok(MessageDraft {
            kind: self.kind,
            is_urgent: self.is_urgent,
            base: self.base.map(|revision| context.resolve_commit(&revision)).transpose()?,
            head: self.head.map(|revision| context.resolve_commit(&revision)).transpose()?,
            ..MessageDraft::new(sender, recipients, self.body)
        })
    }
}

/// The parameters of [`send_message`].
#[derive(Debug, Serialize, Deserialize)]
pub struct SendMessageRequest {
    /// The names of agents, or `human`.
    pub recipients: Vec<String>,
    pub content: MessageContent,
}

/// Fails unless each of `names` has an inbox. Returns the addresses of the sender and of the recipients.
pub fn validate_message_recipients(context: &RequestContext, names: &[String]) -> Result<(Address, Vec<Address>)> {
    let address_book = load_address_book(context.get_project_db()?)?;
    let recipients = names.iter().map(|name| address_book.require_address(name).cloned()).collect::<Result<_>>()?;
    Ok((address_book.resolve_sender(&context.caller.name), recipients))
}

/// Sends a message that starts a thread. The message is durable when this returns.
pub fn send_message(context: &RequestContext, request: SendMessageRequest) -> Result<Message> {
    let (sender, recipients) = validate_message_recipients(context, &request.recipients)?;
    submit_draft(context, request.content.into_draft(context, sender, recipients)?)
}

/// Applies the team's mail policy to `draft`, runs the verification that the policy requires, and stores the message.
pub(super) fn submit_draft(context: &RequestContext, mut draft: MessageDraft) -> Result<Message> {
    let db = context.get_project_db()?;
    match authorize_team_mail(db, &draft)? {
        MailVerification::NotRequired => {}
        MailVerification::Assignment(worker) => prepare_worker(context, &draft, worker)?,
        MailVerification::Handoff => {
            verify_handoff(context.get_app()?, &context.load_store_project()?, db, &mut draft)?
        }
    }
    let message = send::store_message(db, &draft, Time::now())?;
    if !context.caller.is_inside_agent {
        report_delivery_warnings(context, &draft);
    }
    context.ensure_watchdog_after_write()?;
    Ok(message)
}

/// Verifies that `worker` can accept the assignment `draft`, and checks out the commit that a reviewer is to review.
fn prepare_worker(context: &RequestContext, draft: &MessageDraft, worker: Name) -> Result<()> {
    // A worktree must not change for a message that cannot be sent.
    send::ensure_draft_is_storable(context.get_project_db()?, draft, Time::now())?;
    let operation = AssignOperation { worker, base: draft.base.clone(), head: draft.head.clone() };
    let empty_submodules = broker::execute_operation(context, &context.load_store_project()?, operation)?;
    if !empty_submodules.is_empty() {
        let paths = format_list(&empty_submodules, 10);
        let message = format!("no checkout has these submodules, so the reviewer's are empty: {paths}");
        let hint = "initialize them in the primary checkout with `git submodule update --init --recursive`";
        context.report_warning(Diagnostic::new(TEAM_REVIEW_SUBMODULES_EMPTY, message).with_hint(hint));
    }
    Ok(())
}

/// Warns if `draft` cannot be answered or will wake no agent. The message is already stored, so errors are ignored.
fn report_delivery_warnings(context: &RequestContext, draft: &MessageDraft) {
    if !draft.from.is_agent() && !context.caller.is_human() {
        let message = format!("no agent is named `{}`, so this mail cannot be answered", draft.from.name);
        context.report_warning(Diagnostic::new(MAIL_SENDER_HAS_NO_INBOX, message));
    }
    if draft.to.iter().any(Address::is_agent)
        && let Ok(flags) = context.get_app().and_then(load_watchdog_flags)
    {
        if flags.stopped {
            let message = "the watchdog is stopped, so no idle agent is woken until `inspan watchdog start`";
            context.report_warning(Diagnostic::new(MAIL_WAKEUPS_DISABLED, message));
        }
        if flags.paused {
            let message = "the watchdog is paused, so no idle agent is woken until `inspan watchdog resume`";
            context.report_warning(Diagnostic::new(MAIL_WAKEUPS_DISABLED, message));
        }
    }
}
