//! `workspace rename`.

use crate::support::*;

#[test]
fn rename_with_branch_keeps_the_directory_and_updates_references() {
    let env = TestEnvironment::new();
    let directory = env.create_idle_agent("a", "hooked", "");
    env.create_workspace("b", "--base a");
    env.run_successfully("workspace rename a Login --branch");
    assert_eq!(env.get_list_row("workspace list", "Login")["path"], directory.to_str().unwrap());
    assert_eq!(env.get_agent_row("a")["workspace"], "Login");
    assert_eq!(env.get_list_row("workspace list", "b")["base"], "Login");
    env.run_successfully("workspace open login").assert_stdout_contains("shop-Login-");
    assert_ne!(env.create_workspace("a", ""), directory);
    assert_eq!(list_field_values(&env, "workspace list LOG", "name"), ["Login"]);
}

#[test]
fn rename_to_existing_name_in_other_case_fails() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    env.create_workspace("b", "");
    env.run_failing("workspace rename a B", 1, "WORKSPACE_ALREADY_EXISTS");
}
