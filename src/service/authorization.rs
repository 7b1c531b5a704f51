//! The operations that only the user may perform, and those that an agent may perform only on its own workspace.

use crate::agent::Agent;
use crate::board::ASK_USER_HINT;
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::git::hooks::Verification;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;

define_error_codes! {
    /// An agent requested an operation that only the user may perform.
    USER_ONLY_OPERATION: Refused,
}

/// An operation that is refused to agents. It displays as the infinitive in the error message.
#[derive(Clone, Copy, Debug, strum::Display)]
pub enum UserOnlyOperation {
    #[strum(to_string = "set gates")]
    SetGates,
    #[strum(to_string = "remove a column")]
    RemoveColumn,
    #[strum(to_string = "choose the command of a check")]
    ChooseCheckCommand,
    #[strum(to_string = "run dispatch")]
    RunDispatch,
    #[strum(to_string = "trust a repository")]
    TrustRepository,
    #[strum(to_string = "skip git hooks")]
    SkipHooks,
    #[strum(to_string = "merge a pull request")]
    MergePullRequest,
}

impl RequestContext<'_> {
    /// Converts the value of `--no-verify`, which only the user may pass.
    pub fn resolve_verification(&self, no_verify: bool) -> Result<Verification> {
        if no_verify {
            self.require_user(UserOnlyOperation::SkipHooks)?;
        }
        Ok(if no_verify { Verification::Skip } else { Verification::Verify })
    }

    /// Returns whether the caller may commit or push `workspace`: it runs in no agent, or in one that works there.
    pub fn may_act_on_workspace(&self, workspace: &Workspace) -> Result<bool> {
        let caller = &self.caller;
        if !caller.is_inside_agent {
            return Ok(true);
        }
        let is_own_project = caller
            .granted_store_directory
            .as_ref()
            .is_none_or(|directory| directory.ends_with(workspace.project.id.as_str()));
        let agents = Agent::list_in_workspace(self.get_app()?, &workspace.id)?;
        Ok(is_own_project && agents.iter().any(|agent| agent.name.matches_ignore_case(caller.name.as_str())))
    }

    /// Fails unless the caller is the user.
    pub fn require_user(&self, operation: UserOnlyOperation) -> Result<()> {
        // No process inside an agent may decide which programs run, under any name.
        let is_from_agent_process =
            matches!(operation, UserOnlyOperation::TrustRepository | UserOnlyOperation::SkipHooks)
                && self.caller.is_inside_agent;
        if self.caller.is_human() && !is_from_agent_process {
            return Ok(());
        }
        let hint = match operation {
            UserOnlyOperation::TrustRepository => "ask the user to run `inspan trust allow`",
            UserOnlyOperation::SkipHooks => {
                "correct what the hook reports, or ask the user to run `inspan trust allow`"
            }
            UserOnlyOperation::MergePullRequest => "ask the user to run `inspan pr merge`",
            _ => ASK_USER_HINT,
        };
        let message = format!("only the user can {operation}, and the caller is agent `{}`", self.caller.name);
        Err(Diagnostic::new(USER_ONLY_OPERATION, message).with_hint(hint).into())
    }
}
