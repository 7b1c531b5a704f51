//! Queries and creates commits without changing any checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::common::error::{Context, Result};
use crate::git::reflog::ReflogEntry;
use crate::git::refs::{Branch, CommitId};
use crate::git::{Git, decode_path, parse_nul_paths, split_nul_fields};
use crate::process::Command;

/// The numbers of commits that only the head, and only the base, can reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Divergence {
    pub ahead_count: usize,
    pub behind_count: usize,
}

/// A commit, and the paths in which it differs from its parent. A merge commit has no paths.
pub struct CommitChanges {
    pub id: CommitId,
    pub tree: String,
    /// The first parent.
    pub parent: Option<CommitId>,
    pub paths: Vec<PathBuf>,
    /// The new object id of each of `paths`. It is all zeros for a deletion.
    pub object_ids: Vec<String>,
}

/// Parses `git log -z --raw --format=/%H %T %P`, in which each path follows `:MODE MODE ID ID STATUS`.
fn parse_commit_changes(output: &[u8]) -> Option<Vec<CommitChanges>> {
    let mut commits: Vec<CommitChanges> = Vec::new();
    let mut fields = split_nul_fields(output);
    while let Some(field) = fields.next() {
        let text = str::from_utf8(field).ok()?;
        if let Some(header) = text.strip_prefix('/') {
            let mut ids = header.split_whitespace();
            let id = ids.next()?.parse().ok()?;
            let tree = ids.next()?.into();
            let parent = ids.next().and_then(|id| id.parse().ok());
            commits.push(CommitChanges { id, tree, parent, paths: Vec::new(), object_ids: Vec::new() });
        } else {
            let commit = commits.last_mut()?;
            commit.object_ids.push(text.split_whitespace().nth(3)?.into());
            commit.paths.push(decode_path(fields.next()?));
        }
    }
    Some(commits)
}

/// The result that a merge would have.
pub struct MergePreview {
    pub tree: String,
    pub has_conflicts: bool,
    pub conflicting_paths: Vec<PathBuf>,
}

impl MergePreview {
    /// Runs a `git merge-tree --stdin` command that has one merge.
    pub(super) fn from_merge_tree(merge_tree: Command) -> Result<Self> {
        Self::collect_from_merge_tree(merge_tree)?.pop().context("git merge-tree printed nothing")
    }

    /// Runs a `git merge-tree --stdin` command. For each merge it prints a status, a tree, the conflicts and an empty
    /// field.
    pub(super) fn collect_from_merge_tree(merge_tree: Command) -> Result<Vec<Self>> {
        let output = merge_tree.capture_bytes()?;
        let fields: Vec<&[u8]> = output.split(|&byte| byte == 0).collect();
        let parse_merge = |merge: &[&[u8]]| {
            let [status @ (b"0" | b"1"), tree, names @ ..] = merge else { return None };
            let mut conflicts: Vec<PathBuf> = names.iter().map(|name| decode_path(strip_commit_suffix(name))).collect();
            conflicts.dedup();
            Some(Self {
                tree: String::from_utf8_lossy(tree).into_owned(),
                has_conflicts: status == b"0",
                conflicting_paths: conflicts,
            })
        };
        let merges = fields.split(|field| field.is_empty()).filter(|merge| !merge.is_empty());
        merges.map(parse_merge).collect::<Option<_>>().context("git merge-tree printed output in an unexpected format")
    }
}

/// Removes the suffix of `NAME~COMMIT`, to which git renames a file that conflicts with a directory.
fn strip_commit_suffix(name: &[u8]) -> &[u8] {
    let is_commit = |text: &[u8]| String::from_utf8_lossy(text).parse::<CommitId>().is_ok();
    let tilde = name.iter().rposition(|&byte| byte == b'~').filter(|&index| is_commit(&name[index + 1..]));
    &name[..tilde.unwrap_or(name.len())]
}

impl Git {
    /// Builds a `git diff` that runs no external program and does not inspect the files of submodules.
    pub fn build_diff_command<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        let fixed_arguments = ["diff", "--no-ext-diff", "--no-color", "--ignore-submodules=dirty", "--submodule=short"];
        self.build_command(fixed_arguments).with_arg("--no-textconv").with_args(args)
    }

    /// Counts the commits by which `head` is ahead of and behind `base`.
    pub fn compute_divergence(&self, base: &CommitId, head: &CommitId) -> Result<Divergence> {
        if base == head {
            return Ok(Divergence::default());
        }
        let counts = self
            .build_command(["rev-list", "--left-right", "--count", &format!("{base}...{head}"), "--"])
            .capture_text()?;
        let (behind, ahead) = counts.split_once('\t').context("git rev-list printed no counts")?;
        Ok(Divergence { ahead_count: ahead.parse()?, behind_count: behind.parse()? })
    }

    /// Returns whether `descendant` is `ancestor` or contains it.
    pub fn is_ancestor(&self, ancestor: &CommitId, descendant: &CommitId) -> Result<bool> {
        if ancestor == descendant {
            return Ok(true);
        }
        let output = self
            .build_command(["merge-base", "--is-ancestor", ancestor.as_str(), descendant.as_str()])
            .capture_output()?;
        if output.status.code() == Some(1) { Ok(false) } else { output.require_success().map(|_| true) }
    }

    /// Lists the commits that one of `tips` contains and none of `excluded_tips` does. A missing commit is ignored.
    pub fn list_commits(&self, tips: &[CommitId], excluded_tips: &[CommitId]) -> Result<Vec<CommitId>> {
        let exclusions = excluded_tips.iter().map(|tip| format!("^{tip}\n"));
        let input: String = tips.iter().map(|tip| format!("{tip}\n")).chain(exclusions).collect();
        let output =
            self.build_command(["rev-list", "--ignore-missing", "--stdin"]).with_stdin(input).capture_text()?;
        output.lines().map(|line| Ok(line.parse()?)).collect()
    }

    /// Lists the commits of `head` that `since` lacks, oldest first. If there are `paths`, it omits commits that change
    /// none of them.
    pub fn list_commit_changes(
        &self,
        since: &CommitId,
        head: &CommitId,
        paths: &[&PathBuf],
    ) -> Result<Vec<CommitChanges>> {
        // git reads one path per line.
        let path_lines =
            paths.iter().map(|path| path.as_os_str().as_encoded_bytes()).filter(|path| !path.contains(&b'\n'));
        let input: Vec<u8> =
            [&b"--"[..]].into_iter().chain(path_lines).flat_map(|line| [line, b"\n"].concat()).collect();
        let output = self
            .build_command([
                "log",
                "--format=/%H %T %P",
                "--raw",
                "--no-abbrev",
                "--no-renames",
                "--no-show-signature",
                "-z",
            ])
            .with_args(["--topo-order", "--reverse", "--no-follow", "--ignore-submodules=none"])
            .with_args((!paths.is_empty()).then_some("--full-diff"))
            .with_args([&format!("{since}..{head}"), "--stdin"])
            .with_env_variable("GIT_LITERAL_PATHSPECS", "1")
            .with_stdin(input)
            .capture_bytes()?;
        parse_commit_changes(&output).context("git log printed output in an unexpected format")
    }

    /// Returns the message of each commit of `head` that `since` lacks and that is not a merge, oldest first.
    pub fn list_commit_messages(&self, since: &CommitId, head: &CommitId) -> Result<Vec<String>> {
        let output = self
            .build_command(["log", "--reverse", "--no-merges", "--no-show-signature", "--format=%B", "-z"])
            .with_args([&format!("{since}..{head}"), "--"])
            .capture_bytes()?;
        Ok(split_nul_fields(&output).map(|message| String::from_utf8_lossy(message).into_owned()).collect())
    }

    /// Lists the entries of `commit` that are directly in one of `directories`, each of which is `.` or ends with `/`.
    pub fn list_directory_entries(&self, commit: &CommitId, directories: &[&str]) -> Result<Vec<PathBuf>> {
        let command = self.build_command(["ls-tree", "-z", "--name-only", "--full-tree", commit.as_str(), "--"]);
        Ok(parse_nul_paths(&command.with_args(directories).capture_bytes()?))
    }

    /// Returns the content of the file `path` in `commit`, without applying any filter.
    pub fn read_tree_file(&self, commit: &CommitId, path: &Path) -> Result<String> {
        self.build_command(["cat-file", "-p", &format!("{commit}:{}", path.display())]).capture_text()
    }

    /// Lists the commits that `tips` reach through first parents alone, and that `excluded_tip` does not contain.
    pub fn list_first_parent_commits(&self, tips: &[CommitId], excluded_tip: &CommitId) -> Result<Vec<CommitId>> {
        let command = self.build_command(["rev-list", "--first-parent", &format!("^{excluded_tip}")]);
        let output = command.with_args(tips.iter().map(CommitId::as_str)).capture_text()?;
        output.lines().map(|line| Ok(line.parse()?)).collect()
    }

    /// Lists the paths in which two tree-ishes differ.
    pub fn list_differing_paths(&self, first: &str, second: &str) -> Result<BTreeSet<PathBuf>> {
        let output =
            self.build_diff_command(["--name-only", "--no-renames", "-z", first, second, "--"]).capture_bytes()?;
        Ok(split_nul_fields(&output).map(decode_path).collect())
    }

    /// Returns whether two commits have the same files.
    pub fn has_same_tree(&self, first: &CommitId, second: &CommitId) -> Result<bool> {
        let trees = self.build_command(["rev-parse", &format!("{first}^{{tree}}"), &format!("{second}^{{tree}}")]);
        Ok(trees.capture_text()?.split_once('\n').is_some_and(|(first_tree, second_tree)| first_tree == second_tree))
    }

    /// Returns the newest commit of `head` that one of `others` contains, or `None` for unrelated histories.
    pub fn find_merge_base(&self, head: &CommitId, others: &[CommitId]) -> Result<Option<CommitId>> {
        let output = self
            .build_command(["merge-base", head.as_str()])
            .with_args(others.iter().map(CommitId::as_str))
            .capture_output()?;
        if output.status.code() == Some(1) {
            Ok(None)
        } else {
            Ok(Some(output.require_success()?.get_stdout_text().parse()?))
        }
    }

    /// Computes the merge of two commits without a checkout.
    pub fn simulate_merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergePreview> {
        MergePreview::from_merge_tree(self.build_merge_tree_command(ours, &[theirs]))
    }

    /// Builds the command that merges `ours` with each of `theirs`.
    pub(super) fn build_merge_tree_command(&self, ours: &CommitId, theirs: &[&CommitId]) -> Command {
        let pairs: String = theirs.iter().map(|theirs| format!("{ours} {theirs}\n")).collect();
        self.build_command(["merge-tree", "--stdin", "--write-tree", "--name-only", "--no-messages", "-z"])
            .with_stdin(pairs)
    }

    /// Creates a commit with the user's identity and signature, without updating a ref.
    pub fn commit_tree(&self, tree: &str, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let command = self
            .build_command(["commit-tree", tree])
            .with_args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        Ok(self.add_signing_option(command).with_stdin(format!("{}\n", message.trim_end())).capture_text()?.parse()?)
    }

    /// Counts the commits of `head` that no branch other than `branch` contains.
    pub fn count_exclusive_commits(&self, branch: &Branch, head: &CommitId) -> Result<usize> {
        let args =
            ["rev-list", "--count", head.as_str(), "--not", &format!("--exclude={branch}"), "--branches", "--remotes"];
        Ok(self.build_command(args).capture_text()?.parse()?)
    }

    /// Distinguishes a merged branch from one that has only followed its base, although neither is ahead.
    pub fn has_own_commits(&self, branch: &Branch, tip: &CommitId, bases: &[CommitId]) -> Result<bool> {
        if self.read_reflog(&branch.to_ref_name())?.iter().any(ReflogEntry::is_new_work) {
            return Ok(true);
        }
        let first_parent_command =
            self.build_command(["rev-list", "--first-parent"]).with_args(bases.iter().map(CommitId::as_str));
        Ok(!bases.is_empty()
            && !first_parent_command
                .with_args(["--not", &format!("{tip}^@"), "--"])
                .capture_text()?
                .contains(tip.as_str()))
    }
}
