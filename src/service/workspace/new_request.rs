//! The request for a new workspace or a group of attempts, and its validation.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::agent::lifecycle::launch::LaunchRequest;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result};
use crate::common::name::Name;
use crate::common::text::quote_shell_word;
use crate::context::app::AppContext;
use crate::git::refs::{Branch, CommitId};
use crate::project::Project;
use crate::service::agent::start::{LaunchOptions, build_launch_requests};
use crate::service::context::RequestContext;
use crate::service::workspace::setup::SetupMode;
use crate::workspace::lifecycle::create::CreateWorkspaceRequest;

/// The options of a new workspace, as a front end received them.
#[derive(Debug, Serialize, Deserialize)]
pub struct NewWorkspaceRequest {
    /// The default is derived from `source`.
    pub name: Option<String>,
    /// What to fetch and start at. The default is to start at the tip of `base`.
    pub source: Option<RemoteSource>,
    /// The default is the project's default base.
    pub base: Option<String>,
    pub base_fetch: BaseFetch,
    /// The branch to create or use. The default is the local branch of `source`, or is derived from the name.
    pub branch: Option<Branch>,
    pub setup_mode: SetupMode,
    /// How to launch an agent. `None` opens a shell in a single workspace, and selects the defaults for attempts.
    pub launch_options: Option<LaunchOptions>,
    /// Observes each agent for up to a few seconds, to detect a failed start or a dialog.
    pub wait_for_startup: bool,
}

/// When the remote branch of a base is fetched before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BaseFetch {
    /// Only a base that names a remote branch is fetched.
    IfRemote,
    /// The upstream of a local base is fetched too.
    Always,
    Never,
}

/// A ref on a remote, at which a new workspace starts.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RemoteSource {
    PullRequest {
        remote: String,
        number: u64,
    },
    /// A branch in the form `REMOTE/BRANCH`.
    Branch(Branch),
}

/// The validated names of a [`NewWorkspaceRequest`].
pub struct ResolvedNames {
    pub name: Name,
    /// `None` if the branch is derived from `name`.
    pub branch: Option<Branch>,
}

/// The result of [`validate_new_workspace`].
pub struct NewWorkspaceTarget {
    pub names: ResolvedNames,
    pub project: Project,
    /// The name and a request for each assistant. It is empty without launch options.
    pub launch_requests: Vec<(Name, LaunchRequest)>,
}

/// Validates the names in `request`, the project and `launch_options`. It fetches and creates nothing.
pub fn validate_new_workspace(
    context: &RequestContext,
    request: &NewWorkspaceRequest,
    launch_options: Option<&LaunchOptions>,
) -> Result<NewWorkspaceTarget> {
    let names = request.resolve_names()?;
    let project = context.resolve_project()?;
    let launch_requests = match launch_options {
        Some(options) => build_launch_requests(context, options)?,
        None => Vec::new(),
    };
    Ok(NewWorkspaceTarget { names, project, launch_requests })
}

impl NewWorkspaceRequest {
    /// Validates the name and the branch, and derives those that are missing from `source`.
    pub fn resolve_names(&self) -> Result<ResolvedNames> {
        let source_branch = match &self.source {
            Some(RemoteSource::Branch(remote_branch)) => Some(strip_remote_name(remote_branch)?),
            _ => None,
        };
        let name = match (&self.name, &source_branch, &self.source) {
            (Some(name), _, _) => parse_workspace_name(name)?,
            (None, Some(branch), _) => parse_workspace_name(Name::from_text_lossy(branch.as_str()).as_str())?,
            (None, None, Some(RemoteSource::PullRequest { number, .. })) => format!("pr-{number}").parse()?,
            (None, None, _) => {
                return Err(Diagnostic::new(INVALID_ARGUMENT, "a workspace needs a `name` or a `source`").into());
            }
        };
        Ok(ResolvedNames { name, branch: self.branch.clone().or(source_branch) })
    }

    /// Combines the request with the values that were resolved for it.
    pub fn to_create_request<'a>(
        &'a self,
        names: &'a ResolvedNames,
        start_commit: Option<&'a CommitId>,
        working_directory: &'a Path,
    ) -> CreateWorkspaceRequest<'a> {
        CreateWorkspaceRequest {
            name: &names.name,
            base: self.base.as_deref(),
            branch: names.branch.as_ref(),
            start_commit,
            skip_setup: self.setup_mode == SetupMode::Skip,
            is_unattended: false,
            working_directory,
        }
    }
}

impl RemoteSource {
    /// Fetches the ref into `project`, and returns its commit.
    pub fn fetch_commit(&self, app: &AppContext, project: &Project) -> Result<CommitId> {
        let git = project.open_git(app)?;
        match self {
            Self::PullRequest { remote, number } => {
                git.fetch_ref(remote, &format!("refs/pull/{number}/head"), &format!("refs/inspan/pull/{number}"))
            }
            Self::Branch(remote_branch) => git.fetch_branch(remote_branch.as_str()),
        }
    }
}

/// Parses `text` as a name. If it is valid only as a branch, the error's hint passes it as `--branch`.
fn parse_workspace_name(text: &str) -> Result<Name, Diagnostic> {
    text.parse().map_err(|error: Diagnostic| match text.parse::<Branch>() {
        Ok(branch) => {
            let name = Name::from_text_lossy(text);
            error.with_hint(format!("use `inspan workspace new {name} --branch {}`", quote_shell_word(branch.as_str())))
        }
        Err(_) => error,
    })
}

/// Returns the `BRANCH` of `REMOTE/BRANCH`.
fn strip_remote_name(remote_branch: &Branch) -> Result<Branch> {
    let Some((_, branch_name)) = remote_branch.as_str().split_once('/') else {
        let message = format!("`{remote_branch}` does not have the form REMOTE/BRANCH");
        let hint = format!("try `--from origin/{remote_branch}`");
        return Err(Diagnostic::new(INVALID_ARGUMENT, message).with_hint(hint).into());
    };
    Ok(branch_name.parse()?)
}
