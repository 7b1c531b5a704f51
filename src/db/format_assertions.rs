//! Assertions that pin a stored format to literals, so that renaming a Rust field or variant cannot change it.
//!
//! The literals in the `stored_format_tests` modules are what version 0.2.0 writes. Do not edit one to make a test pass:
//! keep the stored name with `#[serde(rename)]` or `#[strum(serialize)]`, or migrate the stored data.

use std::any::type_name;
use std::fmt::{Debug, Display};
use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Asserts that `json` deserializes as `T` and serializes to the same value. Key order is ignored.
#[track_caller]
pub fn assert_json_round_trip<T: Serialize + DeserializeOwned>(json: &str) {
    let expected: Value = serde_json::from_str(json).unwrap();
    let actual = serde_json::to_value(assert_json_deserializes::<T>(json)).unwrap();
    assert_eq!(actual, expected, "the stored format of {} changed", type_name::<T>());
}

/// Asserts that `json` deserializes as `T`, and returns the value.
#[track_caller]
pub fn assert_json_deserializes<T: DeserializeOwned>(json: &str) -> T {
    match serde_json::from_str(json) {
        Ok(value) => value,
        Err(error) => panic!("cannot deserialize {} from {json}: {error}", type_name::<T>()),
    }
}

/// Asserts that `T` reads every top-level key of the object `json`, for a type that does not implement `Serialize`.
///
/// Each value in turn is replaced with one of an invalid type, which goes undetected only if `T` ignores that key.
#[track_caller]
pub fn assert_json_keys_are_read<T: DeserializeOwned>(json: &str) {
    assert_json_deserializes::<T>(json);
    let object: serde_json::Map<String, Value> = serde_json::from_str(json).unwrap();
    for key in object.keys() {
        let mut invalid_object = object.clone();
        invalid_object[key] = 0.5.into();
        let result = serde_json::from_value::<T>(invalid_object.into());
        assert!(result.is_err(), "{} ignores the key `{key}`", type_name::<T>());
    }
}

/// Asserts that each of `stored_values` parses as `T` and displays as the same text, as `text_column!` requires.
#[track_caller]
pub fn assert_text_round_trip<T: FromStr<Err: Debug> + Display>(stored_values: &[&str]) {
    for &expected in stored_values {
        match expected.parse::<T>() {
            Ok(value) => assert_eq!(value.to_string(), expected, "the stored format of {} changed", type_name::<T>()),
            Err(error) => panic!("cannot parse {} from `{expected}`: {error:?}", type_name::<T>()),
        }
    }
}
