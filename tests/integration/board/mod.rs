//! The board's command line, and the features that need git, tmux or a sandbox. Its other rules have unit tests.

mod automation;
mod cards;
mod evidence;
mod gates;
mod messages;
mod stress;
mod transfer;

use std::path::PathBuf;

use crate::support::*;

/// Runs `board add`, and returns the new card's id.
#[track_caller]
fn add_card(env: &TestEnvironment, arguments: &str) -> String {
    env.run_successfully(&format!("board add {arguments}")).stdout.trim().into()
}

/// Runs a board verb that lists cards, and returns their titles.
#[track_caller]
fn list_titles(env: &TestEnvironment, arguments: &str) -> Vec<String> {
    list_field_values(env, &format!("board {arguments}"), "title")
}

/// Returns each entry of a card's log as `actor: text`.
#[track_caller]
fn read_log_lines(env: &TestEnvironment, id: &str) -> Vec<String> {
    let entries = env.run_json(&format!("board log {id}"));
    let actors = collect_field_values(&entries, "by");
    let texts = collect_field_values(&entries, "text");
    actors.iter().zip(texts).map(|(actor, text)| format!("{actor}: {text}")).collect()
}

/// Runs `board import` on a file with `content`.
#[track_caller]
fn import_cards(env: &TestEnvironment, content: &str) -> CommandResult {
    write_file(env.home.join("cards"), content);
    env.run_successfully("board import ../cards")
}

/// Creates an environment in which agent `api` has API-1 in doing, and returns it with the agent's worktree.
fn create_environment_with_started_card() -> (TestEnvironment, PathBuf) {
    let env = create_environment_with_agents(&["api"]);
    add_card(&env, "a --owner api --status doing");
    let worktree = env.run_successfully("workspace path api").stdout.trim().into();
    (env, worktree)
}
