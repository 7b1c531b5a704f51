//! The invariants. Each is verified with plain git, against what the model has recorded.

use std::collections::BTreeSet;

use super::repository::{Markers, list_stored_content, query_lines};
use crate::support::*;

/// A broken invariant, with the markers, commits or names that break it.
#[derive(Debug, PartialEq, Eq)]
pub enum Violation {
    /// The base has changes that no merge of this step could have brought.
    UnexplainedChange(Vec<String>),
    /// The base lost changes that no `merge --undo` took back.
    RevertedChange(Vec<String>),
    /// A merge succeeded, and its target lacks these changes of the workspace.
    UnmergedChange(Vec<String>),
    /// The base names submodule commits that no ref of the primary checkout's submodule reaches.
    UnfetchableSubmoduleCommit(Vec<String>),
    UnsignedCommit(Vec<String>),
    /// These commits did not pass the hook.
    UncheckedCommit(Vec<String>),
    /// No file, index or reachable commit has these markers or commit subjects.
    LostWork(Vec<String>),
    /// `workspace list` and git disagree on whether these workspaces have changes.
    WrongDirtyFlag(Vec<String>),
    /// A command changed the user's git config or inspan's settings.
    ChangedSettings,
    /// These commands ended with an exit status that is not documented.
    Crash(Vec<String>),
}

pub type Verdict = Result<(), Violation>;

/// Returns the violation that `build_violation` builds from `offenders`, unless there are none.
pub fn ensure_empty(
    offenders: impl IntoIterator<Item = impl ToString>,
    build_violation: fn(Vec<String>) -> Violation,
) -> Verdict {
    let offenders: Vec<String> = offenders.into_iter().map(|offender| offender.to_string()).collect();
    if offenders.is_empty() { Ok(()) } else { Err(build_violation(offenders)) }
}

/// The markers of the base before and after the commands of one step.
pub struct BaseTransition {
    pub before: Markers,
    pub after: Markers,
    /// The markers of the workspaces that a merge could have taken.
    pub mergeable: Markers,
    /// The markers that an undo could have taken back.
    pub undoable: Markers,
}

/// Verifies that each change on the base was made by someone.
pub fn verify_base_transition(transition: &BaseTransition) -> Verdict {
    let BaseTransition { before, after, mergeable, undoable } = transition;
    ensure_empty(after.difference(before).filter(|marker| !mergeable.contains(*marker)), Violation::UnexplainedChange)?;
    ensure_empty(before.difference(after).filter(|marker| !undoable.contains(*marker)), Violation::RevertedChange)
}

/// Verifies that each submodule commit in the history of `base` can be fetched from the primary checkout.
pub fn verify_submodule_commits(env: &TestEnvironment, base: &str) -> Verdict {
    let named_commits = query_lines(env, &env.repo, &format!("git rev-parse $(git rev-list {base} | sed 's/$/:lib/')"));
    let reachable_commits = query_lines(env, &env.repo, "git -C lib rev-list --all");
    ensure_empty(named_commits.difference(&reachable_commits), Violation::UnfetchableSubmoduleCommit)
}

/// Verifies that each commit on a branch is signed and passed the hook. It skips and extends `verified_commits`.
pub fn verify_branch_commits(env: &TestEnvironment, verified_commits: &mut BTreeSet<String>) -> Verdict {
    let commits = query_lines(env, &env.repo, "git rev-list --branches");
    let [accepted_trees, accepted_subjects] =
        ["accepted-trees", "accepted-subjects"].map(|name| read_file(env.home.join(name)));
    for commit in &commits - verified_commits {
        let description = env.run_git_in(&env.repo, ["log", "-1", "--format=%G?%n%T%n%P%n%s", &commit]);
        let [signature, tree, parents, subject] = description.lines().collect::<Vec<_>>()[..] else {
            panic!("unexpected description of {commit}: {description}");
        };
        let offender = vec![format!("{commit} {subject}")];
        if signature != "G" {
            return Err(Violation::UnsignedCommit(offender));
        }
        let is_accepted = accepted_trees.contains(tree)
            || !parents.contains(' ') && accepted_subjects.lines().any(|accepted| accepted == subject);
        if !is_accepted || env.run_git_in(&env.repo, ["ls-tree", "--name-only", tree]).contains(".forbidden") {
            return Err(Violation::UncheckedCommit(offender));
        }
        verified_commits.insert(commit);
    }
    Ok(())
}

/// Verifies that each of the markers and commit subjects in `work` is still stored.
pub fn verify_work_preserved(env: &TestEnvironment, work: &BTreeSet<String>) -> Verdict {
    ensure_empty(work.difference(&list_stored_content(env)), Violation::LostWork)
}

/// Verifies the `dirty` field of the `rows` of `workspace list`.
pub fn verify_dirty_flags(env: &TestEnvironment, rows: &[serde_json::Value]) -> Verdict {
    let is_wrong = |row: &&serde_json::Value| {
        // A submodule cannot be updated to a commit that was never fetched, and is then outdated but not changed.
        let script = "git --git-dir lib/.git cat-file -e $(git rev-parse :lib) && git status --porcelain && exit
            git status --porcelain -- ':!lib'; test ! -e lib/.git || git -C lib status --porcelain";
        row["dirty"] != !env.run_shell(row["path"].as_str().unwrap().as_ref(), script).is_empty()
    };
    ensure_empty(rows.iter().filter(is_wrong).map(|row| &row["name"]), Violation::WrongDirtyFlag)
}
