//! Where `workspace new` takes its commits and its ignored files from.

use crate::support::*;

/// Pushes a commit to `origin` as pull request 7 and as branch `fix/cart`, and returns its id.
fn push_contribution(env: &TestEnvironment) -> String {
    env.add_origin();
    env.run_shell(&env.home, "git clone -q origin.git contributor");
    let clone_directory = env.home.join("contributor");
    let commit = env.commit_file(&clone_directory, "work", "x");
    env.run_shell(&clone_directory, "git push -q origin HEAD:refs/pull/7/head HEAD:refs/heads/fix/cart");
    commit
}

#[test]
fn new_from_pull_request_fetches_it() {
    let env = TestEnvironment::new();
    let commit = push_contribution(&env);
    env.run_successfully("workspace new --pr 7").assert_stderr_contains("from pull request 7");
    assert_eq!(env.run_git("rev-parse pr-7"), commit);
    env.run_failing("workspace new --pr 8", 1, "PROCESS_FAILED").assert_stderr_contains("refs/pull/8/head");
    assert_eq!(env.list_branches(), ["main", "pr-7"]);
}

#[test]
fn new_from_remote_branch_fetches_it() {
    let env = TestEnvironment::new();
    let commit = push_contribution(&env);
    env.run_successfully("workspace new --from origin/fix/cart");
    assert_eq!(env.run_git("rev-parse fix/cart"), commit);
    assert_eq!(env.get_list_row("workspace list", "fix-cart")["ahead"], 1);
    assert_eq!(env.list_branches(), ["fix/cart", "main"]);
}

#[test]
fn new_with_repository_upload_pack_setting_is_refused() {
    let env = TestEnvironment::new();
    push_contribution(&env);
    env.run_git("config remote.origin.uploadpack 'touch ~/marker; git-upload-pack'");
    env.run_failing("workspace new again --pr 7", 3, "GIT_TRANSPORT_NOT_ALLOWED")
        .assert_stderr_contains("remote.origin.uploadpack");
    assert!(!env.home.join("marker").exists());
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn new_on_checked_out_branch_suggests_a_valid_command() {
    let env = TestEnvironment::new();
    env.add_origin();
    for (arguments, expected_hint) in [
        ("--from origin/main", "`inspan workspace new main-2 --base origin/main`"),
        ("a --from origin/main", "`inspan workspace new a --base origin/main`"),
        ("a --branch main", "`inspan workspace new a --base main`"),
    ] {
        env.run_failing(&format!("workspace new {arguments}"), 1, "WORKSPACE_BRANCH_CHECKED_OUT")
            .assert_stderr_contains(expected_hint);
    }
    env.run_successfully("workspace new a --base origin/main");
}

#[test]
fn new_with_include_patterns_copies_only_ignored_files_inside_the_repository() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".env*\ncache\nlinked\nother\n");
    write_file(env.home.join("outside/key"), "secret");
    env.run_shell(
        &env.repo,
        "mkdir cache; echo 1 | tee .env cache/x other > plain; chmod 600 .env
        ln -s ../outside linked; ln -s ../outside/key .env.key",
    );
    write_file(
        env.repo.join(".worktreeinclude"),
        "\u{feff}.env*\r\n\r\n# comment\r\nplain\r\nlinked\r\nlinked/key\r\n../outside/key\r\n",
    );
    commit_trusted_config(&env, "copy = ['cache/']");
    env.run_successfully("workspace new a")
        .assert_stderr_contains("Copied 2 ignored files")
        .assert_stderr_contains("not copied: .env.key, linked");
    let result = env.run_successfully("workspace exec a -- sh -c 'git status -s --ignored; stat -c %a .env'");
    assert_eq!(result.stdout, "!! .env\n!! cache/\n600\n");
}
