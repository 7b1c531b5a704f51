//! The demo script in `docs/demo`.

use crate::support::*;

#[test]
fn demo_script_in_empty_home_merges_workspace_and_leaves_no_files() {
    let env = TestEnvironment::new();
    let script_path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/demo/run.sh");
    let list_files = || env.run_shell(&env.home, "find . | sort");
    let original_files = list_files();
    env.spawn_command(env.build_command(script_path).env("TMPDIR", &env.home))
        .wait_for_exit()
        .assert_exit_code(0)
        .assert_stdout_contains("stand-in")
        .assert_stdout_contains("Added tests/regression.sh")
        .assert_stdout_contains("Merge branch 'login' into main");
    assert_eq!(list_files(), original_files);
}
