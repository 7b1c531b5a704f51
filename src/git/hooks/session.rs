//! The temporary hooks directory of one git command, through which inspan and its proxy exchange data.

use std::ffi::OsString;
use std::fs;
use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::Access;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::common::error::{Context, Diagnostic, Result};
use crate::git::approval::{Approvals, ProgramPolicy};
use crate::git::hooks::event::HookEvent;
use crate::git::{Git, OperationOptions};
use crate::process::get_current_executable;

const DIRECTORY_PREFIX: &str = "inspan-hooks-";
const HANDLE_FILE: &str = "handle.json";
const REPORTS_FILE: &str = "reports.jsonl";
/// A directory of this age was left by a process that was killed.
const STALE_DIRECTORY_AGE: Duration = Duration::from_hours(24);

/// What the proxy needs to open the same [`Git`]. Paths are `OsString`s, which serialize even if they are not UTF-8.
#[derive(Serialize, Deserialize)]
struct SerializedHandle {
    program: OsString,
    common_dir: OsString,
    git_dir: OsString,
    work_tree: Option<OsString>,
    primary_checkout: Option<OsString>,
    submodule_path: OsString,
    approvals: Approvals,
    hook_timeout: Option<Duration>,
    options: OperationOptions,
}

/// What the proxy reports about a hook.
#[derive(Serialize, Deserialize)]
pub(super) enum HookReport {
    /// The reason for which the proxy failed the git command.
    Failure(Diagnostic),
    Warning(Diagnostic),
}

/// A directory with a wrapper for some events. It is deleted on drop.
pub(super) struct HookSession(TempDir);

impl HookSession {
    /// Creates the wrappers of `events` in the git directory, because the temporary directory can be mounted `noexec`.
    pub fn create_for_events(git: &Git, events: &[HookEvent]) -> Result<Self> {
        delete_stale_directories(&git.git_dir);
        let directory = tempfile::Builder::new().prefix(DIRECTORY_PREFIX).tempdir_in(&git.git_dir);
        let directory = directory.with_context(|| format!("cannot create a directory in {}", git.git_dir.display()))?;
        let handle = SerializedHandle {
            program: git.program.clone().into(),
            common_dir: git.common_dir.clone().into(),
            git_dir: git.git_dir.clone().into(),
            work_tree: git.work_tree.clone().map(Into::into),
            primary_checkout: git.policy.primary_checkout.clone().map(Into::into),
            submodule_path: git.policy.submodule_path.clone().into(),
            approvals: git.policy.approvals.clone(),
            hook_timeout: git.policy.hook_timeout,
            options: git.options.clone(),
        };
        fs::write(directory.path().join(HANDLE_FILE), serde_json::to_vec(&handle)?)?;
        let executable = get_current_executable()?;
        let quoted_executable = shlex::bytes::try_quote(executable.as_os_str().as_bytes())?;
        let wrapper = [b"#!/bin/sh\nexec ", &*quoted_executable, b" internal git-hook -- \"$0\" \"$@\"\n"].concat();
        for event in events {
            let path = directory.path().join(event.to_string());
            fs::write(&path, &wrapper)?;
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            // git would ignore a wrapper that it cannot execute.
            rustix::fs::access(&path, Access::EXEC_OK).with_context(|| format!("cannot execute {}", path.display()))?;
        }
        Ok(Self(directory))
    }

    /// Returns the value for `core.hooksPath`.
    pub fn get_path(&self) -> &Path {
        self.0.path()
    }

    /// Reads the reports of the proxy, oldest first.
    pub fn read_reports(&self) -> Vec<HookReport> {
        let text = fs::read_to_string(self.get_path().join(REPORTS_FILE)).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

/// Opens the handle that created the session in `directory`, with the current config.
pub(super) fn open_session_handle(directory: &Path) -> Result<Git> {
    let handle: SerializedHandle = serde_json::from_slice(&fs::read(directory.join(HANDLE_FILE))?)?;
    let policy = ProgramPolicy {
        approvals: handle.approvals,
        primary_checkout: handle.primary_checkout.map(Into::into),
        submodule_path: handle.submodule_path.into(),
        hook_timeout: handle.hook_timeout,
    };
    let git = Git {
        program: handle.program.into(),
        common_dir: handle.common_dir.into(),
        git_dir: handle.git_dir.into(),
        work_tree: handle.work_tree.map(Into::into),
        guard: Arc::default(),
        policy: Arc::new(policy),
        options: handle.options,
    };
    git.with_loaded_config()
}

/// Appends `report` to the reports of the session in `directory`.
pub(super) fn append_report(directory: &Path, report: &HookReport) -> Result<()> {
    let mut file = File::options().create(true).append(true).open(directory.join(REPORTS_FILE))?;
    Ok(writeln!(file, "{}", serde_json::to_string(report)?)?)
}

fn delete_stale_directories(git_dir: &Path) {
    for entry in git_dir.read_dir().into_iter().flatten().flatten() {
        let read_age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().as_bytes().starts_with(DIRECTORY_PREFIX.as_bytes())
            && read_age() > Some(STALE_DIRECTORY_AGE)
        {
            let _ = fs::remove_dir_all(entry.path()); // the next session tries again
        }
    }
}
