//! Pins the formats of agent records and assistant profiles, as of version 0.2.0.

use crate::agent::AgentState;
use crate::agent::profile::Profile;
use crate::agent::profile::integration::{AccessMethod, HookProtocol};
use crate::agent::prompt_queue::receipt::DeliveryReceipt;
use crate::agent::prompt_queue::status::PromptStatus;
use crate::agent::session::check_in::CheckInState;
use crate::agent::session::run::RunPhase;
use crate::agent::session::turn::TurnOutcome;
use crate::agent::state::cause::StateCause;
use crate::agent::state::inference::PromptMarkerState;
use crate::db::format_assertions::{assert_json_deserializes, assert_json_round_trip, assert_text_round_trip};

#[test]
fn receipt_stored_json_round_trips() {
    assert_json_round_trip::<DeliveryReceipt>(
        r#"{"launch": "t480440e69ed2fab", "turn": 3, "earlier_output": "reply 2", "typed": "Run the tests"}"#,
    );
}

#[test]
fn agent_state_every_variant_round_trips() {
    assert_json_round_trip::<Vec<AgentState>>(r#"["starting", "working", "waiting", "idle", "exited", "unknown"]"#);
    assert_text_round_trip::<AgentState>(&["starting", "working", "waiting", "idle", "exited", "unknown"]);
}

#[test]
fn state_cause_every_variant_round_trips() {
    assert_json_round_trip::<Vec<StateCause>>(
        r#"[
            "other",
            {"exit-status": 3},
            "server-lost",
            "setup-failed",
            "bad-profile",
            "trust",
            "draft",
            "interrupted",
            "error",
            "rate-limit",
            "retrying"
        ]"#,
    );
}

#[test]
fn agent_columns_every_variant_round_trips() {
    assert_text_round_trip::<PromptStatus>(&["held", "passed", "typing", "failed"]);
    assert_text_round_trip::<CheckInState>(&["working", "waiting", "blocked", "idle", "done"]);
    assert_text_round_trip::<RunPhase>(&["fresh", "working", "asking", "finished", "interrupted", "error"]);
    assert_text_round_trip::<TurnOutcome>(&["finished", "interrupted", "error"]);
}

#[test]
fn prompt_marker_state_every_variant_round_trips() {
    assert_text_round_trip::<PromptMarkerState>(&["Shown", "Owed"]);
}

#[test]
fn profile_every_key_deserializes() {
    // These types deny unknown fields, so a renamed key is an error at any depth.
    assert_json_deserializes::<Profile>(
        r#"{
            "title": "Example",
            "tested": true,
            "command": ["example"],
            "args": ["--quiet"],
            "prompt": ["{prompt}"],
            "role": ["--role", "{role}"],
            "briefing": true,
            "env": {"MODE": "test"},
            "unset": ["DEBUG"],
            "new-conversation": ["--new"],
            "resume": ["--resume"],
            "conversation-flags": ["--continue"],
            "hooks": "claude",
            "access": "codex",
            "transcript": "gemini",
            "interrupt": ["Escape"],
            "clear-input": "C-u",
            "command-escape": " ",
            "enter-delay-ms": 50,
            "screen": {
                "by-activity": true,
                "dialog-top": "^-+$",
                "item": "^item",
                "input": {
                    "at-cursor": true,
                    "gutter": true,
                    "above": "^above",
                    "gap": 1,
                    "first": "^> ",
                    "below": "^below",
                    "other-mode": "^! ",
                    "placeholder": "^Try",
                    "overlay": "^Menu",
                    "collapsed": "Pasted"
                },
                "rules": [
                    {
                        "state": "waiting",
                        "reason": "permission",
                        "title": "title",
                        "status": "status",
                        "footer": "footer",
                        "dialog": "dialog",
                        "hint": "hint"
                    }
                ]
            }
        }"#,
    );
}

#[test]
fn profile_every_variant_deserializes() {
    assert_json_deserializes::<Vec<HookProtocol>>(r#"["claude", "codex", "opencode"]"#);
    assert_json_deserializes::<Vec<AccessMethod>>(r#"["claude", "codex", "gemini", "opencode"]"#);
}
