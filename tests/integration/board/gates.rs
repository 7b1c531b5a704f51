//! The options and the prompts of the commands that move cards and set gates.

use super::*;

#[test]
fn board_doing_with_checked_items_passes_gate_only_with_all() {
    let env = TestEnvironment::new();
    add_card(&env, "a");
    env.run_failing("board doing card-1", 3, "GATE_NOT_PASSED");
    assert_eq!(env.run_json("board doing card-1 --checked 0,1")["status"], "doing");
}

#[test]
fn board_doing_on_terminal_asks_for_acknowledgement() {
    let env = TestEnvironment::new();
    add_card(&env, "a");
    let terminal = TestTerminal::open_with_size(&env, 80, 24);
    terminal.enter_line("inspan board doing card-1");
    assert!(terminal.wait_for_text("[y/N]").contains("0 [ ] The scope is clear"));
    terminal.enter_line("y");
    terminal.wait_for_text("Moved CARD-1 to doing");
}

#[test]
fn board_doing_with_override_doing_exceeds_limit() {
    let env = TestEnvironment::new();
    add_card(&env, "a --owner api --status doing");
    add_card(&env, "b --owner api");
    env.run_failing("board doing api-2 --ack", 3, "CARD_DOING_LIMIT_REACHED");
    env.run_successfully("board doing api-2 --ack --override-doing");
}

#[test]
fn board_gates_with_each_target_option_sets_and_resets_that_gate() {
    let env = TestEnvironment::new();
    add_card(&env, "a --type doc --owner api");
    for (target, source) in [("", "column"), ("--worker API", "worker"), ("--type doc", "type"), ("api-1", "card")] {
        env.run_successfully(&format!("board gates {target} --status done --item Signed"));
        assert_eq!(env.run_json("board gates api-1 --status done")[0]["source"], source);
        env.run_successfully(&format!("board gates {target} --status done --reset"));
    }
    env.run_successfully("board gates api-1")
        .assert_stdout_contains("done (built in for doc cards)\n  0 [ ] The card records the outcome");
}

#[test]
fn board_done_with_open_gate_needs_no_acknowledgement() {
    let env = TestEnvironment::new();
    add_card(&env, "a");
    env.run_successfully("board gates --status done --open");
    assert_eq!(env.run_json("board done card-1")["status"], "done");
}

#[test]
fn board_review_with_reviewer_mails_reviewer() {
    let env = create_environment_with_agents(&["web"]);
    add_card(&env, "'The parser' --owner api --reviewer web");
    env.run_successfully("--as api board review api-1 --ack");
    env.run_successfully("mail inbox web")
        .assert_stdout_contains("from watchdog")
        .assert_stdout_contains("> API-1 waits for your review: The parser");
}
