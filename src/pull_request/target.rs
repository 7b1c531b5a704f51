//! Determines the remote branch and the forge that a pull request goes to.

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::forge::detect::{ForgeLocation, detect_forge, open_forge};
use crate::forge::interface::is_transient_error;
use crate::forge::types::HeadBranch;
use crate::git::Git;
use crate::git::hooks::GitOperation;
use crate::git::refs::RefSnapshot;
use crate::git::transport::{Direction, RemoteBranch};
use crate::project::Project;
use crate::pull_request::pushed_branch::PushedBranch;
use crate::pull_request::stack::list_stack;
use crate::workspace::Workspace;
use crate::workspace::base::Base;

/// The branch that the pull request of a workspace is to be merged into.
pub(super) struct PullRequestTarget {
    pub base: RemoteBranch,
    /// The workspace that is pushed to `base`, in a stack.
    pub parent: Option<Workspace>,
}

impl PullRequestTarget {
    /// Resolves the target of `workspace`. It uses no network, so the branch may not exist.
    pub fn resolve_for_workspace(
        app: &AppContext,
        git: &Git,
        refs: &RefSnapshot,
        workspace: &Workspace,
    ) -> Result<Self> {
        let stack = list_stack(app, workspace)?;
        let root_info = stack[stack.len() - 1].require_branch_info()?;
        let mut base = if root_info.is_own_target() {
            resolve_remote_base(git, refs, &Base::resolve_default_base(app, &workspace.project, git, refs)?)?
        } else {
            resolve_remote_base(git, refs, &root_info.base)?
        };
        let parent = stack.into_iter().nth(1);
        if let Some(parent) = &parent {
            base.branch = match PushedBranch::find_for_workspace(app, &parent.id)? {
                Some(pushed_branch) => pushed_branch.destination.branch,
                None => parent.require_branch_info()?.branch.clone(),
            };
        }
        Ok(Self { base, parent })
    }
}

/// Returns the remote branch that corresponds to `base`.
fn resolve_remote_base(git: &Git, refs: &RefSnapshot, base: &Base) -> Result<RemoteBranch> {
    let branch = &base.target;
    // `git switch -c feature origin/main` also tracks `origin/main`, but is another branch.
    let mirrored_ref =
        refs.get_upstream(branch).filter(|upstream| refs.find_tracking_branch(upstream).as_ref() == Some(branch));
    let same_name_refs = refs.list_remote_tracking_refs(branch.as_str());
    let mut candidates = [base.source.as_str()].into_iter().chain(mirrored_ref).chain(same_name_refs);
    match candidates.find_map(RemoteBranch::from_tracking_ref) {
        Some(remote_branch) => Ok(remote_branch),
        None => Ok(RemoteBranch { remote: git.select_push_remote(branch, None)?, branch: branch.clone() }),
    }
}

/// Determines the forge and the repository of one of the URLs of `remote`.
pub(super) fn detect_remote_forge(
    app: &AppContext,
    project: &Project,
    git: &Git,
    remote: &str,
    direction: Direction,
) -> Result<ForgeLocation> {
    let settings = app.config.projects.iter().find(|(name, _)| project.name.matches_ignore_case(name));
    detect_forge(&git.list_remote_urls(remote, direction)?, settings.and_then(|(_, settings)| settings.forge))
}

/// Determines the repository that has the default base of `project`.
pub fn detect_project_forge(app: &AppContext, project: &Project) -> Result<ForgeLocation> {
    let git = project.open_git(app)?;
    let refs = git.read_refs()?;
    let base = resolve_remote_base(&git, &refs, &Base::resolve_default_base(app, project, &git, &refs)?)?;
    detect_remote_forge(app, project, &git, &base.remote, Direction::Fetch)
}

/// Fails unless workspaces with `base` can be pushed and get pull requests. Returns the remote-tracking ref of the
/// branch that those go to.
pub fn check_push_preconditions(app: &AppContext, project: &Project, base: &Base) -> Result<String> {
    let repository = project.open_git(app)?;
    let git = repository.open_checkout(&project.root).unwrap_or(repository);
    let remote_base = resolve_remote_base(&git, &git.read_refs()?, base)?;
    git.ensure_transport_approved()?;
    git.ensure_operation_approved(GitOperation::Push)?;
    let ForgeLocation { kind, repository } =
        detect_remote_forge(app, project, &git, &remote_base.remote, Direction::Fetch)?;
    // Any request tests the login.
    let head = HeadBranch { repository: repository.clone(), branch: remote_base.branch.clone() };
    match open_forge(kind, &repository)?.find_pull_request(&head) {
        Err(error) if !is_transient_error(&error) => Err(error),
        _ => Ok(remote_base.to_tracking_ref()),
    }
}
