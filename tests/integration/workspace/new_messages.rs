//! The wording of the errors of `workspace new` and `workspace restore`. Other tests assert error codes.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn new_argument_errors_match_snapshots() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("workspace new fix/login"), @r"
    error: `fix/login` is not a valid name: it may hold only letters, digits, `.`, `_` and `-`
    hint: use `inspan workspace new fix-login --branch fix/login`
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("workspace new --from topic"), @"
    error: `topic` does not have the form REMOTE/BRANCH
    hint: try `--from origin/topic`
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("workspace new a --count 2 --branch topic"), @"
    error: `--branch topic` cannot be used with several attempts, because each has its own branch
    [exit 2]
    ");
}

#[test]
fn new_repository_errors_match_snapshots() {
    let env = TestEnvironment::new();
    env.create_workspace("login", "");
    assert_snapshot!(env.run_inspan("workspace new LOGIN"), @"
    error: workspace `login` already exists
    hint: open it with `inspan workspace open LOGIN`, or add an agent with `inspan agent start LOGIN`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("workspace new a --base mian"), @"
    error: no branch, tag or commit is named `mian`; did you mean `main`?
    hint: see the branches with `git branch --all`, or get new ones with `git fetch`
    [exit 1]
    ");
    env.run_git("branch feat/x");
    assert_snapshot!(env.run_inspan("workspace new feat"), @"
    error: branch `feat` cannot exist beside branch `feat/x`
    hint: choose another branch name with `inspan workspace new feat --branch BRANCH`
    [exit 1]
    ");
    env.run_shell(&env.home, "git init -q empty");
    assert_snapshot!(env.run_inspan("-C ../empty workspace new a"), @"
    error: this repository has no commits yet
    hint: create the first with `git commit --allow-empty -m 'Start'`
    [exit 1]
    ");
}

#[test]
fn restore_errors_match_snapshots() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.run_successfully("workspace remove a --yes");
    assert_snapshot!(env.run_inspan("workspace restore a"), @"
    error: workspace `a` was removed, not shelved
    hint: restore it with `inspan workspace undo a`
    [exit 1]
    ");
}
