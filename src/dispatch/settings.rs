//! The options of a dispatch run, as requested and after validation.

use std::iter;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::lifecycle::launch::LaunchRequest;
use crate::board::Card;
use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::common::time::Time;
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::dispatch::commit_message;
use crate::git::hooks::Verification;
use crate::git::refs::{Branch, CommitId, get_short_ref_name};
use crate::merge::queue::types::QueueCheck;
use crate::merge::sync::SyncOptions;
use crate::merge::types::ConflictPolicy;
use crate::process::Command;
use crate::project::Project;
use crate::pull_request::target::check_push_preconditions;
use crate::script::layers;
use crate::workspace::Workspace;
use crate::workspace::base::Base;

define_error_codes! {
    /// A token budget was given for an assistant whose tokens inspan cannot count.
    DISPATCH_TOKENS_NOT_COUNTABLE: Usage,
    /// `--merge` was given with a base that is not a local branch.
    DISPATCH_BASE_NOT_LOCAL_BRANCH: Refused,
    /// `--merge` was given without a check script, `--check` or `--no-check`.
    DISPATCH_CHECK_REQUIRED: Refused,
    /// Warning: uncommitted changes in the primary checkout block the merge of work on the same files.
    DISPATCH_BASE_HAS_UNCOMMITTED_CHANGES: Failed,
    /// Warning: the program of `--check` is not on the `PATH`.
    DISPATCH_CHECK_PROGRAM_NOT_FOUND: Failed,
}

/// The largest valid value of [`DispatchRequest::max_jobs`].
pub const MAX_CONCURRENT_JOBS: u16 = 200;
/// The largest valid value of each duration in [`DispatchLimits`]: one year.
pub const MAX_LIMIT_DURATION: Duration = Duration::from_hours(365 * 24);

/// The options of a dispatch run, as a front end passes them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DispatchRequest {
    /// The maximum number of concurrent jobs.
    pub max_jobs: u16,
    /// The assistant that does the work, or `None` for the setting `agent.default`.
    pub assistant: Option<String>,
    /// The arguments for the program of `assistant`.
    pub agent_args: Vec<String>,
    /// The assistant that must approve each commit.
    pub reviewer: Option<String>,
    /// The revision that work starts from, or `None` for the repository's default branch.
    pub base: Option<String>,
    pub check: DispatchCheck,
    /// Merge accepted work, instead of leaving its card in review.
    pub merge: bool,
    /// Push accepted work and open a pull request, through which `merge` then goes.
    #[serde(default)]
    pub uses_pull_requests: bool,
    /// The template for the message of each commit.
    #[serde(default)]
    pub commit_message: Option<String>,
    /// Stop when no card is running or can become ready.
    pub until_empty: bool,
    pub limits: DispatchLimits,
}

/// The check that work must pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DispatchCheck {
    /// The project's `check` script. A run that does not merge needs none.
    Script,
    /// This shell command.
    Command(String),
    /// No check.
    Skip,
}

/// The validated options of a dispatch run. They are stored as JSON in `state.db`, for the run's workers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DispatchSettings {
    #[serde(rename = "jobs")]
    pub max_jobs: usize,
    pub assistant: Name,
    pub agent_args: Vec<String>,
    pub reviewer: Option<Name>,
    /// A full ref name or a commit id.
    pub base: String,
    /// The user's command, which replaces the `check` script.
    pub check_command: Option<String>,
    #[serde(rename = "checks")]
    pub checks_enabled: bool,
    pub merge: bool,
    pub until_empty: bool,
    pub limits: DispatchLimits,
    /// If this is set, `base` is the remote-tracking ref of the branch that the pull requests go to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uses_pull_requests: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit_message: Option<String>,
    /// The run only answers the feedback on the jobs that a finished run left in review.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_follow_up: bool,
}

/// The timeouts and the budget of a dispatch run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DispatchLimits {
    /// The limit for the sum of a job's turns, and for each run of its check.
    #[serde(rename = "time")]
    pub time_limit: Duration,
    /// How long an agent may wait for the user.
    #[serde(rename = "patience")]
    pub dialog_timeout: Duration,
    /// The delay after the first API error.
    pub retry_delay: Duration,
    /// The number of spent tokens at which the run stops starting jobs.
    #[serde(rename = "tokens")]
    pub token_budget: Option<u64>,
}

impl DispatchSettings {
    /// Resolves the defaults, the base and the check of `request`. Fails for any condition that would stop every card.
    pub(super) fn resolve_request(app: &AppContext, project: &Project, request: DispatchRequest) -> Result<Self> {
        validate_ranges(&request)?;
        request.commit_message.as_deref().map(commit_message::validate_template).transpose()?;
        let base = resolve_base_ref(app, project, &request)?;
        let assistant: Name = request.assistant.as_ref().unwrap_or(&app.config.agent.default).to_lowercase().parse()?;
        let reviewer: Option<Name> = request.reviewer.map(|name| name.to_lowercase().parse()).transpose()?;
        app.get_tmux()?;
        for name in iter::once(&assistant).chain(&reviewer) {
            validate_assistant(app, name, &request.limits)?;
        }

        let primary = Workspace::find_primary(app, project)?;
        let has_trusted_script = |script| match &primary {
            Some(primary) => layers::load_trusted_commands(app, primary, script).map(|commands| commands.is_some()),
            None => Ok(false),
        };
        has_trusted_script(Script::Setup)?; // fails if the script exists and is not trusted
        let (checks_enabled, check_command) = match request.check {
            DispatchCheck::Skip => (false, None),
            DispatchCheck::Command(command) => (true, Some(command)),
            DispatchCheck::Script if has_trusted_script(Script::Check)? => (true, None),
            DispatchCheck::Script if request.merge => {
                let message = "`--merge` needs a check, and the project has no check script";
                let hint = "give one with `--check COMMAND`, or merge unchecked work with `--no-check`";
                return Err(Diagnostic::new(DISPATCH_CHECK_REQUIRED, message).with_hint(hint).into());
            }
            DispatchCheck::Script => (false, None),
        };
        Ok(Self {
            max_jobs: request.max_jobs.into(),
            assistant,
            agent_args: request.agent_args,
            reviewer,
            base,
            check_command,
            checks_enabled,
            merge: request.merge,
            until_empty: request.until_empty,
            limits: request.limits,
            uses_pull_requests: request.uses_pull_requests,
            commit_message: request.commit_message,
            is_follow_up: false,
        })
    }

    /// Returns the settings with which later feedback on this run's pull requests is answered.
    pub(super) fn to_follow_up_settings(&self) -> Self {
        Self { is_follow_up: true, merge: false, until_empty: true, ..self.clone() }
    }

    /// Returns the user's commit message for `card`, or `None` if the run has no template.
    pub(super) fn format_templated_message(&self, card: &Card) -> Option<String> {
        self.commit_message.as_ref().map(|template| commit_message::expand_template(template, card))
    }

    /// Returns the options that bring the base into the workspace of `card`, and leave a conflict for its agent.
    pub(super) fn build_sync_options(&self, card: &Card) -> SyncOptions {
        SyncOptions {
            use_target_branch: !self.uses_pull_requests,
            use_rebase: false,
            on_conflict: ConflictPolicy::Keep,
            verification: Verification::Verify,
            merge_message: self.format_templated_message(card),
        }
    }

    /// Fetches `base` if it is the remote branch of the pull requests.
    pub(super) fn fetch_remote_base(&self, app: &AppContext, project: &Project) -> Result<()> {
        if self.uses_pull_requests {
            project.open_git(app)?.fetch_branch(self.get_base_name())?;
        }
        Ok(())
    }

    /// Lists the conditions that can stop a card. None is certain to, so none is an error.
    pub(super) fn list_warnings(&self, app: &AppContext, project: &Project) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        let files = self.list_uncommitted_base_files(app, project).unwrap_or_default();
        if !files.is_empty() {
            let message = format!(
                "the primary checkout has uncommitted changes, and work that touches these files will not land: {}",
                format_list(&files, 5)
            );
            let warning = Diagnostic::new(DISPATCH_BASE_HAS_UNCOMMITTED_CHANGES, message);
            warnings.push(warning.with_hint("commit or stash them first"));
        }
        if let Some(program) = self.find_missing_check_program() {
            let message = format!("the check starts with `{program}`, which is not on your PATH");
            warnings.push(Diagnostic::new(DISPATCH_CHECK_PROGRAM_NOT_FOUND, message));
        }
        warnings
    }

    /// Returns the first word of `check_command` if the shell finds no program of that name.
    ///
    /// A path is not looked up, because the work may create it.
    pub(super) fn find_missing_check_program(&self) -> Option<&str> {
        let program = self.check_command.as_ref()?.split_whitespace().next()?;
        if !program.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character)) {
            return None;
        }
        let lookup = Command::new("sh").with_args(["-c", r#"command -v -- "$1" || true"#, "sh", program]);
        lookup.capture_text().is_ok_and(|path| path.trim().is_empty()).then_some(program)
    }

    /// Lists the tracked files with uncommitted changes in the primary checkout, if work is merged into its branch.
    fn list_uncommitted_base_files(&self, app: &AppContext, project: &Project) -> Result<Vec<String>> {
        let Some(primary) = Workspace::find_primary(app, project)?.filter(|_| self.merge) else {
            return Ok(Vec::new());
        };
        let status = primary.open_checkout(&project.open_git(app)?)?.get_status()?;
        if status.branch.is_none_or(|branch| branch.to_ref_name() != self.base) {
            return Ok(Vec::new());
        }
        let tracked_changes = status.changes.iter().filter(|change| change.status_code != *b"??");
        Ok(tracked_changes.map(|change| change.path.display().to_string()).collect())
    }

    /// Resolves `base` for a card that starts now.
    ///
    /// It follows a branch that was renamed during the run. Like `workspace new`, it takes the upstream of the default
    /// base if that base is only behind it.
    pub(super) fn resolve_current_base(&self, app: &AppContext, project: &Project) -> Result<(Base, CommitId)> {
        let git = project.open_git(app)?;
        let refs = git.read_refs()?;
        let renamed_branch = match Branch::from_ref(&self.base) {
            Some(branch) if refs.get_branch_tip(&branch).is_none() => {
                git.find_renamed_branch(&branch, Time::default())?
            }
            _ => None,
        };
        let revision = renamed_branch.map_or_else(|| self.base.clone(), |branch| branch.to_ref_name());
        let (mut base, commit) = Base::resolve_base(&git, &refs, Some(&revision))?;
        if Base::resolve_default_base(app, project, &git, &refs).is_ok_and(|default| default.source == base.source) {
            base = base.prefer_newer_upstream(&git, &refs)?;
        }
        let commit = base.find_source_tip(&refs).unwrap_or(commit);
        Ok((base, commit))
    }

    /// Returns the short name of `base`.
    pub fn get_base_name(&self) -> &str {
        get_short_ref_name(&self.base)
    }

    /// Returns the check that the merge queue is to run.
    pub(super) fn get_queue_check(&self) -> QueueCheck {
        match &self.check_command {
            _ if !self.checks_enabled => QueueCheck::Skip,
            Some(command) => QueueCheck::Command(command.clone()),
            None => QueueCheck::Script,
        }
    }
}

/// Returns whether `duration` is valid as a field of [`DispatchLimits`].
pub fn is_valid_limit(duration: Duration) -> bool {
    !duration.is_zero() && duration <= MAX_LIMIT_DURATION
}

/// Enforces for every front end the ranges that the command line's parsers also enforce.
fn validate_ranges(request: &DispatchRequest) -> Result<(), Diagnostic> {
    let DispatchLimits { time_limit, dialog_timeout, retry_delay, token_budget } = request.limits;
    let message = if !(1..=MAX_CONCURRENT_JOBS).contains(&request.max_jobs) {
        format!("the number of jobs is {}, and must be from 1 to {MAX_CONCURRENT_JOBS}", request.max_jobs)
    } else if ![time_limit, dialog_timeout, retry_delay].into_iter().all(is_valid_limit) {
        "the time limit, the dialog timeout and the retry delay must be above zero, and at most a year".into()
    } else if token_budget == Some(0) {
        "the token budget must be above zero".into()
    } else if matches!(&request.check, DispatchCheck::Command(command) if command.trim().is_empty()) {
        "the check command is empty".into()
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(INVALID_ARGUMENT, message))
}

fn validate_assistant(app: &AppContext, assistant: &Name, limits: &DispatchLimits) -> Result<()> {
    let launch_request = LaunchRequest::new(app, Some(assistant.as_str()))?;
    if limits.token_budget.is_some() && launch_request.get_profile().transcript.is_none() {
        let message = format!("inspan cannot count the tokens of `{assistant}`, so it cannot enforce a token budget");
        let hint = "limit each card with `--time-limit` instead";
        return Err(Diagnostic::new(DISPATCH_TOKENS_NOT_COUNTABLE, message).with_hint(hint).into());
    }
    Ok(())
}

/// Resolves the base of `request` to a full ref name or a commit id.
fn resolve_base_ref(app: &AppContext, project: &Project, request: &DispatchRequest) -> Result<String> {
    let git = project.open_git(app)?;
    let refs = git.read_refs()?;
    let base = match request.base.as_deref() {
        Some(revision) => Base::resolve_base(&git, &refs, Some(revision))?.0,
        None => Base::resolve_default_base(app, project, &git, &refs)?,
    };
    if request.uses_pull_requests {
        return check_push_preconditions(app, project, &base);
    }
    let Base { source, target, .. } = base;
    // With any other base, a card would not start from the merged work of its dependencies.
    if request.merge && source != target.to_ref_name() {
        let message = format!("`--merge` needs a local branch as the base, not `{}`", get_short_ref_name(&source));
        let hint = "name one with `--base BRANCH`";
        return Err(Diagnostic::new(DISPATCH_BASE_NOT_LOCAL_BRANCH, message).with_hint(hint).into());
    }
    Ok(source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validate_ranges_with_invalid_value_fails() {
        let second = Duration::from_secs(1);
        let limits =
            DispatchLimits { time_limit: second, dialog_timeout: second, retry_delay: second, token_budget: Some(1) };
        let valid = DispatchRequest {
            max_jobs: 1,
            assistant: None,
            agent_args: Vec::new(),
            reviewer: None,
            base: None,
            check: DispatchCheck::Script,
            merge: false,
            uses_pull_requests: false,
            commit_message: None,
            until_empty: false,
            limits,
        };
        validate_ranges(&valid).unwrap();
        for request in [
            DispatchRequest { max_jobs: 0, ..valid.clone() },
            DispatchRequest { check: DispatchCheck::Command(" ".into()), ..valid.clone() },
            DispatchRequest { limits: DispatchLimits { retry_delay: Duration::ZERO, ..limits }, ..valid.clone() },
            DispatchRequest { limits: DispatchLimits { token_budget: Some(0), ..limits }, ..valid.clone() },
        ] {
            assert_eq!(validate_ranges(&request).unwrap_err().code, INVALID_ARGUMENT, "{request:?}");
        }
    }
}
