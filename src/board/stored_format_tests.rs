//! Pins the formats of cards in `project.db` and in exported files, as of version 0.2.0.

use crate::board::log::CardLogEntry;
use crate::board::{Card, CardStatus, CardType, GateItem, OwnerType};
use crate::db::format_assertions::{assert_json_round_trip, assert_text_round_trip};

#[test]
fn card_exported_json_round_trips() {
    assert_json_round_trip::<Card>(
        r#"{
            "id": "CARD-7",
            "title": "Add a menu",
            "status": "review",
            "type": "chore",
            "owner": "api",
            "owner_type": "human",
            "reviewer": "web",
            "author": "lead",
            "workspace": "menu",
            "priority": 2,
            "tags": ["needs:you"],
            "depends_on": ["CARD-6"],
            "gates": {"done": ["Docs updated", "check passed", "merged"]},
            "work": {
                "commit": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
                "own": true,
                "workspace": "menu",
                "target": "main",
                "upstream": "refs/remotes/origin/main"
            },
            "captured": true,
            "touched": true,
            "created_at": "2027-01-02T18:16:29.234Z",
            "updated_at": "2027-01-02T18:17:29.234Z",
            "started_at": "2027-01-02T18:18:29.234Z",
            "claimed_at": "2027-01-02T18:19:29.234Z",
            "archived_at": "2027-01-02T18:20:29.234Z",
            "description": "List the drinks"
        }"#,
    );
}

#[test]
fn card_log_exported_json_round_trips() {
    assert_json_round_trip::<CardLogEntry>(
        r#"{"at": "2027-01-02T18:21:29.234Z", "by": "api", "text": "todo -> doing"}"#,
    );
}

#[test]
fn card_every_variant_round_trips() {
    assert_json_round_trip::<Vec<CardType>>(
        r#"[
            "code", "escalation", "blocker", "investigation", "ops", "research", "chore", "doc", "tripwire",
            "watch"
        ]"#,
    );
    assert_text_round_trip::<CardType>(&[
        "code",
        "escalation",
        "blocker",
        "investigation",
        "ops",
        "research",
        "chore",
        "doc",
        "tripwire",
        "watch",
    ]);
    assert_json_round_trip::<Vec<OwnerType>>(r#"["agent", "human"]"#);
    assert_text_round_trip::<OwnerType>(&["agent", "human"]);
    assert_json_round_trip::<Vec<CardStatus>>(
        r#"["backlog", "todo", "doing", "review", "staging", "done", "verified", "discarded"]"#,
    );
    assert_text_round_trip::<CardStatus>(&[
        "backlog",
        "todo",
        "doing",
        "review",
        "staging",
        "done",
        "verified",
        "discarded",
    ]);
    assert_json_round_trip::<Vec<GateItem>>(r#"["Docs updated", "check passed", "merged"]"#);
}
