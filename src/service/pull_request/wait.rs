//! Waits until a pull request has passed its checks, is approved or is merged.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes, get_error_code};
use crate::common::text::{format_count, format_excerpt, format_list};
use crate::common::time::format_age;
use crate::context::app::AppContext;
use crate::forge::interface::{FORGE_RATE_LIMITED, is_transient_error};
use crate::forge::types::{ChecksState, PullRequestState, PullRequestStatus, ReviewState};
use crate::pull_request::merge::{PullRequestMergeOutcome, complete_requested_merge};
use crate::pull_request::pushed_branch::count_unpushed_commits;
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::refresh::refresh_pull_request;
use crate::pull_request::summary::PullRequestSummary;
use crate::service::context::RequestContext;
use crate::workspace::Workspace;

define_error_codes! {
    /// A check of the pull request that was waited for has failed.
    PULL_REQUEST_CHECKS_FAILED: Failed,
    /// The pull request that was waited for was closed without a merge.
    PULL_REQUEST_CLOSED: Failed,
    /// The timeout expired before the pull request reached the requested state.
    PULL_REQUEST_WAIT_TIMED_OUT: Unconfirmed,
    /// A warning: the workspace has commits that its pull request lacks, so the checks do not apply to those.
    PULL_REQUEST_LACKS_COMMITS: Failed,
}

const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_LISTED_CHECK_COUNT: usize = 5;

/// The state that ends a wait. A merge ends every wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WaitCondition {
    /// The checks have passed, or the repository has none.
    Checks,
    Approved,
    Merged,
}

/// The request of [`wait_for_pull_request`].
#[derive(Serialize, Deserialize)]
pub struct WaitForPullRequestRequest {
    /// The workspace. `None` selects the current one.
    pub name: Option<String>,
    pub condition: WaitCondition,
    pub timeout: Duration,
}

/// The last state of the pull request, and the error unless that meets the condition.
#[derive(Serialize)]
pub struct WaitForPullRequestResponse {
    pub pull_request: PullRequestSummary,
    pub error: Option<Diagnostic>,
}

/// Polls the forge until the condition holds, and retries after a transient failure. `on_poll` receives each state.
pub fn wait_for_pull_request(
    context: &RequestContext,
    request: WaitForPullRequestRequest,
    on_poll: impl Fn(&PullRequestSummary),
) -> Result<WaitForPullRequestResponse> {
    let (app, workspace) = (context.get_app()?, &context.resolve_workspace(request.name.as_deref())?);
    PullRequestRecord::load_for_workspace(app, workspace)?;
    report_unpushed_commits(context, workspace)?;
    let (started_at, max_interval) = (Instant::now(), app.config.forge.get_poll_interval().max(MIN_POLL_INTERVAL));
    let mut failure_count: u32 = 0;
    loop {
        let failure = match poll_pull_request(app, workspace) {
            Err(error) if !is_transient_error(&error) => return Err(error),
            result => result.err(),
        };
        let record = PullRequestRecord::load_for_workspace(app, workspace)?;
        let pull_request = record.to_summary(&workspace.name);
        on_poll(&pull_request);
        let known_status = record.get_known_status().filter(|_| failure.is_none());
        if let Some(outcome) = known_status.and_then(|status| evaluate_condition(request.condition, status)) {
            let error = outcome.err().map(|error| error.with_hint(format!("see {}", pull_request.url)));
            return Ok(WaitForPullRequestResponse { pull_request, error });
        }
        let remaining_time = request.timeout.saturating_sub(started_at.elapsed());
        if remaining_time.is_zero() {
            let cause = failure.map(|error| format!(": {error:#}")).unwrap_or_default();
            let message = format!("after {}, the pull request is {pull_request}{cause}", format_age(request.timeout));
            let error = Diagnostic::new(PULL_REQUEST_WAIT_TIMED_OUT, message).with_hint("wait longer with `--timeout`");
            return Ok(WaitForPullRequestResponse { pull_request, error: Some(error) });
        }
        failure_count = if failure.is_some() { failure_count.saturating_add(1) } else { 0 };
        let interval = match failure {
            Some(error) if get_error_code(&error) == FORGE_RATE_LIMITED => max_interval * (1 << failure_count.min(4)),
            Some(_) => (MIN_POLL_INTERVAL * (1 << failure_count.min(8))).min(max_interval * 4),
            None => (started_at.elapsed() / 4).clamp(MIN_POLL_INTERVAL, max_interval),
        };
        std::thread::sleep(interval.min(remaining_time));
    }
}

/// Refreshes the pull request, and performs a merge that the user has requested and that is now possible.
fn poll_pull_request(app: &AppContext, workspace: &Workspace) -> Result<()> {
    let record = refresh_pull_request(app, workspace)?;
    if let Some(PullRequestMergeOutcome::Refused(refusal)) = complete_requested_merge(app, workspace, &record)? {
        log::info!("the requested merge is not possible yet: {refusal}");
    }
    Ok(())
}

/// Returns `None` if the wait goes on.
fn evaluate_condition(condition: WaitCondition, status: &PullRequestStatus) -> Option<Result<(), Diagnostic>> {
    let number = status.number;
    let is_met = match (status.state, status.checks, condition) {
        (PullRequestState::Closed, ..) => {
            return Some(Err(Diagnostic::new(PULL_REQUEST_CLOSED, format!("pull request #{number} is closed"))));
        }
        (PullRequestState::Merged, _, WaitCondition::Approved | WaitCondition::Merged) => true,
        (_, ChecksState::Failed, _) => {
            let names: Vec<String> = status.failed_checks.iter().map(|check| format_excerpt(&check.name, 80)).collect();
            let names = format_list(&names, MAX_LISTED_CHECK_COUNT);
            let message = format!("the checks of pull request #{number} have failed: {names}");
            return Some(Err(Diagnostic::new(PULL_REQUEST_CHECKS_FAILED, message)));
        }
        (state, checks, WaitCondition::Checks) => checks != ChecksState::Pending || state == PullRequestState::Merged,
        (_, _, WaitCondition::Approved) => status.review == ReviewState::Approved,
        (_, _, WaitCondition::Merged) => false,
    };
    is_met.then_some(Ok(()))
}

fn report_unpushed_commits(context: &RequestContext, workspace: &Workspace) -> Result<()> {
    let (app, name) = (context.get_app()?, &workspace.name);
    let Ok(checkout) = workspace.open_checkout(&workspace.project.open_git(app)?) else { return Ok(()) };
    let Some(head) = checkout.resolve_commit("HEAD")? else { return Ok(()) };
    if let Some(&count @ 1..) =
        count_unpushed_commits(app, &workspace.project, &[(workspace, &head)])?.get(&workspace.id)
    {
        let message = format!("workspace `{name}` has {} that its pull request lacks", format_count(count, "commit"));
        let hint = format!("push with `inspan workspace push {name}`");
        context.report_warning(Diagnostic::new(PULL_REQUEST_LACKS_COMMITS, message).with_hint(hint));
    }
    Ok(())
}
