//! Branches, refs and commit ids. Refs are passed by their full names, because a tag can shadow a branch's short name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::{validate_branch_name, validated_string};
use crate::common::text::read_text_file;
use crate::git::Git;
use crate::git::approval::ProgramPolicy;
use crate::process::Command;

define_error_codes! {
    /// A text is not a full commit id.
    INVALID_COMMIT_ID: Usage,
}

validated_string!(
    /// A full SHA-1 or SHA-256 commit id.
    CommitId,
    validate_commit_id
);
validated_string!(
    /// A local branch's short name. See [`validate_branch_name`].
    Branch,
    validate_branch_name
);

/// The conventional names of a default branch, in order of preference.
pub const DEFAULT_BRANCH_NAMES: [&str; 5] = ["main", "master", "trunk", "develop", "dev"];
const BRANCH_REF_PREFIX: &str = "refs/heads/";

fn validate_commit_id(text: &str) -> Result<(), Diagnostic> {
    let is_valid = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_valid { Ok(()) } else { Err(Diagnostic::new(INVALID_COMMIT_ID, format!("`{text}` is not a commit id"))) }
}

impl CommitId {
    /// Returns the first ten digits, for messages.
    pub fn as_abbreviated(&self) -> &str {
        &self.0[..10]
    }
}

impl Branch {
    /// Parses a full ref name, or returns `None` if it is not a local branch.
    pub fn from_ref(name: &str) -> Option<Self> {
        name.strip_prefix(BRANCH_REF_PREFIX)?.parse().ok()
    }

    /// Returns whether it has a conventional name of a default branch.
    pub fn has_default_name(&self) -> bool {
        DEFAULT_BRANCH_NAMES.contains(&self.as_str())
    }

    /// Returns the full ref name.
    pub fn to_ref_name(&self) -> String {
        format!("{BRANCH_REF_PREFIX}{self}")
    }
}

/// Shortens a ref name or a commit id for display.
pub fn get_short_ref_name(name: &str) -> &str {
    let unprefixed =
        [BRANCH_REF_PREFIX, "refs/remotes/", "refs/tags/"].iter().find_map(|prefix| name.strip_prefix(prefix));
    unprefixed.unwrap_or(if validate_commit_id(name).is_ok() { &name[..10] } else { name })
}

/// The local and remote-tracking branches at one point in time, by full name.
#[derive(Default)]
pub struct RefSnapshot {
    tips: BTreeMap<String, CommitId>,
    symbolic_targets: BTreeMap<String, String>,
    /// The remote-tracking ref that each local branch tracks.
    upstreams: BTreeMap<Branch, String>,
}

impl RefSnapshot {
    /// Returns the commit of the ref with the full name `name`.
    pub fn get_commit(&self, name: &str) -> Option<&CommitId> {
        self.tips.get(name)
    }

    /// Returns the commit of a local branch.
    pub fn get_branch_tip(&self, branch: &Branch) -> Option<&CommitId> {
        self.get_commit(&branch.to_ref_name())
    }

    /// Returns all full ref names, in order.
    pub fn iter_ref_names(&self) -> impl Iterator<Item = &str> {
        self.tips.keys().map(String::as_str)
    }

    /// Returns the short names of the local branches, in order.
    pub fn iter_branch_names(&self) -> impl Iterator<Item = &str> {
        self.iter_ref_names().filter_map(|name| name.strip_prefix(BRANCH_REF_PREFIX))
    }

    /// Returns the target of a symbolic ref such as `refs/remotes/origin/HEAD`.
    pub fn get_symbolic_target(&self, name: &str) -> Option<&str> {
        self.symbolic_targets.get(name).map(String::as_str)
    }

    /// Returns the remote-tracking ref that `branch` tracks, if that ref exists.
    pub fn get_upstream(&self, branch: &Branch) -> Option<&str> {
        self.upstreams.get(branch).map(String::as_str)
    }

    /// Returns the remote-tracking ref of each local branch that has one.
    pub fn iter_upstreams(&self) -> impl Iterator<Item = &str> {
        self.upstreams.values().map(String::as_str)
    }

    /// Returns the upstream of `branch`, or else a remote-tracking ref with its name.
    pub fn find_remote_counterpart(&self, branch: &Branch) -> Option<&str> {
        self.get_upstream(branch).or_else(|| self.list_remote_tracking_refs(branch.as_str()).first().copied())
    }

    /// Returns the local branch that mirrors `remote_ref`.
    ///
    /// `git switch -c feature origin/main` also tracks `origin/main`. So a branch with another name counts only if it
    /// has a conventional name of a default branch, and no local branch has the remote branch's name.
    pub fn find_tracking_branch(&self, remote_ref: &str) -> Option<Branch> {
        let remote_name: Branch = parse_remote_branch_name(remote_ref)?.parse().ok()?;
        let is_tracking = |branch: &Branch| self.get_upstream(branch) == Some(remote_ref);
        if self.get_branch_tip(&remote_name).is_some() {
            return Some(remote_name).filter(is_tracking);
        }
        DEFAULT_BRANCH_NAMES.iter().filter_map(|name| name.parse().ok()).find(is_tracking)
    }

    /// Returns the ref that each remote's `HEAD` names, with that of `origin` first.
    pub fn iter_remote_heads(&self) -> impl Iterator<Item = &str> {
        let other_heads =
            self.symbolic_targets.iter().filter(|(name, _)| parse_remote_branch_name(name) == Some("HEAD"));
        self.get_symbolic_target("refs/remotes/origin/HEAD").into_iter().chain(other_heads.map(|(_, target)| &**target))
    }

    /// Returns the remote-tracking refs for a branch name, with that of `origin` first.
    pub fn list_remote_tracking_refs(&self, branch: &str) -> Vec<&str> {
        let remote_refs = self.tips.range("refs/remotes/".to_owned()..).map(|(name, _)| name.as_str());
        let mut tracking_refs: Vec<&str> =
            remote_refs.filter(|name| parse_remote_branch_name(name) == Some(branch)).collect();
        tracking_refs.sort_by_key(|name| !name.starts_with("refs/remotes/origin/"));
        tracking_refs
    }
}

/// Returns the branch name of a remote-tracking ref: `main` for `refs/remotes/origin/main`.
pub fn parse_remote_branch_name(name: &str) -> Option<&str> {
    Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1)
}

impl Git {
    /// Returns the primary checkout's branch. It runs git only if the `HEAD` file does not name one, as in the reftable
    /// format.
    pub fn read_primary_branch(program: PathBuf, common_dir: &Path) -> Result<Option<Branch>> {
        let git = Self::open_without_config(program, common_dir, ProgramPolicy::default())?; // reading a ref runs no program
        let head = read_text_file(&common_dir.join("HEAD"), 4096).unwrap_or_default();
        match head.trim_end().strip_prefix("ref: ").and_then(Branch::from_ref) {
            None => git.get_current_branch(),
            branch => Ok(branch),
        }
    }

    /// Reads all local and remote-tracking branches.
    pub fn read_refs(&self) -> Result<RefSnapshot> {
        let format = "--format=%(objectname) %(refname) %(symref) %(upstream)";
        let mut refs = RefSnapshot::default();
        for line in self.build_command(["for-each-ref", format, "refs/heads", "refs/remotes"]).capture_text()?.lines() {
            if let [id, name, target, upstream] = line.splitn(4, ' ').collect::<Vec<_>>()[..] {
                refs.tips.insert(name.into(), id.parse()?);
                if !target.is_empty() {
                    refs.symbolic_targets.insert(name.into(), target.into());
                }
                if upstream.starts_with("refs/remotes/") {
                    refs.upstreams.extend(Branch::from_ref(name).map(|branch| (branch, upstream.into())));
                }
            }
        }
        refs.upstreams.retain(|_, upstream| refs.tips.contains_key(upstream));
        Ok(refs)
    }

    /// Lists the refs under `prefix`, each by its full name and with its commit.
    pub fn list_refs(&self, prefix: &str) -> Result<Vec<(String, CommitId)>> {
        let output =
            self.build_command(["for-each-ref", "--format=%(refname) %(objectname)", prefix]).capture_text()?;
        output
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, id)| Ok((name.into(), id.parse()?)))
            .collect()
    }

    /// Deletes each of `refs`, or none if one of them is no longer at its commit.
    pub fn delete_refs(&self, refs: &[(String, CommitId)]) -> Result<()> {
        let commands: String = refs.iter().map(|(name, commit)| format!("delete {name} {commit}\n")).collect();
        self.build_command(["update-ref", "--stdin"]).with_stdin(commands).run_checked()
    }

    /// Returns whether `name`, in the form `REMOTE/BRANCH`, starts with a configured remote.
    pub fn has_remote_of_branch(&self, name: &str) -> bool {
        name.split_once('/').is_some_and(|(remote, _)| self.get_setting(&format!("remote.{remote}.url")).is_some())
    }

    /// Returns whether the repository has no checkout of its own.
    pub fn is_bare_repository(&self) -> bool {
        self.get_setting("core.bare") == Some("true")
    }

    /// Resolves `revision`, or returns `None` if it names no commit.
    pub fn resolve_commit(&self, revision: &str) -> Result<Option<CommitId>> {
        let commit = format!("{revision}^{{commit}}");
        let output =
            self.build_command(["rev-parse", "--verify", "--quiet", "--end-of-options", &commit]).capture_output()?;
        if output.status.code() == Some(1) {
            Ok(None)
        } else {
            Ok(output.require_success()?.get_stdout_text().parse().ok())
        }
    }

    /// Returns the branch that is checked out, or `None` for a detached `HEAD`.
    pub fn get_current_branch(&self) -> Result<Option<Branch>> {
        let output = self.build_command(["symbolic-ref", "--quiet", "HEAD"]).capture_output()?;
        if output.status.code() == Some(1) {
            Ok(None)
        } else {
            Ok(Branch::from_ref(&output.require_success()?.get_stdout_text()))
        }
    }

    /// Creates an unsigned commit for inspan's own refs. It does not need the user's git identity.
    pub fn create_internal_commit(&self, tree: &str, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        Ok(self.build_internal_commit_command(tree, parents, message).capture_text()?.parse()?)
    }

    /// Builds the command that [`Self::create_internal_commit`] runs.
    pub(super) fn build_internal_commit_command(&self, tree: &str, parents: &[&CommitId], message: &str) -> Command {
        let mut command = self.build_command(["commit-tree", "--no-gpg-sign", "-m", message, tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            command = command
                .with_env_variable(format!("GIT_{role}_NAME"), "inspan")
                .with_env_variable(format!("GIT_{role}_EMAIL"), "inspan@localhost");
        }
        command.with_args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
    }

    /// Returns the commits that no branch contains, but that this worktree's `HEAD` reflog or `refs/worktree` refers
    /// to.
    pub fn list_worktree_only_commits(&self) -> Result<Vec<CommitId>> {
        let has_checkout_entry = |log: Vec<u8>| String::from_utf8_lossy(&log).contains("\tcheckout: ");
        if !std::fs::read(self.get_git_dir().join("logs/HEAD")).map_or(true, has_checkout_entry)
            && !self.get_git_dir().join("refs/worktree").exists()
        {
            return Ok(Vec::new());
        }
        let reflog_commits =
            self.build_command(["rev-list", "--walk-reflogs", "HEAD", "--"]).capture_text().unwrap_or_default();
        let rev_list_arguments =
            ["rev-list", "--ignore-missing", "--glob=refs/worktree/*", "--stdin", "--not", "--branches", "--remotes"];
        self.build_command(rev_list_arguments)
            .with_stdin(reflog_commits.into_bytes())
            .capture_text()?
            .lines()
            .map(|id| Ok(id.parse()?))
            .collect()
    }

    /// Points the ref `name` at `commit`, whatever its current value.
    pub fn set_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.build_command(["update-ref", name, commit.as_str()]).run_checked()
    }

    /// Creates `branch` at `commit`, and fails if it exists.
    pub fn create_branch(&self, branch: &Branch, commit: &CommitId) -> Result<()> {
        self.build_command(["update-ref", "-m", "inspan: created", &branch.to_ref_name(), commit.as_str(), ""])
            .run_checked()
    }

    /// Deletes `branch`, and fails unless it is at `tip`. The caller must ensure that no worktree has it checked out.
    pub fn delete_branch(&self, branch: &Branch, tip: &CommitId) -> Result<()> {
        self.build_command(["update-ref", "-d", &branch.to_ref_name(), tip.as_str()]).run_checked()
    }
}
