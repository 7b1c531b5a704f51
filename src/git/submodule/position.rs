//! Decides who caused a difference between a submodule's `HEAD` and its gitlink.
//!
//! git reports both causes as a modification, and `git add --all` stages both. If the gitlink moved and the submodule
//! did not follow, that reverts someone's update. The two reflogs tell which side moved last.

use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;

use crate::common::error::Result;
use crate::common::text::read_text_file;
use crate::git::Git;
use crate::git::reflog::ReflogEntry;
use crate::git::refs::CommitId;
use crate::git::submodule::discovery::Submodule;
use crate::git::submodule::gitlinks::{RAW_DIFF_OPTIONS, TreeChange, parse_raw_diff};

/// The relation of a submodule's `HEAD` to the commit that its superproject's index records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubmodulePosition {
    Current,
    /// The gitlink moved, and the submodule has not followed. That is not a change.
    Stale,
    /// Someone moved the submodule.
    Changed,
    /// Both moved, so recording the submodule's `HEAD` would drop the gitlink's changes.
    Diverged,
}

impl Git {
    /// Classifies the `HEAD` of `submodule`, which is directly in this checkout.
    pub fn classify_submodule(&self, submodule: &Submodule) -> Result<SubmodulePosition> {
        let Submodule { checkout, recorded_commit, conflicting_commits, .. } = submodule;
        let Some(head) = checkout.read_head_commit()? else { return Ok(SubmodulePosition::Diverged) };
        if !conflicting_commits.is_empty() {
            for commit in conflicting_commits {
                if !checkout.contains_commit(&head, commit)? {
                    return Ok(SubmodulePosition::Diverged);
                }
            }
            return Ok(SubmodulePosition::Changed);
        }
        if head == *recorded_commit {
            return Ok(SubmodulePosition::Current);
        }
        if self.find_committed_gitlink(submodule)?.as_ref() == Some(&head) {
            return Ok(SubmodulePosition::Stale); // the index moved, as in a merge that is in progress
        }

        self.classify_by_reflogs(submodule, &head)
    }

    /// Classifies `submodule`, whose `head` is neither its recorded commit nor that of this checkout's `HEAD`.
    fn classify_by_reflogs(&self, submodule: &Submodule, head: &CommitId) -> Result<SubmodulePosition> {
        let Submodule { checkout, recorded_commit, .. } = submodule;
        let parent_reflog = self.read_head_reflog()?;
        let gitlink_moves = self.list_gitlink_moves(&submodule.path, &parent_reflog)?;
        let last_move = gitlink_moves.first().and_then(|change| parent_reflog.get(change.header.as_ref()?.0));
        let reflog = checkout.read_head_reflog()?;

        // The entry that follows the newest one at the recorded commit is the move away from that commit.
        let recorded_index = reflog.iter().position(|entry| entry.commit == *recorded_commit);
        let departure = recorded_index.and_then(|index| reflog.get(index.checked_sub(1)?));
        let is_after_last_move = |entry: &ReflogEntry| {
            last_move.is_none_or(|last_move| {
                (entry.unix_time, checkout.read_reflog_mtime()) > (last_move.unix_time, self.read_reflog_mtime())
            })
        };
        if departure.is_some_and(is_after_last_move) {
            return Ok(SubmodulePosition::Changed);
        }

        // `git reset HEAD~` is meant to keep the work of the commit, including a commit that was made in the submodule.
        let is_kept_by_reset = last_move.is_some_and(ReflogEntry::is_reset)
            && reflog.iter().any(|entry| entry.commit == *head && entry.is_new_work());
        let was_recorded = gitlink_moves.iter().any(|change| change.old_commit.as_ref() == Some(head));
        if was_recorded && !is_kept_by_reset || checkout.contains_commit(recorded_commit, head)? {
            return Ok(SubmodulePosition::Stale);
        }
        // After a downgrade of the gitlink, commits on top of the previous one would undo that downgrade.
        let undoes_downgrade = match gitlink_moves.first().and_then(|change| change.old_commit.as_ref()) {
            Some(previous_commit) if !is_kept_by_reset => {
                checkout.contains_commit(head, previous_commit)?
                    && previous_commit != recorded_commit
                    && checkout.contains_commit(previous_commit, recorded_commit)?
            }
            _ => false,
        };
        let is_fast_forward = !undoes_downgrade && checkout.contains_commit(head, recorded_commit)?;
        Ok(if is_fast_forward { SubmodulePosition::Changed } else { SubmodulePosition::Diverged })
    }

    /// Returns the last commit of the gitlink at `path`, if `HEAD` moved to a commit that someone else made without it.
    pub(super) fn find_gitlink_removed_by_others(&self, path: &Path) -> Result<Option<CommitId>> {
        let reflog = self.read_head_reflog()?;
        let last_move = self.list_gitlink_moves(path, &reflog)?.into_iter().next();
        let is_own_change = |entry: &ReflogEntry| entry.is_new_work() || entry.is_reset();
        Ok(last_move
            .filter(|change| change.is_deleted)
            .filter(|change| change.header.as_ref().is_some_and(|(index, _)| !is_own_change(&reflog[*index])))
            .and_then(|change| change.old_commit))
    }

    /// Returns the commit of `HEAD`. It starts no process if `HEAD` is detached, as a submodule's usually is.
    pub(super) fn read_head_commit(&self) -> Result<Option<CommitId>> {
        match read_text_file(&self.git_dir.join("HEAD"), 4096).unwrap_or_default().trim_end().parse() {
            Ok(commit) => Ok(Some(commit)),
            Err(_) => self.resolve_commit("HEAD"),
        }
    }

    fn find_committed_gitlink(&self, submodule: &Submodule) -> Result<Option<CommitId>> {
        let mut revision = OsString::from("HEAD:");
        revision.push(&submodule.path);
        let output = self.build_command(["rev-parse", "--verify", "--quiet"]).with_arg(revision).capture_output()?;
        Ok(output.get_stdout_text().parse().ok())
    }

    /// Returns the changes at `path` between consecutive entries of `reflog`. A header's index is its entry's.
    fn list_gitlink_moves(&self, path: &Path, reflog: &[ReflogEntry]) -> Result<Vec<TreeChange>> {
        let pairs: String =
            reflog.array_windows().map(|[new, old]| format!("{} {}\n", new.commit, old.commit)).collect();
        self.diff_commits_at_path(path, pairs)
    }

    /// Returns the changes at `path` for each line of `commit_lines`: a commit, and optionally a parent to compare with.
    pub(super) fn diff_commits_at_path(&self, path: &Path, commit_lines: String) -> Result<Vec<TreeChange>> {
        let command = self
            .build_offline_command(["diff-tree", "--stdin", "--always", "-m"])
            .with_args(RAW_DIFF_OPTIONS)
            .with_arg("--")
            .with_arg(path)
            .with_env_variable("GIT_LITERAL_PATHSPECS", "1");
        Ok(parse_raw_diff(&command.with_stdin(commit_lines).capture_bytes()?))
    }

    /// Returns the reflog of `HEAD`, newest first. It is empty if there is none.
    pub(super) fn read_head_reflog(&self) -> Result<Vec<ReflogEntry>> {
        if self.read_head_commit()?.is_some() { self.read_reflog("HEAD") } else { Ok(Vec::new()) }
    }

    /// Returns when the reflog of `HEAD` was last written, which orders two updates within one second.
    fn read_reflog_mtime(&self) -> Option<SystemTime> {
        let read_mtime = |name| self.git_dir.join(name).metadata().ok()?.modified().ok();
        ["logs/HEAD", "reftable/tables.list"].into_iter().find_map(read_mtime)
    }
}
