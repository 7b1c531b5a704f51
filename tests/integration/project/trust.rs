//! The approval that a repository's scripts require.

use crate::support::*;

/// Commits a config whose setup and archive scripts each create the marker file `~/ran`.
fn create_untrusted_environment() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "setup.sh", "touch ~/ran\n");
    let config = "[scripts]\nsetup = ['sh setup.sh']\narchive = 'touch ~/ran'\n[team]\nx = 1\n";
    env.commit_file(&env.repo, ".inspan/config.toml", config);
    env
}

/// Creates workspace `a` before approving the config, so that no script has run yet.
fn create_trusted_environment() -> TestEnvironment {
    let env = create_untrusted_environment();
    env.create_workspace("a", "");
    env.run_successfully("trust allow --yes");
    env
}

fn has_script_run(env: &TestEnvironment) -> bool {
    env.home.join("ran").exists()
}

#[test]
fn workspace_commands_with_untrusted_config_run_no_script() {
    let env = create_untrusted_environment();
    let creation = env
        .run_successfully("workspace new a")
        .assert_stderr_contains("setup script was skipped")
        .assert_stderr_contains("inspan trust allow");
    assert!(!creation.stderr.contains("unknown"));
    env.run_failing("workspace setup a", 3, "SCRIPT_NOT_TRUSTED");
    env.run_successfully("workspace shelve a --yes").assert_stderr_contains("archive script was skipped");
    env.run_successfully("workspace restore a");
    assert!(!has_script_run(&env));
}

#[test]
fn trust_allow_without_confirmation_shows_files_and_approves_nothing() {
    let env = create_untrusted_environment();
    env.run_failing("trust allow", 3, "CONFIRMATION_REQUIRED").assert_stderr_contains("touch ~/ran");
    assert_eq!(env.run_json("trust show")["trusted"], false);
}

#[test]
fn trust_allow_inside_agent_is_refused() {
    let env = create_untrusted_environment();
    env.spawn_command(env.build_inspan_command("--json trust allow --yes").env("INSPAN_AGENT", "a"))
        .wait_for_exit()
        .assert_exit_code(3)
        .assert_error_code("USER_ONLY_OPERATION");
    assert_eq!(env.run_json("trust show")["trusted"], false);
}

#[test]
fn workspace_setup_with_config_edited_in_workspace_uses_primary_config() {
    let env = create_trusted_environment();
    env.run_successfully(r#"workspace exec a -- sh -c 'echo "scripts.setup = \"false\"" > .inspan/config.toml'"#);
    env.run_successfully("workspace setup a");
    assert!(has_script_run(&env));
}

#[test]
fn workspace_setup_with_changed_script_file_requires_new_approval() {
    let env = create_trusted_environment();
    env.run_successfully("workspace exec a -- sh -c 'echo true >> setup.sh'");
    env.run_failing("workspace setup a", 3, "SCRIPT_NOT_TRUSTED")
        .assert_stderr_contains("setup.sh differs")
        .assert_stderr_contains("inspan trust allow a");
    assert!(!has_script_run(&env));

    env.run_successfully("trust allow a --yes").assert_stderr_contains("+true");
    env.run_successfully("workspace setup a");
    assert!(has_script_run(&env));
}

#[test]
fn workspace_setup_with_changed_config_requires_new_approval() {
    let env = create_trusted_environment();
    env.run_shell(&env.repo, "echo 'y = 2' >> .inspan/config.toml");
    env.run_successfully("trust show").assert_stdout_contains("+y = 2");
    assert_eq!(list_field_values(&env, "trust list", "verdict"), ["changed"]);
    env.run_failing("workspace setup a", 3, "SCRIPT_NOT_TRUSTED");
    assert!(!has_script_run(&env));

    env.run_successfully("trust allow --yes");
    assert_eq!(list_field_values(&env, "trust list", "verdict"), ["trusted"]);
}

#[test]
fn workspace_setup_after_trust_revoke_is_refused() {
    let env = create_trusted_environment();
    env.run_successfully("trust revoke --yes");
    env.run_failing("workspace setup a", 3, "SCRIPT_NOT_TRUSTED");
    assert!(!has_script_run(&env));
}

#[test]
fn workspace_run_with_script_file_only_in_branch_is_refused() {
    let env = TestEnvironment::new();
    commit_trusted_config(&env, "scripts.run = './serve'");
    write_script(env.create_workspace("a", "").join("serve"), "touch ~/ran");
    env.run_failing("workspace run a", 3, "SCRIPT_NOT_TRUSTED").assert_stderr_contains("serve is not trusted");
}

#[test]
fn workspace_commands_with_invalid_repository_config_succeed() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".inspan/config.toml", "[scripts]\nsetup = 3\n");
    env.run_successfully("workspace new a").assert_stderr_contains("setup = 3");
    env.run_successfully("workspace show a");
    env.run_successfully("workspace remove a --yes");
}
