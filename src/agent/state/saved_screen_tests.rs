//! Tests the built-in screen rules against the captures of the real programs in `tests/screens`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::agent::AgentState;
use crate::agent::profile::Profile;
use crate::agent::screen::Screen;
use crate::agent::screen::input::InputState;
use crate::agent::state::explain::explain_saved_screen;
use crate::config::Config;

const DIALOG_KINDS: [&str; 5] = ["permission", "question", "trust", "menu", "hook-review"];

/// One capture, with the values from its row in `index.tsv`.
struct SavedScreen<'a> {
    capture: String,
    has_styles: bool,
    kind: &'a str,
    title: &'a str,
    cursor: (usize, usize),
    expected_state: AgentState,
    is_input_empty: bool,
}

fn get_fixture_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/screens").join(relative_path)
}

fn read_fixture(relative_path: &str) -> String {
    fs::read_to_string(get_fixture_path(relative_path)).unwrap()
}

fn load_profile(assistant: &str) -> Profile {
    Profile::load_by_name(&Config::default(), &assistant.parse().unwrap()).unwrap()
}

/// Returns the expected state for a screen of `kind`, and whether its input is empty.
fn get_expected_classification(assistant: &str, kind: &str) -> (AgentState, bool) {
    match kind {
        _ if DIALOG_KINDS.contains(&kind) => (AgentState::Waiting, false),
        "starting" => (AgentState::Starting, assistant == "codex"),
        // Codex ends the turn instead of retrying.
        "rate-limit" if assistant == "codex" => (AgentState::Idle, true),
        "working" | "working-tool" | "retrying" | "rate-limit" => (AgentState::Working, true),
        "working-draft" => (AgentState::Working, false),
        "draft" | "shell-mode" => (AgentState::Idle, false),
        _ => (AgentState::Idle, true),
    }
}

/// Runs `find_mismatches` on every capture, with and without styles, and fails with all of the results.
fn assert_no_mismatches(find_mismatches: impl Fn(&Profile, &SavedScreen) -> Vec<String>) {
    let mut failures = Vec::new();
    for assistant in ["claude", "codex", "gemini", "opencode"] {
        let profile = load_profile(assistant);
        let index = read_fixture(&format!("{assistant}/index.tsv"));
        assert!(index.lines().count() > 40);
        for line in index.lines().skip(1) {
            let fields: Vec<&str> = line.split('\t').collect();
            let (expected_state, is_input_empty) = get_expected_classification(assistant, fields[1]);
            let indexed_path = get_fixture_path(assistant).join(fields[0]);
            let styled_path = indexed_path.with_extension("ansi");
            for path in [indexed_path, styled_path].into_iter().filter(|path| path.exists()) {
                let saved = SavedScreen {
                    capture: fs::read_to_string(&path).unwrap(),
                    has_styles: path.extension().unwrap() != "txt",
                    kind: fields[1],
                    title: fields[9],
                    cursor: (fields[4].parse().unwrap(), fields[5].parse().unwrap()),
                    expected_state,
                    is_input_empty,
                };
                for mismatch in find_mismatches(&profile, &saved) {
                    failures.push(format!("{}: {mismatch}", path.display()));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn classify_screen_every_saved_screen_matches_index() {
    assert_no_mismatches(|profile, saved| {
        let screen = Screen::parse_capture(&saved.capture, &saved.title.replace("(unset)", ""), Some(saved.cursor));
        let actual = profile.screen.classify_screen(&screen);
        let has_reason = DIALOG_KINDS.contains(&saved.kind)
            || ["rate-limit", "retrying", "error", "interrupted"].contains(&saved.kind);
        let expected_reason = if has_reason { saved.kind.replace('-', " ") } else { String::new() };
        let is_draft = saved.expected_state == AgentState::Idle && !saved.is_input_empty;
        let is_correct = actual.state == saved.expected_state
            && (actual.input == InputState::Empty) == saved.is_input_empty
            && (actual.reason.label == expected_reason || is_draft);
        if is_correct { Vec::new() } else { vec![format!("{actual:?}")] }
    });
}

#[test]
fn explain_saved_screen_without_title_or_cursor_matches_index() {
    assert_no_mismatches(|profile, saved| {
        let mut mismatches = Vec::new();
        for title in [Some(saved.title), Some("(unset)"), None] {
            for cursor in [Some(saved.cursor), None] {
                let actual = explain_saved_screen(profile, &saved.capture, title, cursor);
                // Without styles and a cursor, a suggestion is indistinguishable from a draft.
                let is_ambiguous = saved.kind == "suggestion" && cursor.is_none() && !saved.has_styles;
                let is_safe_to_type = saved.expected_state == AgentState::Idle && saved.is_input_empty && !is_ambiguous;
                if (actual.state, actual.safe_to_type) != (saved.expected_state, is_safe_to_type) {
                    mismatches.push(format!("{title:?} {cursor:?}: {} ({})", actual.state, actual.reason));
                }
            }
        }
        mismatches
    });
}

#[test]
fn explain_saved_screen_reply_quoting_another_screen_is_idle() {
    for (assistant, indent) in [("claude", "  "), ("codex", "  "), ("gemini", "  "), ("opencode", "     ")] {
        let profile = load_profile(assistant);
        let idle_capture = read_fixture(&format!("{assistant}/idle-1.txt"));
        assert!(idle_capture.contains(" ok\n"));
        for kind in ["permission", "question", "working", "retrying", "rate-limit"] {
            let quoted_capture = read_fixture(&format!("{assistant}/{kind}-1.txt"));
            let quote: String = quoted_capture.lines().map(|line| format!("{indent}{line}\n")).collect();
            let capture = idle_capture.replacen(" ok\n", &format!(" It showed:\n{quote}"), 1);
            let actual = explain_saved_screen(&profile, &capture, None, None);
            assert_eq!(
                (actual.state, actual.safe_to_type),
                (AgentState::Idle, true),
                "{assistant} {kind}: {:?}",
                actual.evidence
            );
        }
    }
}

#[test]
fn explain_saved_screen_gemini_with_no_color_borders_keeps_state() {
    let capture = read_fixture("gemini/error-1.txt");
    let border = "─".repeat(80);
    let input_row = " >   Type your message or @path/to/file";
    let bordered_capture = capture.replace(&format!("\n{input_row}\n"), &format!("{border}\n{input_row}\n{border}"));
    assert_ne!(bordered_capture, capture);
    let actual = explain_saved_screen(&load_profile("gemini"), &bordered_capture, None, Some((0, 0)));
    assert_eq!((actual.state, actual.reason.as_str(), actual.safe_to_type), (AgentState::Idle, "error", true));
}

/// Formats the options of the dialog in a fixture, with `*` before the selected one.
fn format_options(relative_path: &str) -> String {
    let (assistant, _) = relative_path.split_once('/').unwrap();
    let screen = Screen::parse_capture(&read_fixture(relative_path), "", None);
    let dialog = load_profile(assistant).screen.parse_dialog(&screen).unwrap();
    let labels =
        dialog.options.iter().map(|option| format!("{}{}", if option.selected { "*" } else { "" }, option.label));
    labels.collect::<Vec<_>>().join(" | ")
}

#[test]
fn parse_dialog_saved_dialog_returns_options() {
    for (relative_path, expected) in [
        ("claude/trust-1.txt", "*No, exit | Yes, I trust this folder"),
        ("codex/question-1.txt", "*Red | Blue | None of the above"),
        ("gemini/permission-4.ansi", "*Allow once | Allow for this session | No, suggest changes (esc)"),
        ("opencode/permission-4.ansi", "*Allow once | Allow always | Reject"),
        ("opencode/question-4.ansi", "Red Choose Red | *Blue Choose Blue | Type your own answer"),
    ] {
        assert_eq!(format_options(relative_path), expected);
    }
}

#[test]
fn parse_dialog_wrapped_label_is_joined() {
    assert!(format_options("codex/permission-3.txt").ends_with("| No, and tell Codex what to do differently (esc)"));
}
