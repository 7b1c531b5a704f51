//! Card pickup and prompt capture with real assistants.

use crate::rig::{Rig, real_tests};
use crate::support::*;

real_tests!(board_add_with_idle_owner_is_picked_up_and_moved_to_review: claude, codex);
fn board_add_with_idle_owner_is_picked_up_and_moved_to_review(rig: &Rig) {
    rig.create_trusted_agent("a");
    // The pickup prompt contains the title, which the mock model executes as a directive.
    let title = "RUN: inspan board status-update A-1 worked && inspan board review A-1 --ack";
    assert_eq!(rig.run_successfully(&format!("board add '{title}' --owner a")).stdout, "A-1\n");
    wait_until("the card to be in review", || {
        assert_ne!(rig.get_agent_row("a")["state"], "waiting", "{}", rig.capture_screen("a"));
        rig.run_json("board show A-1")["status"] == "review"
    });
    rig.run_successfully("board log A-1").assert_stdout_contains("picked up by a").assert_stdout_contains("worked");

    // The user's prompt is captured as a card, and the pickup prompt is not.
    rig.send_prompt("a", "Please tidy the changelog.\n\n\n\n\nAll of it.", "--wait");
    assert_eq!(list_field_values(rig, "board list", "title")[1..], ["Tidy the changelog"]);
}
