//! Asks the forge for the status of open pull requests, and stores the answers.

use std::collections::BTreeMap;

use crate::common::error::{Diagnostic, INTERRUPTED, Result, get_error_code};
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::forge::interface::FORGE_REQUEST_FAILED;
use crate::forge::types::PullRequestState;
use crate::git::transport::Direction;
use crate::project::Project;
use crate::pull_request::record::PullRequestRecord;
use crate::workspace::Workspace;

/// Refreshes the open pull requests of `project`, and returns them, also those that are no longer open.
///
/// It makes one batched query for each repository. If one fails, its pull requests are stored as unknown.
pub fn refresh_pull_requests(app: &AppContext, project: &Project) -> Result<Vec<PullRequestRecord>> {
    refresh_records(app, project, PullRequestRecord::list_for_project(app, &project.id)?)
}

/// Refreshes the pull request of `workspace` unless it is merged, and returns it. Fails if there is none.
pub fn refresh_pull_request(app: &AppContext, workspace: &Workspace) -> Result<PullRequestRecord> {
    let record = PullRequestRecord::load_for_workspace(app, workspace)?;
    if record.status.state != PullRequestState::Merged {
        query_repository(app, &workspace.project, std::slice::from_ref(&record))?;
    }
    let record = PullRequestRecord::load_for_workspace(app, workspace)?;
    if record.is_unknown {
        let message = format!("the forge did not report the status of pull request #{}", record.status.number);
        return Err(Diagnostic::new(FORGE_REQUEST_FAILED, message).into());
    }
    Ok(record)
}

/// Refreshes the open pull requests of `workspaces`, which belong to one project.
pub fn refresh_workspaces(app: &AppContext, workspaces: &[Workspace]) -> Result<()> {
    let mut records = Vec::new();
    for workspace in workspaces {
        records.extend(PullRequestRecord::find_for_workspace(app, &workspace.id)?);
    }
    records.sort_by_key(|record| record.id);
    records.dedup_by_key(|record| record.id);
    workspaces.first().map_or(Ok(()), |first| refresh_records(app, &first.project, records).map(drop))
}

fn refresh_records(
    app: &AppContext,
    project: &Project,
    records: Vec<PullRequestRecord>,
) -> Result<Vec<PullRequestRecord>> {
    let mut records_by_location: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in records.into_iter().filter(PullRequestRecord::is_open) {
        records_by_location.entry(record.location.clone()).or_default().push(record);
    }
    // Every repository is queried, even after a failure.
    let results: Vec<_> = records_by_location.values().map(|records| query_repository(app, project, records)).collect();
    Ok(results.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// Queries `records`, which are not empty and belong to one repository.
fn query_repository(
    app: &AppContext,
    project: &Project,
    records: &[PullRequestRecord],
) -> Result<Vec<PullRequestRecord>> {
    let queried_at = Time::now();
    let numbers: Vec<u64> = records.iter().map(|record| record.status.number).collect();
    let answer = match records[0].open_forge().and_then(|forge| forge.fetch_statuses(&numbers)) {
        Err(error) if get_error_code(&error) == INTERRUPTED => return Err(error),
        answer => answer,
    };
    let statuses = answer.as_deref().unwrap_or_default();
    let store_answer = |record: &PullRequestRecord| match statuses.iter().find(|it| it.number == record.status.number) {
        Some(status) => record.store_status(app, status.clone(), queried_at),
        None => record.store_failure(app, queried_at),
    };
    let records: Vec<_> = app.state_db.run_transaction(|| records.iter().map(store_answer).collect())?;
    answer?;
    for record in records.iter().filter(|record| record.status.state == PullRequestState::Merged) {
        fetch_merged_commit(app, project, record);
    }
    Ok(records)
}

/// Fetches the merged commit if somebody else made it, because only its history shows what was merged.
///
/// A failure is only logged. The workspace's commits then count as unmerged until its base is fetched.
pub(super) fn fetch_merged_commit(app: &AppContext, project: &Project, record: &PullRequestRecord) {
    let commit = &record.status.head_commit;
    let fetch = || project.open_git(app)?.fetch_if_missing(&record.remote, Direction::Fetch, commit.as_str(), commit);
    if let Err(error) = fetch() {
        log::warn!("cannot fetch the merged commit of pull request #{}: {error:#}", record.status.number);
    }
}
