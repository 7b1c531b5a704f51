//! Snapshots the wording of the errors about profiles, roles, check-ins and conversations.

use insta::assert_snapshot;

use super::run_as_agent;
use crate::support::*;

#[test]
fn agent_start_blank_role_prints_error() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("agent start main --agent hooked --role ' '"), @"
    error: the role is empty
    [exit 2]
    ");
}

#[test]
fn agent_start_profile_without_placeholder_prints_field() {
    let env = TestEnvironment::new();
    env.append_config("[assistants.invalid]\ncommand = [\"true\"]\nresume = [\"--resume\"]");
    let line = "agent start main --agent invalid";
    env.run_failing(line, 1, "ASSISTANT_PROFILE_INVALID");
    assert_snapshot!(env.run_inspan(line), @r#"
    error: `[assistants.invalid]` in config.toml is not valid: `resume` does not contain `{conversation}`
    hint: an assistant needs at least `command = ["program", "argument"]`
    [exit 1]
    "#);
}

#[test]
fn agent_check_in_invalid_summary_prints_error() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent hooked --no-wait");
    assert_snapshot!(run_as_agent(&env, "a", "agent check-in done ' '"), @"
    error: the summary is empty
    [exit 2]
    ");
    assert_snapshot!(run_as_agent(&env, "a", &format!("agent check-in done {}", "x".repeat(2001))), @"
    error: the summary has 2001 characters; the maximum is 2000
    [exit 2]
    ");
}

#[test]
fn agent_restart_invalid_conversation_id_prints_id() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.open_project_db().execute("UPDATE runs SET conversation = '--not-an-id'", []).unwrap();
    assert_snapshot!(env.run_inspan("agent restart a"), @"
    error: cannot restart `a`: conversation ID `--not-an-id` is not valid: expected 8 to 100 letters, digits, `-` or `_`, starting with a letter or a digit
    hint: begin a new one with `inspan agent restart a --fresh`
    [exit 1]
    ");
}

#[test]
fn agent_answer_invalid_request_prints_error() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    assert_snapshot!(env.run_inspan("agent answer a 1"), @"
    error: `a` has no dialog open: it is idle
    hint: inspect it with `inspan agent attach a`
    [exit 3]
    ");
    env.run_successfully("agent send a DIALOG:");
    env.wait_for_state("a", "waiting");
    assert_snapshot!(env.run_inspan("agent answer a 3"), @"
    error: the dialog has no option `3`
    hint: list them with `inspan agent answer a`
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("agent answer a 1 --dialog 1"), @"
    error: the dialog of `a` has changed; nothing was picked
    hint: read the new one with `inspan agent answer a`
    [exit 3]
    ");
    assert_snapshot!(run_as_agent(&env, "a", "agent answer a 1"), @"
    error: only the user may answer an agent's dialog; no key was pressed
    [exit 3]
    ");
}

#[test]
fn agent_check_in_outside_agent_prints_error() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("agent check-in done all"), @"
    error: only an agent that inspan started can check in
    hint: see what agents have reported with `inspan agent list`
    [exit 1]
    ");
}

#[test]
fn agent_reply_before_first_turn_prints_error() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    assert_snapshot!(env.run_inspan("agent reply a"), @"
    error: `a` has not answered yet
    hint: read its screen with `inspan agent capture a`
    [exit 1]
    ");
}

#[test]
fn agent_send_invalid_prompt_argument_prints_error() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent plain --no-wait");
    env.create_workspace("docs", "--agent plain --no-wait");
    assert_snapshot!(env.run_inspan("agent send a docs"), @"
    error: `docs` is an agent, so the prompt seems to be missing; nothing was sent
    hint: add the prompt, or send that word with `echo docs | inspan agent send a -`
    [exit 2]
    ");
    assert_snapshot!(env.run_inspan("agent send a fix the test"), @r#"
    error: no agent is named `fix`; there are: a, docs
    hint: put a prompt of several words in quotes, as in `inspan agent send a "Add a test"`
    [exit 1]
    "#);
    assert_snapshot!(env.run_inspan("agent send a --file /dev/zero"), @"
    error: /dev/zero is larger than the limit of 1 MiB
    [exit 1]
    ");
}
