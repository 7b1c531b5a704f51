//! The team's mail policy: workers exchange mail only with their lead. It reads only the project's database.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::db::ProjectDb;
use crate::mail::send::MessageDraft;
use crate::mail::{Address, MessageKind};
use crate::team::role::Role;
use crate::team::roster::{TeamRosterEntry, load_team_roster};

define_error_codes! {
    /// A team worker addressed a message to a recipient other than its lead.
    TEAM_MAIL_RECIPIENT_NOT_LEAD: Refused,
    /// A sender other than the lead addressed a message to a team worker.
    TEAM_MAIL_SENDER_NOT_LEAD: Refused,
    /// An assignment is not from the lead to a worker.
    TEAM_ASSIGNMENT_NOT_ALLOWED: Refused,
    /// An assignment to a team worker has more than one recipient.
    TEAM_ASSIGNMENT_HAS_MULTIPLE_RECIPIENTS: Usage,
}

/// The verification against git that a permitted message must pass before it is stored.
#[derive(Debug, PartialEq, Eq)]
pub enum MailVerification {
    NotRequired,
    /// The message is the lead's assignment to the worker of this name.
    Assignment(Name),
    /// The message is a worker's handoff to its lead.
    Handoff,
}

/// Fails if the policy forbids `draft`. A project whose team has no lead has no policy.
pub fn authorize_team_mail(db: &ProjectDb, draft: &MessageDraft) -> Result<MailVerification> {
    Ok(evaluate_mail_policy(&load_team_roster(db)?, draft)?)
}

fn evaluate_mail_policy(roster: &[TeamRosterEntry], draft: &MessageDraft) -> Result<MailVerification, Diagnostic> {
    let Some(TeamRosterEntry { address: lead, .. }) = roster.iter().find(|entry| entry.role == Role::Lead) else {
        return Ok(MailVerification::NotRequired);
    };
    let is_worker = |address: &Address| address != lead && roster.iter().any(|entry| entry.address == *address);
    if is_worker(&draft.from) {
        evaluate_mail_from_worker(lead, draft)
    } else if let Some(worker) = draft.to.iter().find(|recipient| is_worker(recipient)) {
        evaluate_mail_to_worker(lead, worker, draft)
    } else {
        Ok(MailVerification::NotRequired)
    }
}

fn evaluate_mail_from_worker(lead: &Address, draft: &MessageDraft) -> Result<MailVerification, Diagnostic> {
    if draft.to.iter().any(|recipient| recipient != lead) {
        let message = format!("`{}` is a team worker, and mails only its lead", draft.from.name);
        return Err(Diagnostic::new(TEAM_MAIL_RECIPIENT_NOT_LEAD, message).with_hint(format_mail_lead_hint(lead)));
    }
    match draft.kind {
        MessageKind::Assignment => Err(Diagnostic::new(TEAM_ASSIGNMENT_NOT_ALLOWED, "only the lead gives assignments")),
        MessageKind::Handoff => Ok(MailVerification::Handoff),
        _ => Ok(MailVerification::NotRequired),
    }
}

fn evaluate_mail_to_worker(
    lead: &Address,
    worker: &Address,
    draft: &MessageDraft,
) -> Result<MailVerification, Diagnostic> {
    let worker_name = &worker.name;
    if draft.from != *lead {
        let mut hint = format_mail_lead_hint(lead);
        if draft.from == Address::from_user() {
            hint += &format!(", or prompt the worker with `inspan agent send {worker_name} TEXT`");
        }
        let message = format!("`{worker_name}` is a team worker, and receives mail only from its lead");
        return Err(Diagnostic::new(TEAM_MAIL_SENDER_NOT_LEAD, message).with_hint(hint));
    }
    if draft.kind != MessageKind::Assignment {
        return Ok(MailVerification::NotRequired);
    }
    if draft.to.len() > 1 {
        let message = format!("an assignment must have one recipient, but this one has {}", draft.to.len());
        return Err(Diagnostic::new(TEAM_ASSIGNMENT_HAS_MULTIPLE_RECIPIENTS, message));
    }
    Ok(MailVerification::Assignment(worker_name.clone()))
}

fn format_mail_lead_hint(lead: &Address) -> String {
    format!("write to the lead with `inspan mail send {} TEXT`", lead.name)
}
