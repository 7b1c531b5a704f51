//! Plans and executes the teardown of several workspaces, for `shelve`, `remove`, `clean` and `merge`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{mem, slice};

use serde::Serialize;

use crate::agent::Agent;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::WorkspaceId;
use crate::common::name::Name;
use crate::common::text::serialize_path;
use crate::context::app::AppContext;
use crate::git::refs::{Branch, CommitId};
use crate::service::context::RequestContext;
use crate::service::deferred_close::DeferredClose;
use crate::service::workspace::batch::{BatchEvent, BatchOperation, BatchResponse, run_batch};
use crate::service::workspace::fallback_session::find_fallback_session;
use crate::service::workspace::retention::list_retention_reasons;
use crate::service::workspace::teardown::{Teardown, TeardownPrecheck, validate_teardown};
use crate::tab::close::CallerPane;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::removal::RemovedWorkspace;
use crate::workspace::lifecycle::teardown_intent::TeardownMode;

define_error_codes! {
    /// A workspace that `workspace clean` had selected changed before its removal, and was kept.
    WORKSPACE_NO_LONGER_CLEANABLE: Refused,
}

/// The workspaces of one project that are to be shelved or removed. Creating a plan changes nothing.
#[derive(Serialize)]
pub struct TeardownPlan {
    /// What the teardown does to each workspace, for a confirmation.
    pub effects: Vec<TeardownEffect>,
    #[serde(skip)]
    mode: TeardownMode,
    #[serde(skip)]
    workspaces: Vec<Workspace>,
    /// Each workspace is checked again before its removal, and kept if `workspace clean` would no longer select it.
    #[serde(skip)]
    is_cleanup: bool,
    /// The validation of the first workspace. Its removal can change which commits of the others are on their base.
    #[serde(skip)]
    first_precheck: Option<TeardownPrecheck>,
}

/// What the teardown of one workspace affects.
#[derive(Serialize)]
pub struct TeardownEffect {
    pub name: Name,
    /// A summary of the work that is not on the base.
    pub unsaved_work: Option<String>,
    /// The number of agents that are stopped.
    pub running_agent_count: usize,
    /// The large ignored entries that are deleted permanently.
    pub paths_to_delete: Vec<PathBuf>,
}

/// The response of [`execute_teardown`].
#[derive(Serialize)]
pub struct TeardownResponse {
    #[serde(flatten)]
    pub batch: BatchResponse<TeardownResult>,
    #[serde(skip)]
    pub deferred_close: DeferredClose,
}

/// The result for one workspace.
#[derive(Serialize)]
#[serde(untagged)]
pub enum TeardownResult {
    Shelved(ShelvingResult),
    Removed(RemovalResult),
}

/// A workspace that was shelved.
#[derive(Serialize)]
pub struct ShelvingResult {
    pub name: Name,
    #[serde(rename = "shelf", serialize_with = "serialize_path")]
    pub shelf_directory: PathBuf,
}

/// A workspace that was removed.
#[derive(Serialize)]
pub struct RemovalResult {
    pub name: Name,
    /// The commit that was checked out, or else `branch_tip`.
    pub head: Option<CommitId>,
    #[serde(rename = "branch_deleted")]
    pub was_branch_deleted: bool,
    pub rescue_ref: String,
    #[serde(rename = "trash", serialize_with = "serialize_path")]
    pub trash_directory: PathBuf,
    #[serde(skip)]
    pub branch: Branch,
    /// `None` if the branch no longer existed.
    #[serde(skip)]
    pub branch_tip: Option<CommitId>,
    /// A summary of the work that was not on the base.
    #[serde(skip)]
    pub unsaved_work: Option<String>,
}

impl TeardownPlan {
    /// Creates a plan without `effects`. Each workspace is validated only after its processes have been stopped.
    fn from_workspaces(mode: TeardownMode, workspaces: Vec<Workspace>) -> Self {
        Self { effects: Vec::new(), mode, workspaces, is_cleanup: false, first_precheck: None }
    }

    /// Creates the plan that removes the merged `workspaces` for `workspace clean`.
    pub(super) fn from_merged_workspaces(workspaces: Vec<Workspace>) -> Self {
        Self { is_cleanup: true, ..Self::from_workspaces(TeardownMode::Remove, workspaces) }
    }

    /// Validates all `workspaces` and creates their plan. If one is refused, the whole plan is.
    pub(super) fn validate_workspaces(
        app: &AppContext,
        mode: TeardownMode,
        workspaces: Vec<Workspace>,
        mut paths_to_delete: HashMap<WorkspaceId, Vec<PathBuf>>,
    ) -> Result<Self> {
        let mut plan = Self::from_workspaces(mode, workspaces);
        let Some(first_workspace) = plan.workspaces.first() else { return Ok(plan) };
        let git = first_workspace.project.open_git(app)?;
        for workspace in &plan.workspaces {
            let unsaved_work = validate_teardown(app, &git, workspace, mode)?;
            let unsaved_work_summary = unsaved_work.format_summary();
            plan.first_precheck.get_or_insert_with(|| TeardownPrecheck::new(git.clone(), unsaved_work));
            let agents = Agent::list_in_workspace(app, &workspace.id)?;
            plan.effects.push(TeardownEffect {
                name: workspace.name.clone(),
                unsaved_work: unsaved_work_summary,
                running_agent_count: agents.iter().filter(|agent| agent.tab.is_some()).count(),
                paths_to_delete: paths_to_delete.remove(&workspace.id).unwrap_or_default(),
            });
        }
        Ok(plan)
    }

    /// Returns whether the plan shelves or removes its workspaces.
    pub fn get_operation(&self) -> BatchOperation {
        if self.mode == TeardownMode::Shelve { BatchOperation::Shelve } else { BatchOperation::Remove }
    }
}

/// Plans the teardown of `workspaces` that another use case has resolved, and fails if it is refused for any of them.
pub fn plan_teardown(context: &RequestContext, mode: TeardownMode, workspaces: Vec<Workspace>) -> Result<TeardownPlan> {
    TeardownPlan::validate_workspaces(context.get_app()?, mode, workspaces, HashMap::new())
}

/// Shelves or removes each workspace of `plan`. A failure of one does not stop the others.
pub fn execute_teardown(
    context: &RequestContext,
    mut plan: TeardownPlan,
    on_event: impl FnMut(BatchEvent<TeardownResult>),
) -> Result<TeardownResponse> {
    let app = context.get_app()?;
    let fallback_session = match plan.workspaces.first() {
        Some(workspace) => find_fallback_session(app, &workspace.project)?,
        None => None,
    };
    let mut precheck = plan.first_precheck.take();
    let mut caller_pane = CallerPane::default();
    let batch = run_batch(plan.get_operation(), &plan.workspaces, on_event, |workspace| {
        if plan.is_cleanup {
            ensure_still_cleanable(app, workspace)?;
        }
        let effect = plan.effects.iter().find(|effect| effect.name == workspace.name);
        let teardown = Teardown {
            mode: plan.mode,
            paths_to_delete: effect.map_or(&[], |effect| &effect.paths_to_delete),
            fallback_session: fallback_session.as_ref(),
        };
        let outcome = teardown.run_with_precheck(app, workspace, precheck.take())?;
        caller_pane = mem::take(&mut caller_pane).merge_with(outcome.caller_pane);
        for warning in &outcome.warnings {
            context.report_warning(Diagnostic::from_error(warning));
        }
        build_teardown_result(workspace, plan.mode, outcome.removed, outcome.unmerged_work)
    });
    Ok(TeardownResponse { batch, deferred_close: DeferredClose { caller_pane, fallback_session } })
}

fn ensure_still_cleanable(app: &AppContext, workspace: &Workspace) -> Result<()> {
    let git = workspace.project.open_git(app)?;
    let Some(reason) = list_retention_reasons(app, &git, slice::from_ref(workspace))?.pop().flatten() else {
        return Ok(());
    };
    Err(Diagnostic::new(WORKSPACE_NO_LONGER_CLEANABLE, format!("`{}` was kept: {reason}", workspace.name)).into())
}

fn build_teardown_result(
    workspace: &Workspace,
    mode: TeardownMode,
    removed: RemovedWorkspace,
    unsaved_work: Option<String>,
) -> Result<TeardownResult> {
    let name = workspace.name.clone();
    let RemovedWorkspace { entry, rescue_ref, was_branch_deleted } = removed;
    if mode == TeardownMode::Shelve {
        return Ok(TeardownResult::Shelved(ShelvingResult { name, shelf_directory: entry.files_directory }));
    }
    Ok(TeardownResult::Removed(RemovalResult {
        name,
        head: entry.head.or_else(|| entry.tip.clone()),
        was_branch_deleted,
        rescue_ref,
        trash_directory: entry.files_directory,
        branch: workspace.require_branch_info()?.branch.clone(),
        branch_tip: entry.tip,
        unsaved_work,
    }))
}
