//! The operations that the broker performs, and the stored format of their requests and replies.
//!
//! A client and a worker of different releases can run during an upgrade, so the format must stay compatible.

use std::borrow::Cow;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::common::error::{Diagnostic, ErrorCode, ErrorKind, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::sql::text_column;
use crate::context::app::AppContext;
use crate::git::hooks::Verification;
use crate::git::refs::CommitId;
use crate::project::Project;
use crate::pull_request::push::{PushOptions, PushReport, push_workspace};
use crate::pull_request::record::PullRequestRecord;
use crate::team::assignment::prepare_assignment;
use crate::team::note::{TeamNote, append_note};
use crate::team::status::{MemberStatus, list_member_statuses};
use crate::workspace::Workspace;
use crate::workspace::changes::commit::{CommitOutcome, commit_all_changes};

define_error_codes! {
    /// A watchdog of version 0.2.0 reported an error, which has no code. The exit status is that of the error.
    BROKER_ERROR_WITHOUT_CODE: Failed,
    /// A sandboxed agent tried to do more than push its commits to its open pull request.
    PUSH_FROM_SANDBOX: Refused,
}

/// The client withdraws a request that no worker has started after this time.
pub(super) const REQUEST_ACCEPT_TIMEOUT: Duration = Duration::from_secs(10);

/// An operation that needs access which a sandbox denies.
///
/// Its fields are untrusted input. None names a path or a program: those are read from the state database.
pub trait Operation {
    /// The value that the operation returns.
    type Output: Serialize + DeserializeOwned;

    /// Converts the operation to its stored form.
    fn into_request(self) -> BrokerRequest;

    /// Performs the operation in this process, on behalf of `requester`.
    fn perform_directly(self, app: &AppContext, project: &Project, requester: &Name) -> Result<Self::Output>;
}

/// Commits all changes in the workspace of the requesting agent.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommitOperation {
    pub message: String,
}

impl Operation for CommitOperation {
    type Output = CommitOutcome;

    fn into_request(self) -> BrokerRequest {
        BrokerRequest::Commit(self)
    }

    fn perform_directly(self, app: &AppContext, project: &Project, requester: &Name) -> Result<Self::Output> {
        let agent = Agent::resolve_name(app, Some(&project.id), requester.as_str())?;
        let workspace = Workspace::load_from_any_project(app, &agent.workspace)?;
        commit_all_changes(app, &workspace, &self.message, Verification::Verify)
    }
}

/// Pushes the workspace of the requesting agent to its open pull request. A sandboxed agent publishes nothing else.
#[derive(Debug)]
pub struct PushOperation;

impl Operation for PushOperation {
    /// The report, and whether the remote branch has moved, which the report does not serialize.
    type Output = (PushReport, bool);

    fn into_request(self) -> BrokerRequest {
        BrokerRequest::Push
    }

    fn perform_directly(self, app: &AppContext, project: &Project, requester: &Name) -> Result<Self::Output> {
        let agent = Agent::resolve_name(app, Some(&project.id), requester.as_str())?;
        let workspace = Workspace::load_from_any_project(app, &agent.workspace)?;
        if !PullRequestRecord::find_for_workspace(app, &workspace.id)?.is_some_and(|record| record.is_open()) {
            let message = format!("sandboxed agent `{requester}` can push only to a pull request that is already open");
            let hint = format!("ask the user to run `inspan workspace push {} --pr`", workspace.name);
            return Err(Diagnostic::new(PUSH_FROM_SANDBOX, message).with_hint(hint).into());
        }
        let report = push_workspace(app, &workspace, None, &PushOptions::default())?;
        let was_pushed = report.was_pushed;
        Ok((report, was_pushed))
    }
}

/// Verifies that `worker` can accept an assignment, and checks out `head` in a reviewer's worktree.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AssignOperation {
    pub worker: Name,
    pub base: Option<CommitId>,
    pub head: Option<CommitId>,
}

impl Operation for AssignOperation {
    /// The paths of the submodules that are empty in the reviewer's worktree.
    type Output = Vec<String>;

    fn into_request(self) -> BrokerRequest {
        BrokerRequest::Assign(self)
    }

    fn perform_directly(self, app: &AppContext, project: &Project, requester: &Name) -> Result<Self::Output> {
        prepare_assignment(app, project, requester, &self.worker, self.base.as_ref(), self.head.as_ref())
    }
}

/// Appends `text` to the team's notes, which are in the primary checkout.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoteOperation {
    pub text: String,
}

impl Operation for NoteOperation {
    type Output = TeamNote;

    fn into_request(self) -> BrokerRequest {
        BrokerRequest::Note(self)
    }

    fn perform_directly(self, app: &AppContext, project: &Project, requester: &Name) -> Result<Self::Output> {
        append_note(app, project, requester, &self.text)
    }
}

/// Lists the status of each team member. Agent states are read from tmux, which a sandbox cannot reach.
#[derive(Debug)]
pub struct StatusOperation;

impl Operation for StatusOperation {
    type Output = Vec<MemberStatus>;

    fn into_request(self) -> BrokerRequest {
        BrokerRequest::Status
    }

    fn perform_directly(self, app: &AppContext, project: &Project, _requester: &Name) -> Result<Self::Output> {
        list_member_statuses(app, project)
    }
}

/// The stored form of an [`Operation`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BrokerRequest {
    Commit(CommitOperation),
    Assign(AssignOperation),
    Note(NoteOperation),
    Status,
    Push,
}

/// The progress of a request. It passes through the stages in the order of their declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum RequestStage {
    /// The client has stored the request.
    Waiting,
    /// The watchdog is starting a worker. The client can still withdraw the request.
    Dispatched,
    /// A worker holds the request's lock, and is performing the operation.
    Running,
    /// The worker has stored the reply.
    Answered,
}
text_column!(RequestStage);

/// The stored result of an operation whose output is `T`.
pub(super) type BrokerReply<T> = Result<T, BrokerError>;

/// The stored form of a [`Diagnostic`].
#[derive(Serialize, Deserialize)]
pub(super) struct BrokerError {
    #[serde(rename = "status")]
    exit_status: u8,
    /// The name of the error code. It is absent from the replies of version 0.2.0.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Cow<'static, str>>,
    message: String,
    hint: Option<String>,
}

impl From<Diagnostic> for BrokerError {
    fn from(Diagnostic { code, message, hint }: Diagnostic) -> Self {
        Self { exit_status: code.kind as u8, code: Some(code.name), message, hint }
    }
}

impl From<BrokerError> for Diagnostic {
    fn from(BrokerError { exit_status, code, message, hint }: BrokerError) -> Self {
        let kind = [ErrorKind::Usage, ErrorKind::Refused, ErrorKind::Unconfirmed]
            .into_iter()
            .find(|kind| *kind as u8 == exit_status)
            .unwrap_or(ErrorKind::Failed);
        Self { code: ErrorCode { name: code.unwrap_or(BROKER_ERROR_WITHOUT_CODE.name), kind }, message, hint }
    }
}
