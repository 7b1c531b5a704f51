//! Creates several workspaces that attempt the same task from the same commit.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::agent::lifecycle::launch::LaunchRequest;
use crate::common::error::{Diagnostic, INTERRUPTED, INVALID_ARGUMENT, Result, define_error_codes, get_error_code};
use crate::common::id::AttemptGroupId;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::git::refs::Branch;
use crate::project::Project;
use crate::service::agent::start::LaunchOptions;
use crate::service::context::RequestContext;
use crate::service::workspace::create::{CreatedWorkspace, create_workspace};
use crate::service::workspace::new::{
    CreationEvent, NewWorkspace, confirm_workspace_start, fetch_remote_refs, report_creation,
};
use crate::service::workspace::new_request::{NewWorkspaceRequest, NewWorkspaceTarget, validate_new_workspace};
use crate::workspace::lifecycle::create::CreateWorkspaceRequest;
use crate::workspace::{Workspace, attempts};

define_error_codes! {
    /// More attempts were requested than one group may have.
    ATTEMPT_LIMIT_EXCEEDED: Usage,
    /// A workspace or a branch already has the name of a new attempt.
    ATTEMPT_NAME_IN_USE: Failed,
    /// Every attempt was created, and the setup or the agent of at least one failed.
    ATTEMPT_START_FAILED: Failed,
}

const MAX_ATTEMPT_COUNT: usize = 32;

/// The request of [`create_attempts`].
#[derive(Debug, Serialize, Deserialize)]
pub struct CreateAttemptsRequest {
    /// The options of every attempt. Its name is the name of the group, and it must not have a `branch`.
    pub workspace: NewWorkspaceRequest,
    pub count_per_assistant: NonZeroUsize,
}

/// The response of [`create_attempts`].
#[derive(Serialize)]
pub struct CreateAttemptsResponse {
    pub group_name: Name,
    /// The attempts that were created. They are kept even if there is an `error`.
    pub attempts: Vec<NewWorkspace>,
    /// Every requested attempt was created.
    pub is_group_complete: bool,
    /// Set unless every attempt was created and has started.
    pub error: Option<Diagnostic>,
}

/// An attempt whose name is available.
struct PlannedAttempt<'a> {
    name: Name,
    assistant: &'a Name,
    launch_request: &'a LaunchRequest,
}

/// Creates `count_per_assistant` attempts for each assistant of the request.
///
/// The first attempt that cannot be created stops the creation. A failed setup or agent does not affect the others.
pub fn create_attempts(
    context: &RequestContext,
    mut request: CreateAttemptsRequest,
    on_event: &mut dyn FnMut(CreationEvent),
) -> Result<CreateAttemptsResponse> {
    let options = &request.workspace;
    if let Some(branch) = &options.branch {
        let message =
            format!("`--branch {branch}` cannot be used with several attempts, because each has its own branch");
        return Err(Diagnostic::new(INVALID_ARGUMENT, message).into());
    }
    let default_launch_options = LaunchOptions::default();
    let launch_options = options.launch_options.as_ref().unwrap_or(&default_launch_options);
    let NewWorkspaceTarget { names, project, launch_requests: assistants } =
        validate_new_workspace(context, options, Some(launch_options))?;
    let start_commit = fetch_remote_refs(context, &project, &mut request.workspace, on_event)?;
    let options = &request.workspace;
    let group_request = options.to_create_request(&names, start_commit.as_ref(), context.get_working_directory()?);

    let mut created_workspaces = Vec::new();
    let creation_result =
        create_workspaces(context, &project, &request, &group_request, &assistants, &mut created_workspaces, on_event);
    let is_group_complete = creation_result.is_ok();

    // The starts are confirmed only after all agents are launched, so that no launch waits for another agent.
    let wait_for_startup = options.wait_for_startup && is_group_complete;
    let mut attempts = Vec::new();
    let mut failure_count = 0;
    for created in created_workspaces {
        let agent = match confirm_workspace_start(context, &created, options.setup_mode, wait_for_startup, on_event) {
            Ok(agent) => agent,
            Err(error) if get_error_code(&error) == INTERRUPTED => return Err(error),
            Err(error) => {
                on_event(CreationEvent::AttemptFailed(&Diagnostic::from_error(&error)));
                failure_count += 1;
                None
            }
        };
        attempts.push(NewWorkspace::from_created(created, agent)?);
    }
    let error = match creation_result {
        Err(error) => Some(Diagnostic::from_error(&error)),
        Ok(()) if failure_count > 0 => {
            let message = format!("{failure_count} of {} attempts did not start", attempts.len());
            Some(Diagnostic::new(ATTEMPT_START_FAILED, message))
        }
        Ok(()) => None,
    };
    Ok(CreateAttemptsResponse { group_name: names.name, attempts, is_group_complete, error })
}

/// Validates the names of all attempts, then creates each and appends it to `created_workspaces`.
fn create_workspaces(
    context: &RequestContext,
    project: &Project,
    request: &CreateAttemptsRequest,
    group_request: &CreateWorkspaceRequest,
    assistants: &[(Name, LaunchRequest)],
    created_workspaces: &mut Vec<CreatedWorkspace>,
    on_event: &mut dyn FnMut(CreationEvent),
) -> Result<()> {
    let app = context.get_app()?;
    let group_name = group_request.name;
    let planned_attempts = plan_attempts(app, project, group_name, assistants, request.count_per_assistant.get())?;
    let group_id = AttemptGroupId::generate_random();
    for PlannedAttempt { name, assistant, launch_request } in planned_attempts {
        // Later attempts start from the same commit, even if the base moves in the meantime.
        let start_commit = created_workspaces.last().map(|previous| &previous.head).or(group_request.start_commit);
        let attempt_request = CreateWorkspaceRequest { name: &name, branch: None, start_commit, ..*group_request };
        on_event(CreationEvent::Creating(&name));
        let created = create_workspace(app, project, &attempt_request, Some(launch_request))?;
        attempts::register_attempt(app, &group_id, group_name, &created.workspace, assistant)?;
        report_creation(context, &request.workspace, &created, on_event)?;
        created_workspaces.push(created);
    }
    Ok(())
}

fn plan_attempts<'a>(
    app: &AppContext,
    project: &Project,
    group_name: &Name,
    assistants: &'a [(Name, LaunchRequest)],
    count_per_assistant: usize,
) -> Result<Vec<PlannedAttempt<'a>>> {
    let attempt_count = assistants.len().saturating_mul(count_per_assistant);
    if attempt_count > MAX_ATTEMPT_COUNT {
        let message = format!("{attempt_count} attempts were requested, and the limit is {MAX_ATTEMPT_COUNT}");
        return Err(Diagnostic::new(ATTEMPT_LIMIT_EXCEEDED, message).into());
    }
    let refs = project.open_git(app)?.read_refs()?;
    let mut planned_attempts = Vec::new();
    for (assistant, launch_request) in assistants {
        let assistant_suffix = if assistants.len() > 1 { format!("-{assistant}") } else { String::new() };
        for number in 1..=count_per_assistant {
            let number_suffix = if count_per_assistant > 1 { format!("-{number}") } else { String::new() };
            let name: Name = format!("{group_name}{assistant_suffix}{number_suffix}").parse()?;
            let branch: Branch = format!("{}{name}", app.config.workspace.branch_prefix).parse()?;
            // An existing branch would be checked out at its own tip, not at the group's start commit.
            if refs.get_branch_tip(&branch).is_some() || Workspace::find_by_name(app, project, name.as_str())?.is_some()
            {
                let message = format!("a workspace or branch `{name}` already exists; no attempt was started");
                let hint = "choose a name that is not in `inspan workspace list` or `git branch`";
                return Err(Diagnostic::new(ATTEMPT_NAME_IN_USE, message).with_hint(hint).into());
            }
            planned_attempts.push(PlannedAttempt { name, assistant, launch_request });
        }
    }
    Ok(planned_attempts)
}
