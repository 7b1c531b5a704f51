//! Fetches the remote bases of workspaces, and syncs each workspace with its base.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::{format_path_list, quote_shell_path};
use crate::context::app::AppContext;
use crate::git::hooks::Verification;
use crate::git::refs::CommitId;
use crate::merge::sync::{LocalCommits, SyncOptions, SyncResult, change_workspace_base};
use crate::merge::types::MergeOutcome;
use crate::pull_request::stack::sort_parents_first;
use crate::pull_request::sync::{fetch_bases, sync_after_integration, sync_with_fetched_base};
use crate::service::context::RequestContext;
use crate::service::workspace::batch::{BatchEvent, BatchOperation, BatchResponse, run_batch};
use crate::service::workspace::new_base::fetch_base;
use crate::service::workspace::new_request::BaseFetch;
use crate::workspace::Workspace;
use crate::workspace::base::Base;

define_error_codes! {
    /// A workspace conflicts with the base that it is synced with.
    SYNC_CONFLICT: Refused,
    /// The new base of a workspace is its own branch, or a branch that is based on it.
    SYNC_BASE_CYCLE: Refused,
}

/// A request to sync workspaces with their bases.
#[derive(Debug, Serialize, Deserialize)]
pub struct SyncWorkspacesRequest {
    /// The workspaces. An empty list selects the current workspace.
    pub names: Vec<String>,
    /// Selects every live workspace instead of `names`.
    pub select_all: bool,
    /// Uses remote bases as they were last fetched.
    pub skip_fetch: bool,
    /// The revision that becomes the base of each workspace.
    pub new_base: Option<String>,
    pub options: SyncOptions,
}

/// The result for one workspace.
#[derive(Serialize)]
pub struct SyncReport {
    pub name: Name,
    /// The branch or commit that the workspace was synced with.
    pub base: String,
    /// The workspace's new `HEAD`, or `None` if it was already up to date.
    pub commit: Option<CommitId>,
    /// The workspace's remote branch, if its new commits were brought in before those of `base`.
    #[serde(skip)]
    pub remote_branch: Option<String>,
}

/// The progress of a sync.
pub enum SyncEvent<'a> {
    /// The fetch of a remote branch, such as `origin/main`, starts.
    Fetching {
        remote_branch: &'a str,
    },
    Batch(BatchEvent<'a, SyncReport>),
}

/// Syncs the selected workspaces, each after those that it is stacked on. A failure of one does not stop the others.
///
/// The response has a result for each workspace that was synced or was already up to date.
pub fn sync_workspaces(
    context: &RequestContext,
    request: SyncWorkspacesRequest,
    on_event: &mut dyn FnMut(SyncEvent),
) -> Result<BatchResponse<SyncReport>> {
    let workspaces = if request.select_all {
        context.list_branch_workspaces()?
    } else {
        context.resolve_workspaces(&request.names)?
    };
    let app = context.get_app()?;
    let workspaces = sort_parents_first(app, workspaces)?;
    let options = &request.options;
    context.resolve_verification(options.verification == Verification::Skip)?;
    let project = context.resolve_project()?;
    let new_base = match &request.new_base {
        Some(revision) => {
            let policy = if request.skip_fetch { BaseFetch::Never } else { BaseFetch::IfRemote };
            let on_fetch = || on_event(SyncEvent::Fetching { remote_branch: revision });
            fetch_base(app, &project, Some(revision), policy, on_fetch)?;
            let git = project.open_git(app)?;
            Some(Base::resolve_in_directory(&git, &git.read_refs()?, revision, context.get_working_directory()?)?)
        }
        None => None,
    };
    if new_base.is_none() && !request.skip_fetch && !options.use_target_branch {
        fetch_bases(app, &workspaces, &mut |remote_branch| on_event(SyncEvent::Fetching { remote_branch }))?;
    }
    let sync_one_workspace = |workspace: &Workspace| {
        new_base.iter().try_for_each(|new_base| ensure_no_base_cycle(app, workspace, new_base))?;
        let sync_base = || match &new_base {
            Some(new_base) => change_workspace_base(app, workspace, new_base.clone(), options),
            None => sync_with_fetched_base(app, workspace, options, LocalCommits::Include),
        };
        let result = if request.skip_fetch || options.use_target_branch {
            sync_base()?
        } else {
            sync_after_integration(app, workspace, options, sync_base)?
        };
        build_sync_report(workspace, result)
    };
    Ok(run_batch(BatchOperation::Sync, &workspaces, |event| on_event(SyncEvent::Batch(event)), sync_one_workspace))
}

/// Fails if following the bases from `new_base` leads to the branch of `workspace`.
fn ensure_no_base_cycle(app: &AppContext, workspace: &Workspace, new_base: &Base) -> Result<()> {
    let own_ref = workspace.require_branch_info()?.branch.to_ref_name();
    let workspaces = Workspace::list_for_project(app, &workspace.project)?;
    let find_parent_base = |base: &&Base| {
        let mut branch_infos = workspaces.iter().filter_map(|other| other.branch_info.as_ref());
        branch_infos.find(|branch_info| branch_info.branch.to_ref_name() == base.source).map(|parent| &parent.base)
    };
    if std::iter::successors(Some(new_base), find_parent_base).take(workspaces.len()).all(|base| base.source != own_ref)
    {
        return Ok(());
    }
    let message = format!(
        "`{}` cannot be the base of `{}`, because it is that workspace or is based on it",
        new_base.get_name(),
        workspace.name
    );
    Err(Diagnostic::new(SYNC_BASE_CYCLE, message).with_hint("see the bases with `inspan workspace list`").into())
}

fn build_sync_report(workspace: &Workspace, result: SyncResult) -> Result<SyncReport> {
    let SyncResult { source_name, earlier_source_name, outcome, paused_command } = result;
    let commit = match outcome {
        MergeOutcome::Merged(commit) => Some(commit),
        MergeOutcome::AlreadyMerged => None,
        MergeOutcome::Conflicts(paths) => {
            return Err(build_conflict_error(
                workspace,
                &source_name,
                earlier_source_name.as_deref(),
                &paths,
                paused_command,
            )
            .into());
        }
    };
    Ok(SyncReport { name: workspace.name.clone(), base: source_name, commit, remote_branch: earlier_source_name })
}

fn build_conflict_error(
    workspace: &Workspace,
    source_name: &str,
    earlier_source_name: Option<&str>,
    paths: &[PathBuf],
    paused_command: Option<&str>,
) -> Diagnostic {
    let summary = format!("`{}` conflicts with `{source_name}` in {}", workspace.name, format_path_list(paths));
    let effect = earlier_source_name.map_or("is unchanged".into(), |name| format!("has only taken `{name}`"));
    match paused_command {
        None => Diagnostic::new(SYNC_CONFLICT, format!("{summary}; the workspace {effect}"))
            .with_hint("add `--keep-conflicts` to resolve them there"),
        Some(subcommand) => {
            let command = format!("git -C {} {subcommand}", quote_shell_path(&workspace.path));
            let hint = format!("resolve and add the files, then run `{command} --continue`; or `{command} --abort`");
            Diagnostic::new(SYNC_CONFLICT, summary).with_hint(hint)
        }
    }
}
