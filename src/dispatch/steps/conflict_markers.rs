//! Finds the conflict markers that a merge has left in a checkout.

use std::collections::BTreeSet;

use crate::common::error::Result;
use crate::dispatch::job::ConflictedMerge;
use crate::git::Git;
use crate::git::refs::CommitId;

/// The exit status of `git diff --check` if it finds conflict markers or whitespace errors.
const DIFF_CHECK_FINDINGS_EXIT_STATUS: i32 = 2;

/// Lists the files that contain conflict markers of `merge`, sorted by path.
///
/// A line that either side already had, such as the underline of a heading, does not count as a marker.
pub fn list_files_with_conflict_markers(git: &Git, merge: &ConflictedMerge) -> Result<Vec<String>> {
    let added_since_ours = list_markers_added_since(git, &merge.ours)?;
    let added_since_theirs = list_markers_added_since(git, &merge.theirs)?;
    let files: BTreeSet<&str> = added_since_ours
        .intersection(&added_since_theirs)
        .filter_map(|location| location.rsplit_once(':').map(|(file, _line_number)| file))
        .collect();
    Ok(files.into_iter().map(String::from).collect())
}

/// Lists the locations, as `FILE:LINE`, of the conflict markers that the checkout has and `commit` does not.
fn list_markers_added_since(git: &Git, commit: &CommitId) -> Result<BTreeSet<String>> {
    let mut output = git.build_diff_command(["--check", commit.as_str(), "--"]).capture_output()?;
    if output.status.code() != Some(DIFF_CHECK_FINDINGS_EXIT_STATUS) {
        output = output.require_success()?;
    }
    let text = output.get_stdout_text();
    Ok(text.lines().filter_map(|line| line.strip_suffix(": leftover conflict marker")).map(String::from).collect())
}
