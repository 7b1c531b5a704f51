//! The check of an agent's work, and the rework that follows a failure.

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_with_failed_check_requests_rework_before_dependent_card() {
    for assistant in ["hooked", "plain"] {
        let env = TestEnvironment::new();
        let description = "First this:\nRUN: echo parser > parser; touch bad\n  then $that";
        add_scripted_card(&env, "Write the parser", description, "");
        add_scripted_card(&env, "Use the parser", "RUN: cp parser user", "--depends-on CARD-1");
        let check_option = r#"--check 'touch report; test ! -e bad || { echo "RUN: rm bad"; false; }'"#;
        env.run_successfully(&format!("{} {check_option}", format_dispatch_command(assistant)))
            .assert_stderr_contains("sent back (1 of 2)")
            .assert_stderr_contains("2 landed");

        assert_eq!(env.run_git("ls-files"), "README\nparser\nuser");
        let prompts = env.get_received_prompts("card-1");
        assert_eq!(prompts.len(), 2, "{prompts:?}");
        assert!(prompts[0].contains(&format!("Write the parser\n\n{description}\n")));
        assert_eq!(env.run_json("board list --status done").as_array().unwrap().len(), 2);
        assert_eq!(env.run_json("board list").as_array().unwrap().len(), 2, "a prompt created a card");
        assert_eq!(env.run_json("board show CARD-2")["check"]["exit_status"], 0);
        env.run_successfully("board log CARD-2").assert_stdout_contains("doing -> done; merged into main as");
        assert_eq!(env.list_branches(), ["main"]);
    }
}

#[test]
fn dispatch_with_check_that_writes_files_commits_none_of_them() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    // The first run kills its worker, and the second modifies a tracked file.
    let check_script = "echo >> ~/runs; case $(wc -l < ~/runs) in
        1) touch killed.out; kill -9 $1;; 2) touch coverage.out; echo more >> README;; esac";
    write_script(env.home.join("check"), check_script);
    let command = format!("{DISPATCH_COMMAND} --check '~/check $PPID' -- --each-turn 'RUN: git checkout README'");
    env.run_successfully(&command).assert_stderr_contains("the check changed README; sent back");
    assert_eq!(env.run_git("diff --name-only HEAD^ HEAD"), "work");
    assert!(env.get_received_prompts("card-1")[1].contains("changed these tracked files"));
    let job_lock_count = env.run_shell(&env.get_state_directory(), "ls locks | grep -c CARD-1 || true");
    assert_eq!(job_lock_count, "0");
}

#[test]
fn dispatch_with_configured_check_gate_merges_only_checked_work() {
    let env = TestEnvironment::new();
    env.run_successfully("board gates --status done --item 'check passed'");
    add_scripted_card(&env, "Unchecked", "RUN: touch unchecked", "");
    env.run_failing(&format!("{DISPATCH_COMMAND} --no-check"), 1, "DISPATCH_CARDS_INCOMPLETE")
        .assert_stdout_contains("its gate asks for a check that passed");
    add_scripted_card(&env, "Checked", "RUN: touch checked", "");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --check true"));
    assert_eq!(env.run_git("ls-files"), "README\nchecked");
}
