//! The warnings about mail that will not be read or cannot be answered.

use crate::support::*;

fn create_environment_with_disabled_watchdog() -> TestEnvironment {
    let env = create_environment_with_agents(&["login"]);
    env.run_successfully("watchdog stop");
    env.run_successfully("watchdog pause");
    env
}

#[test]
fn mail_send_with_disabled_watchdog_warns_with_both_commands() {
    create_environment_with_disabled_watchdog()
        .run_successfully("mail send login hello")
        .assert_stderr_contains("until `inspan watchdog start`")
        .assert_stderr_contains("until `inspan watchdog resume`");
}

#[test]
fn watchdog_with_one_flag_cleared_warns_about_other_flag() {
    let env = create_environment_with_disabled_watchdog();
    env.run_successfully("status").assert_stderr_contains("paused");
    env.run_successfully("watchdog resume").assert_stderr_contains("the watchdog is stopped");
    env.run_successfully("watchdog pause");
    env.run_successfully("watchdog start").assert_stderr_contains("paused");
}

#[test]
fn mail_send_as_script_warns_that_reply_is_impossible() {
    TestEnvironment::new()
        .run_successfully("mail send human hello --as nobody")
        .assert_stderr_contains("cannot be answered");
}

#[test]
fn mail_log_with_misspelled_name_suggests_closest_name() {
    let env = create_environment_with_agents(&["login"]);
    env.run_successfully("mail log --to lgin").assert_stderr_contains("did you mean `login`?");
}
