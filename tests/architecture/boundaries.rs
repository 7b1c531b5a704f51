//! What only certain modules may do.

use regex::Regex;

use crate::source_files::{SOURCE_FILES, get_project_path};

/// Asserts that `pattern` occurs in the code of some file, and only in files whose path starts with an allowed prefix.
#[track_caller]
fn assert_only_in(pattern: &str, allowed_prefixes: &[&str]) {
    let paths = list_matching_files(pattern);
    assert!(!paths.is_empty(), "{pattern} matches nothing");
    let is_allowed = |path: &&str| allowed_prefixes.iter().any(|prefix| path.starts_with(prefix));
    assert_eq!(Vec::from_iter(paths.into_iter().filter(|path| !is_allowed(path))), [""; 0], "{pattern}");
}

/// Asserts that `pattern` occurs in the code of some file, and in none whose path starts with a forbidden prefix.
#[track_caller]
fn assert_never_in(pattern: &str, forbidden_prefixes: &[&str]) {
    let paths = list_matching_files(pattern);
    assert!(!paths.is_empty(), "{pattern} matches nothing");
    let is_forbidden = |path: &&str| forbidden_prefixes.iter().any(|prefix| path.starts_with(prefix));
    assert_eq!(Vec::from_iter(paths.into_iter().filter(is_forbidden)), [""; 0], "{pattern}");
}

fn list_matching_files(pattern: &str) -> Vec<&'static str> {
    let pattern = Regex::new(pattern).unwrap();
    SOURCE_FILES.iter().filter(|file| pattern.is_match(&file.code)).map(|file| file.path.as_str()).collect()
}

#[test]
fn source_directory_has_only_main_lib_and_directories() {
    let entries = std::fs::read_dir(get_project_path("src")).unwrap().map(Result::unwrap);
    let mut file_names: Vec<_> =
        entries.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name()).collect();
    file_names.sort();
    assert_eq!(file_names, ["lib.rs", "main.rs"]);
}

#[test]
fn only_cli_uses_clap() {
    assert_only_in(r"\bclap(_\w+)?::", &["cli/"]);
}

#[test]
fn only_front_ends_use_standard_streams() {
    assert_only_in(r"\be?print(ln)?!|\bio::(stdin|stdout|stderr)\b", &["cli/", "plugin/", "ui/"]);
}

#[test]
fn only_process_module_starts_processes() {
    assert_only_in(r"std::process::Command|duct::", &["process/"]);
}

#[test]
fn only_front_ends_resolve_the_caller() {
    assert_only_in(r"Caller::from_environment", &["cli/", "plugin/"]);
}

#[test]
fn service_reads_no_environment_variable() {
    assert_never_in(r"\benv::(var|current_dir)", &["service/"]);
}

#[test]
fn front_ends_and_service_have_no_sql() {
    let mut paths = list_matching_files(r"rusqlite|\.(query_rows|query_optional_row|execute_statement)\(");
    paths.retain(|path| ["cli/", "plugin/", "service/"].iter().any(|prefix| path.starts_with(prefix)));
    // The broker is the one part of the service layer that owns a table.
    assert_eq!(paths, ["service/broker/store.rs"]);
}

#[test]
fn cli_opens_no_database_and_has_no_permission_rule() {
    let pattern = r"\bAppContext\b|\.(get_app|get_project_db|run_transaction|require_user|resolve_project)\(";
    assert_never_in(pattern, &["cli/"]);
}

/// These files compute a command's exit status, or read that of another inspan process.
#[test]
fn only_exit_status_code_depends_on_error_kind() {
    assert_only_in(
        r"\bErrorKind::(Failed|Usage|Refused|Unconfirmed)|\bcode\.kind\b",
        &["cli/mod.rs", "cli/agent/failures.rs", "plugin/popup.rs", "service/broker/protocol.rs"],
    );
}

#[test]
fn public_items_outside_cli_have_doc_comments() {
    let item = Regex::new(r"^\s*pub(\(\w+\))? (fn|struct|enum|trait|type|const|static) [^$]").unwrap();
    let mut undocumented = Vec::new();
    for file in SOURCE_FILES.iter().filter(|file| file.get_top_module() != "cli") {
        let mut has_doc_comment = false;
        for line in file.text.lines() {
            if item.is_match(line) && !has_doc_comment {
                undocumented.push(format!("{}: {}", file.path, line.trim()));
            }
            let is_item_boundary = line.is_empty() || line.ends_with(['{', '}', ';']);
            has_doc_comment = line.trim_start().starts_with("///") || has_doc_comment && !is_item_boundary;
        }
    }
    assert_eq!(undocumented, [""; 0]);
}
