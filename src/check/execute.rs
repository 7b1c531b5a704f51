//! Runs a check and waits for its result.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::check::results;
use crate::check::types::{CheckCommand, CheckLocation, CheckOutcome, CheckReport, CheckRequest, RecordingOutcome};
use crate::check::uncommitted::copy_uncommitted_changes;
use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::script::execute::ScriptExecution;
use crate::script::layers::{ScriptLayers, build_undefined_script_error};
use crate::script::output::ScriptLog;
use crate::script::record::{ScriptRun, ScriptRunState};
use crate::script::setup::ensure_setup_usable;
use crate::script::slot::{ScriptSlot, acquire_script_slot};
use crate::workspace::Workspace;
use crate::workspace::scratch::{ScratchCheckout, ScratchWorktree};

define_error_codes! {
    /// The state database is not writable, as in a sandbox, so the result of a check cannot be stored.
    CHECK_RESULT_NOT_WRITABLE: Refused,
}

const OUTPUT_TAIL_LINE_COUNT: usize = 60;

/// Runs a check, and passes its output to `on_output` as it is produced.
///
/// Waits for one of the `max-checks` slots first. Fails, with no result, if the check script or the setup script is not
/// trusted. The caller must not hold the workspace's lock.
pub fn run_check(
    app: &AppContext,
    mut request: CheckRequest,
    on_output: &mut dyn FnMut(&[u8]),
) -> Result<CheckOutcome> {
    let Some(recording) = request.recording.take() else {
        return run_in_location(app, &request, on_output);
    };
    let project_id = &request.workspace.project.id;
    let started_check =
        results::record_check_start(app, project_id, recording.commit, recording.command_text, recording.started_at)
            .map_err(|error| {
                let message = format!("the check did not run, because its result cannot be stored: {error:#}");
                Diagnostic::new(CHECK_RESULT_NOT_WRITABLE, message).with_hint("run the command outside any sandbox")
            })?;
    (recording.on_start)()?;

    let mut outcome = run_in_location(app, &request, on_output)?;
    if let CheckOutcome::Finished(report) = &mut outcome {
        report.recording = if report.changed_files.is_empty() {
            let record = started_check.record_result(app, report.get_exit_status(), report.output_tail.as_bytes())?;
            RecordingOutcome::Recorded(record)
        } else {
            RecordingOutcome::CheckoutChanged
        };
    }
    Ok(outcome)
}

/// Runs only the setup script in `scratch`, for hooks that need it. A check of the same files then omits the setup.
///
/// Returns `None` if there is no setup script, or it has run for these files. Fails if the script is not trusted. The
/// caller must not hold the workspace's lock.
pub fn run_setup(
    app: &AppContext,
    workspace: &Workspace,
    scratch: &ScratchCheckout,
    timeout: Option<Duration>,
    on_output: &mut dyn FnMut(&[u8]),
) -> Result<Option<CheckReport>> {
    if resolve_setup_commands(app, workspace, scratch)?.is_empty() {
        return Ok(None);
    }
    let report = run_in_slot(app, workspace, on_output, |run, _slot, on_output| {
        let execution = ScriptExecution {
            commands: Some(resolve_setup_commands(app, workspace, scratch)?),
            scratch: Some(scratch),
            timeout: timeout.unwrap_or(Duration::MAX),
            ..ScriptExecution::new(workspace, run)
        };
        Ok(build_report(app, execution.execute_and_record(app, on_output)?))
    })?;
    if report.has_passed() {
        scratch.mark_setup_complete()?;
    }
    Ok(Some(report))
}

/// Returns the text of the workspace's `check` script, whether or not it is trusted.
pub fn find_check_script(app: &AppContext, workspace: &Workspace) -> Result<Option<String>> {
    let script = ScriptLayers::load_for_workspace(app, workspace)?.resolve_script(Script::Check, &workspace.path)?;
    Ok(script.map(|script| script.commands.join("\n")))
}

fn run_in_location(app: &AppContext, request: &CheckRequest, on_output: &mut dyn FnMut(&[u8])) -> Result<CheckOutcome> {
    let workspace = request.workspace;
    let directory = match request.location {
        CheckLocation::Scratch(scratch) => scratch.get_path(),
        _ => &workspace.path,
    };
    if resolve_check_commands(app, request, directory)?.is_none() {
        return Ok(CheckOutcome::ScriptUndefined);
    }
    let report = run_in_slot(app, workspace, on_output, |run, slot, on_output| {
        let (commit, source) = match request.location {
            CheckLocation::Workspace => {
                return execute_check(app, request, run, None, on_output);
            }
            CheckLocation::Scratch(scratch) => return execute_check(app, request, run, Some(scratch), on_output),
            CheckLocation::Commit(commit) => (commit.clone(), None),
            CheckLocation::WorkspaceCopy => {
                let source = workspace.open_checkout(&workspace.project.open_git(app)?)?;
                (source.resolve_commit("HEAD")?.context("the workspace has no commits")?, Some(source))
            }
        };
        let git = workspace.project.open_git(app)?;
        let worktree = ScratchWorktree::from_check_slot(app, &workspace.project, slot.index, slot.lock)?;
        worktree.run_in_checkout(&git, workspace, &commit, |scratch| {
            if let Some(source) = &source {
                copy_uncommitted_changes(source, scratch.get_path())?;
            }
            execute_check(app, request, run, Some(scratch), on_output)
        })
    })?;
    Ok(CheckOutcome::Finished(Box::new(report)))
}

/// Records a run of the check script, waits for a slot, and calls `execute` unless the run was stopped meanwhile.
fn run_in_slot(
    app: &AppContext,
    workspace: &Workspace,
    on_output: &mut dyn FnMut(&[u8]),
    execute: impl FnOnce(&ScriptRun, ScriptSlot, &mut dyn FnMut(&[u8])) -> Result<CheckReport>,
) -> Result<CheckReport> {
    let run = {
        // A teardown holds this lock, so it either stops this run or prevents it.
        let _workspace_lock = workspace.lock_live(app)?;
        ScriptRun::record_start(app, &workspace.id, Script::Check)?
    };
    let Some(slot) = acquire_script_slot(app, &run, on_output)? else {
        return Ok(build_report(app, ScriptRun::load_by_id(app, &run.id)?));
    };
    let result = execute(&run, slot, on_output);
    if result.is_err() {
        run.set_state(app, ScriptRunState::Stopped, None)?;
    }
    result
}

/// Runs the check in the workspace's directory, or the setup and then the check in `scratch`.
fn execute_check(
    app: &AppContext,
    request: &CheckRequest,
    run: &ScriptRun,
    scratch: Option<&ScratchCheckout>,
    on_output: &mut dyn FnMut(&[u8]),
) -> Result<CheckReport> {
    let workspace = request.workspace;
    // Trust is verified again, because the script files may have changed during the wait for the slot.
    let directory = scratch.map_or(workspace.path.as_path(), ScratchCheckout::get_path);
    let check_commands = resolve_check_commands(app, request, directory)?
        .ok_or_else(|| build_undefined_script_error(workspace, Script::Check))?;
    let setup_commands = match scratch {
        Some(scratch) => resolve_setup_commands(app, workspace, scratch)?,
        None => {
            ensure_setup_usable(app, workspace)?;
            workspace.open_checkout(&workspace.project.open_git(app)?)?.update_submodules(&workspace.project.root)?;
            Vec::new()
        }
    };

    // What the setup changes, such as a lock file, is part of every checkout of the commit.
    let observed_checkout = scratch.filter(|_| matches!(request.location, CheckLocation::Commit(_)));
    let changes_after_setup = RefCell::new(None);
    let on_command_start = |index: usize| {
        if let Some(scratch) = observed_checkout.filter(|_| index == setup_commands.len()) {
            changes_after_setup.replace(Some(list_tracked_changes(&scratch.git)?));
        }
        Ok(())
    };
    let execution = ScriptExecution {
        commands: Some([&setup_commands[..], &check_commands].concat()),
        scratch,
        timeout: request.timeout.unwrap_or(Duration::MAX),
        on_command_start: &on_command_start,
        ..ScriptExecution::new(workspace, run)
    };
    let mut report = build_report(app, execution.execute_and_record(app, on_output)?);
    if let Some((scratch, earlier_changes)) = observed_checkout.zip(changes_after_setup.take()) {
        report.changed_files = list_tracked_changes(&scratch.git)?.difference(&earlier_changes).cloned().collect();
    }
    Ok(report)
}

/// Lists the tracked files that differ from the commit. Untracked files are omitted, because a check may write reports.
fn list_tracked_changes(checkout: &Git) -> Result<BTreeSet<PathBuf>> {
    let is_submodule = |path: &Path| checkout.get_working_directory().join(path).join(".git").exists();
    let changes = checkout.get_status()?.changes.into_iter().filter(|change| change.status_code != *b"??");
    // git also reports a submodule as changed if it only has untracked files.
    Ok(changes.map(|change| change.path).filter(|path| !is_submodule(path)).collect())
}

fn build_report(app: &AppContext, run: ScriptRun) -> CheckReport {
    let output_tail = ScriptLog::from_run(app, &run).read_tail(OUTPUT_TAIL_LINE_COUNT);
    CheckReport { run, output_tail, changed_files: Vec::new(), recording: RecordingOutcome::NotRequested }
}

fn resolve_check_commands(app: &AppContext, request: &CheckRequest, directory: &Path) -> Result<Option<Vec<String>>> {
    match request.command {
        CheckCommand::Shell(command) => Ok(Some(vec![command.to_owned()])),
        CheckCommand::Script => {
            ScriptLayers::load_for_workspace(app, request.workspace)?.resolve_trusted_commands(Script::Check, directory)
        }
    }
}

/// Returns the setup commands that `scratch` still needs. Fails if they are not trusted.
fn resolve_setup_commands(app: &AppContext, workspace: &Workspace, scratch: &ScratchCheckout) -> Result<Vec<String>> {
    if scratch.is_setup_complete()? {
        return Ok(Vec::new());
    }
    let layers = ScriptLayers::load_for_workspace(app, workspace)?;
    Ok(layers.resolve_trusted_commands(Script::Setup, scratch.get_path())?.unwrap_or_default())
}
