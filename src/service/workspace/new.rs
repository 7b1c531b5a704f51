//! Creates a workspace for a front end, and confirms that its setup and its agent have started.

use std::path::PathBuf;

use serde::Serialize;

use crate::agent::Agent;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::{format_list, serialize_path};
use crate::git::refs::{Branch, CommitId};
use crate::project::Project;
use crate::service::agent::start::{StartedAgent, confirm_agent_start};
use crate::service::context::RequestContext;
use crate::service::script::definitions::report_unknown_repository_keys;
use crate::service::workspace::create::{CreatedWorkspace, create_workspace};
use crate::service::workspace::new_base::fetch_base;
use crate::service::workspace::new_request::{
    NewWorkspaceRequest, NewWorkspaceTarget, RemoteSource, validate_new_workspace,
};
use crate::service::workspace::setup::{SetupEvent, SetupMode, track_setup_run};
use crate::tab::Tab;
use crate::workspace::lifecycle::create::ensure_tracking_branch_not_checked_out;
use crate::workspace::{BranchInfo, Workspace};

define_error_codes! {
    /// A warning: included symlinks were not copied into a new workspace, because they point outside the repository.
    WORKSPACE_SYMLINKS_SKIPPED: Failed,
}

const MAX_LISTED_SYMLINK_COUNT: usize = 10;

/// The progress of the creation of a workspace or of a group of attempts.
pub enum CreationEvent<'a> {
    /// The fetch of the request's source or base starts.
    Fetching,
    /// The creation of this workspace starts.
    Creating(&'a Name),
    /// A workspace was created. Its warnings follow.
    Created(CreationSummary<'a>),
    Setup(SetupEvent<'a>),
    /// This agent is launched, and the confirmation of its start begins.
    AgentStarting(&'a Agent),
    AgentStarted(&'a StartedAgent),
    /// The setup or the agent of one attempt has failed, and the request continues with the next attempt.
    AttemptFailed(&'a Diagnostic),
}

/// The content of [`CreationEvent::Created`].
pub struct CreationSummary<'a> {
    pub workspace: &'a Workspace,
    pub branch_info: &'a BranchInfo,
    pub head: &'a CommitId,
    /// What was fetched for the workspace.
    pub source: Option<&'a RemoteSource>,
    /// The number of ignored files that were copied from the primary checkout.
    pub copied_file_count: usize,
}

/// A new workspace, as a response contains it.
#[derive(Serialize)]
pub struct NewWorkspace {
    pub name: Name,
    pub branch: Branch,
    pub base: String,
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    pub head: CommitId,
    /// `None` if no agent was requested, or if this is an attempt that failed to start.
    pub agent: Option<StartedAgent>,
    /// The tab of the agent or of the shell.
    #[serde(skip)]
    pub tab: Option<Tab>,
}

impl NewWorkspace {
    /// Combines `created` with the result of [`confirm_workspace_start`].
    pub fn from_created(created: CreatedWorkspace, agent: Option<StartedAgent>) -> Result<Self> {
        let CreatedWorkspace { workspace, head, tab, .. } = created;
        let branch_info = workspace.require_branch_info()?;
        let branch = branch_info.branch.clone();
        let base = branch_info.base.get_name().to_owned();
        Ok(Self { name: workspace.name, branch, base, path: workspace.path, head, agent, tab })
    }
}

/// Creates one workspace with at most one agent. If its setup or its agent fails later, the workspace is kept.
pub fn create_single_workspace(
    context: &RequestContext,
    mut request: NewWorkspaceRequest,
    on_event: &mut dyn FnMut(CreationEvent),
) -> Result<NewWorkspace> {
    let app = context.get_app()?;
    let NewWorkspaceTarget { names, project, launch_requests } =
        validate_new_workspace(context, &request, request.launch_options.as_ref())?;
    let launch_request = match launch_requests.as_slice() {
        [] => None,
        [(_, launch_request)] => Some(launch_request),
        _ => return Err(Diagnostic::new(INVALID_ARGUMENT, "several assistants need a group of attempts").into()),
    };
    let start_commit = fetch_remote_refs(context, &project, &mut request, on_event)?;
    let create_request = request.to_create_request(&names, start_commit.as_ref(), context.get_working_directory()?);
    if let Some(RemoteSource::Branch(remote_branch)) = &request.source {
        ensure_tracking_branch_not_checked_out(app, &project, &create_request, remote_branch)?;
    }

    on_event(CreationEvent::Creating(&names.name));
    let created = create_workspace(app, &project, &create_request, launch_request)?;
    report_creation(context, &request, &created, on_event)?;
    let agent = confirm_workspace_start(context, &created, request.setup_mode, request.wait_for_startup, on_event)?;
    NewWorkspace::from_created(created, agent)
}

/// Fetches the base and the source of `request`, and updates its base. Returns the commit of the source, if it has one.
pub fn fetch_remote_refs(
    context: &RequestContext,
    project: &Project,
    request: &mut NewWorkspaceRequest,
    on_event: &mut dyn FnMut(CreationEvent),
) -> Result<Option<CommitId>> {
    let on_fetch = || on_event(CreationEvent::Fetching);
    request.base = fetch_base(context.get_app()?, project, request.base.as_deref(), request.base_fetch, on_fetch)?;
    let Some(source) = &request.source else { return Ok(None) };
    on_event(CreationEvent::Fetching);
    source.fetch_commit(context.get_app()?, project).map(Some)
}

/// Emits [`CreationEvent::Created`] for `created`, and then reports its warnings.
pub fn report_creation(
    context: &RequestContext,
    request: &NewWorkspaceRequest,
    created: &CreatedWorkspace,
    on_event: &mut dyn FnMut(CreationEvent),
) -> Result<()> {
    let CreatedWorkspace { workspace, head, copied_files, warnings, .. } = created;
    on_event(CreationEvent::Created(CreationSummary {
        workspace,
        branch_info: workspace.require_branch_info()?,
        head,
        source: request.source.as_ref(),
        copied_file_count: copied_files.file_count,
    }));
    if !copied_files.skipped_symlinks.is_empty() {
        let paths: Vec<_> = copied_files.skipped_symlinks.iter().map(|path| path.display()).collect();
        let path_list = format_list(&paths, MAX_LISTED_SYMLINK_COUNT);
        let message = format!("these symlinks point outside the repository, and were not copied: {path_list}");
        context.report_warning(Diagnostic::new(WORKSPACE_SYMLINKS_SKIPPED, message));
    }
    report_unknown_repository_keys(context, &workspace.project);
    for warning in warnings {
        context.report_warning(Diagnostic::from_error(warning));
    }
    Ok(())
}

/// Tracks the setup of `created`, then confirms the start of its agent and returns that agent.
pub fn confirm_workspace_start(
    context: &RequestContext,
    created: &CreatedWorkspace,
    setup_mode: SetupMode,
    wait_for_startup: bool,
    on_event: &mut dyn FnMut(CreationEvent),
) -> Result<Option<StartedAgent>> {
    if let Some(run) = &created.setup_run {
        let mut on_setup_event = |event: SetupEvent| on_event(CreationEvent::Setup(event));
        track_setup_run(context, &created.workspace, run, setup_mode, &mut on_setup_event)?;
    }
    let Some(agent) = &created.agent else { return Ok(None) };
    on_event(CreationEvent::AgentStarting(agent));
    let started_agent = confirm_agent_start(context, agent, wait_for_startup)?;
    on_event(CreationEvent::AgentStarted(&started_agent));
    Ok(Some(started_agent))
}
