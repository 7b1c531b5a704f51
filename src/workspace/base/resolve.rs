//! Resolves a revision, or the project's default, to a base.

use std::path::Path;

use crate::common::error::{Context, Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::text::find_closest_match;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::discover::discover_repository;
use crate::git::refs::{Branch, CommitId, RefSnapshot, get_short_ref_name, parse_remote_branch_name};
use crate::project::Project;
use crate::workspace::base::default_branch::{detect_default_branch, find_branch_ref};
use crate::workspace::base::types::Base;

define_error_codes! {
    /// No branch, tag or commit has the name that was given as the base.
    WORKSPACE_BASE_NOT_FOUND: Failed,
}

const MAX_REVISION_LENGTH: usize = 200;

/// Returns the value of the setting `projects.NAME.base`.
pub fn get_configured_base<'a>(app: &'a AppContext, project: &Project) -> Option<&'a str> {
    let (_, settings) = app.config.projects.iter().find(|(name, _)| project.name.matches_ignore_case(name))?;
    settings.base.as_deref()
}

impl Base {
    /// Resolves `revision`, or the default branch if it is `None`, to a base and its current commit.
    ///
    /// `HEAD` in `revision` refers to `checkout`.
    pub fn resolve_base(checkout: &Git, refs: &RefSnapshot, revision: Option<&str>) -> Result<(Self, CommitId)> {
        let source = match revision {
            Some(revision) => resolve_base_source(checkout, refs, revision)?,
            None => detect_default_branch(checkout, refs)?,
        };
        let commit = match refs.get_commit(&source) {
            Some(commit) => commit.clone(),
            None => source.parse()?,
        };
        let target = match derive_local_branch(refs, &source) {
            Some(branch) => branch,
            None => {
                let default_ref = detect_default_branch(checkout, refs)?;
                derive_local_branch(refs, &default_ref)
                    .with_context(|| format!("the default branch `{default_ref}` has an invalid name"))?
            }
        };
        Ok((Self::new(source, target, refs), commit))
    }

    /// Resolves `revision`, in which `HEAD` refers to the checkout of `git` that contains `directory`.
    pub fn resolve_in_directory(git: &Git, refs: &RefSnapshot, revision: &str, directory: &Path) -> Result<Self> {
        let checkout =
            discover_repository(directory).ok().flatten().and_then(|paths| git.open_checkout(&paths.root).ok());
        Ok(Self::resolve_base(checkout.as_ref().unwrap_or(git), refs, Some(revision))?.0)
    }

    /// Resolves the project's default base: the configured one, or else the default branch.
    pub fn resolve_default_base(app: &AppContext, project: &Project, git: &Git, refs: &RefSnapshot) -> Result<Self> {
        let revision = get_configured_base(app, project);
        let result = Self::resolve_base(git, refs, revision).map(|(base, _)| base);
        match revision {
            Some(_) => result.with_context(|| format!("the setting `projects.{}.base` is invalid", project.name)),
            None => result,
        }
    }

    /// Replaces a local branch as the source with its upstream, if the local branch is only behind that.
    pub fn prefer_newer_upstream(self, git: &Git, refs: &RefSnapshot) -> Result<Self> {
        if let Some(branch) = Branch::from_ref(&self.source)
            && let Some(upstream) = refs.get_upstream(&branch)
            && let (Some(local_tip), Some(upstream_tip)) = (refs.get_branch_tip(&branch), refs.get_commit(upstream))
            && local_tip != upstream_tip
            && refs.find_tracking_branch(upstream).as_ref() == Some(&branch)
            && git.is_ancestor(local_tip, upstream_tip)?
        {
            return Ok(Self::new(upstream.into(), self.target, refs));
        }
        Ok(self)
    }
}

/// Returns the local branch that corresponds to a local or remote-tracking ref. That branch need not exist.
fn derive_local_branch(refs: &RefSnapshot, ref_name: &str) -> Option<Branch> {
    Branch::from_ref(ref_name)
        .or_else(|| refs.find_tracking_branch(ref_name))
        .or_else(|| parse_remote_branch_name(ref_name)?.parse().ok())
}

/// Resolves `revision` to a value for [`Base::source`].
fn resolve_base_source(checkout: &Git, refs: &RefSnapshot, revision: &str) -> Result<String> {
    if revision.is_empty()
        || revision.len() > MAX_REVISION_LENGTH
        || revision.starts_with('-')
        || revision.contains("..")
    {
        return Err(Diagnostic::new(INVALID_ARGUMENT, format!("`{revision}` is not a branch, tag or commit")).into());
    }
    let current_branch = if matches!(revision, "HEAD" | "@") { checkout.get_current_branch()? } else { None };
    let candidates = [
        current_branch.map(|branch| branch.to_ref_name()),
        Some(format!("refs/heads/{revision}")),
        Some(format!("refs/remotes/{revision}")),
        Some(revision.to_owned()),
    ];
    if let Some(ref_name) = candidates.into_iter().flatten().find(|ref_name| refs.get_commit(ref_name).is_some()) {
        return Ok(refs.get_symbolic_target(&ref_name).unwrap_or(&ref_name).to_owned());
    }
    if let Some(commit) = checkout.resolve_commit(revision)? {
        return Ok(commit.to_string());
    }
    find_branch_ref(refs, revision).ok_or_else(|| build_base_not_found_error(refs, revision).into())
}

fn build_base_not_found_error(refs: &RefSnapshot, revision: &str) -> Diagnostic {
    let suggestion = find_closest_match(revision, refs.iter_ref_names().map(get_short_ref_name))
        .map(|closest| format!("; did you mean `{closest}`?"))
        .unwrap_or_default();
    Diagnostic::new(WORKSPACE_BASE_NOT_FOUND, format!("no branch, tag or commit is named `{revision}`{suggestion}"))
        .with_hint("see the branches with `git branch --all`, or get new ones with `git fetch`")
}
