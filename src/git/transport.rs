//! Selects remotes, and queries them without updating a local branch.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::common::error::{Diagnostic, Error, Result, define_error_codes, get_error_code};
use crate::git::Git;
use crate::git::refs::{Branch, CommitId};
use crate::git::remote::REMOTE_NOT_FOUND;
use crate::process::{Command, PROCESS_FAILED, PROCESS_TIMED_OUT};

define_error_codes! {
    /// git could not reach a remote or log in to it, or the remote answered with a server error.
    REMOTE_UNAVAILABLE: Failed,
}

const DEFAULT_REMOTE: &str = "origin";
/// A remote that exists only for one command, so that a URL with credentials is not an argument.
const PUSH_URL_REMOTE: &str = "inspan-push-url";
const PUSH_URL_VARIABLE: &str = "INSPAN_PUSH_URL";

/// Selects one of the two URLs of a remote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Fetch,
    Push,
}

/// A branch of a remote. It displays as `origin/main`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RemoteBranch {
    pub remote: String,
    pub branch: Branch,
}

impl RemoteBranch {
    /// Parses a full ref name, or returns `None` if it is not a remote-tracking ref.
    pub fn from_tracking_ref(name: &str) -> Option<Self> {
        let (remote, branch) = name.strip_prefix("refs/remotes/")?.split_once('/')?;
        Some(Self { remote: remote.into(), branch: branch.parse().ok()? })
    }

    /// Returns the full name of its remote-tracking ref.
    pub fn to_tracking_ref(&self) -> String {
        format!("refs/remotes/{self}")
    }
}

impl fmt::Display for RemoteBranch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.remote, self.branch)
    }
}

impl Git {
    /// Returns `origin`, or the only remote.
    pub fn select_default_remote(&self) -> Result<String> {
        let keys = self.guard.effective_settings.keys();
        let names: BTreeSet<&str> = keys.filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url")).collect();
        let (message, hint) = match names.first() {
            _ if names.contains(DEFAULT_REMOTE) => return Ok(DEFAULT_REMOTE.into()),
            Some(&name) if names.len() == 1 => return Ok(name.into()),
            Some(_) => (
                "the repository has several remotes, and none is named `origin`",
                "choose one with `git config remote.pushDefault REMOTE`",
            ),
            None => ("the repository has no remote", "add one with `git remote add origin URL`"),
        };
        Err(Diagnostic::new(REMOTE_NOT_FOUND, message).with_hint(hint).into())
    }

    /// Returns the remote to which `git push` would push `branch`, or else `fallback_remote`.
    pub fn select_push_remote(&self, branch: &Branch, fallback_remote: Option<&str>) -> Result<String> {
        let keys =
            [format!("branch.{branch}.pushremote"), "remote.pushdefault".into(), format!("branch.{branch}.remote")];
        let Some((key, remote)) =
            keys.iter().find_map(|key| Some((key, self.get_setting(key).filter(|it| *it != ".")?)))
        else {
            return self.select_default_remote().or_else(|error| fallback_remote.map(String::from).ok_or(error));
        };
        if self.get_setting(&format!("remote.{remote}.url")).is_none() {
            // The value is omitted, because it can be a URL with credentials.
            let message = format!("git's setting `{key}` does not name a remote of the repository");
            return Err(Diagnostic::new(REMOTE_NOT_FOUND, message).with_hint("see them with `git remote -v`").into());
        }
        Ok(remote.into())
    }

    /// Returns the URL of `remote` after git's `insteadOf` rules, and then as it is configured.
    pub fn list_remote_urls(&self, remote: &str, direction: Direction) -> Result<Vec<String>> {
        let push_url = self.get_setting(&format!("remote.{remote}.pushurl")).filter(|_| direction == Direction::Push);
        let configured_url = push_url.or(self.get_setting(&format!("remote.{remote}.url")));
        Ok([self.resolve_remote_url(remote, direction)?].into_iter().chain(configured_url.map(String::from)).collect())
    }

    fn resolve_remote_url(&self, remote: &str, direction: Direction) -> Result<String> {
        let command = self.build_command(["remote", "get-url"]);
        command.with_args((direction == Direction::Push).then_some("--push")).with_args(["--", remote]).capture_text()
    }

    /// Asks the remote for the commit of a branch. Returns `None` if it has no such branch.
    pub fn query_remote_branch(&self, branch: &RemoteBranch, direction: Direction) -> Result<Option<CommitId>> {
        let ref_name = branch.branch.to_ref_name();
        Ok(self.query_remote_refs(&branch.remote, direction, &[&ref_name])?.remove(&ref_name))
    }

    /// Asks `remote` for the refs that match `patterns`, by full name.
    pub(super) fn query_remote_refs(
        &self,
        remote: &str,
        direction: Direction,
        patterns: &[&str],
    ) -> Result<BTreeMap<String, CommitId>> {
        let command = self.build_transport_command(&["ls-remote"], remote, direction)?.with_args(patterns);
        let listing = command.capture_text().map_err(|error| convert_transport_error(remote, error))?;
        listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(id, name)| Ok((name.into(), id.parse()?)))
            .collect()
    }

    /// Fetches `revision` from `remote` unless the repository has `commit`. It updates no ref.
    pub fn fetch_if_missing(
        &self,
        remote: &str,
        direction: Direction,
        revision: &str,
        commit: &CommitId,
    ) -> Result<()> {
        if self.resolve_commit(commit.as_str())?.is_some() {
            return Ok(());
        }
        let arguments =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--refmap="];
        let command = self.build_transport_command(&arguments, remote, direction)?.with_arg(revision);
        command.run_checked().map_err(|error| convert_transport_error(remote, error))
    }

    /// Fetches `branch` into its remote-tracking ref. Returns `None` if the remote has no such branch.
    pub fn fetch_branch_if_present(&self, branch: &RemoteBranch) -> Result<Option<CommitId>> {
        match self.fetch_branch(&branch.to_string()) {
            Ok(commit) => Ok(Some(commit)),
            Err(error)
                if get_error_code(&error) == PROCESS_FAILED
                    && self.query_remote_branch(branch, Direction::Fetch)?.is_none() =>
            {
                Ok(None)
            }
            Err(error) => Err(convert_transport_error(&branch.remote, error)),
        }
    }

    /// Builds `git ARGUMENTS -- REMOTE` for a command that reads from one of the URLs of `remote`.
    fn build_transport_command(&self, arguments: &[&str], remote: &str, direction: Direction) -> Result<Command> {
        self.ensure_transport_approved()?;
        let mut command = self.build_command([]).with_label(format!("git {}", arguments[0]));
        let mut remote = remote;
        if direction == Direction::Push
            && self
                .guard
                .effective_settings
                .keys()
                .any(|key| key.ends_with(".pushurl") || key.ends_with(".pushinsteadof"))
            && let push_url = self.resolve_remote_url(remote, Direction::Push)?
            && push_url != self.resolve_remote_url(remote, Direction::Fetch)?
        {
            command = command
                .with_arg(format!("--config-env=remote.{PUSH_URL_REMOTE}.url={PUSH_URL_VARIABLE}"))
                .with_env_variable(PUSH_URL_VARIABLE, push_url);
            remote = PUSH_URL_REMOTE;
        }
        Ok(self.set_transport_directory(command.with_args(arguments).with_args(["--", remote])))
    }
}

/// Converts the failure or the timeout of a git process that talks to `remote`. Any other error is returned as it is.
pub(super) fn convert_transport_error(remote: &str, error: Error) -> Error {
    if ![PROCESS_FAILED, PROCESS_TIMED_OUT].contains(&get_error_code(&error)) {
        return error;
    }
    Diagnostic::new(REMOTE_UNAVAILABLE, format!("cannot use the remote `{remote}`: {error:#}"))
        .with_hint(format!("test the connection and the login with `git ls-remote {remote} HEAD`"))
        .into()
}
