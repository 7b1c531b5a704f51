//! Reads gitlinks from the index and from history, and the names that `.gitmodules` gives them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use crate::common::error::Result;
use crate::git::refs::CommitId;
use crate::git::{Git, decode_path, split_nul_fields};
use crate::process::Command;

const GITLINK_MODE: &str = "160000";

/// The options that make a diff command print what [`parse_raw_diff`] reads, whatever the user's settings are.
pub(super) const RAW_DIFF_OPTIONS: [&str; 6] =
    ["-r", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];

/// A submodule's entry in the index.
#[derive(Clone)]
pub(super) struct Gitlink {
    pub path: PathBuf,
    /// In a conflict, the commit of the first side that has one.
    pub commit: CommitId,
    /// The commits of the sides of an unresolved conflict.
    pub conflicting_commits: Vec<CommitId>,
}

/// One changed path of a raw diff. A commit is `None` if that side is not a gitlink.
pub(super) struct TreeChange {
    pub path: PathBuf,
    pub old_commit: Option<CommitId>,
    pub new_commit: Option<CommitId>,
    pub is_added: bool,
    pub is_deleted: bool,
    /// The index of the commit header that precedes the change, with that commit, if the output has headers.
    pub header: Option<(usize, CommitId)>,
}

/// The name of each submodule, by path.
#[derive(Default)]
pub(super) struct SubmoduleNames(BTreeMap<PathBuf, String>);

impl SubmoduleNames {
    /// Returns the name of the submodule at `path`. Like git, it uses the path for an undeclared one.
    pub fn get_name(&self, path: &Path) -> String {
        self.0.get(path).cloned().unwrap_or_else(|| path.to_string_lossy().into_owned())
    }

    /// Returns the path of the submodule `name`.
    pub fn find_path(&self, name: &str) -> Option<&Path> {
        self.0.iter().find(|(_, other_name)| *other_name == name).map(|(path, _)| path.as_path())
    }
}

impl Git {
    /// Returns `false` if this checkout certainly has no submodules. It starts no process.
    pub fn may_have_submodules(&self) -> bool {
        // A sparse checkout can lack the file, and so does a branch from before the first submodule.
        self.get_working_directory().join(".gitmodules").exists()
            || self.git_dir.join("modules").is_dir()
            || self.guard.effective_settings.keys().any(|key| key.starts_with("submodule.") && key.ends_with(".url"))
    }

    /// Returns the paths of the submodules in the index, whether they are checked out or not.
    pub fn list_gitlink_paths(&self) -> Result<Vec<PathBuf>> {
        Ok(self.list_gitlinks()?.into_iter().map(|gitlink| gitlink.path).collect())
    }

    /// Returns the gitlinks of the index.
    pub(super) fn list_gitlinks(&self) -> Result<Vec<Gitlink>> {
        if !self.may_have_submodules() {
            return Ok(Vec::new());
        }
        Self::parse_index_gitlinks(self.build_command(["ls-files", "-z", "--stage"]))
    }

    /// Runs `ls_files`, which is a `git ls-files -z --stage`, and returns its gitlinks.
    pub(super) fn parse_index_gitlinks(ls_files: Command) -> Result<Vec<Gitlink>> {
        let listing = ls_files.capture_bytes()?;
        let mut gitlinks: Vec<Gitlink> = Vec::new();
        for (words, path) in split_nul_fields(&listing).filter_map(split_gitlink_entry) {
            let [_, id, stage @ ("0" | "2" | "3")] = words[..] else { continue };
            let commit: CommitId = id.parse()?;
            match gitlinks.last_mut() {
                Some(gitlink) if gitlink.path == path => gitlink.conflicting_commits.push(commit),
                _ => {
                    let conflicting_commits = if stage == "0" { Vec::new() } else { vec![commit.clone()] };
                    gitlinks.push(Gitlink { path, commit, conflicting_commits });
                }
            }
        }
        Ok(gitlinks)
    }

    /// Returns the commit of each gitlink in `tree`, by path.
    pub fn list_tree_gitlinks(&self, tree: &str) -> Result<BTreeMap<PathBuf, CommitId>> {
        let listing = self.build_command(["ls-tree", "-r", "-d", "-z", "--full-tree", tree]).capture_bytes()?;
        let entries = split_nul_fields(&listing).filter_map(split_gitlink_entry);
        Ok(entries.filter_map(|(words, path)| Some((path, words.get(2)?.parse().ok()?))).collect())
    }

    /// Returns the paths that differ between the tree-ishes `from` and `to`.
    pub(super) fn list_tree_changes(&self, from: &str, to: &str) -> Result<Vec<TreeChange>> {
        let command = self.build_command(["diff-tree"]).with_args(RAW_DIFF_OPTIONS).with_args([from, to, "--"]);
        Ok(parse_raw_diff(&command.capture_bytes()?))
    }

    /// Reads the names of this checkout's submodules.
    pub(super) fn read_submodule_names(&self) -> Result<SubmoduleNames> {
        let file = self.get_working_directory().join(".gitmodules");
        if file.is_file() { self.read_names_from_file(&file) } else { self.read_names_from_tree("HEAD") }
    }

    /// Reads the submodule names in the `.gitmodules` at `file`.
    pub(super) fn read_names_from_file(&self, file: &Path) -> Result<SubmoduleNames> {
        self.read_names("--file", file.as_os_str())
    }

    /// Reads the submodule names in the `.gitmodules` of `tree`.
    pub(super) fn read_names_from_tree(&self, tree: &str) -> Result<SubmoduleNames> {
        self.read_names("--blob", format!("{tree}:.gitmodules").as_ref())
    }

    /// A missing or malformed `.gitmodules` declares nothing. A name that could leave `modules/` is ignored, as in git.
    fn read_names(&self, source_option: &str, source: &OsStr) -> Result<SubmoduleNames> {
        let command = self.build_command(["config", "--no-includes", "-z", source_option]).with_arg(source);
        let output = command.with_arg("--list").capture_output()?;
        let parse_entry = |entry: &[u8]| {
            let (key, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')?);
            let name = str::from_utf8(key).ok()?.strip_prefix("submodule.")?.strip_suffix(".path")?;
            let is_safe =
                !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            is_safe.then(|| (decode_path(&path[1..]), name.to_owned()))
        };
        Ok(SubmoduleNames(split_nul_fields(&output.stdout).filter_map(parse_entry).collect()))
    }
}

/// Splits a line of `ls-files --stage` or `ls-tree` into its words and its path, if it is a gitlink.
fn split_gitlink_entry(entry: &[u8]) -> Option<(Vec<&str>, PathBuf)> {
    if !entry.starts_with(GITLINK_MODE.as_bytes()) {
        return None;
    }
    let (words, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
    Some((str::from_utf8(words).ok()?.split(' ').collect(), decode_path(&path[1..])))
}

/// Parses the output of [`RAW_DIFF_OPTIONS`]. For a combined diff, the old side is the first parent.
pub(super) fn parse_raw_diff(output: &[u8]) -> Vec<TreeChange> {
    let mut changes = Vec::new();
    let mut header: Option<(usize, CommitId)> = None;
    let mut fields = split_nul_fields(output);
    while let Some(field) = fields.next() {
        let field = String::from_utf8_lossy(field.trim_ascii());
        if let Ok(commit) = field.parse() {
            header = Some((header.map_or(0, |(index, _)| index + 1), commit));
        } else if field.starts_with(':')
            && let Some(path) = fields.next()
        {
            // The words are the mode of each side, the object id of each side, and the status.
            let words: Vec<&str> = field.trim_start_matches(':').split(' ').collect();
            let side_count = words.len() / 2;
            let parse_commit =
                |side: usize| words.get(side_count + side).filter(|_| words[side] == GITLINK_MODE)?.parse().ok();
            changes.push(TreeChange {
                path: decode_path(path),
                old_commit: parse_commit(0),
                new_commit: parse_commit(side_count.saturating_sub(1)),
                is_added: field.ends_with('A'),
                is_deleted: field.ends_with('D'),
                header: header.clone(),
            });
        }
    }
    changes
}
