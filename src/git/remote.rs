//! Fetches from a remote.

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::git::Git;
use crate::git::config::entries::is_true;
use crate::git::config::programs::ProgramKind;
use crate::git::refs::CommitId;
use crate::process::Command;

define_error_codes! {
    /// The repository configures a program that a fetch or a push would run, and it is not approved.
    GIT_TRANSPORT_NOT_ALLOWED: Refused,
    /// The repository has no remote with the given name.
    REMOTE_NOT_FOUND: Failed,
}

impl Git {
    /// Fails if a fetch or a push could run a program of the repository that is not approved.
    pub fn ensure_transport_approved(&self) -> Result<()> {
        let kinds = [ProgramKind::FixedTransport, ProgramKind::Transport];
        let Some(setting) = kinds.into_iter().find_map(|kind| self.guard.find_unapproved(kind)) else { return Ok(()) };
        let message =
            format!("a fetch or a push would use the repository's setting `{}`, which is not approved", setting.key);
        Err(Diagnostic::new(GIT_TRANSPORT_NOT_ALLOWED, message).with_hint(self.format_setting_hint(setting)).into())
    }

    /// Makes `command` fail with a refusal if it needs an object that a partial clone may not fetch.
    pub(super) fn explain_blocked_fetch(&self, command: Command) -> Command {
        let setting = self.guard.find_unapproved(ProgramKind::FixedTransport);
        let Some(setting) = setting.filter(|_| self.guard.is_lazy_fetch_blocked) else { return command };
        let message = format!(
            "a missing object would be fetched with the repository's setting `{}`, which is not approved",
            setting.key
        );
        let refusal = Diagnostic::new(GIT_TRANSPORT_NOT_ALLOWED, message);
        // git has no exit status for this failure. Its translations keep the term.
        command.with_known_failure("promisor", refusal.with_hint("review and approve it with `inspan trust allow`"))
    }

    /// Fails if a partial clone lacks a file of `commit`, and may not fetch it.
    pub(super) fn ensure_objects_available(&self, commit: &CommitId) -> Result<()> {
        // A sparse checkout does not need every file.
        if !self.guard.is_lazy_fetch_blocked || self.get_setting("core.sparsecheckout").is_some_and(is_true) {
            return Ok(());
        }
        let arguments = ["rev-list", "--quiet", "--objects", "--no-walk", "--missing=print", commit.as_str(), "--"];
        if self.build_command(arguments).capture_bytes()?.is_empty() {
            Ok(())
        } else {
            self.ensure_transport_approved()
        }
    }

    /// Fetches `remote_ref` of `remote` into `local_ref`, and returns its commit.
    pub fn fetch_ref(&self, remote: &str, remote_ref: &str, local_ref: &str) -> Result<CommitId> {
        self.ensure_transport_approved()?;
        if !self.build_command(["remote"]).capture_text()?.lines().any(|name| name == remote) {
            return Err(Diagnostic::new(REMOTE_NOT_FOUND, format!("the repository has no remote named `{remote}`"))
                .with_hint("see them with `git remote -v`")
                .into());
        }
        let options = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--"];
        let fetch = self.build_command(options).with_args([remote, &format!("+{remote_ref}:{local_ref}")]);
        let fetch = self.set_transport_directory(fetch);
        let old_commit = self.resolve_commit(local_ref)?;
        match fetch.clone().run_checked() {
            // A concurrent fetch has updated the ref, so git's compare-and-swap failed.
            Err(_) if self.resolve_commit(local_ref)? != old_commit => fetch.run_checked()?,
            result => result?,
        }
        let commit =
            self.resolve_commit(local_ref)?.with_context(|| format!("`{remote_ref}` on `{remote}` is not a commit"))?;
        self.fetch_submodules_on_demand(&commit)?;
        Ok(commit)
    }

    /// Makes `command` run in the primary checkout, to which a relative URL of a remote refers.
    pub(super) fn set_transport_directory(&self, command: Command) -> Command {
        match self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")) {
            Some(primary_checkout) => command.with_working_directory(primary_checkout),
            None => command,
        }
    }

    /// Fetches a branch that is named as `origin/feature`, and returns its commit.
    pub fn fetch_branch(&self, name: &str) -> Result<CommitId> {
        let (remote, branch) = name.split_once('/').with_context(|| format!("`{name}` is not REMOTE/BRANCH"))?;
        self.fetch_ref(remote, &format!("refs/heads/{branch}"), &format!("refs/remotes/{name}"))
    }
}
