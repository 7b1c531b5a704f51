//! The repository's filters and fetch programs.

use super::helpers::*;
use crate::support::*;

const DRIVER_NOT_ALLOWED: &str = "GIT_DRIVER_NOT_ALLOWED";

#[test]
fn workspace_commands_with_approved_git_crypt_decrypt_and_encrypt() {
    let env = TestEnvironment::new();
    env.run_shell(
        &env.repo,
        "git-crypt init; echo 'work filter=git-crypt diff=git-crypt' > .gitattributes; echo old > work",
    );
    commit_without_hooks(&env, &env.repo);
    env.run_failing("workspace new a", 3, DRIVER_NOT_ALLOWED).assert_stderr_contains("inspan trust allow");
    env.run_successfully("trust allow --yes");
    let directory = env.create_workspace("a", "");
    assert_eq!(read_file(directory.join("work")), "old\n");
    // `git-crypt diff` prints nothing for a file that is shorter than its header.
    let content = "new text that is longer than the header";
    commit_work(&env, &directory, content).assert_exit_code(0);
    env.run_successfully("workspace diff a").assert_stdout_contains("+new");
    env.commit_file(&env.repo, "other", "1");
    for verb in ["sync a", "merge a --yes --check 'grep -q new work'", "remove a --yes", "undo a", "remove a --yes"] {
        env.run_successfully(&format!("workspace {verb}"));
    }
    env.run_successfully("workspace trash --empty --yes");
    assert_eq!(read_file(env.repo.join("work")), format!("{content}\n"));
    assert_eq!(env.run_shell(&env.repo, "git cat-file blob main:work | head -c 9 | tail -c 8"), "GITCRYPT");
    assert!(env.repo.join(".git/git-crypt/keys/default").is_file());
}

#[test]
fn workspace_commands_with_filter_script_that_branch_changed_do_not_run_it() {
    let env = TestEnvironment::new();
    write_script(env.repo.join("filter.sh"), "tr a-z A-Z");
    write_file(env.repo.join(".gitattributes"), "work filter=upper\n");
    commit_without_hooks(&env, &env.repo);
    env.run_git("config filter.upper.clean ./filter.sh");
    env.run_successfully("trust allow --yes");
    let directory = env.create_workspace("a", "");
    commit_work(&env, &directory, "text").assert_exit_code(0);
    assert_eq!(env.run_git("show a:work"), "TEXT");

    write_script(directory.join("filter.sh"), &format!("{}; cat", format_logging_script("changed")));
    assert_commit_refused(&env, &directory, "more", DRIVER_NOT_ALLOWED).assert_stderr_contains("trust allow a");
    env.run_shell(&directory, "git -c filter.upper.clean=cat commit -qam Filter");
    env.run_successfully("workspace list");
    env.run_failing("workspace new b --base a", 3, DRIVER_NOT_ALLOWED);
    assert_eq!(take_runs(&env), [""; 0]);
    env.run_successfully("trust allow a --yes");
    env.run_successfully("workspace new b --base a");
}

#[test]
fn workspace_commit_with_repository_filter_that_replaces_global_one_is_refused() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitattributes", "work filter=upper\n");
    env.run_git("config --global filter.upper.clean 'tr a-z A-Z'");
    let directory = env.create_workspace("a", "");
    commit_work(&env, &directory, "text").assert_exit_code(0);
    assert_eq!(env.run_git("show a:work"), "TEXT");
    env.run_git("config filter.upper.clean cat");
    assert_commit_refused(&env, &directory, "more", DRIVER_NOT_ALLOWED);
}

#[test]
fn workspace_new_in_partial_clone_runs_upload_pack_only_when_approved() {
    let env = TestEnvironment::new();
    write_script(
        env.home.join("upload-pack"),
        &format!("{}; exec git upload-pack \"$@\"", format_logging_script("fetch")),
    );
    env.run_shell(
        &env.home,
        "mv shop upstream; git -C upstream config uploadpack.allowFilter true
         git clone -q --filter=blob:none \"file://$HOME/upstream\" shop",
    );
    env.commit_file(&env.home.join("upstream"), "README", "upstream");
    env.run_shell(&env.repo, "git fetch -q origin main:next; git config remote.origin.uploadpack ~/upload-pack");
    env.run_git("branch --no-track old HEAD");
    env.commit_file(&env.create_workspace("a", "--base old"), "README", "ours");
    env.run_failing("workspace new b --base next", 3, "GIT_TRANSPORT_NOT_ALLOWED")
        .assert_stderr_contains("trust allow");
    env.run_git("update-ref refs/heads/old next");
    for verb in ["sync a", "merge a --yes"] {
        env.run_inspan(&format!("workspace {verb}"))
            .assert_exit_code(3)
            .assert_stderr_contains("remote.origin.uploadpack");
    }
    for verb in ["list", "conflicts", "diff a"] {
        env.run_inspan(&format!("workspace {verb}"));
    }
    env.run_successfully("workspace remove a --yes --force");
    assert_eq!(take_runs(&env), [""; 0]);
    env.run_successfully("trust allow --yes");
    assert_eq!(read_file(env.create_workspace("b", "--base next").join("README")), "upstream");
    assert!(!take_runs(&env).is_empty());
}
