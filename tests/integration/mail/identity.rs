//! The identities under which mail is sent, and the addresses of removed agents.

use serde_json::json;

use crate::support::*;

#[test]
fn mail_send_under_forbidden_identity_stores_nothing() {
    let env = create_environment_with_agents(&["api"]);
    run_as_agent(&env, "api", "--json --as human mail send api hello")
        .assert_exit_code(3)
        .assert_error_code("IDENTITY_MISMATCH")
        .assert_stderr_contains("`human`");
    env.run_failing("--as watchdog mail send api hello", 2, "RESERVED_IDENTITY");
    assert_eq!(env.run_json("mail log"), json!([]));
}

#[test]
fn mail_send_by_agent_in_other_project_stores_nothing() {
    let env = create_environment_with_agents(&["api"]);
    env.init_repo(&env.home.join("other"));
    run_as_agent(&env, "api", "--json -C ../other mail send human hello")
        .assert_exit_code(3)
        .assert_error_code("AGENT_OUTSIDE_PROJECT")
        .assert_stderr_contains("`other`");
    assert_eq!(env.run_json("mail log"), json!([]));
}

#[test]
fn mail_send_to_removed_agent_lists_valid_names() {
    let env = create_environment_with_agents(&["builder", "removed"]);
    env.run_successfully("workspace remove removed --yes");
    env.run_failing("mail send removed hello", 1, "MAIL_ADDRESS_NOT_FOUND")
        .assert_stderr_contains(": human, builder\n");
    assert_eq!(env.run_json("mail log"), json!([]));
}

#[test]
fn mail_after_agent_name_is_reused_stays_with_earlier_agent() {
    let env = create_environment_with_agents(&["api"]);
    env.run_successfully("mail send api 'for the first'");
    env.run_successfully("--as api mail send human 'from the first'");
    env.run_successfully("workspace remove api --yes");
    env.create_workspace("api", "--agent plain --no-wait");
    let inbox = env
        .run_successfully("mail inbox api --json")
        .assert_stderr_contains("1 message for an earlier agent named `api`");
    assert_eq!(inbox.stdout, "[]\n");
    env.run_failing("mail reply 2 thanks", 1, "MAIL_REPLY_RECIPIENT_REPLACED");
    env.run_successfully("mail log --to api").assert_stdout_contains("for the first");
}
