//! `workspace clean`.

use crate::support::*;

#[test]
fn clean_with_mixed_workspaces_removes_only_merged_idle_and_readable_ones() {
    let env = TestEnvironment::new();
    env.create_workspace("fresh", "");
    for name in ["busy", "damaged", "done", "writing"] {
        env.commit_file(&env.create_workspace(name, ""), name, "x");
        env.run_successfully(&format!("workspace merge {name} --squash --yes"));
    }
    env.run_successfully("workspace sync fresh");
    env.run_successfully("agent start busy --agent hooked");
    env.run_successfully("workspace exec damaged -- rm .git");
    env.run_successfully("script set run 'while :; do date > untracked; echo > ~/started; sleep 0.05; done'");
    env.run_successfully("workspace run writing");
    wait_until("the run script to start", || env.home.join("started").exists());
    assert_eq!(
        list_field_values(&env, "workspace clean --dry-run", "remove"),
        ["false", "false", "true", "false", "false"]
    );
    env.run_successfully("workspace clean --yes")
        .assert_stdout_contains("agent `busy`")
        .assert_stdout_contains("files that git cannot check")
        .assert_stdout_contains("no commits yet");
    assert_eq!(list_field_values(&env, "workspace list", "name"), ["main", "busy", "damaged", "fresh", "writing"]);
    assert_eq!(env.run_json("workspace show writing")["runs"][0]["state"], "running");
}
