//! `team init` and `team update`.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;
use crate::team::helpers::CONFIG_FILE;

const RULES_FILE: &str = ".inspan/team/rules.md";
const AMUX_CONFIG_FILE: &str = ".amux/workspaces.json";

#[track_caller]
fn assert_init_and_update_change_nothing(env: &TestEnvironment) {
    assert_eq!(env.run_successfully("team init").stdout, "");
    assert_eq!(env.run_successfully("team update").stdout, "");
}

/// Simulates the files of an earlier version: `style.md` is unedited, and `rules.md` is edited to `Mine`.
///
/// Returns the current template of `rules.md`.
fn init_outdated_team(env: &TestEnvironment) -> String {
    env.run_successfully("team init");
    let template = read_file(env.repo.join(RULES_FILE));
    write_file(env.repo.join(RULES_FILE), "Mine\n");
    write_file(env.repo.join(".inspan/team/style.md"), "\u{feff}Earlier\r\n");
    let digest = env.run_shell(&env.repo, "printf Earlier | sha256sum | cut -c-64");
    write_file(
        env.repo.join(".inspan/team/templates.json"),
        json!({"rules.md": digest, "style.md": digest}).to_string(),
    );
    template
}

#[test]
fn team_update_before_init_fails() {
    TestEnvironment::new().run_failing("team update", 1, "TEAM_NOT_INITIALIZED").assert_stderr_contains("team init");
}

#[test]
fn team_init_with_existing_config_appends_team() {
    let env = TestEnvironment::new();
    write_file(env.repo.join(CONFIG_FILE), "\u{feff}[scripts]\r\nrun = 'true'");
    env.run_successfully("team init")
        .assert_stdout_contains("updated  .inspan/config.toml")
        .assert_stdout_contains("created  .inspan/team/brain/lessons.md");
    assert_init_and_update_change_nothing(&env);
}

#[test]
fn team_update_with_edited_file_and_same_template_keeps_file() {
    let env = TestEnvironment::new();
    env.run_successfully("team init");
    write_file(env.repo.join(RULES_FILE), "Mine\n");
    assert_init_and_update_change_nothing(&env);
    assert_eq!(read_file(env.repo.join(RULES_FILE)), "Mine\n");
}

#[test]
fn team_update_with_edited_file_and_changed_template_writes_new_file() {
    let env = TestEnvironment::new();
    let template = init_outdated_team(&env);
    assert_snapshot!(env.run_successfully("team update"), @r"
    conflict .inspan/team/rules.md
    updated  .inspan/team/style.md
    hint: merge each `.new` file and delete it, or take them all with `inspan team update --accept-upstream`
    ");
    let rules_path = env.repo.join(RULES_FILE);
    assert_eq!(read_file(&rules_path), "Mine\n");
    assert_eq!(read_file(rules_path.with_extension("md.new")), template);
}

#[test]
fn team_update_with_accept_upstream_replaces_file_and_keeps_backup() {
    let env = TestEnvironment::new();
    let template = init_outdated_team(&env);
    env.run_successfully("team update");
    env.run_successfully("team update --accept-upstream").assert_stdout_contains("replaced");
    let rules_path = env.repo.join(RULES_FILE);
    assert_eq!(read_file(&rules_path), template);
    assert_eq!(read_file(rules_path.with_extension("md.old")), "Mine\n");
    assert!(!rules_path.with_extension("md.new").exists());
}

#[test]
fn team_init_with_amux_config_does_not_shadow_it() {
    let env = TestEnvironment::new();
    write_file(env.repo.join(AMUX_CONFIG_FILE), r#"{"run": "true"}"#);
    env.run_successfully("team init").assert_stderr_contains("standard members");
    assert!(!env.repo.join(CONFIG_FILE).exists());
}

#[test]
fn team_init_with_amux_team_uses_its_members() {
    let env = TestEnvironment::new();
    let members = json!({"boss": {"role": "lead"}, "judge": {"role": "reviewer", "assistant": "codex"}});
    write_file(env.repo.join(AMUX_CONFIG_FILE), json!({"team": {"members": members}}).to_string());
    let result = env.run_successfully("team init").assert_stdout_contains("identities/judge.md");
    assert!(!result.stderr.contains("standard members") && !result.stderr.contains("warning"), "{result}");
}

#[test]
fn team_start_with_invalid_amux_team_names_that_file() {
    let env = TestEnvironment::new();
    write_file(env.repo.join(AMUX_CONFIG_FILE), r#"{"run": "true"}"#);
    env.run_successfully("team init");
    write_file(env.repo.join(AMUX_CONFIG_FILE), r#"{"team": {"members": {}}}"#);
    env.run_failing("team start", 1, "TEAM_CONFIG_INVALID").assert_stderr_contains(AMUX_CONFIG_FILE);
}

#[test]
fn team_init_with_cmux_factory_files_imports_them_once() {
    let env = TestEnvironment::new();
    for file in ["config/STYLE.md", "config/OPERATING_RULES.md", "agents/builder/IDENTITY.md", "brain/FACTS.md"] {
        write_file(env.repo.join(".factory").join(file), format!("\u{feff}Old\r\n{file}"));
    }
    env.run_successfully("team init")
        .assert_stdout_contains("copied   .inspan/team/style.md")
        .assert_stdout_contains("created  .inspan/team/rules.md")
        .assert_stderr_contains(".factory");
    let team_directory = env.repo.join(".inspan/team");
    assert_eq!(read_file(team_directory.join("identities/builder.md")), "Old\nagents/builder/IDENTITY.md");
    write_file(team_directory.join("brain/facts.md"), "Newer");
    assert_init_and_update_change_nothing(&env);
    assert_eq!(read_file(team_directory.join("brain/facts.md")), "Newer");
}
