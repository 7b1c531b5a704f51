//! Determines the default branch of a repository.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::git::Git;
use crate::git::refs::{DEFAULT_BRANCH_NAMES, RefSnapshot, parse_remote_branch_name};

define_error_codes! {
    /// The repository or the checkout has no commits yet.
    WORKSPACE_HAS_NO_COMMITS: Failed,
    /// No base was given, and the repository's default branch cannot be determined.
    WORKSPACE_DEFAULT_BASE_UNKNOWN: Failed,
}

/// Returns the ref of the default branch, which is a local branch if one corresponds to it.
pub(super) fn detect_default_branch(git: &Git, refs: &RefSnapshot) -> Result<String> {
    if let Some(ref_name) = find_remote_default_branch(refs) {
        return Ok(ref_name);
    }
    let read_head_branch = || -> Result<Option<String>> {
        let branch = git.to_repository().get_current_branch()?;
        Ok(branch.and_then(|branch| find_local_branch_ref(refs, branch.as_str())))
    };
    // Nobody switches the `HEAD` of a bare repository to a feature branch.
    if git.is_bare_repository()
        && let Some(ref_name) = read_head_branch()?
    {
        return Ok(ref_name);
    }
    let conventional_ref = (DEFAULT_BRANCH_NAMES.iter().find_map(|name| find_local_branch_ref(refs, name)))
        .or_else(|| DEFAULT_BRANCH_NAMES.iter().find_map(|name| find_branch_ref(refs, name)));
    if let Some(ref_name) = conventional_ref {
        return Ok(ref_name);
    }
    read_head_branch()?.ok_or_else(|| build_no_default_branch_error(refs).into())
}

/// Returns the branch that the `HEAD` of the most relevant remote names.
fn find_remote_default_branch(refs: &RefSnapshot) -> Option<String> {
    // In a fork, the default branch tracks the original repository, and feature branches track the fork.
    let tracked_default = refs.iter_remote_heads().find_map(|remote_ref| refs.find_tracking_branch(remote_ref));
    if let Some(branch) = tracked_default {
        return Some(branch.to_ref_name());
    }
    // `git remote add` creates no `HEAD` before git 2.48, so the tracked remote may have none.
    let is_tracking = |name: &&str| name.parse().is_ok_and(|branch| refs.get_upstream(&branch).is_some());
    let untracked_default = || refs.iter_remote_heads().find(|remote_ref| is_remote_tracked(refs, remote_ref));
    let remote_ref = match (untracked_default(), DEFAULT_BRANCH_NAMES.into_iter().find(is_tracking)) {
        (Some(remote_ref), _) => remote_ref,
        (None, Some(name)) => return find_local_branch_ref(refs, name),
        (None, None) => refs.iter_remote_heads().next()?,
    };
    find_local_branch_ref(refs, parse_remote_branch_name(remote_ref)?).or_else(|| Some(remote_ref.into()))
}

/// Returns whether any local branch tracks a branch of the remote that `remote_ref` belongs to.
fn is_remote_tracked(refs: &RefSnapshot, remote_ref: &str) -> bool {
    let prefix = parse_remote_branch_name(remote_ref).and_then(|name| remote_ref.strip_suffix(name));
    prefix.is_some_and(|prefix| refs.iter_upstreams().any(|upstream| upstream.starts_with(prefix)))
}

fn find_local_branch_ref(refs: &RefSnapshot, branch_name: &str) -> Option<String> {
    let ref_name = format!("refs/heads/{branch_name}");
    refs.get_commit(&ref_name).is_some().then_some(ref_name)
}

/// Returns the ref of the local branch `branch_name`, or else of a remote-tracking branch with that name.
pub(super) fn find_branch_ref(refs: &RefSnapshot, branch_name: &str) -> Option<String> {
    find_local_branch_ref(refs, branch_name)
        .or_else(|| refs.list_remote_tracking_refs(branch_name).first().map(|&ref_name| ref_name.into()))
}

fn build_no_default_branch_error(refs: &RefSnapshot) -> Diagnostic {
    if refs.iter_ref_names().next().is_none() {
        Diagnostic::new(WORKSPACE_HAS_NO_COMMITS, "this repository has no commits yet")
            .with_hint("create the first with `git commit --allow-empty -m 'Start'`")
    } else {
        Diagnostic::new(WORKSPACE_DEFAULT_BASE_UNKNOWN, "cannot determine the default branch")
            .with_hint("name one with `--base BRANCH`")
    }
}
