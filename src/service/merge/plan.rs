//! Validates a request to merge workspaces, and plans the merges for confirmation.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::check::CheckCommand;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::text::format_count;
use crate::git::Git;
use crate::merge::plan::{MergePlan, plan_merge};
use crate::merge::types::MergeMethod;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;

define_error_codes! {
    /// Warning: a merge changes the repository's config file, which then needs approval.
    MERGE_CHANGES_REPOSITORY_CONFIG: Failed,
    /// Warning: a workspace has uncommitted files, which its merge does not include.
    MERGE_OMITS_UNCOMMITTED_FILES: Failed,
}

/// The check that each merge must pass in the merge queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MergeCheckOptions {
    /// A shell command. `None` selects the check script.
    pub command: Option<String>,
    /// Limits each run of the check.
    pub timeout: Option<Duration>,
    /// Mails a conflict or a failed check to the workspace's agents.
    pub should_notify_agents: bool,
}

/// How workspaces are merged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MergeOptions {
    pub method: MergeMethod,
    /// `None` merges at once, without a check.
    pub check: Option<MergeCheckOptions>,
    /// Skips the hooks that git's `--no-verify` skips.
    pub no_verify: bool,
}

impl MergeOptions {
    /// Fails if the commit message or the check command is blank.
    pub fn validate_options(&self) -> Result<()> {
        if let MergeMethod::Squash { message: Some(message) } = &self.method
            && message.trim().is_empty()
        {
            return Err(Diagnostic::new(INVALID_ARGUMENT, "the commit message is empty").into());
        }
        if let Some(check) = &self.check {
            CheckCommand::from_shell_command(check.command.as_deref()).ensure_not_blank()?;
        }
        Ok(())
    }
}

/// A request to merge workspaces into their targets.
#[derive(Debug, Serialize, Deserialize)]
pub struct MergeWorkspacesRequest {
    /// The workspaces, in merge order. An empty list selects the current workspace.
    pub names: Vec<String>,
    pub options: MergeOptions,
}

/// The validated merges that the user is asked to confirm.
pub struct MergeBatch {
    pub plans: Vec<MergePlan>,
    pub(super) check: Option<MergeCheckOptions>,
}

/// Plans the merges of `request`, and changes nothing. Fails if any workspace cannot be merged.
pub fn plan_merges(context: &RequestContext, request: MergeWorkspacesRequest) -> Result<MergeBatch> {
    request.options.validate_options()?;
    let workspaces = context.resolve_workspaces(&request.names)?;
    plan_workspace_merges(context, &workspaces, request.options)
}

/// Plans the merges of `workspaces`, which is not empty, with validated `options`.
pub(in crate::service) fn plan_workspace_merges(
    context: &RequestContext,
    workspaces: &[Workspace],
    options: MergeOptions,
) -> Result<MergeBatch> {
    let git = workspaces[0].project.open_git(context.get_app()?)?;
    let verification = context.resolve_verification(options.no_verify)?;
    let plans: Vec<MergePlan> = workspaces
        .iter()
        .map(|workspace| plan_merge(&git, workspace, &options.method, verification))
        .collect::<Result<_>>()?;
    report_plan_warnings(context, &git, &plans);
    Ok(MergeBatch { plans, check: options.check })
}

fn report_plan_warnings(context: &RequestContext, git: &Git, plans: &[MergePlan]) {
    for plan in plans {
        // The diff fails for unrelated histories, which the merge itself reports.
        for path in plan.list_changed_config_files(git).unwrap_or_default() {
            let message = format!(
                "`{}` changes {}, which defines what inspan runs; it will need `inspan trust allow`",
                plan.branch,
                path.display()
            );
            context.report_warning(Diagnostic::new(MERGE_CHANGES_REPOSITORY_CONFIG, message));
        }
    }
    for plan in plans.iter().filter(|plan| plan.uncommitted_file_count > 0) {
        let files = format_count(plan.uncommitted_file_count, "uncommitted file");
        let message = format!("`{}` has {files} that will not be merged", plan.workspace.name);
        context.report_warning(Diagnostic::new(MERGE_OMITS_UNCOMMITTED_FILES, message));
    }
}
