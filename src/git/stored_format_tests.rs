//! Pins the formats of the checkout cache in `state.db`, as of version 0.2.0.

use crate::db::format_assertions::assert_json_round_trip;
use crate::git::unregistered_checkout::UnregisteredCheckout;

#[test]
fn checkout_cache_stored_json_round_trips() {
    assert_json_round_trip::<UnregisteredCheckout>(
        r#"{
            "commit": "a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1",
            "rules": "9f86d081",
            "mark": {"device": 2049, "at": [1798914989, 234000000], "boot_time": 1798900000},
            "lacks_files": true
        }"#,
    );
}
