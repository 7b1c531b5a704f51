//! Pins the formats of tabs in `state.db`, as of version 0.2.0.

use crate::db::format_assertions::assert_text_round_trip;
use crate::tab::TabKind;

#[test]
fn tab_kind_every_variant_round_trips() {
    assert_text_round_trip::<TabKind>(&["shell", "agent", "script", "viewer"]);
}
