//! Pins the formats of team roles and member settings, as of version 0.2.0.

use crate::db::format_assertions::{assert_json_keys_are_read, assert_json_round_trip, assert_text_round_trip};
use crate::team::Role;
use crate::team::config::MemberConfig;

#[test]
fn role_every_variant_round_trips() {
    assert_json_round_trip::<Vec<Role>>(r#"["lead", "builder", "reviewer"]"#);
    assert_text_round_trip::<Role>(&["lead", "builder", "reviewer"]);
}

#[test]
fn member_config_every_key_is_read() {
    assert_json_keys_are_read::<MemberConfig>(
        r#"{"role": "reviewer", "reviews": true, "assistant": "codex", "args": ["--quiet"]}"#,
    );
}
