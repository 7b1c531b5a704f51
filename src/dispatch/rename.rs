//! Renames a workspace together with the jobs that refer to it, so that a card's next attempt finds its work.

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::dispatch::job::Job;
use crate::service::workspace::rename::rename_workspace;
use crate::workspace::Workspace;

define_error_codes! {
    /// An open dispatch job uses the workspace, so it cannot be renamed.
    DISPATCH_WORKSPACE_IN_USE: Refused,
}

/// Renames `workspace` to `new_name`, and updates its ended jobs. Fails if an open job or its reviewer uses it.
pub fn rename_workspace_and_update_jobs(
    app: &AppContext,
    workspace: &Workspace,
    new_name: &Name,
    should_rename_branch: bool,
) -> Result<Workspace> {
    ensure_no_open_job(app, workspace)?;
    let project = &workspace.project.id;
    rename_workspace(app, workspace, new_name, should_rename_branch, |old_name| {
        for mut job in Job::list_jobs(app, project)? {
            if job.get_workspace_name().matches_ignore_case(old_name.as_str()) {
                job.renamed_workspace = Some(new_name.clone());
                job.save_job(app, project)?;
            }
        }
        Ok(())
    })
}

fn ensure_no_open_job(app: &AppContext, workspace: &Workspace) -> Result<()> {
    let name = workspace.name.as_str();
    let uses_workspace = |job: &Job| {
        job.get_workspace_name().matches_ignore_case(name)
            || job.get_agent_workspace_name(job.get_active_agent_name()).matches_ignore_case(name)
    };
    let Some(Job { card, .. }) = Job::list_open_jobs(app, &workspace.project.id)?.into_iter().find(uses_workspace)
    else {
        return Ok(());
    };
    let message = format!("the dispatch job of {card} is in progress in workspace `{name}`");
    let hint = format!("rename it after the job has ended; `inspan board report {card}` shows its state");
    Err(Diagnostic::new(DISPATCH_WORKSPACE_IN_USE, message).with_hint(hint).into())
}
