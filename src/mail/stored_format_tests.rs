//! Pins the formats of messages in `project.db`, as of version 0.2.0.

use crate::db::format_assertions::assert_text_round_trip;
use crate::mail::MessageKind;

#[test]
fn message_kind_every_variant_round_trips() {
    assert_text_round_trip::<MessageKind>(&["message", "assignment", "handoff", "blocked", "permission"]);
}
