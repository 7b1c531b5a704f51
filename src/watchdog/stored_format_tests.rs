//! Pins the formats of the watchdog's state and journal in `state.db`, as of version 0.2.0.

use crate::db::format_assertions::{assert_json_round_trip, assert_text_round_trip};
use crate::watchdog::journal::JournalPhase;
use crate::watchdog::observed_state::LastObservedState;
use crate::watchdog::supervisor_state::{AttentionFlagKind, PromptRoute, PromptTrigger, SupervisorState, WaitReason};

#[test]
fn supervisor_state_stored_json_round_trips() {
    assert_json_round_trip::<SupervisorState>(
        r#"{
            "launched": "2027-01-02T18:07:29.234Z",
            "nudge": {
                "cause": "reminder",
                "route": "own-queue",
                "at": "2027-01-02T18:08:29.234Z",
                "after_turn": 2
            },
            "retry_at": "2027-01-02T18:09:29.234Z",
            "listener_failed": true,
            "recent_nudges": ["2027-01-02T18:10:29.234Z"],
            "flag": {"kind": "no-handoff", "since": "2027-01-02T18:11:29.234Z", "detail": "no handoff was sent"},
            "holding": "it has a draft",
            "judged_turn": 3,
            "owes_handoff": true,
            "reminded": true,
            "pickup_held": true,
            "urgent_told": 4,
            "reported": "2027-01-02T18:12:29.234Z",
            "last_alive": "idle",
            "restarts": 5,
            "restarted_at": "2027-01-02T18:13:29.234Z",
            "gave_up": true,
            "owes_continue": true
        }"#,
    );
}

#[test]
fn supervisor_state_every_variant_round_trips() {
    assert_json_round_trip::<Vec<PromptRoute>>(r#"["listener", "at-stop", "own-queue", "typed"]"#);
    assert_json_round_trip::<Vec<PromptTrigger>>(r#"["mail", "reminder", "continue", "pickup"]"#);
    assert_json_round_trip::<Vec<AttentionFlagKind>>(r#"["stuck", "no-handoff", "wake-limit"]"#);
}

#[test]
fn wait_reason_every_stored_text_is_recognized() {
    let json = r#"[
        "the watchdog is paused",
        "the last try began no turn",
        "a queued prompt goes first",
        "it is starting",
        "it is working",
        "a dialog is open",
        "the person interrupted it, and may want to type first",
        "it is at a usage limit",
        "it is not reading its input",
        "its turn has only just ended",
        "there is a draft in its input",
        "its pane takes no input"
    ]"#;
    assert_json_round_trip::<Vec<WaitReason>>(json);
    let reasons: Vec<WaitReason> = serde_json::from_str(json).unwrap();
    assert!(!reasons.iter().any(|reason| matches!(reason, WaitReason::Unrecognized(_))), "{reasons:?}");
}

#[test]
fn supervisor_state_without_wait_reason_stores_empty_string() {
    let json = serde_json::to_value(SupervisorState::default()).unwrap();
    assert_eq!(json["holding"], "");
    assert_eq!(serde_json::from_value::<SupervisorState>(json).unwrap(), SupervisorState::default());
}

#[test]
fn observed_state_stored_json_round_trips() {
    assert_json_round_trip::<LastObservedState>(
        r#"{
            "launch": "t480440e69ed2fab",
            "state": "exited",
            "reason": "exit status 3",
            "why": {"exit-status": 3},
            "since": "2027-01-02T18:14:29.234Z",
            "crashed": true,
            "turn": 4,
            "ended": ["2027-01-02T18:15:29.234Z", true],
            "bell": true,
            "failed_prompts": 2
        }"#,
    );
}

#[test]
fn journal_phase_every_variant_round_trips() {
    assert_text_round_trip::<JournalPhase>(&["OBSERVE", "DECIDE", "ACT", "RESULT", "STOP", "SUMMARY"]);
}
