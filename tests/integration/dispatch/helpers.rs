//! Setup and assertions that the dispatch tests share.

use serde_json::json;

use crate::support::*;

/// Dispatches every ready card to the mock with hooks, and merges the work.
pub const DISPATCH_COMMAND: &str = "board dispatch --agent hooked --merge --until-empty --yes";

/// Returns [`DISPATCH_COMMAND`] for `assistant`.
pub fn format_dispatch_command(assistant: &str) -> String {
    DISPATCH_COMMAND.replace("hooked", assistant)
}

/// Adds a card whose description is `mock_script`. `options` are passed to `board add`.
#[track_caller]
pub fn add_scripted_card(env: &TestEnvironment, title: &str, mock_script: &str, options: &str) {
    let mut command = env.build_inspan_command(&format!("board add '{title}' {options} --desc"));
    env.spawn_command(command.arg(mock_script)).wait_for_exit().assert_exit_code(0);
}

/// Imports `card_count` cards. Card N appends a line to the file `fN`, and every tenth needs the file of the one before.
pub fn import_numbered_cards(env: &TestEnvironment, card_count: usize) {
    let format_card = |number: usize| {
        let (precondition, depends_on) = if number.is_multiple_of(10) {
            (format!("test -e f{} && ", number - 1), vec![format!("CARD-{}", number - 1)])
        } else {
            (String::new(), Vec::new())
        };
        let card = json!({
            "id": format!("CARD-{number}"),
            "title": "Work",
            "description": format!("RUN: {precondition}echo ran >> f{number}"),
            "depends_on": depends_on,
        });
        format!("{card}\n")
    };
    write_file(env.home.join("cards.jsonl"), (1..=card_count).map(format_card).collect::<String>());
    env.run_successfully("board import ../cards.jsonl");
}

/// Lists the state of each job in `board report`.
pub fn list_job_states(env: &TestEnvironment) -> Vec<String> {
    list_field_values(env, "board report", "state")
}

#[track_caller]
pub fn wait_for_job_states(env: &TestEnvironment, expected_states: &[&str]) {
    wait_until(&format!("the job states {expected_states:?}"), || list_job_states(env) == expected_states);
}

/// Asserts that the card is tagged `needs:you`, that its log contains `reason`, and that its workspace exists.
#[track_caller]
pub fn assert_card_escalated(env: &TestEnvironment, card_id: &str, reason: &str) {
    let card = env.run_json(&format!("board show {card_id}"));
    assert!(card["tags"].as_array().unwrap().contains(&json!("needs:you")), "{card}");
    env.run_successfully(&format!("board log {card_id}")).assert_stdout_contains(reason);
    env.run_successfully(&format!("workspace path {}", card_id.to_lowercase()));
}

/// Asserts that each card of [`import_numbered_cards`] was prompted, run and merged exactly once, and cleaned up.
#[track_caller]
pub fn assert_each_card_landed_once(env: &TestEnvironment, card_count: usize) {
    let merge_subjects = env.run_git("log --first-parent --merges --format=%s");
    assert_eq!(merge_subjects.lines().count(), card_count);
    for number in 1..=card_count {
        assert_eq!(read_file(env.repo.join(format!("f{number}"))), "ran\n");
        assert_eq!(env.get_received_prompts(&format!("card-{number}")).len(), 1, "card {number}");
        assert!(merge_subjects.contains(&format!("'card-{number}'")));
    }
    assert_eq!(env.run_json("board list --status done").as_array().unwrap().len(), card_count);
    assert_eq!(env.list_branches(), ["main"]);
    assert_eq!(env.run_git("status --porcelain"), "");
}
