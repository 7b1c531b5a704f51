//! Pushes workspaces, for the user or for the agent that works in one.

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::board::{Card, CardStatus, column};
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::context::app::AppContext;
use crate::context::watchdog_process::ensure_watchdog_running;
use crate::git::hooks::Verification;
use crate::project::Project;
use crate::pull_request::description::CardDescription;
use crate::pull_request::push::{PushOptions, PushReport, push_workspace};
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::stack::sort_parents_first;
use crate::service::broker;
use crate::service::broker::client::is_sandboxed;
use crate::service::broker::protocol::{PUSH_FROM_SANDBOX, PushOperation};
use crate::service::context::RequestContext;
use crate::service::workspace::batch::{BatchEvent, BatchOperation, BatchResponse, run_batch};
use crate::workspace::Workspace;

define_error_codes! {
    /// An agent tried to push a workspace other than its own.
    PUSH_WORKSPACE_NOT_OWNED: Refused,
}

/// The request of [`push_workspaces`].
#[derive(Serialize, Deserialize)]
pub struct PushWorkspacesRequest {
    /// The workspaces. An empty list selects the current workspace.
    pub names: Vec<String>,
    pub options: PushOptions,
}

/// Pushes the selected workspaces, each after those that it is stacked on. A failure of one does not stop the others.
pub fn push_workspaces(
    context: &RequestContext,
    request: PushWorkspacesRequest,
    on_event: impl FnMut(BatchEvent<PushReport>),
) -> Result<BatchResponse<PushReport>> {
    let (app, options) = (context.get_app()?, &request.options);
    context.resolve_verification(options.verification == Verification::Skip)?;
    let is_in_sandbox = |project: &Project| context.caller.is_inside_agent && is_sandboxed(app, project);
    let sandboxed_project = context.find_project()?.filter(is_in_sandbox);
    let workspaces = match &sandboxed_project {
        // `resolve_workspaces` runs crash recovery, which needs the write access that the sandbox denies.
        Some(project) => {
            let selectors = request.names.iter().map(String::as_str).chain(request.names.is_empty().then_some("."));
            let directory = context.get_working_directory()?;
            selectors.map(|name| Workspace::resolve_selector(app, project, name, directory)).collect::<Result<_>>()?
        }
        None => sort_parents_first(app, context.resolve_workspaces(&request.names)?)?,
    };
    if options.title.as_ref().is_some_and(|title| title.trim().is_empty()) {
        return Err(Diagnostic::new(INVALID_ARGUMENT, "the title of a pull request cannot be empty").into());
    }
    let push_one_workspace = |workspace: &Workspace| {
        if !context.may_act_on_workspace(workspace)? {
            let caller = &context.caller.name;
            let message = format!("agent `{caller}` can push only its own workspace, not `{}`", workspace.name);
            let hint = "in your own directory, run `inspan workspace push`";
            return Err(Diagnostic::new(PUSH_WORKSPACE_NOT_OWNED, message).with_hint(hint).into());
        }
        if let Some(project) = &sandboxed_project {
            if options.title.is_some() || options.body.is_some() {
                let message = "a sandboxed agent cannot set the title or the body of a pull request";
                return Err(Diagnostic::new(PUSH_FROM_SANDBOX, message)
                    .with_hint("run `inspan workspace push`")
                    .into());
            }
            let (report, was_pushed) = broker::execute_operation(context, project, PushOperation)?;
            return Ok(PushReport { was_pushed, ..report });
        }
        let card = if options.should_open_pull_request { describe_workspace_card(app, workspace)? } else { None };
        push_workspace(app, workspace, card.as_ref(), options)
    };
    let response = run_batch(BatchOperation::Push, &workspaces, on_event, push_one_workspace);
    // An agent's watchdog is already running.
    if !context.caller.is_inside_agent && !PullRequestRecord::list_projects_with_open(app)?.is_empty() {
        ensure_watchdog_running(app);
    }
    Ok(response)
}

/// Returns what a pull request says about `card`.
pub fn describe_card(card: &Card) -> CardDescription {
    CardDescription { title: card.title.clone(), description: card.description.clone(), issue_url: card.issue.clone() }
}

/// Describes the card whose work is in `workspace`, if there is exactly one that is not finished.
///
/// A card that was captured from a prompt does not count, because the prompt was not written to be published.
fn describe_workspace_card(app: &AppContext, workspace: &Workspace) -> Result<Option<CardDescription>> {
    let db = &app.open_project_db(&workspace.project.id)?;
    let agents = Agent::list_in_workspace(app, &workspace.id)?;
    let is_in_workspace = |card: &Card| match card.workspace.as_ref().or(card.work.as_ref().map(|it| &it.workspace)) {
        Some(name) => name.matches_ignore_case(workspace.name.as_str()),
        None => {
            matches!(card.status, CardStatus::Doing | CardStatus::Review)
                && agents.iter().any(|agent| card.owner.as_ref() == Some(&agent.name))
        }
    };
    let mut cards = Vec::new();
    for status in column::list_columns(db)?.iter().filter(|status| !status.is_terminal()) {
        cards.extend(Card::list_in_column(db, status)?.into_iter().filter(|it| !it.captured && is_in_workspace(it)));
    }
    match &cards[..] {
        [card] => Ok(Some(describe_card(card))),
        _ => Ok(None),
    }
}
