//! Pushes one commit to one branch, with a lease.

use crate::common::error::{Diagnostic, Result, define_error_codes, get_error_code};
use crate::common::text::strip_control_characters;
use crate::git::Git;
use crate::git::hooks::GitOperation;
use crate::git::refs::CommitId;
use crate::git::transport::{Direction, RemoteBranch, convert_transport_error};
use crate::process::PROCESS_FAILED;

define_error_codes! {
    /// The remote refused a push, for example because the branch is protected or the login may not write.
    PUSH_REJECTED: Refused,
}

/// Parts of git's messages for a server error or a lost connection. git has no exit status for them.
const TRANSIENT_FAILURE_MARKERS: [&str; 5] =
    ["error: 5", "error: 429", "HTTP 5", "RPC failed; curl", "unexpected disconnect"];

/// The result of [`Git::push_commit`].
#[derive(PartialEq, Eq)]
pub enum PushOutcome {
    Pushed,
    /// The remote branch was not at the expected commit, and was left as it was.
    LeaseBroken,
}

impl Git {
    /// Moves `destination` from `expected_tip` to `commit`, and runs the `pre-push` hooks. With `None`, the branch must
    /// not exist.
    pub fn push_commit(
        &self,
        commit: &CommitId,
        destination: &RemoteBranch,
        expected_tip: Option<&CommitId>,
    ) -> Result<PushOutcome> {
        self.ensure_transport_approved()?;
        let ref_name = destination.branch.to_ref_name();
        let lease = format!("--force-with-lease={ref_name}:{}", expected_tip.map_or("", CommitId::as_str));
        // git's own recursion would run in each submodule without its guard.
        let command = self
            .build_command(["push", "--quiet", "--recurse-submodules=no", &lease, "--", &destination.remote])
            .with_arg(format!("{commit}:{ref_name}"));
        let error = match self.run_operation(GitOperation::Push, self.set_transport_directory(command)) {
            Ok(()) => return Ok(PushOutcome::Pushed),
            Err(error) if get_error_code(&error) == PROCESS_FAILED => error,
            Err(error) => return Err(convert_transport_error(&destination.remote, error)),
        };
        let cause = format!("{error:#}");
        match self.query_remote_branch(destination, Direction::Push)? {
            // The connection was lost after the update.
            Some(tip) if tip == *commit => Ok(PushOutcome::Pushed),
            tip if tip.as_ref() != expected_tip => Ok(PushOutcome::LeaseBroken),
            _ if TRANSIENT_FAILURE_MARKERS.iter().any(|marker| cause.contains(marker)) => {
                Err(convert_transport_error(&destination.remote, error))
            }
            _ => {
                let message = format!("cannot push to `{destination}`: {}", strip_control_characters(&cause));
                Err(Diagnostic::new(PUSH_REJECTED, message).into())
            }
        }
    }

    /// Counts the commits of `head` that none of `excluded_revisions` contains. A missing revision is ignored, and one
    /// can be a `--glob` option.
    pub fn count_commits_excluding(&self, head: &CommitId, excluded_revisions: &[String]) -> Result<usize> {
        let command = self.build_command(["rev-list", "--count", "--ignore-missing", head.as_str(), "--not"]);
        Ok(command.with_args(excluded_revisions).with_arg("--").capture_text()?.parse()?)
    }
}
