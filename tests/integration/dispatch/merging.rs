//! Dispatched work in the merge queue.

use super::helpers::*;
use crate::support::*;

#[test]
fn dispatch_with_conflict_requests_rework_until_no_marker_remains() {
    let env = TestEnvironment::new();
    for word in ["one", "two"] {
        let script = format!("UNTIL: go\nRUN: printf 'Heading\\n=======\\n{word}\\n' > README");
        add_scripted_card(&env, word, &script, "");
    }
    // The first run leaves a marker, and the second removes it.
    let resolve_script = "if grep -q '^<<<' README; then sed -i '/^[<>]/d' README; else sed -i '3,${/^=/d}' README; fi";
    write_script(env.home.join("resolve"), resolve_script);
    let dispatch = env.spawn_inspan(&format!("{DISPATCH_COMMAND} --no-check -- --each-turn 'RUN: ~/resolve'"));
    wait_for_job_states(&env, &["working", "working"]);
    env.resume_mock("go");
    dispatch
        .wait_for_exit()
        .assert_exit_code(0)
        .assert_stderr_contains("conflicts with `main` in README")
        .assert_stderr_contains("conflict markers are left in README");
    let readme = read_file(env.repo.join("README"));
    assert!(["Heading\n=======\none\ntwo\n", "Heading\n=======\ntwo\none\n"].contains(&readme.as_str()), "{readme}");
    assert_eq!(env.run_git("log --format=%H -G'^(<<<|>>>)' -m"), "");
}

#[test]
fn dispatch_with_base_behind_upstream_starts_at_upstream() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "upstream", "x");
    env.add_origin();
    env.run_shell(&env.repo, "git branch -q -u origin/main; git reset -q --hard HEAD~");
    add_scripted_card(&env, "Copy", "RUN: cp upstream copy", "");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --no-check"));
    assert_eq!(env.run_git("ls-files"), "README\ncopy\nupstream");
    assert_eq!(env.run_git("rev-parse main^"), env.run_git("rev-parse origin/main"));
}

#[test]
fn dispatch_with_base_renamed_during_run_lands_every_card() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "First", "UNTIL: go\nRUN: touch first", "");
    add_scripted_card(&env, "Second", "RUN: cp first second", "--depends-on CARD-1");
    let dispatch = env.spawn_inspan(&format!("{DISPATCH_COMMAND} --no-check"));
    wait_for_job_states(&env, &["working"]);
    env.run_git("branch -m main stable");
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(0);
    assert_eq!(env.run_git("ls-tree --name-only stable"), "README\nfirst\nsecond");
}

#[test]
fn dispatch_with_check_failing_only_with_base_requests_rework() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Incompatible", "UNTIL: go\nRUN: touch b", "");
    let check = r#"! ls a b || { echo "RUN: test -e a && mv b c"; false; }"#;
    let dispatch = env.spawn_inspan(&format!("{DISPATCH_COMMAND} --check '{check}'"));
    wait_for_job_states(&env, &["working"]);
    env.commit_file(&env.repo, "a", "");
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(0).assert_stderr_contains("the check failed together with `main`");
    assert_eq!(env.run_git("ls-files"), "README\na\nc");
}

#[test]
fn dispatch_with_conflict_without_markers_escalates() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Delete", "UNTIL: go\nRUN: rm README", "");
    let dispatch = env.spawn_inspan(&format!("--json {DISPATCH_COMMAND} --check true"));
    wait_for_job_states(&env, &["working"]);
    env.commit_file(&env.repo, "README", "edited\n");
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(1).assert_error_code("DISPATCH_CARDS_INCOMPLETE");
    assert_eq!(env.run_git("ls-files"), "README");
    assert_card_escalated(&env, "CARD-1", "binary, moved or deleted");
}

#[test]
fn dispatch_with_card_discarded_during_queue_check_merges_nothing() {
    let env = TestEnvironment::new();
    add_scripted_card(&env, "Work", "RUN: touch work", "");
    // The second run is the merge queue's.
    let check = "if [ -e ~/first ]; then inspan --project shop board discarded CARD-1 --force; else touch ~/first; fi";
    env.run_failing(&format!("{DISPATCH_COMMAND} --check '{check}'"), 1, "DISPATCH_CARDS_INCOMPLETE");
    assert_eq!(list_job_states(&env), ["withdrawn"]);
    assert_eq!(env.run_git("ls-files"), "README");
    env.run_successfully("workspace path card-1");
}
