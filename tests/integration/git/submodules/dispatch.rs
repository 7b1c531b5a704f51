//! Dispatched cards whose work is inside a submodule.

use super::{assert_git_status_clean, commit_in_library, create_environment, get_gitlink};
use crate::support::{list_field_values, read_file, wait_until};

const DISPATCH_COMMAND: &str = "board dispatch --agent hooked --merge --until-empty --yes";

#[test]
fn dispatch_with_edit_only_in_submodule_checks_and_merges_it() {
    let env = create_environment();
    env.run_successfully("board add Work --desc 'RUN: printf work > vendor/lib/inner/new'");
    env.run_successfully(&format!("{DISPATCH_COMMAND} --check 'test -f vendor/lib/inner/new'"));
    assert_eq!(read_file(env.repo.join("vendor/lib/inner/new")), "work");
    assert_git_status_clean(&env, &env.repo);
}

#[test]
fn dispatch_with_diverged_submodule_keeps_update_of_base() {
    let env = create_environment();
    env.run_successfully("board add Work --desc 'UNTIL: go\nRUN: touch vendor/lib/new'");
    let dispatch = env.spawn_inspan(&format!("--json {DISPATCH_COMMAND} --check true"));
    wait_until("the agent works", || list_field_values(&env, "board report", "state") == ["working"]);
    let expected_commit = commit_in_library(&env, &env.repo, "version", "2");
    env.resume_mock("go");
    dispatch.wait_for_exit().assert_exit_code(1).assert_error_code("DISPATCH_CARDS_INCOMPLETE");
    assert_eq!(get_gitlink(&env, "main"), expected_commit);
    env.run_successfully("board log CARD-1").assert_stdout_contains("vendor/lib");
}
