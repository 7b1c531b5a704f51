//! The arguments and the output of `mail send` and `mail reply`.

use serde_json::json;

use crate::support::*;

#[test]
fn mail_send_with_every_option_stores_each_field() {
    let env = create_environment_with_agents(&["api", "web"]);
    let result = env.run_successfully("mail send API,web,api 'Start here' --kind Assignment --urgent --base main");
    assert_eq!(result.stdout, "1\n");
    result.assert_stderr_contains("Sent to api, web\n");
    let inbox = env.run_json("mail inbox api");
    let fields = ["id", "from", "to", "kind", "urgent", "base", "body"].map(|field| inbox[0][field].clone());
    let base = env.run_git("rev-parse HEAD");
    assert_eq!(json!(fields), json!([1, "human", ["api", "web"], "assignment", true, base, "Start here"]));
}

#[test]
fn mail_send_with_file_stdin_or_argument_stores_body() {
    let env = TestEnvironment::new();
    write_file(env.repo.join("note"), "\u{feff}a\r\nb");
    env.run_successfully("mail send human --file note");
    env.run_shell(&env.repo, "inspan mail send human - < note");
    env.run_successfully("mail send human '- $(a) `b`'");
    assert_eq!(collect_field_values(&env.run_json("mail inbox"), "body"), ["a\nb", "a\nb", "- $(a) `b`"]);
}

#[test]
fn mail_send_with_invalid_arguments_stores_nothing() {
    let env = TestEnvironment::new();
    write_file(env.repo.join("large"), "x".repeat((256 << 10) + 1));
    env.run_failing("mail send human --file large", 1, "INPUT_TOO_LARGE").assert_stderr_contains("limit of 256 KiB");
    env.run_failing("mail send human", 2, "INVALID_ARGUMENT");
    env.run_failing("mail send human --urgnt", 2, "INVALID_ARGUMENT");
    env.run_failing("mail send , text", 2, "MAIL_RECIPIENT_MISSING");
    env.run_failing("mail send human text --head nope", 1, "COMMIT_NOT_FOUND").assert_stderr_contains("`nope`");
    assert_eq!(env.run_json("mail log"), json!([]));
}

#[test]
fn mail_reply_with_all_reports_every_recipient() {
    let env = create_environment_with_agents(&["api", "web"]);
    env.run_successfully("mail send api,web question");
    env.run_successfully("--as api mail reply 1 answer").assert_stderr_contains("Sent to human\n");
    env.run_successfully("--as web mail reply 1 answer --all").assert_stderr_contains("Sent to api, human\n");
}
