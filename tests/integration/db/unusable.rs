//! Databases that are corrupt, missing or newer than the program.

use crate::support::*;

#[test]
fn workspace_new_with_corrupt_or_newer_database_leaves_it_unchanged() {
    let env = TestEnvironment::new();
    env.run_successfully("workspace list");
    let path = env.get_state_directory().join("state.db");
    env.open_state_db().pragma_update(None, "user_version", 999).unwrap();
    let newer_content = std::fs::read(&path).unwrap();
    for (content, code) in
        [(newer_content, "DATABASE_TOO_NEW"), (Vec::new(), "DATABASE_CORRUPT"), (vec![b'x'; 8192], "DATABASE_CORRUPT")]
    {
        write_file(&path, &content);
        env.run_failing("workspace new a", 1, code).assert_stderr_contains("state.db");
        assert!(std::fs::read(&path).unwrap() == content);
    }
}

#[test]
fn doctor_with_missing_project_database_reports_it_and_creates_none() {
    let env = TestEnvironment::new();
    env.create_workspace("api", "");
    let store = get_store_directory(&env);
    env.run_shell(&store, "rm project.db*");
    env.run_successfully("doctor").assert_stdout_contains("project.db is missing");
    assert!(!store.join("project.db").exists());
}
