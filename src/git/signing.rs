//! Decides whether commits are signed, and whether a merge verifies signatures.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::git::Git;
use crate::git::config::entries::is_true;
use crate::git::config::programs::{ProgramKind, ProgramSetting};
use crate::git::hooks::GitOperation;
use crate::git::refs::CommitId;
use crate::process::Command;

define_error_codes! {
    /// `merge.verifySignatures` is set, and the commit to merge has no valid signature.
    GIT_SIGNATURE_INVALID: Refused,
}

impl Git {
    /// Returns whether the user's config, or an approved setting of the repository, asks for signed commits.
    pub fn should_sign_commits(&self) -> bool {
        self.get_setting("commit.gpgsign").is_some_and(is_true)
    }

    /// Makes a `git commit-tree` sign if `git commit` would. The signer can ask for a passphrase on the terminal.
    pub fn add_signing_option(&self, command: Command) -> Command {
        if self.should_sign_commits() { command.with_arg("-S").with_terminal_access() } else { command }
    }

    /// Fails if `git merge` would reject `commit` because of `merge.verifySignatures`.
    pub fn ensure_merge_signature_valid(&self, commit: &CommitId) -> Result<()> {
        if !self.get_setting("merge.verifysignatures").is_some_and(is_true) {
            return Ok(());
        }
        // `git merge` requires this trust level by default, and `git verify-commit` requires none.
        let trust_level = format!("gpg.minTrustLevel={}", self.get_setting("gpg.mintrustlevel").unwrap_or("marginal"));
        let command = self.build_command(["-c", &trust_level, "verify-commit", commit.as_str()]);
        if command.with_label("git verify-commit").capture_output()?.status.success() {
            return Ok(());
        }
        let message = format!(
            "commit {} has no valid signature, which `merge.verifySignatures` requires",
            commit.as_abbreviated()
        );
        Err(Diagnostic::new(GIT_SIGNATURE_INVALID, message)
            .with_hint(format!("see why with `git verify-commit {commit}`"))
            .into())
    }

    /// Returns an unapproved setting that would make `operation` sign or verify, or change how it does.
    ///
    /// A setting that turns off the user's signing is not returned: it is ignored until it is approved.
    pub(super) fn find_unapproved_signing_setting(&self, operation: GitOperation) -> Option<&ProgramSetting> {
        let is_merge = matches!(operation, GitOperation::Merge | GitOperation::FastForward);
        let switches =
            [operation.creates_commits().then_some("commit.gpgsign"), is_merge.then_some("merge.verifysignatures")];
        switches.into_iter().flatten().find_map(|key| {
            if self.get_setting(key).is_some_and(is_true) {
                return self.guard.find_unapproved(ProgramKind::Signer);
            }
            self.guard.unapproved_settings.iter().find(|setting| setting.key.to_string() == key)
        })
    }
}
