//! Mail commands of an agent with restricted write access.

use crate::support::*;

#[test]
fn mail_with_only_project_store_writable_succeeds() {
    let env = create_environment_with_agents(&["api"]);
    let head = env.commit_file(env.run_successfully("workspace path api").stdout.trim().as_ref(), "new", "");
    env.run_successfully("mail send api hello");
    let sandbox = Sandbox::with_writable_directories(&env, &[get_store_directory(&env)]);
    sandbox.run_as_agent("api", "mail inbox --archive").assert_exit_code(0).assert_stdout_contains("> hello");
    sandbox.run_as_agent("api", "mail reply 1 done --kind handoff --head HEAD").assert_exit_code(0);
    drop(sandbox);
    assert_eq!(collect_field_values(&env.run_json("mail inbox"), "head"), [head]);
}

#[test]
fn mail_send_with_read_only_store_names_database_path() {
    let env = create_environment_with_agents(&["api"]);
    let database_path = get_store_directory(&env).join("project.db").display().to_string();
    let sandbox = Sandbox::with_writable_directories(&env, &[]);
    sandbox
        .run_as_agent("api", "--json mail send human hello")
        .assert_exit_code(1)
        .assert_error_code("DATABASE_ERROR")
        .assert_stderr_contains(&database_path);
    // A hook must not fail in the same situation, because that would interrupt the agent.
    sandbox.run_as_agent("api", "internal hook").assert_exit_code(0);
}
