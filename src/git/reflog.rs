//! Reads reflogs, which tell how a ref reached its commit.

use crate::common::error::Result;
use crate::common::time::Time;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId};

const MAX_ENTRY_COUNT_OPTION: &str = "--max-count=1000";
/// The prefixes of the subjects of the operations that create a commit with new work.
const NEW_WORK_PREFIXES: [&str; 4] = ["commit", "cherry-pick", "revert", "am:"];

/// One update of a ref.
pub struct ReflogEntry {
    /// The full name of the ref.
    ref_name: String,
    /// The ref's commit after the update.
    pub commit: CommitId,
    /// Seconds since the Unix epoch.
    pub unix_time: i64,
    pub subject: String,
}

impl ReflogEntry {
    /// Parses the line `COMMIT REF@{SECONDS} SUBJECT`.
    fn parse_line(line: &str) -> Option<Self> {
        let mut fields = line.splitn(3, ' ');
        let commit = fields.next()?.parse().ok()?;
        let (ref_name, seconds) = fields.next()?.strip_suffix('}')?.rsplit_once("@{")?;
        let subject = fields.next().unwrap_or_default().into();
        Some(Self { ref_name: ref_name.into(), commit, unix_time: seconds.parse().ok()?, subject })
    }

    /// Returns whether the update happened in the same second as `time`, or later.
    pub fn is_at_or_after(&self, time: Time) -> bool {
        self.unix_time >= time.to_timestamp().as_second()
    }

    /// Returns whether the update created its commit from new work, rather than by merging or moving the ref.
    pub fn is_new_work(&self) -> bool {
        NEW_WORK_PREFIXES.iter().any(|prefix| self.subject.starts_with(prefix))
    }

    /// Returns whether the update is a step of a rebase that created its commit.
    pub fn is_rebased_commit(&self) -> bool {
        let action = self.subject.split(": ").next().unwrap_or_default();
        ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)"].iter().any(|step| action.ends_with(step))
    }

    /// Returns whether the update is a `git reset`, or its equivalent for a branch that is not checked out.
    pub fn is_reset(&self) -> bool {
        self.subject.starts_with("reset:") || self.subject.starts_with("branch: Reset")
    }
}

impl Git {
    /// Returns the latest 1,000 updates of the existing ref `name`, newest first.
    pub fn read_reflog(&self, name: &str) -> Result<Vec<ReflogEntry>> {
        self.walk_reflogs(&[name])
    }

    /// Returns the current name of the branch that was renamed from `old_name` at or after `since`.
    pub fn find_renamed_branch(&self, old_name: &Branch, since: Time) -> Result<Option<Branch>> {
        // A reflog moves with its branch, so the branch that has this entry may have been renamed again.
        let filter = format!("--grep-reflog=renamed {} to ", old_name.to_ref_name());
        let entries = self.walk_reflogs(&["--fixed-strings", &filter, "--glob=refs/heads/*"])?;
        Ok(entries
            .iter()
            .filter(|entry| entry.is_at_or_after(since))
            .find_map(|entry| Branch::from_ref(&entry.ref_name)))
    }

    fn walk_reflogs(&self, arguments: &[&str]) -> Result<Vec<ReflogEntry>> {
        let output = self
            .build_command(["log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gD %gs"])
            .with_arg(MAX_ENTRY_COUNT_OPTION)
            .with_args(arguments)
            .with_arg("--")
            .capture_text()?;
        Ok(output.lines().filter_map(ReflogEntry::parse_line).collect())
    }
}
