//! Fuzzes the parsers of screens, pane titles and hook payloads.

use std::path::Path;

use proptest::prelude::*;
use walkdir::WalkDir;

use crate::agent::AgentState;
use crate::agent::adapter::hooks::parse_hook_payload;
use crate::agent::profile::Profile;
use crate::agent::screen::Screen;
use crate::agent::state::explain::explain_saved_screen;
use crate::common::fuzzing::{build_fuzz_config, mutate_samples};
use crate::config::Config;

const TITLES: &[&str] = &["✳ Claude Code", "⠋ shop", ""];
const HOOK_PAYLOADS: &[&str] = &[
    r#"{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"hello"}"#,
    r#"{"hook_event_name":"Stop","session_id":"s","transcript_path":"/t","last_assistant_message":"done"}"#,
];

/// Reads the files of every assistant's directory in `tests/screens`.
fn read_saved_screens() -> Vec<String> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/screens");
    let entries = WalkDir::new(directory).min_depth(2).sort_by_file_name().into_iter();
    entries.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect()
}

fn load_profiles() -> Vec<Profile> {
    let mut profiles = vec![Profile::load_generic().unwrap()];
    for name in ["claude", "codex", "gemini", "opencode"] {
        profiles.push(Profile::load_by_name(&Config::default(), &name.parse().unwrap()).unwrap());
    }
    profiles
}

/// Generates a pane's capture, title and cursor position.
fn generate_panes() -> impl Strategy<Value = (String, String, (usize, usize))> {
    (mutate_samples(&read_saved_screens()), mutate_samples(TITLES), (0..130usize, 0..50usize))
}

#[test]
fn parse_dialog_with_mutated_screen_does_not_panic() {
    let profiles = load_profiles();
    proptest!(build_fuzz_config(1), |((capture, title, cursor) in generate_panes())| {
        let screen = Screen::parse_capture(&capture, &title, Some(cursor));
        for profile in &profiles {
            profile.screen.parse_dialog(&screen);
        }
    });
}

#[test]
fn explain_saved_screen_with_mutated_screen_is_safe_to_type_only_if_idle() {
    let profiles = load_profiles();
    proptest!(build_fuzz_config(1), |((capture, title, cursor) in generate_panes())| {
        for profile in &profiles {
            let explanation = explain_saved_screen(profile, &capture, Some(&title), Some(cursor));
            prop_assert!(!explanation.safe_to_type || explanation.state == AgentState::Idle);
        }
    });
}

#[test]
fn parse_hook_payload_with_invalid_json_fails() {
    proptest!(build_fuzz_config(1), |(payload in mutate_samples(HOOK_PAYLOADS))| {
        let is_json = serde_json::from_str::<serde_json::Value>(&payload).is_ok();
        prop_assert!(parse_hook_payload(payload.as_bytes()).is_err() || is_json);
    });
}
