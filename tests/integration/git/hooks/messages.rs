//! The wording of the messages about hooks and their approval.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn workspace_commit_before_and_after_approval_matches_snapshots() {
    let env = TestEnvironment::new();
    write_script(env.repo.join(".git/hooks/pre-commit"), "echo 'work: trailing space'; exit 1\n");
    env.run_git("config core.sshCommand 'ssh -i key'");
    write_file(env.create_workspace("a", "").join("work"), "1 ");
    assert_snapshot!(env.run_inspan("workspace commit a -m x"), @"
    error: the pre-commit hook cannot run: `.git/hooks/pre-commit` is not approved
    hint: review and approve it with `inspan trust allow`, or skip it with `--no-verify`
    [exit 3]
    ");
    assert_snapshot!(env.run_inspan("trust allow --yes"), @"
    ── git config core.sshcommand: untrusted ──
    core.sshcommand = ssh -i key
    ── .git/hooks/pre-commit: untrusted ──
    #!/bin/sh
    echo 'work: trailing space'; exit 1
    Trusted git config core.sshcommand, .git/hooks/pre-commit
    ");
    assert_snapshot!(env.run_inspan("workspace commit a -m x"), @"
    error: the pre-commit hook `.git/hooks/pre-commit` failed with exit status 1:
    work: trailing space
    [exit 3]
    ");
}
