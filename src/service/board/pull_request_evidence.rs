//! Verifies the gate items that are about a card's pull request. Its state comes from the forge or from `state.db`.

use crate::board::WorkCommit;
use crate::board::gate::VerificationResult;
use crate::common::error::Result;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::forge::types::{ChecksState, PullRequestState, PullRequestStatus};
use crate::git::Git;
use crate::project::Project;
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::refresh::refresh_pull_request;
use crate::workspace::Workspace;

/// The number of poll intervals for which the watchdog's last answer is used if the forge cannot be queried.
const MAX_STORED_INTERVAL_COUNT: u32 = 2;

/// Asks the forge for the pull request that contains `work`. The inner `Err` is the reason why none is known.
pub(super) fn fetch_work_status(
    app: &AppContext,
    project: &Project,
    work: &WorkCommit,
) -> Result<Result<PullRequestStatus, String>> {
    let name = &work.workspace;
    if !work.own {
        return Ok(Err(format!("workspace `{name}` has no commit of this card's own")));
    }
    if let Some(status) = find_merged_status(app, project, work)? {
        return Ok(Ok(status));
    }
    let no_pull_request = format!("workspace `{name}` has no pull request");
    let Some(workspace) = Workspace::find_by_name(app, project, name.as_str())? else {
        return Ok(Err(no_pull_request));
    };
    if PullRequestRecord::find_for_workspace(app, &workspace.id)?.is_none() {
        return Ok(Err(format!("{no_pull_request}; open one with `inspan workspace push {name} --pr`")));
    }
    let status = match refresh_pull_request(app, &workspace) {
        Ok(record) => record.status,
        // A sandboxed agent can neither reach the forge nor store that failure, so the watchdog's answer is still known.
        Err(error) => {
            let record = PullRequestRecord::load_for_workspace(app, &workspace)?;
            let max_age = app.config.forge.get_poll_interval() * MAX_STORED_INTERVAL_COUNT;
            if record.is_unknown || Time::now().get_duration_since(record.refreshed_at) > max_age {
                return Ok(Err(format!("the state of #{} is unknown: {error:#}", record.status.number)));
            }
            record.status
        }
    };
    if contains_work(&project.open_git(app)?, &status, work)? {
        return Ok(Ok(status));
    }
    let (commit, number) = (work.commit.as_abbreviated(), status.number);
    Ok(Err(format!(
        "{commit} is not known to be part of #{number}; run `inspan workspace sync {name}` and `inspan workspace push {name}`"
    )))
}

/// Finds a pull request that contains `work` and is stored as merged. It makes no request.
pub(super) fn find_merged_status(
    app: &AppContext,
    project: &Project,
    work: &WorkCommit,
) -> Result<Option<PullRequestStatus>> {
    for PullRequestRecord { status, .. } in
        PullRequestRecord::list_for_workspace_name(app, &project.id, &work.workspace)?
    {
        if status.state == PullRequestState::Merged && contains_work(&project.open_git(app)?, &status, work)? {
            return Ok(Some(status));
        }
    }
    Ok(None)
}

/// Verifies that the checks of a pull request have passed, and that it was not closed unmerged.
pub(super) fn verify_green(status: PullRequestStatus) -> VerificationResult {
    let number = status.number;
    match status.checks {
        _ if status.state == PullRequestState::Closed => Err(format!("#{number} is closed")),
        ChecksState::Passed => Ok(()),
        ChecksState::None => Err(format!("#{number} has no checks")),
        ChecksState::Pending => Err(format!("the checks of #{number} are pending")),
        ChecksState::Failed => Err(format!("the checks of #{number} have failed")),
    }
}

/// Verifies that the forge has merged a pull request.
pub(super) fn verify_merged(status: PullRequestStatus) -> VerificationResult {
    if status.state == PullRequestState::Merged { Ok(()) } else { Err(format!("#{} is not merged", status.number)) }
}

fn contains_work(git: &Git, status: &PullRequestStatus, work: &WorkCommit) -> Result<bool> {
    Ok(status.head_commit == work.commit
        || git.resolve_commit(status.head_commit.as_str())?.is_some()
            && git.count_unmerged_commits(&status.head_commit, &work.commit)? == 0)
}
