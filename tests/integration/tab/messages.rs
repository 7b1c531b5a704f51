//! The wording of the error messages.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn tab_with_invalid_request_prints_message_and_hint() {
    let env = TestEnvironment::new();
    env.run_successfully("workspace open main");
    assert_snapshot!(env.run_inspan("tab select nope"), @r"
    error: no tab is named `nope`; there are: shell
    hint: see them with `inspan tab list`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("tab new -- no-such-program"), @r"
    error: the program `no-such-program` was not found
    hint: for shell syntax, run it through `sh -c`
    [exit 1]
    ");
    assert_snapshot!(env.run_inspan("tab view ../.gitconfig"), @r"
    error: ~/shop/../.gitconfig is not a regular file inside workspace `main`
    hint: see its files with `inspan workspace files main`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("tab transcript shell --save README"), @r"
    error: README already exists
    hint: name another file
    [exit 3]
    ");
}
