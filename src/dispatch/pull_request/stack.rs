//! Determines whether a card can start stacked on its unmerged dependencies, and follows the parent of a stacked job.

use crate::board::{Card, CardId, dispatched};
use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::dispatch::job::Job;
use crate::dispatch::pull_request::progress::StackAncestor;
use crate::dispatch::state_machine::JobStage;
use crate::forge::types::PullRequestState;
use crate::git::refs::CommitId;
use crate::project::Project;
use crate::pull_request::pushed_branch::PushedBranch;
use crate::pull_request::record::PullRequestRecord;

/// Whether a card can start in spite of its unmerged dependencies.
pub enum StackPlan {
    /// It starts on these cards, the parent first.
    Start(Vec<StackAncestor>),
    /// The stack lacks the work of the merged `dependency`, which the job of `root` must first take from its base.
    UpdateRoot {
        root: CardId,
        dependency: CardId,
    },
    Wait,
}

/// Returns whether a card can be stacked on `job`.
pub fn can_be_stack_parent(job: &Job) -> bool {
    job.get_stage() == JobStage::AwaitingReview
        && job.pull_request.as_ref().is_some_and(|progress| !progress.needs_base_update)
}

/// Lists the ancestors of `job` whose pull requests are not merged, the parent first.
pub fn list_unmerged_ancestors(app: &AppContext, job: &Job) -> Result<Vec<StackAncestor>> {
    let mut unmerged_ancestors = Vec::new();
    for ancestor in job.pull_request.iter().flat_map(|progress| &progress.ancestors) {
        let record = PullRequestRecord::find_for_workspace(app, &ancestor.workspace)?;
        if record.is_some_and(|record| record.status.state != PullRequestState::Merged) {
            unmerged_ancestors.push(ancestor.clone());
        }
    }
    Ok(unmerged_ancestors)
}

/// Returns the pushed commit of the nearest unmerged ancestor of `job`.
pub fn find_parent_commit(app: &AppContext, job: &Job) -> Result<Option<CommitId>> {
    let Some(parent) = list_unmerged_ancestors(app, job)?.into_iter().next() else { return Ok(None) };
    Ok(PushedBranch::find_for_workspace(app, &parent.workspace)?.and_then(|pushed| pushed.commit))
}

/// Plans the start of `card`, whose unmerged dependencies are `blockers`. `open_jobs` are those of all dispatchers.
pub fn plan_stack(
    app: &AppContext,
    project: &Project,
    card: &Card,
    blockers: &[CardId],
    open_jobs: &[Job],
) -> Result<StackPlan> {
    if blockers.is_empty() {
        return Ok(StackPlan::Start(Vec::new()));
    }
    let find_job_in_review = |id: &CardId| open_jobs.iter().find(|job| job.card == *id && can_be_stack_parent(job));
    let Some(blocker_jobs) = blockers.iter().map(find_job_in_review).collect::<Option<Vec<&Job>>>() else {
        return Ok(StackPlan::Wait);
    };
    for parent_job in blocker_jobs {
        let Some(workspace) = parent_job.pull_request.as_ref().and_then(|progress| progress.workspace.clone()) else {
            continue;
        };
        let mut chain = vec![StackAncestor { card: parent_job.card.clone(), workspace }];
        chain.extend(list_unmerged_ancestors(app, parent_job)?);
        if !blockers.iter().all(|blocker| chain.iter().any(|ancestor| ancestor.card == *blocker)) {
            continue;
        }
        for dependency in list_missing_dependencies(app, project, card, blockers, parent_job)? {
            let chain_jobs: Option<Vec<&Job>> =
                chain.iter().map(|ancestor| find_job_in_review(&ancestor.card)).collect();
            let Some(root_job) = chain_jobs.and_then(|mut jobs| jobs.pop()) else { return Ok(StackPlan::Wait) };
            // Work that still appears to be missing after an update was changed when it was merged.
            if root_job.pull_request.as_ref().is_some_and(|root| !root.requested_dependencies.contains(&dependency)) {
                return Ok(StackPlan::UpdateRoot { root: root_job.card.clone(), dependency });
            }
        }
        return Ok(StackPlan::Start(chain));
    }
    Ok(StackPlan::Wait)
}

/// Lists the finished dependencies of `card` whose work the commit of `parent_job` does not have.
fn list_missing_dependencies(
    app: &AppContext,
    project: &Project,
    card: &Card,
    blockers: &[CardId],
    parent_job: &Job,
) -> Result<Vec<CardId>> {
    let db = app.open_project_db(&project.id)?;
    let mut missing_dependencies = Vec::new();
    for id in card.depends_on.iter().filter(|id| !blockers.contains(id)) {
        if let Some(dependency) = dispatched::find_card(&db, id)?
            && dependency.status.is_finished()
            && let Some(work) = dependency.work.filter(|work| work.own)
            && let Some(parent_commit) = &parent_job.checked_commit
            && let git = project.open_git(app)?
            && git.resolve_commit(work.commit.as_str())?.is_some()
            && git.count_unmerged_commits(parent_commit, &work.commit)? > 0
        {
            missing_dependencies.push(id.clone());
        }
    }
    Ok(missing_dependencies)
}
