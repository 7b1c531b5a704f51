//! Shelves or removes one workspace: stops its processes, runs its archive script, validates it again, and moves it.
//!
//! Recovery runs these steps while a request's context resolves its project, so they take only an [`AppContext`].

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::agent::Agent;
use crate::agent::lifecycle::{control, roster};
use crate::common::error::{Diagnostic, Error, INTERRUPTED, Result, define_error_codes, get_error_code};
use crate::context::app::AppContext;
use crate::git::Git;
use crate::process::interrupt;
use crate::process::terminate::TerminatedProcesses;
use crate::script::{hooks, setup};
use crate::tab::close::{CallerPane, CloseScope};
use crate::tab::{SessionSpec, close};
use crate::workspace::changes::unsaved;
use crate::workspace::changes::unsaved::UnsavedWork;
use crate::workspace::lifecycle::removal::RemovedWorkspace;
use crate::workspace::lifecycle::teardown_intent::TeardownMode;
use crate::workspace::lifecycle::{eviction, large_ignored_entries, removal, teardown_intent};
use crate::workspace::{Workspace, WorkspacePhase};

define_error_codes! {
    /// The workspace cannot be shelved, because its directory contains another worktree.
    WORKSPACE_HAS_NESTED_WORKTREE: Refused,
}

/// Within this time, a second validation would be hardly more recent than the first.
const MAX_PRECHECK_AGE: Duration = Duration::from_millis(50);

/// The parameters of a teardown.
pub struct Teardown<'a> {
    pub mode: TeardownMode,
    /// The large ignored entries whose deletion the user has confirmed.
    pub paths_to_delete: &'a [PathBuf],
    /// The session to which the tmux clients of the workspace's session move.
    pub fallback_session: Option<&'a SessionSpec>,
}

/// A result of [`validate_teardown`], which a teardown that follows immediately can reuse.
pub(super) struct TeardownPrecheck {
    git: Git,
    unsaved_work: UnsavedWork,
    checked_at: Instant,
}

impl TeardownPrecheck {
    /// Records the result of a check that has just finished.
    pub(super) fn new(git: Git, unsaved_work: UnsavedWork) -> Self {
        Self { git, unsaved_work, checked_at: Instant::now() }
    }

    /// Returns whether the result is recent, and none of the `terminated` processes could have changed files since.
    fn is_still_valid(&self, terminated: TerminatedProcesses) -> bool {
        terminated == TerminatedProcesses::IdleShells && self.checked_at.elapsed() < MAX_PRECHECK_AGE
    }
}

/// The result of a teardown.
pub struct TeardownOutcome {
    pub removed: RemovedWorkspace,
    /// A summary of the work that was not on the base.
    pub unmerged_work: Option<String>,
    /// The errors that did not stop the teardown.
    pub warnings: Vec<Error>,
    /// The pane that the command runs in, which the front end closes after its last output.
    pub caller_pane: CallerPane,
}

/// Fails if `workspace` cannot be torn down in `mode`, and otherwise returns its unsaved work.
///
/// Call it before the teardown, so that a refusal stops no process.
pub fn validate_teardown(
    app: &AppContext,
    git: &Git,
    workspace: &Workspace,
    mode: TeardownMode,
) -> Result<UnsavedWork> {
    let unsaved_work = match workspace.phase {
        WorkspacePhase::Shelved => unsaved::detect_shelved_unsaved_work(app, git, workspace)?,
        _ => {
            workspace.project.ensure_no_foreign_repository(&workspace.path)?;
            unsaved::detect_unsaved_work(git, workspace)?
        }
    };
    if mode == TeardownMode::Remove {
        unsaved_work.ensure_no_unsaved_work(workspace)?;
    }
    if mode == TeardownMode::Shelve && unsaved_work.nested_worktree_count > 0 {
        let message = format!("workspace `{}` contains another worktree, which shelving would break", workspace.name);
        let hint = "move that worktree with `git worktree move`";
        return Err(Diagnostic::new(WORKSPACE_HAS_NESTED_WORKTREE, message).with_hint(hint).into());
    }
    Ok(unsaved_work)
}

/// Removes `workspace` for a background process, and writes the warnings to the log.
pub fn remove_workspace(
    app: &AppContext,
    workspace: &Workspace,
    force: bool,
    fallback_session: Option<&SessionSpec>,
) -> Result<(RemovedWorkspace, CallerPane)> {
    let mode = if force { TeardownMode::ForcedRemove } else { TeardownMode::Remove };
    let outcome = Teardown { mode, paths_to_delete: &[], fallback_session }.run_teardown(app, workspace)?;
    for warning in &outcome.warnings {
        log::warn!("{warning:#}");
    }
    Ok((outcome.removed, outcome.caller_pane))
}

/// Stops the agents, scripts and tabs of `workspace`, except the caller's pane. The caller holds the workspace's lock.
pub fn stop_workspace_processes(
    app: &AppContext,
    workspace: &Workspace,
    fallback_session: Option<&SessionSpec>,
) -> Result<(CallerPane, TerminatedProcesses)> {
    for agent in Agent::list_in_workspace(app, &workspace.id)? {
        control::mark_stopped(app, &agent)?;
    }
    let script_processes = hooks::terminate_script_processes(app, workspace)?;
    let session_spec = workspace.get_session_spec(app)?;
    let (caller_pane, tab_processes) =
        close::close_tabs_with_report(app, &session_spec, CloseScope::Workspace, fallback_session)?;
    Ok((caller_pane, script_processes.max(tab_processes)))
}

impl Teardown<'_> {
    /// Shelves or removes `workspace`. Its lock is held throughout, so that no process can start in it.
    pub fn run_teardown(&self, app: &AppContext, workspace: &Workspace) -> Result<TeardownOutcome> {
        self.run_with_precheck(app, workspace, None)
    }

    /// Runs the teardown like [`Self::run_teardown`], and reuses `precheck` if it is still valid.
    pub(super) fn run_with_precheck(
        &self,
        app: &AppContext,
        workspace: &Workspace,
        precheck: Option<TeardownPrecheck>,
    ) -> Result<TeardownOutcome> {
        let (_workspace_lock, current) = workspace.lock_and_reload(app)?;
        let precheck = precheck.filter(|_| current.phase == workspace.phase && current.path == workspace.path);
        self.run_and_record(app, current, precheck)
    }

    /// Repeats a teardown whose process was killed. The caller holds the workspace's lock.
    pub fn resume_teardown(&self, app: &AppContext, workspace: Workspace) -> Result<TeardownOutcome> {
        self.run_and_record(app, workspace, None)
    }

    /// Runs the steps, with a record in the `teardowns` table for as long as they take.
    fn run_and_record(
        &self,
        app: &AppContext,
        mut workspace: Workspace,
        precheck: Option<TeardownPrecheck>,
    ) -> Result<TeardownOutcome> {
        interrupt::ignore_sighup()?;
        let _interrupt_guard = interrupt::install_interrupt_guard()?;
        // The record matters only after a kill, and recovery deletes that of a completed teardown. So only its deletion
        // after a failure has to reach the disk.
        app.state_db.run_without_sync(|| teardown_intent::record_pending_teardown(app, &workspace.id, self.mode))?;
        let had_agents = !Agent::list_in_workspace(app, &workspace.id)?.is_empty();
        let result = if workspace.phase == WorkspacePhase::Shelved && self.mode != TeardownMode::Shelve {
            self.remove_from_shelf(app, &mut workspace)
        } else {
            self.stop_and_move(app, &mut workspace, precheck)
        };
        let delete_record = || teardown_intent::delete_pending_teardown(app, &workspace.id);
        if result.is_ok() {
            app.state_db.run_without_sync(delete_record)?;
        } else {
            delete_record()?;
        }

        let mut outcome = result?;
        if had_agents {
            roster::sync_roster(app, &workspace.project.id)?;
        }
        if self.mode != TeardownMode::Shelve {
            if let Err(error) = removal::release_workspace_ports(app, &workspace) {
                outcome.warnings.push(error);
            }
            if let Err(error) = eviction::spawn_eviction_worker(&workspace.project) {
                outcome.warnings.push(error);
            }
        }
        Ok(outcome)
    }

    fn remove_from_shelf(&self, app: &AppContext, workspace: &mut Workspace) -> Result<TeardownOutcome> {
        let git = workspace.project.open_git(app)?;
        let unsaved_work = validate_teardown(app, &git, workspace, self.mode)?;
        Ok(TeardownOutcome {
            removed: removal::remove_shelved_workspace(app, &git, workspace, &unsaved_work)?,
            unmerged_work: unsaved_work.format_summary(),
            warnings: Vec::new(),
            caller_pane: CallerPane::default(),
        })
    }

    fn stop_and_move(
        &self,
        app: &AppContext,
        workspace: &mut Workspace,
        precheck: Option<TeardownPrecheck>,
    ) -> Result<TeardownOutcome> {
        workspace.ensure_not_shelved()?;
        workspace.project.ensure_no_foreign_repository(&workspace.path)?;
        let (caller_pane, terminated) = stop_workspace_processes(app, workspace, self.fallback_session)?;
        let (git, mut unsaved_work) = match precheck {
            Some(precheck) if precheck.is_still_valid(terminated) => (precheck.git, precheck.unsaved_work),
            _ => {
                let git = workspace.project.open_git(app)?;
                let unsaved_work = validate_teardown(app, &git, workspace, self.mode)?;
                (git, unsaved_work)
            }
        };

        let archive_result = hooks::run_archive_script(app, workspace);
        let may_have_run_script = !matches!(archive_result, Ok(false));
        if may_have_run_script {
            hooks::terminate_script_processes(app, workspace)?;
            unsaved_work = unsaved::detect_unsaved_work(&git, workspace)?;
            // Only commits are refused. If the script's files were, no removal could succeed; the trash keeps them.
            if self.mode == TeardownMode::Remove && unsaved_work.unmerged_commit_count > 0 {
                unsaved_work.ensure_no_unsaved_work(workspace)?;
            }
        }
        let warnings = match archive_result {
            Ok(_) => Vec::new(),
            Err(error) if get_error_code(&error) == INTERRUPTED => return Err(error),
            Err(error) => vec![error],
        };

        large_ignored_entries::delete_large_ignored_entries(&git, workspace, self.paths_to_delete)?;
        setup::release_blocked_prompts(app, &workspace.id)?;
        let removed = removal::move_to_trash(app, &git, workspace, &unsaved_work, self.mode)?;
        Ok(TeardownOutcome { removed, unmerged_work: unsaved_work.format_summary(), warnings, caller_pane })
    }
}
