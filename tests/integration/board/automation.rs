//! Auto-task, auto-pickup and checks, which the hook and the watchdog perform.

use super::*;

/// Returns each card as `status: title`.
fn list_status_lines(env: &TestEnvironment) -> Vec<String> {
    let format_card =
        |card: &serde_json::Value| format!("{}: {}", card["status"].as_str().unwrap(), card["title"].as_str().unwrap());
    env.run_json("board list").as_array().unwrap().iter().map(format_card).collect()
}

#[test]
fn agent_send_with_task_prompt_creates_one_card_that_follows_the_turn() {
    for assistant in ["plain", "hooked"] {
        let env = TestEnvironment::new();
        env.create_workspace("a", &format!("--agent {assistant} --prompt 'Please fix the parser. Soon\nUNTIL: go'"));
        wait_until("the card", || list_status_lines(&env) == ["doing: Fix the parser"]);
        env.wait_for_badge("a", "working");
        env.resume_mock("go");
        wait_until("the turn's end", || list_status_lines(&env) == ["review: Fix the parser"]);
        for non_task_prompt in
            ["'Explain the build system' --no-board", "continue", "'[no-board] Explain the tests too'"]
        {
            env.run_successfully(&format!("agent send a {non_task_prompt} --wait"));
        }
        env.run_successfully("mail send a 'Here is something to read'");
        wait_until("the wake-up", || env.get_received_prompts("a").len() == 5);
        env.run_successfully("agent send a 'Now write the docs' --wait");
        wait_until("the second card", || {
            list_status_lines(&env) == ["review: Fix the parser", "review: Now write the docs"]
        });
    }
}

#[test]
fn auto_task_when_enabled_captures_only_prompts_of_user() {
    let env = TestEnvironment::new();
    for name in ["a", "b"] {
        env.create_idle_agent(name, "hooked", "");
    }
    env.run_successfully(
        "agent send b 'RUN: inspan agent send a \"Look at the lexer for me\" --wait' --wait --no-board",
    );
    env.run_tmux(&format!("send-keys -t {} 'Rename the config module' Enter", env.get_pane_id("a")));
    wait_until("the card", || list_status_lines(&env) == ["review: Rename the config module"]);
    env.append_config("[board]\nauto-task = false");
    env.run_successfully("agent send a 'Rename the other module' --wait");
    assert_eq!((env.get_received_prompts("a").len(), list_status_lines(&env).len()), (3, 1));
}

#[test]
fn auto_pickup_with_idle_agent_delivers_its_cards_one_at_a_time() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let first_id = add_card(&env, "'Fix the lexer' --owner a");
    let second_id = add_card(&env, "'Fix the parser' --owner a");
    add_card(&env, "'Not yours'");
    wait_until("the first card", || env.get_received_prompts("a").len() == 1);
    assert!(env.get_received_prompts("a")[0].contains(&format!("{first_id}: Fix the lexer")));
    env.run_successfully("agent send a hello --wait");
    assert_eq!(list_status_lines(&env), ["todo: Fix the parser", "todo: Not yours", "doing: Fix the lexer"]);
    env.run_successfully(&format!("board review {first_id} --ack"));
    wait_until("the second card", || env.get_received_prompts("a").last().unwrap().contains(&second_id));
}

#[test]
fn auto_pickup_after_turn_error_waits_for_prompt_of_user() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_inspan("agent send a FAIL: --wait");
    let id = add_card(&env, "'Fix the lexer' --owner a");
    env.run_successfully("mail send a hello");
    wait_until("the wake-up's end", || {
        env.run_successfully("watchdog journal").stdout.contains("its turn ended: finished")
    });
    env.run_successfully("agent send a continue");
    wait_until("the card", || env.get_received_prompts("a").len() == 4);
    let prompts = env.get_received_prompts("a");
    assert!(prompts[2] == "continue" && prompts[3].contains(&id), "{prompts:?}");
}

#[test]
fn status_with_needs_you_card_lists_it() {
    let env = TestEnvironment::new();
    let id = add_card(&env, "'Choose a name' --tag needs:you");
    add_card(&env, "'An ordinary card'");
    let action_items = env.run_json("status")["needs"].clone();
    assert_eq!(collect_field_values(&action_items, "command"), [format!("inspan board show {id}")]);
}

#[test]
fn board_check_with_repository_script_runs_only_when_trusted_and_requested() {
    let env = TestEnvironment::new();
    env.commit_file(
        &env.repo,
        ".inspan/config.toml",
        "[scripts]\ncheck = \"echo checked >> ~/checks; test -f fixed\"\n",
    );
    env.append_config("[board]\nauto-pickup = false");
    let worktree = env.create_idle_agent("a", "hooked", "");
    env.commit_file(&worktree, "attempt", "");
    let id = add_card(&env, "'Fix it' --owner a --status doing");
    env.run_failing(&format!("board check {id}"), 3, "SCRIPT_NOT_TRUSTED");
    env.run_successfully("trust allow --yes");
    env.run_successfully(&format!("board review {id} --ack"));
    env.run_failing(&format!("board check {id}"), 1, "CARD_CHECK_FAILED");
    assert_eq!(read_file(env.home.join("checks")), "checked\n");

    env.append_config("check-on-review = true");
    env.commit_file(&worktree, "fixed", "");
    env.run_successfully(&format!("board doing {id} --ack"));
    env.run_successfully(&format!("board review {id} --ack"));
    wait_until("the check", || env.run_successfully(&format!("board log {id}")).stdout.contains("check passed"));
    env.run_failing(&format!("board done {id} --ack"), 3, "GATE_NOT_PASSED").assert_stderr_contains("merged");
    env.run_successfully("workspace merge a --yes");
    env.run_successfully(&format!("board done {id} --ack"));
    assert_eq!(read_file(env.home.join("checks")), "checked\nchecked\n");
}
