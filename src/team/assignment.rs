//! Verifies that a worker can accept an assignment, and checks out the commit that a reviewer is to review.

use std::time::Duration;

use crate::agent::AgentState;
use crate::agent::state::observe::Observer;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::time::{PollBackoff, Time};
use crate::context::app::AppContext;
use crate::context::events;
use crate::git::Git;
use crate::git::refs::CommitId;
use crate::mail::send::has_sent_message_since;
use crate::mail::{MessageKind, inbox};
use crate::project::Project;
use crate::team::checkout::checkout_with_rollback;
use crate::team::mail_rules::TEAM_ASSIGNMENT_NOT_ALLOWED;
use crate::team::member::TeamMember;
use crate::team::role::Role;
use crate::team::worktree::{require_ancestor, require_clean_head};
use crate::workspace::Workspace;

define_error_codes! {
    /// An assignment does not have the `--base` and `--head` that the worker's role requires.
    TEAM_ASSIGNMENT_COMMITS_INVALID: Usage,
    /// The worker has not read its previous assignment.
    TEAM_ASSIGNMENT_UNREAD: Refused,
    /// The worker that is to receive an assignment is not idle.
    TEAM_WORKER_NOT_IDLE: Refused,
    /// The builder's worktree is not at the base commit of the assignment.
    TEAM_BUILDER_NOT_AT_BASE: Refused,
    /// The reviewer has made commits that no ref contains, which a checkout would lose.
    TEAM_REVIEWER_HAS_UNREFERENCED_COMMITS: Refused,
}

/// How long an assignment waits for a worker's turn to end. A worker's mail wakes the lead before that turn has ended.
const TURN_END_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(100);
const ASSIGN_LATER_HINT: &str = "send it after the worker's next handoff; `inspan team status` shows its state";

/// Prepares `worker_name` for an assignment from `sender_name`, who must be the lead.
///
/// The worker must be idle, with a clean worktree. A builder must be at `base`, and a reviewer's worktree is moved to
/// `head`. Returns the paths of the submodules that are empty in the reviewer's worktree.
pub fn prepare_assignment(
    app: &AppContext,
    project: &Project,
    sender_name: &Name,
    worker_name: &Name,
    base: Option<&CommitId>,
    head: Option<&CommitId>,
) -> Result<Vec<String>> {
    let sender = TeamMember::load_by_name(app, &project.id, sender_name)?;
    let worker = TeamMember::load_by_name(app, &project.id, worker_name)?;
    let base = validate_assignment(sender.role, worker.role, base, head)?;
    let repository = project.open_git(app)?;
    require_ancestor(&repository, base, head.unwrap_or(base))?;
    wait_until_idle(app, &worker, sender_name)?;

    let workspace = worker.load_workspace(app, project)?;
    let _workspace_lock = workspace.lock_live(app)?;
    let git = workspace.open_checkout(&repository)?;
    let worktree_head = require_clean_head(&git, &workspace)?;
    let Some(head) = head else {
        ensure_builder_at_base(&git, worker_name, &workspace, &worktree_head, base)?;
        return Ok(Vec::new());
    };
    ensure_no_unreferenced_commits(app, &git, &worker, &worktree_head)?;
    let empty_submodules = checkout_with_rollback(&git, &project.root, &worktree_head, head)?;
    worker.store_review_commit(app, head)?;
    events::record_event(app, &project.id, "team.checked-out", worker_name.as_str(), head.as_str());
    Ok(empty_submodules)
}

/// Returns the base commit if the roles permit an assignment with these commits. Only a review has a `head`.
fn validate_assignment<'a>(
    sender_role: Role,
    worker_role: Role,
    base: Option<&'a CommitId>,
    head: Option<&CommitId>,
) -> Result<&'a CommitId, Diagnostic> {
    match (sender_role, worker_role, base, head) {
        (Role::Lead, Role::Builder, Some(base), None) | (Role::Lead, Role::Reviewer, Some(base), Some(_)) => Ok(base),
        (Role::Lead, Role::Builder, ..) => {
            let message = "a builder's assignment takes `--base`, and no `--head`";
            let hint = "find the builder's commit with `inspan team status`";
            Err(Diagnostic::new(TEAM_ASSIGNMENT_COMMITS_INVALID, message).with_hint(hint))
        }
        (Role::Lead, Role::Reviewer, ..) => {
            Err(Diagnostic::new(TEAM_ASSIGNMENT_COMMITS_INVALID, "a review takes both `--base` and `--head`"))
        }
        _ => Err(Diagnostic::new(TEAM_ASSIGNMENT_NOT_ALLOWED, "only the lead gives assignments, and only to workers")),
    }
}

/// Fails unless `worker` has read its assignments and is idle, or becomes idle within [`TURN_END_TIMEOUT`].
///
/// It waits for a working agent only if that agent has just mailed the lead.
fn wait_until_idle(app: &AppContext, worker: &TeamMember, lead_name: &Name) -> Result<()> {
    let name = &worker.agent.name;
    let db = app.open_project_db(&worker.agent.project)?;
    let unread_messages = inbox::list_unread_messages(&db, &worker.get_address())?;
    if let Some(assignment) = unread_messages.iter().find(|message| message.kind == MessageKind::Assignment) {
        let message = format!("`{name}` has not yet read assignment {}", assignment.id);
        return Err(Diagnostic::new(TEAM_ASSIGNMENT_UNREAD, message).with_hint(ASSIGN_LATER_HINT).into());
    }
    let has_mailed_lead = has_sent_message_since(&db, name, lead_name, Time::now().get_earlier_by(TURN_END_TIMEOUT))?;
    let mut observer = Observer::new(app);
    let backoff = PollBackoff::with_max_interval(MAX_POLL_INTERVAL);
    loop {
        let observation = observer.observe_agent(&worker.agent)?;
        let state = observation.get_state();
        let is_transient = match state {
            AgentState::Idle => return Ok(()),
            AgentState::Starting | AgentState::Unknown => true,
            AgentState::Working => has_mailed_lead,
            _ => false,
        };
        if !is_transient || backoff.get_elapsed() >= TURN_END_TIMEOUT {
            let hint = match state {
                AgentState::Exited => "restart it with `inspan team start`".into(),
                AgentState::Waiting => format!("the user answers it with `inspan agent attach {name}`"),
                _ => ASSIGN_LATER_HINT.into(),
            };
            let message = format!("`{name}` is {}, not idle", observation.describe_state());
            return Err(Diagnostic::new(TEAM_WORKER_NOT_IDLE, message).with_hint(hint).into());
        }
        backoff.sleep_until_next_poll();
    }
}

/// Fails unless the builder is at `base`, or at a descendant with the same files, as it is after a squash and a sync.
fn ensure_builder_at_base(
    git: &Git,
    name: &Name,
    workspace: &Workspace,
    worktree_head: &CommitId,
    base: &CommitId,
) -> Result<()> {
    if git.is_ancestor(base, worktree_head)? && git.has_same_tree(base, worktree_head)? {
        return Ok(());
    }
    let actual = worktree_head.as_abbreviated();
    let message = format!("`{name}` is at {actual}, not at the base {}", base.as_abbreviated());
    let hint = format!("assign with `--base {actual}`, or update it with `inspan workspace sync {}`", workspace.name);
    Err(Diagnostic::new(TEAM_BUILDER_NOT_AT_BASE, message).with_hint(hint).into())
}

/// Fails if moving the detached `HEAD` of `reviewer` would make its own commits unreachable.
///
/// The commit of its previous assignment is not its own work, even if no branch contains that commit any more.
fn ensure_no_unreferenced_commits(
    app: &AppContext,
    git: &Git,
    reviewer: &TeamMember,
    worktree_head: &CommitId,
) -> Result<()> {
    let review_commit = reviewer.load_review_commit(app)?;
    let unreferenced_commit = git
        .build_command(["rev-list", "-1", "--ignore-missing", worktree_head.as_str()])
        .with_args(["--not", "--branches", "--tags", "--remotes"])
        .with_args(review_commit.as_ref().map(CommitId::as_str))
        .capture_text()?;
    if unreferenced_commit.is_empty() {
        return Ok(());
    }
    let message = format!("`{}` has made commits that are on no branch", reviewer.agent.name);
    let hint = format!("keep them with `git branch NAME {}`", worktree_head.as_abbreviated());
    Err(Diagnostic::new(TEAM_REVIEWER_HAS_UNREFERENCED_COMMITS, message).with_hint(hint).into())
}
