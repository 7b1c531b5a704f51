//! Error codes are unique, and `docs/errors.md` lists them all.

use std::collections::BTreeMap;

use regex::Regex;

use crate::source_files::{SOURCE_FILES, get_project_path};

const TABLE_HEADER: &str = "| Code | Exit status | Meaning |\n|---|---|---|\n";

/// Returns the table row of each code that `define_error_codes!` declares, and panics on a duplicate.
fn build_table_rows() -> BTreeMap<String, String> {
    let declaration = Regex::new(r"/// (.*)\n +([A-Z_]+): (Failed|Usage|Refused|Unconfirmed|Interrupted),").unwrap();
    let exit_statuses =
        BTreeMap::from([("Failed", 1), ("Usage", 2), ("Refused", 3), ("Unconfirmed", 4), ("Interrupted", 130)]);
    let mut rows = BTreeMap::new();
    for file in SOURCE_FILES.iter() {
        for (_, [meaning, code, kind]) in declaration.captures_iter(&file.text).map(|captures| captures.extract()) {
            let row = format!("| `{code}` | {} | {meaning} |\n", exit_statuses[kind]);
            assert!(rows.insert(code.to_owned(), row).is_none(), "{} declares {code} again", file.path);
        }
    }
    rows
}

/// A released code must stay, so review what `UPDATE_ERROR_CODES=1` removes from the page.
#[test]
fn errors_page_lists_every_code_once() {
    let path = get_project_path("docs/errors.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (introduction, table) = page.split_once(TABLE_HEADER).unwrap();
    let expected_table: String = build_table_rows().into_values().collect();
    if std::env::var_os("UPDATE_ERROR_CODES").is_some() {
        std::fs::write(path, format!("{introduction}{TABLE_HEADER}{expected_table}")).unwrap();
    } else {
        assert!(table == expected_table, "run `UPDATE_ERROR_CODES=1 cargo test --test architecture`");
    }
}
