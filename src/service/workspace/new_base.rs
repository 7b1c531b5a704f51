//! Fetches the base of a new workspace.

use crate::common::error::{Diagnostic, INTERRUPTED, Result, define_error_codes, get_error_code, get_error_hint};
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::ref_files::RefFileReader;
use crate::git::refs::{Branch, RefSnapshot};
use crate::project::Project;
use crate::service::workspace::new_request::BaseFetch;
use crate::workspace::base::Base;
use crate::workspace::base::resolve::get_configured_base;

define_error_codes! {
    /// The remote branch that a new workspace is based on could not be fetched.
    WORKSPACE_BASE_FETCH_FAILED: Failed,
}

/// Fetches what `policy` requires for the base `revision`, and returns the revision to start from.
///
/// `on_fetch` is called before a fetch starts.
pub fn fetch_base(
    app: &AppContext,
    project: &Project,
    revision: Option<&str>,
    policy: BaseFetch,
    on_fetch: impl FnOnce(),
) -> Result<Option<String>> {
    let named_revision = revision.or(get_configured_base(app, project));
    let may_need_fetch = match policy {
        BaseFetch::Always => true,
        BaseFetch::IfRemote => named_revision.is_some_and(|revision| !is_local_branch(project, revision)),
        BaseFetch::Never => false,
    };
    if !may_need_fetch {
        return Ok(revision.map(String::from));
    }
    let git = project.open_git(app)?;
    let refs = git.read_refs()?;
    let Some(remote_branch) = find_remote_branch(&git, &refs, named_revision, policy) else {
        return Ok(revision.map(String::from));
    };
    on_fetch();
    if let Err(error) = git.fetch_branch(&remote_branch) {
        // A refusal has its own hint.
        if get_error_code(&error) == INTERRUPTED || get_error_hint(&error).is_some() {
            return Err(error);
        }
        let diagnostic =
            Diagnostic::new(WORKSPACE_BASE_FETCH_FAILED, format!("cannot fetch `{remote_branch}`: {error:#}"));
        let was_fetched_before = refs.get_commit(&format!("refs/remotes/{remote_branch}")).is_some();
        let hint = match policy {
            BaseFetch::Always => "omit `--fetch` to start from what was last fetched",
            _ if was_fetched_before => "add `--no-fetch` to start from what was last fetched",
            _ => "see the remote's branches with `git ls-remote --heads`",
        };
        return Err(diagnostic.with_hint(hint).into());
    }
    if revision.is_none() {
        return Ok(None);
    }
    let refs = git.read_refs()?;
    let (base, _) = Base::resolve_base(&git, &refs, revision)?;
    Ok(Some(base.prefer_newer_upstream(&git, &refs)?.source))
}

/// Returns `true` only if `revision` is a local branch. It starts no process.
fn is_local_branch(project: &Project, revision: &str) -> bool {
    let reader = RefFileReader::open_repository(&project.common_dir);
    reader
        .zip(revision.parse::<Branch>().ok())
        .is_some_and(|(reader, branch)| reader.read_ref(&branch.to_ref_name()).is_some())
}

/// Returns the branch to fetch, in the form `REMOTE/BRANCH`.
fn find_remote_branch(git: &Git, refs: &RefSnapshot, revision: Option<&str>, policy: BaseFetch) -> Option<String> {
    let remote_ref = match (Base::resolve_base(git, refs, revision), revision) {
        (Ok((base, _)), _) => match Branch::from_ref(&base.source) {
            Some(branch) => refs.get_upstream(&branch).filter(|_| policy == BaseFetch::Always).map(String::from),
            None => Some(base.source),
        },
        // The branch may never have been fetched.
        (Err(_), Some(revision)) => revision.parse::<Branch>().ok().map(|name| format!("refs/remotes/{name}")),
        (Err(_), None) => None,
    };
    let remote_branch = remote_ref.as_deref()?.strip_prefix("refs/remotes/")?;
    git.has_remote_of_branch(remote_branch).then(|| remote_branch.into())
}
