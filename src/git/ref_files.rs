//! Reads refs and reflogs from a repository's files, which is much faster than starting git.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::common::text::read_text_file;
use crate::git::refs::CommitId;

const REFLOG_TAIL_BYTES: u64 = 64 << 10;
/// The prefixes of the reflog subjects of updates whose new commit is always a descendant of the old one.
const ADVANCING_PREFIXES: [&str; 8] =
    ["commit: ", "commit (merge): ", "merge ", "cherry-pick: ", "revert: ", "am: ", "inspan: merged", "inspan: synced"];

/// A reader of a repository that stores its refs in files.
pub struct RefFileReader<'a> {
    common_dir: &'a Path,
    packed_refs: OnceCell<Vec<u8>>,
}

impl<'a> RefFileReader<'a> {
    /// Returns `None` for a repository in the reftable format.
    pub fn open_repository(common_dir: &'a Path) -> Option<Self> {
        (!common_dir.join("reftable").exists()).then(|| Self { common_dir, packed_refs: OnceCell::new() })
    }

    /// Returns the commit of the ref `name`, or `None` if the ref is symbolic, unreadable or absent.
    pub fn read_ref(&self, name: &str) -> Option<CommitId> {
        if let Ok(content) = read_text_file(&self.common_dir.join(name), 4096) {
            return content.trim_end().parse().ok();
        }
        let packed_refs =
            self.packed_refs.get_or_init(|| std::fs::read(self.common_dir.join("packed-refs")).unwrap_or_default());
        let suffix = format!(" {name}");
        let id = packed_refs.split(|&byte| byte == b'\n').find_map(|line| line.strip_suffix(suffix.as_bytes()))?;
        str::from_utf8(id).ok()?.parse().ok()
    }

    /// Returns `true` only if the reflog shows that `name` has gone from `old_tip` to `new_tip` by gaining commits.
    pub fn has_only_advanced(&self, name: &str, old_tip: &CommitId, new_tip: &CommitId) -> bool {
        let tail = read_file_tail(&self.common_dir.join("logs").join(name)).unwrap_or_default();
        is_advancing_log(&String::from_utf8_lossy(&tail), old_tip.as_str(), new_tip.as_str())
    }
}

fn read_file_tail(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(REFLOG_TAIL_BYTES)))?;
    let mut tail = Vec::new();
    file.take(REFLOG_TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(tail)
}

/// Follows the lines `OLD NEW IDENTITY<tab>SUBJECT` of `log` back from `new_tip` to `old_tip`.
fn is_advancing_log(log: &str, old_tip: &str, new_tip: &str) -> bool {
    let mut expected_tip = new_tip;
    for line in log.lines().rev() {
        let Some((header, subject)) = line.split_once('\t') else { return false };
        let is_advancing = ADVANCING_PREFIXES.iter().any(|prefix| subject.starts_with(prefix))
            || subject.to_lowercase().ends_with(": fast-forward") && !subject.starts_with("commit");
        let mut ids = header.split(' ');
        match (ids.next(), ids.next()) {
            (Some(previous_tip), Some(tip)) if is_advancing && tip == expected_tip => expected_tip = previous_tip,
            _ => return false,
        }
        if expected_tip == old_tip {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_advancing_log_accepts_only_unbroken_chains_of_new_commits() {
        let build_log = |middle_line: &str| format!("a b T\treset: moving\n{middle_line}\nc d T\tcommit: Three\n");
        for line in ["b c T\tcommit: Two", "b c T\tpull: Fast-forward", "b c T\tfetch -q: fast-forward"] {
            assert!(is_advancing_log(&build_log(line), "b", "d"), "{line}");
            assert!(!is_advancing_log(&build_log(line), "a", "d"), "{line}");
            assert!(!is_advancing_log(&build_log(line), "b", "e"), "{line}");
        }
        for line in
            ["b c T\tcommit (amend): fast-forward", "b c T\tfetch: forced-update", "b x T\tcommit: Two", "b c T"]
        {
            assert!(!is_advancing_log(&build_log(line), "b", "d"), "{line}");
        }
    }
}
