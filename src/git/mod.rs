//! Runs git. Every command is bound to one repository, and runs no program of it that the user has not approved.

pub mod approval;
pub mod branch_update;
mod commit;
pub mod commit_draft;
mod config;
pub mod config_digest;
pub mod discover;
pub mod drivers;
pub mod file_backup;
mod files;
pub mod filesystem_timestamp;
pub mod graph;
mod guard;
pub mod history;
pub mod hooks;
pub mod isolation;
mod path_encoding;
mod program_contents;
pub mod push;
pub mod ref_files;
pub mod reflog;
pub mod refs;
pub mod remote;
pub mod replay;
pub mod setup_outputs;
pub mod signing;
pub mod squash_detection;
pub mod status;
pub mod status_cache;
pub mod submodule;
pub mod temporary_objects;
pub mod transport;
pub mod unregistered_checkout;
pub mod worktree;

#[cfg(test)]
mod fuzz_tests;
#[cfg(test)]
mod stored_format_tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::approval::ProgramPolicy;
use self::config::entries::{ConfigEntry, parse_config_listing};
use self::guard::ConfigGuard;
pub use self::guard::is_repository_variable;
use self::hooks::Verification;
pub use self::path_encoding::{decode_path, join_nul_paths, parse_nul_paths, split_nul_fields};
use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::process::Command;
use crate::process::requirement::ProgramRequirement;

define_error_codes! {
    /// A directory is not a checkout of the project's repository.
    GIT_CHECKOUT_INVALID: Failed,
}

/// The minimum supported version of git.
pub const GIT_REQUIREMENT: ProgramRequirement =
    ProgramRequirement { name: "git", version_flag: "--version", minimum_version: (2, 39) };

/// Long enough to check out a very large repository, or to download its LFS files.
const GIT_COMMAND_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A handle for running git in a repository, or in one of its checkouts.
#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    common_dir: PathBuf,
    git_dir: PathBuf,
    work_tree: Option<PathBuf>,
    guard: Arc<ConfigGuard>,
    policy: Arc<ProgramPolicy>,
    options: OperationOptions,
}

/// What the caller has chosen for the operations of a handle, and of the handles that it opens.
#[derive(Clone, Default, Serialize, Deserialize)]
struct OperationOptions {
    verification: Verification,
    /// The name of the branch that `HEAD` must name when a ref is updated.
    expected_branch: Option<String>,
    /// The workspace that a hint names.
    workspace_name: Option<String>,
}

impl Git {
    /// Opens a repository without a checkout, for operations on refs and worktrees.
    pub fn open_repository(program: PathBuf, common_dir: &Path, policy: ProgramPolicy) -> Result<Self> {
        Self::open_without_config(program, common_dir, policy)?.with_loaded_config()
    }

    fn open_without_config(program: PathBuf, common_dir: &Path, policy: ProgramPolicy) -> Result<Self> {
        discover::ensure_no_forged_commondir(common_dir)?;
        Ok(Self {
            program,
            common_dir: common_dir.to_owned(),
            git_dir: common_dir.to_owned(),
            work_tree: None,
            guard: Arc::default(),
            policy: Arc::new(policy),
            options: OperationOptions::default(),
        })
    }

    /// Opens the checkout at `path`.
    ///
    /// It fails unless the checkout belongs to this repository, because an agent that works there can rewrite its
    /// `.git` file.
    pub fn open_checkout(&self, path: &Path) -> Result<Self> {
        let paths = discover::find_checkout_at(path)?
            .filter(|paths| paths.common_dir == self.common_dir && paths.is_registered());
        let Some(paths) = paths else {
            return Err(Diagnostic::new(
                GIT_CHECKOUT_INVALID,
                format!("{} is not a checkout of {}", path.display(), self.common_dir.display()),
            )
            .with_hint("if its `.git` file was lost or changed, run `git worktree repair` in the repository that it belongs to")
            .into());
        };
        let git = Self { git_dir: paths.git_dir, work_tree: Some(paths.root), ..self.clone() };
        let git = if self.guard.is_checkout_specific {
            git.with_loaded_config()?
        } else if self.policy.approvals.0.is_empty() {
            git
        } else {
            git.with_config_entries(self.guard.entries.clone()) // a setting's script files differ by checkout
        };
        git.share_git_crypt_keys();
        Ok(git)
    }

    /// Opens the submodule at `path` in this checkout, or returns `None` if it is not checked out.
    pub fn open_submodule(&self, path: &Path) -> Result<Option<Self>> {
        let Some(paths) = discover::find_checkout_at(&self.get_working_directory().join(path))? else {
            return Ok(None);
        };
        self.open_submodule_at(path, &paths.git_dir, &paths.common_dir, &paths.root).map(Some)
    }

    /// Opens the submodule at `path` with an explicit repository and work tree, whatever its links say.
    fn open_submodule_at(&self, path: &Path, git_dir: &Path, common_dir: &Path, work_tree: &Path) -> Result<Self> {
        let submodule = Self {
            program: self.program.clone(),
            git_dir: git_dir.into(),
            common_dir: common_dir.into(),
            work_tree: Some(work_tree.into()),
            guard: Arc::default(),
            policy: Arc::new(self.policy.to_submodule_policy(path)),
            options: OperationOptions { expected_branch: None, ..self.options.clone() },
        };
        let submodule = submodule.with_loaded_config()?;
        submodule.share_git_crypt_keys();
        Ok(submodule)
    }

    /// Returns a handle whose operations run or skip the hooks that verify commits.
    pub fn with_verification(&self, verification: Verification) -> Self {
        Self { options: OperationOptions { verification, ..self.options.clone() }, ..self.clone() }
    }

    /// Returns a handle whose operations update no ref unless `HEAD` names `branch` at that moment.
    pub fn with_expected_branch(&self, branch: impl std::fmt::Display) -> Self {
        let expected_branch = Some(branch.to_string());
        Self { options: OperationOptions { expected_branch, ..self.options.clone() }, ..self.clone() }
    }

    /// Returns a handle whose hints ask for the approval of the workspace `name`.
    pub fn with_workspace_name(mut self, name: &str) -> Self {
        self.options.workspace_name = Some(name.into());
        self
    }

    /// Returns the repository that this checkout belongs to. Its `HEAD` is the primary checkout's.
    pub fn to_repository(&self) -> Self {
        Self { git_dir: self.common_dir.clone(), work_tree: None, ..self.clone() }
    }

    /// Returns the git directory that all checkouts share.
    pub fn get_common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Returns the directory that holds this checkout's `HEAD` and index.
    pub fn get_git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Returns the root of the checkout, or the git directory if there is no checkout.
    pub fn get_working_directory(&self) -> &Path {
        self.work_tree.as_deref().unwrap_or(&self.git_dir)
    }

    /// Builds a git command for this repository or checkout, with the guard's overrides. It runs no hook.
    pub fn build_command<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        let args: Vec<&str> = args.into_iter().collect();
        let command = Command::with_environment(&self.program, self.guard.build_environment())
            .with_label(format!("git {}", args.first().copied().unwrap_or_default()))
            .with_timeout(GIT_COMMAND_TIMEOUT)
            .with_working_directory(self.get_working_directory())
            .with_args(["--no-optional-locks", "--no-pager", "--git-dir"])
            .with_arg(&self.git_dir);
        let command = self.explain_blocked_fetch(self.exclude_setup_outputs(command, &args));
        match &self.work_tree {
            Some(work_tree) => command.with_arg("--work-tree").with_arg(work_tree).with_args(args),
            None => command.with_args(args),
        }
    }

    /// Returns a value from the user's or the system's git config, never from the repository's.
    pub fn get_user_setting(&self, key: &str) -> Option<&str> {
        self.guard.user_settings.get(key).map(String::as_str)
    }

    fn with_loaded_config(self) -> Result<Self> {
        let listing = self.build_command(["config", "--list", "--show-scope", "-z"]).capture_bytes()?;
        Ok(self.with_config_entries(parse_config_listing(&listing)))
    }

    fn with_config_entries(self, entries: Vec<ConfigEntry>) -> Self {
        let guard = ConfigGuard::from_entries(entries, |setting| self.is_setting_approved(setting));
        Self { guard: Arc::new(guard), ..self }
    }
}
