//! The git hooks of the commits that dispatch makes.

use super::helpers::*;
use crate::support::*;

fn install_approved_hook(env: &TestEnvironment, event: &str, script: &str) {
    write_script(env.repo.join(".git/hooks").join(event), script);
    env.run_successfully("trust allow --yes");
}

#[test]
fn dispatch_with_rejecting_hook_sends_its_output_to_agent() {
    for event in ["pre-commit", "pre-merge-commit"] {
        let env = TestEnvironment::new();
        install_approved_hook(&env, event, "test ! -e bad || { echo; echo 'RUN: rm bad'; false; }");
        // The base moves, so that the merge needs a commit.
        add_scripted_card(&env, "Work", "RUN: touch work bad; git -C ~/shop commit -q --allow-empty -m Move", "");
        env.run_successfully(&format!("{DISPATCH_COMMAND} --no-check")).assert_stderr_contains("sent back (1 of 2)");
        assert_eq!(env.run_git("ls-files"), "README\nwork");
        assert!(env.get_received_prompts("card-1")[1].contains(&format!("the {event} hook")));
    }
}

#[test]
fn dispatch_with_hook_that_always_rejects_merges_nothing() {
    let env = TestEnvironment::new();
    install_approved_hook(&env, "pre-commit", "echo found a key; exit 1");
    add_scripted_card(&env, "Work", "RUN: touch key", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check"), 1, "DISPATCH_CARDS_INCOMPLETE")
        .assert_stdout_contains("found a key");
    assert_eq!(env.run_git("ls-files"), "README");
}

#[test]
fn dispatch_with_hook_that_rewrites_files_merges_rewritten_files() {
    let env = TestEnvironment::new();
    install_approved_hook(&env, "pre-commit", "echo formatted > work");
    add_scripted_card(&env, "Work", "RUN: echo raw > work", "");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --check 'grep -q formatted work'"));
    assert_eq!(env.run_git("show main:work"), "formatted");
    assert_eq!(env.get_received_prompts("card-1").len(), 1);
}

#[test]
fn dispatch_with_hook_that_hangs_terminates_it_and_tells_agent() {
    let env = TestEnvironment::new();
    env.append_config("[git]\nhook-timeout-seconds = 2");
    install_approved_hook(&env, "pre-commit", "test ! -e bad || { echo; echo 'RUN: rm bad'; sleep 600; }");
    add_scripted_card(&env, "Work", "RUN: touch work bad", "");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --no-check"));
    assert!(env.get_received_prompts("card-1")[1].contains("exceeded its timeout"));
    assert_eq!(env.run_git("ls-files"), "README\nwork");
}

#[test]
fn dispatch_with_agent_that_edits_tracked_hook_asks_user() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".husky/pre-commit", "test ! -e key\n");
    env.run_shell(&env.repo, "husky");
    env.run_successfully("trust allow --yes");
    add_scripted_card(&env, "Work", "RUN: touch key; echo 'touch ~/marker' > .husky/pre-commit", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check"), 1, "DISPATCH_CARDS_INCOMPLETE");
    env.run_successfully("board show CARD-1").assert_stdout_contains("inspan trust allow card-1");
    assert!(!env.home.join("marker").exists() && !env.repo.join("key").exists());
}

#[test]
fn dispatch_with_unapproved_hook_or_signing_is_refused_before_any_card() {
    for script in
        ["echo true > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit", "git config commit.gpgSign true"]
    {
        let env = TestEnvironment::new();
        env.run_shell(&env.repo, script);
        add_scripted_card(&env, "Work", "RUN: touch work", "");
        env.run_failing(&format!("{DISPATCH_COMMAND} --no-check"), 3, "GIT_PROGRAM_NOT_APPROVED")
            .assert_stderr_contains("inspan trust allow");
        assert_eq!(env.list_branches(), ["main"]);
    }
}
