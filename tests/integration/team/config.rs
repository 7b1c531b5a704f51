//! The team's config and files, as `team start` and `team note` validate and use them.

use serde_json::json;

use crate::support::*;
use crate::team::helpers::*;

#[test]
fn team_start_with_custom_roles_uses_their_files_and_base_roles() {
    let env = create_team_environment();
    set_team_members(
        &env,
        "lead = { role = 'Lead' }\nbuilder = { role = 'tester' }\nreviewer = { role = 'auditor', reviews = true }",
    );
    env.run_failing("team start", 1, "TEAM_FILE_MISSING").assert_stderr_contains("roles/tester.md");
    env.run_successfully("team init").assert_stdout_contains("created  .inspan/team/roles/auditor.md");
    write_file(env.repo.join(".inspan/team/roles/tester.md"), "Write tests only.");
    start_team(&env);
    let tester_prompt = get_role_prompt(&env, "builder");
    assert!(tester_prompt.contains("role in a team is tester") && tester_prompt.contains("Write tests only."));
    assert!(!tester_prompt.contains("# Builder"));
    assert!(get_role_prompt(&env, "lead").contains("`reviewer` (auditor, a kind of reviewer)"));
    assign_review(&env, "main").assert_exit_code(0);
}

#[test]
fn team_start_with_invalid_or_untrusted_config_starts_nothing() {
    let env = create_team_environment();
    let config_path = env.repo.join(CONFIG_FILE);
    let trusted_config = read_file(&config_path);
    for (added_line, exit_code, error_code, expected_value) in [
        ("more = { role = 'builder' }", 3, "TEAM_CONFIG_NOT_TRUSTED", "trust allow"),
        ("more = { role = 'lead' }", 1, "TEAM_CONFIG_INVALID", "`role = \"lead\"`"),
        ("more = { role = 'builder', asistant = 'x' }", 1, "TEAM_CONFIG_INVALID", "asistant"),
        ("more = { role = 'builder', reviews = true }", 1, "TEAM_CONFIG_INVALID", "`reviews = true`"),
        ("more = { role = '../rules' }", 1, "TEAM_CONFIG_INVALID", "not a valid name"),
        ("Builder = { role = 'builder' }", 1, "TEAM_CONFIG_INVALID", "`builder`"),
    ] {
        write_file(&config_path, format!("{trusted_config}{added_line}"));
        env.run_failing("team start", exit_code, error_code).assert_stderr_contains(expected_value);
    }
    assert_eq!(env.run_json("agent list"), json!([]));
}

#[test]
fn team_start_with_role_file_linked_outside_checkout_starts_nothing() {
    let env = create_team_environment();
    write_file(env.home.join("secret"), "secret");
    env.run_shell(&env.repo, "ln -sf ~/secret .inspan/team/roles/reviewer.md");
    env.run_failing("team start", 3, "TEAM_FILE_OUTSIDE_CHECKOUT");
    assert_eq!(env.run_json("agent list"), json!([]));
}

#[test]
fn team_note_with_linked_notes_file_leaves_target_unchanged() {
    let env = create_team_environment();
    write_file(env.home.join("secret"), "secret");
    env.run_shell(&env.repo, "ln -s ~/secret .inspan/team/brain/notes.md");
    env.run_failing("team note hello", 3, "TEAM_FILE_NOT_REGULAR");
    assert_eq!(read_file(env.home.join("secret")), "secret");
}

#[test]
fn team_start_and_init_with_misspelled_role_suggest_standard_role() {
    let env = create_team_environment();
    set_team_members(&env, "lead = { role = 'lead' }\nreviewer = { role = 'reveiwer' }");
    for command in ["team start", "team init"] {
        env.run_failing(command, 1, "TEAM_ROLE_MISSPELLED").assert_stderr_contains("`reviewer`");
    }
}

#[test]
fn team_start_with_running_worker_removed_from_config_warns() {
    let env = create_team_environment();
    start_team(&env);
    set_team_members(&env, "lead = { role = 'lead' }\nreviewer = { role = 'reviewer' }");
    env.run_successfully("team start").assert_stderr_contains("`builder` is no longer in the team's config");
}
